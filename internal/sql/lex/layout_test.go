package lex

import (
	"strings"
	"testing"
)

const laidOut = `CREATE MATERIALIZED VIEW shop.daily_mv TO shop.daily AS
WITH 3 AS least
SELECT
    toDate(e.at) AS day,
    left(kind, 2) AS kind,
    a IS DISTINCT FROM b AS moved
FROM shop.events AS e
ANY LEFT JOIN (
    SELECT id
    FROM shop.users
) AS u USING (id)
WHERE amount > least
GROUP BY day, kind`

func TestLayout(t *testing.T) {
	flat := strings.NewReplacer("( ", "(", " )", ")").Replace(strings.Join(strings.Fields(laidOut), " "))
	if got := Layout(flat); got != laidOut {
		t.Errorf("got\n%s", got)
	}
	long := strings.Repeat("a, ", 50)
	for _, same := range []string{"SELECT a, b FROM t", "SELECT " + long + "\nb FROM t", "SELECT " + long + "b -- FROM t", "INSERT INTO t FORMAT CSV " + long + "FROM"} {
		if got := Layout(same); got != same {
			t.Errorf("%q became %q", same, got)
		}
	}
}

func FuzzLinesKeepsTheTokens(f *testing.F) {
	for _, seed := range []string{laidOut, "SELECT (SELECT (", "SELECT ,, FROM ) ANY", "CREATE TABLE t (" + strings.Repeat("a Int8, ", 20), "#\vI", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if got := Lines(sql); Code(got).Key() != Code(sql).Key() {
			t.Errorf("%q became %q", sql, got)
		}
	})
}
