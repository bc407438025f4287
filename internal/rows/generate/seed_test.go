package generate

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestReadTests(t *testing.T) {
	p := apply(t, "", `CREATE TABLE unrelated (id UInt8) ENGINE = Memory`)
	cases := []struct{ sql, want string }{
		{"SELECT toDateTime(s, 'UTC') FROM t WHERE a > -5 AND b IN ('x', 'y')", "-5; x y"},
		{"n BETWEEN 1 AND 9 OR startsWith(kind, 'ref')", "1; 9; ref"},
		{"if(kind = 'a', 0, n)", "a"},
		{"CASE kind WHEN 'a' THEN 0 END", "a"},
		{"id IN (SELECT id FROM u WHERE n = 3) SETTINGS x = 7", "; 3"},
		{"SELECT format FROM {table:Identifier} WHERE a = {a:UInt8} AND b = 2 FORMAT JSON", "; 2"},
		{"SELECT * REPLACE (nullIf(n, 4) AS n) FROM t", "4"},
		{"WHERE is no expression = 1", ""},
	}
	var conditions []string
	for _, c := range cases {
		conditions = append(conditions, c.sql)
	}
	// Without the last, which the server refuses, all are read at once.
	for _, count := range []int{len(cases) - 1, len(cases)} {
		read, err := readTests(t.Context(), p.sb.Conn, conditions[:count])
		must(t, err)
		for i, c := range cases[:count] {
			var got []string
			for _, found := range read[i] {
				var constants []string
				for _, c := range found.constants {
					constants = append(constants, c.text)
				}
				got = append(got, strings.Join(constants, " "))
			}
			if strings.Join(got, "; ") != c.want {
				t.Errorf("%s: got %q, want %q", c.sql, got, c.want)
			}
		}
	}
	for condition, days := range map[string]time.Duration{
		"at >= now() - INTERVAL 7 DAY AND n = 900": 7,
		"at BETWEEN '2024-01-01' AND '2024-01-11'": 10,
		"toYYYYMM(at) IN (202401, 202402)":         62,
		"NOT toYYYYMM(at) = 202401":                0,
		"at < '2024-01-01'":                        0,
	} {
		got, err := Window(t.Context(), p.sb.Conn, condition)
		if must(t, err); got != days*oneDay {
			t.Errorf("%s: the window is %s", condition, got)
		}
	}
}

func TestStoreBuildsRowsAgainstTheChange(t *testing.T) {
	p := apply(t, "", `CREATE TABLE events (id UInt64, kind String, n UInt32, tags Array(String), at DateTime) ENGINE = MergeTree ORDER BY (kind, id)`)
	extremes, err := Store(t.Context(), p.sb, Seeding{
		Table: p.object("events"), Clock: Now,
		Conditions: []string{"kind = 'refund' AND n > 100 AND at < '2025-01-01'", "has(tags, 'bot')"},
		TTLs:       []string{"addDays(at, 90)", "at + toIntervalDay(89)"},
		Keys:       [][]string{{"kind", "id"}, {"kind"}},
		Takes:      func(e Extreme) bool { return e.Column == "n" },
	})
	must(t, err)
	if got := fmt.Sprint(extremes); len(extremes) != 2 || !strings.Contains(got, "4294967295") {
		t.Errorf("the extreme values are %s", got)
	}
	p.holds("hasAll(groupArray(n), [99, 100, 101, 4294967295]) AND max(id) < 1e6 AND countIf(has(tags, 'bot')) > 0 FROM events",
		"countIf(at = '2025-01-01') > 0 AND countIf(kind = 'refund' AND n > 100 AND at < '2025-01-01') > 0 FROM events",
		"countIf(addDays(at, 89) < '2040-06-15 12:00:00' AND addDays(at, 90) > '2040-06-15 12:00:00') > 0 FROM events",
		"uniqExact(kind, id) < count() AND uniqExact(id) < uniqExact(kind, id) AND uniqExact(_part) = 2 FROM events")
}

func TestSeedsSharePartitionsUnlessThatCouldHideSomething(t *testing.T) {
	for _, c := range []struct {
		key, condition string
		shares         bool
	}{{key: "(network, id)", shares: true}, {key: "network"}, {key: "(network, id)", condition: "network > 'a'"}} {
		p := apply(t, "", "CREATE TABLE events (network String, id UInt64) ENGINE = MergeTree PARTITION BY network ORDER BY "+c.key)
		_, err := Store(t.Context(), p.sb, Seeding{Table: p.object("events"), Clock: Now, Conditions: []string{cmp.Or(c.condition, "1"), "id > 5"}})
		must(t, err)
		p.holds(fmt.Sprintf("(uniqExact(network) < count()) = %t AND uniqExact(network, id) = count() FROM events", c.shares))
	}
}

func (p *pipeline) seed(table string) {
	p.t.Helper()
	_, err := Store(p.t.Context(), p.sb, Seeding{Table: p.object(table), Clock: Now})
	must(p.t, err)
}
