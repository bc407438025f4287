package oracle

import (
	"fmt"
	"strings"
)

// Every run inserts the same numbered rows. Those that no step separates go in with the last inserts.
const (
	storedRows      = 2000 // before the migration, in two inserts
	betweenRows     = 20   // after each step
	overlappingRows = 4    // in each insert that runs beside the steps
	lastRows        = 200  // at least so many after the migration
	lastInserts     = 3    // in which those come
	allRows         = storedRows + 12*betweenRows + lastRows
)

// subject is what row `number` is about. One row in ten repeats the subject of an earlier one:
// it is a new version in a Replacing table, and cancels it in a Collapsing one.
const subject = "if(number >= 1000 AND number % 10 = 9, number - 1000, number)"

// values gives each column that clients know its value. Tenant, kind and id are a key only together.
// Stored rows are up to 120 days old, at most times of the day, and hours from any TTL; the others are an hour old.
var values = map[string]string{
	"tenant":    "subject % 3",
	"kind":      "['view', 'click', 'buy', 'refund'][intDiv(subject, 3) % 4 + 1]",
	"id":        "intDiv(subject, 12)",
	"ts":        fmt.Sprintf("start - if(subject < %d, cityHash64(subject) %% 120 * 86400 + (3 + subject %% 17) * 3600, 3600) - subject", storedRows),
	"amount":    "cityHash64(number, 1) % 100000",
	"cost":      "cityHash64(number, 2) % 100",
	"price":     "toDecimal64(cityHash64(number, 3) % 100000000000, 4) / 10000",
	"url":       "concat(if(number % 7 = 0, 'http', 'https'), '://site', toString(number % 13), '.invalid/', toString(number))",
	"city":      "['Lisbon', 'Oslo', 'Quito', 'Nairobi', 'Hanoi'][cityHash64(number, 4) % 5 + 1]",
	"seen":      "fromUnixTimestamp64Milli(toInt64(1700000000000 + number * 1237))",
	"tags":      "arrayMap(i -> concat('tag', toString(i)), range(number % 3))",
	"note":      "if(cityHash64(number, 5) % 3 = 0, NULL, concat('note ', toString(number)))",
	"sign":      "if(subject = number, 1, -1)",
	"version":   "cityHash64(number, 6)",
	"channel":   "['web', 'app'][number % 2 + 1]",
	"tier":      "['gold', 'silver'][number % 2 + 1]",
	"tenant_id": "number",
	"name":      "concat('tenant ', toString(number))",
	"region":    "['north', 'south'][number % 2 + 1]",
}

// insert is a client's statement for the rows from first up to end. Its columns are those of the
// base's table, under the names that `now` gives them, and any new one that the client has a value for.
func (e *engine) insert(database string, base, now table, first, end int) string {
	var names, selected []string
	add := func(name, value string) { names, selected = append(names, name), append(selected, value) }
	for _, c := range base.columns {
		value := values[c.name]
		if c.name == "version" && strings.HasPrefix(base.engine, "Versioned") {
			value = "1 + subject % 2" // each subject counts its own, and a row cancels only that version
		}
		if heir, ok := now.heir(c.name); ok {
			add(heir.name, value)
		}
	}
	if _, ok := now.heir("channel"); ok {
		add("channel", values["channel"])
	}
	return fmt.Sprintf("INSERT INTO %s.%s (%s) WITH %s AS subject, toDateTime(%d) AS start SELECT %s FROM numbers(%d, %d)",
		database, now.name, list(names...), subject, e.start.Unix(), list(selected...), first, end-first)
}
