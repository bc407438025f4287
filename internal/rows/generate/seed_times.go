package generate

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

const oneDay = 24 * time.Hour

// oldAges are the ages of the old rows that every table may hold.
var oldAges = []time.Duration{
	5 * time.Hour, 60 * time.Hour, 20 * oneDay, 45 * oneDay,
	130 * oneDay, 250 * oneDay, 500 * oneDay, 1300 * oneDay, 3000 * oneDay,
}

// timeUnit is a unit of an interval. It has either a length or a number of months.
type timeUnit struct {
	word   string
	length time.Duration
	months int
}

var timeUnits = []timeUnit{
	{"second", time.Second, 0}, {"minute", time.Minute, 0}, {"hour", time.Hour, 0}, {"day", oneDay, 0}, {"week", 7 * oneDay, 0},
	{"month", 0, 1}, {"quarter", 0, 3}, {"year", 0, 12},
}

// maxAge keeps a row's time within the range of every type.
const maxAge = 50 * 365 * oneDay

// periods are the intervals that a test may spell, as INTERVAL 7 DAY, addDays(at, 7) or today() - 7 do.
func (t test) periods(clock time.Time) []time.Duration {
	spelled := slices.Clone(t.names)
	for _, literal := range t.constants {
		spelled = append(spelled, literal.text)
	}
	words := strings.ToLower(strings.Join(spelled, " "))
	units := slices.DeleteFunc(slices.Clone(timeUnits), func(u timeUnit) bool { return !strings.Contains(words, u.word) })
	if len(units) == 0 {
		units = []timeUnit{{length: time.Second}, {length: oneDay}}
	}
	var periods []time.Duration
	for _, literal := range t.constants {
		digits, _, _ := strings.Cut(literal.text, " ")
		count, err := strconv.Atoi(strings.TrimPrefix(digits, "-"))
		if err != nil || count == 0 {
			continue
		}
		for _, unit := range units {
			if count > int(maxAge/max(unit.length, time.Duration(unit.months)*31*oneDay)) {
				continue
			}
			// Months are as long as the calendar makes them, so 3 MONTH is not 90 DAY.
			months := clock.Sub(clock.AddDate(0, -count*unit.months, 0))
			periods = append(periods, time.Duration(count)*unit.length+months)
		}
	}
	return periods
}

// agesAround gives an age just inside and just outside a period.
func agesAround(period time.Duration) []time.Duration {
	margin := min(oneDay/2, period/8)
	return []time.Duration{period - margin, period + margin}
}

// dateLayouts are the ways to spell a moment, in a string or as the number that toYYYYMM and its like give.
var dateLayouts = []string{
	time.DateTime, time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04",
	"2006-01", "20060102", "200601", "2006",
}

// DateOf reads a literal as a moment that a stored row may have.
func DateOf(literal string) (time.Time, bool) {
	plausible := func(at time.Time) (time.Time, bool) { return at.UTC(), at.Year() >= 1990 && at.Year() <= 2100 }
	for _, layout := range dateLayouts {
		if at, err := time.Parse(layout, literal); err == nil {
			return plausible(at)
		}
	}
	count, _ := strconv.ParseInt(literal, 10, 64)
	if at, ok := plausible(time.Unix(count, 0)); ok {
		return at, true
	}
	return plausible(time.UnixMilli(count))
}

// NamedDates are the moments that conditions compare with.
func NamedDates(ctx context.Context, conn clickhouse.Conn, conditions []string) ([]time.Time, error) {
	tests, err := readTests(ctx, conn, conditions)
	return datesIn(slices.Concat(tests...)), err
}

func datesIn(tests []test) []time.Time {
	var dates []time.Time
	for _, t := range tests {
		for _, literal := range t.constants {
			if at, ok := DateOf(literal.text); ok {
				dates = append(dates, at)
			}
		}
	}
	return dates
}

// expiryOf is a TTL's rule as a test: it compares its moment with the clock. A moment is a column and an interval, so
// its words are enough, and whoever judges a TTL needs no server.
func expiryOf(rule ddl.TTLRule) test {
	var t test
	for _, token := range lex.Code(rule.Moment) {
		if token.IsName() {
			t.names = append(t.names, token.Value())
		} else if token.Kind == lex.Number || token.Kind == lex.String {
			t.constants = append(t.constants, constant{text: token.Value(), number: parseNumber(token.Text)})
		}
	}
	return t
}

// Retention is the longest interval that a TTL spells, or 0.
func Retention(ttl string) time.Duration {
	periods := []time.Duration{0}
	for _, rule := range ddl.TTLRules(ttl) {
		periods = append(periods, expiryOf(rule).periods(Now)...)
	}
	return slices.Max(periods)
}

// isTime reports whether a field holds a time: in a type for it, as text that is parsed, or as a count of ticks.
func (f *field) isTime() bool {
	return f.leaf() && (f.valueType().IsDated() || f.ticks > 0 && f.valueType().IsNumber())
}

// at is the value of a time field at a moment.
func (f *field) at(moment time.Time) value {
	if f.valueType().IsNumber() {
		return f.epoch(moment)
	}
	return f.instant(f.valueType(), moment)
}

// Window is the stretch of time that a condition picks: an interval back from now, the time between two dates,
// or the day or month that it names with =. It is 0 if the condition has no such bounds.
func Window(ctx context.Context, conn clickhouse.Conn, condition string) (time.Duration, error) {
	read, err := readTests(ctx, conn, []string{condition})
	if err != nil {
		return 0, err
	}
	var bounds, picks []time.Time
	var recent time.Duration
	unit := 31 * oneDay
	for _, t := range slices.Concat(read...) {
		dates := datesIn([]test{t})
		switch {
		case t.op == "equals" || t.op == "in":
			if picks = append(picks, dates...); t.calls("toYear") {
				unit = 365 * oneDay
			}
		case t.calls("now", "now64", "today") && strings.HasPrefix(t.op, "greater"):
			recent = slices.Max(append(t.periods(Now), recent))
		case strings.HasPrefix(t.op, "greater") || strings.HasPrefix(t.op, "less"):
			bounds = append(bounds, dates...)
		}
	}
	switch {
	case len(picks) > 0 && len(bounds) == 0:
		return time.Duration(len(picks)) * unit, nil
	case len(bounds) > 1:
		first, last := slices.MinFunc(bounds, time.Time.Compare), slices.MaxFunc(bounds, time.Time.Compare)
		return max(oneDay, last.Sub(first)), nil
	}
	return recent, nil
}

func (t test) calls(functions ...string) bool {
	return slices.ContainsFunc(t.names, func(name string) bool {
		return slices.ContainsFunc(functions, func(function string) bool { return strings.EqualFold(name, function) })
	})
}
