package ddl

import (
	"fmt"
	"testing"
)

func TestNeeds(t *testing.T) {
	for sql, want := range map[string]string{
		"CREATE MATERIALIZED VIEW v TO t AS SELECT 1 FROM a JOIN x.b USING id ARRAY JOIN tags": "[db.t db.a x.b]",
		"CREATE VIEW v AS WITH c AS (SELECT 1 FROM a) SELECT trim(BOTH 'x' FROM s) FROM c":     "[db.a]",
		"INSERT INTO t SELECT dictGet('x.d', 'name', number) FROM numbers(3)":                  "[db.t x.d]",
		"CREATE TABLE t AS a":            "[db.a]",
		"RENAME TABLE a TO b":            "[db.a]",
		"DROP TABLE IF EXISTS a":         "[]",
		"GRANT SELECT ON a TO reader":    "[]",
		"ALTER TABLE a DROP COLUMN note": "[db.a]",
	} {
		if got := fmt.Sprint(Parse(sql, "db").Needs("db")); got != want {
			t.Errorf("%s needs %s, want %s", sql, got, want)
		}
	}
}
