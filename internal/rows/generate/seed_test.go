package generate

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/sql/lex"
)

func TestTestsIn(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT toDateTime(s, 'UTC') FROM t WHERE a > -5 AND b IN ('x', 'y')": "-5; 'x' 'y'",
		"n BETWEEN 1 AND 9 OR startsWith(kind, 'ref')":                        "1 9; 'ref'",
		"if(kind = 'a', 0, n)":                                "'a'",
		"CASE kind WHEN 'a' THEN 0 END":                       "'a'",
		"id IN (SELECT id FROM u WHERE n = 3) SETTINGS x = 7": "; 3",
	} {
		var got []string
		for _, found := range testsIn(lex.Code(sql)) {
			var literals []string
			for _, literal := range found.literals {
				literals = append(literals, literal.Text)
			}
			got = append(got, strings.Join(literals, " "))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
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

func (p *pipeline) seed(table string) {
	p.t.Helper()
	_, err := Store(p.t.Context(), p.sb, Seeding{Table: p.object(table), Clock: Now})
	must(p.t, err)
}
