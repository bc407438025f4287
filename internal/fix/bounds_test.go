package fix

import (
	"testing"

	"chgate/internal/sql/lex"
)

func TestCopiesLoseTheirEndsAndKeepTheirStart(t *testing.T) {
	const all = "SELECT a FROM t"
	for _, c := range []struct {
		clauses []string
		want    string
	}{
		{[]string{"WHERE at < '2026-01-01' GROUP BY a"}, " GROUP BY a"},
		{[]string{"WHERE now() > at AND a = 1 AND at <= today()"}, " WHERE a = 1"},
		{[]string{"WHERE a BETWEEN 1 AND 2 AND (at < now())"}, " WHERE a BETWEEN 1 AND 2"},
		{[]string{"WHERE at >= today() - 7 SETTINGS x = 1"}, " WHERE at >= today() - 7 SETTINGS x = 1"},
		{[]string{"WHERE at BETWEEN '2025-01-01' AND '2026-01-01' AND a = 1"}, " WHERE at >= '2025-01-01' AND (a = 1)"},
		{[]string{"WHERE at < '2026-01-01'", "WHERE at >= '2026-01-01'"}, ""},
		{[]string{"WHERE toYYYYMM(at) = 202502", "WHERE toYYYYMM(at) = 202501"},
			" WHERE (toYYYYMM(at) >= 202501 OR toYYYYMM(at) >= 202502)"},
		// None of these shares the rows out by time.
		{[]string{"WHERE at < now() OR a = 1"}, " WHERE at < now() OR a = 1"},
		{[]string{"WHERE a < 100 AND kind != 'test'"}, " WHERE a < 100 AND kind != 'test'"},
		{[]string{"WHERE NOT at < now()"}, " WHERE NOT at < now()"},
	} {
		pieces := make([]piece, len(c.clauses))
		for i, clause := range c.clauses {
			pieces[i].rest = newSelection(all + " " + clause).without(func(condition lex.Tokens) bool {
				b, isBound := boundOf(condition)
				if isBound {
					pieces[i].bounds = append(pieces[i].bounds, b)
				}
				return isBound
			})
		}
		if got := pieces[0].rest.and(startOfHistory(pieces)); got != all+c.want {
			t.Errorf("%q: got %s, want %s", c.clauses, got, all+c.want)
		}
	}
}
