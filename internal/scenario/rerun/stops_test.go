package rerun

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/model/step"
	"chgate/internal/project/source"
)

func steps(file string) []step.Step {
	var statements []source.Statement
	for sql := range strings.SplitSeq(strings.TrimSuffix(file, ";"), ";") {
		statements = append(statements, source.Statement{SQL: strings.TrimSpace(sql), Database: "db"})
	}
	return step.All(statements)
}

func repeated(n int, format string) string {
	var file strings.Builder
	for i := range n {
		file.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return file.String()
}

// A stop is written as the index of its last statement, with a ! if rows are at risk.
func TestStops(t *testing.T) {
	for _, test := range []struct{ name, file, want string }{
		{"guarded columns", repeated(200, "ALTER TABLE t ADD COLUMN IF NOT EXISTS c# Int8;"), ""},
		{"views made anew", repeated(100, "DROP VIEW IF EXISTS v#; CREATE VIEW v# AS SELECT a FROM t;"), ""},
		{"idempotent statements", "CREATE OR REPLACE VIEW v AS SELECT 1; ALTER TABLE t MODIFY COLUMN a Int64, MODIFY TTL d; TRUNCATE u; OPTIMIZE TABLE t", ""},
		{"a new column is filled", "ALTER TABLE t ADD COLUMN IF NOT EXISTS b Int8; ALTER TABLE t UPDATE b = a WHERE 1", ""},
		{"unguarded columns", repeated(200, "ALTER TABLE t ADD COLUMN c# Int8;"), "0"},
		{"unguarded indexes", repeated(200, "ALTER TABLE t ADD INDEX i# a TYPE minmax;"), "0"},
		{"inserts", repeated(200, "INSERT INTO t VALUES (#);"), "199!"},
		{"an insert and then a comment", "INSERT INTO t VALUES (1); ALTER TABLE t MODIFY COMMENT 'x'", "1!"},
		{"an insert before a refusal", "INSERT INTO t VALUES (1); CREATE TABLE u AS t; INSERT INTO u VALUES (1)", "0! 1"},
		{"a refusal before an insert", "CREATE TABLE u AS t; INSERT INTO u SELECT * FROM t", "0"},
		{"a value from its old self", "ALTER TABLE t UPDATE a = a * 100 WHERE 1", "0!"},
		{"two values crossed", "ALTER TABLE t UPDATE a = b, b = a WHERE 1", "0!"},
		{"the source is overwritten", "ALTER TABLE t UPDATE b = a WHERE 1; ALTER TABLE t UPDATE a = 0 WHERE 1", "1!"},
		{"the source is dropped", "ALTER TABLE t UPDATE b = a WHERE 1; ALTER TABLE t DROP COLUMN IF EXISTS a", "1!"},
		{"a column takes another's name", "ALTER TABLE t DROP COLUMN IF EXISTS a; ALTER TABLE t RENAME COLUMN IF EXISTS b TO a", "1!"},
		{"a scratch table", "CREATE TABLE n AS t; INSERT INTO n SELECT * FROM t; EXCHANGE TABLES t AND n; DROP TABLE n", "0 3!"},
		{"nothing left to remove", "ALTER TABLE t REMOVE TTL", "0"},
	} {
		var got []string
		for _, stop := range Stops(steps(test.file)) {
			got = append(got, fmt.Sprint(stop.After, map[bool]string{true: "!"}[stop.RisksRows]))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestGuarded(t *testing.T) {
	for sql, want := range map[string]string{
		"alter table t add column a Int8, drop index i, modify column b Int8":                                "alter table t add column IF NOT EXISTS a Int8, drop index IF EXISTS i, modify column b Int8",
		"ALTER TABLE t ON CLUSTER c\n  RENAME COLUMN a TO b -- why":                                          "ALTER TABLE t ON CLUSTER c RENAME COLUMN IF EXISTS a TO b",
		"CREATE MATERIALIZED VIEW db.v TO t AS SELECT id, kind, amount, at FROM queue WHERE kind != 'debug'": "CREATE MATERIALIZED VIEW IF NOT EXISTS db.v …",
		"CREATE INDEX i ON t (a) TYPE minmax":                                                                "CREATE INDEX IF NOT EXISTS i ON t (a) TYPE minmax",
		"DROP DICTIONARY d SYNC":                                                                             "DROP DICTIONARY IF EXISTS d SYNC",
		"RENAME TABLE a TO b":                                                                                "RENAME TABLE IF EXISTS a TO b",
		"RENAME TABLE a TO b, c TO a":                                                                        "",
		"CREATE TABLE IF NOT EXISTS t (a Int8)":                                                              "",
		"CREATE OR REPLACE VIEW v AS SELECT 1":                                                               "",
		"INSERT INTO TABLE t VALUES (1)":                                                                     "",
	} {
		if got := Guarded(steps(sql)[0]); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
	if got := Guarded(steps("CREATE USER app IDENTIFIED BY 'hunter2'")[0]); strings.Contains(got, "hunter2") || !strings.Contains(got, "USER IF NOT EXISTS app") {
		t.Errorf("got %q", got)
	}
}

func TestGuards(t *testing.T) {
	const guarded, bare = "CREATE TABLE IF NOT EXISTS t (a Int8); ALTER TABLE t ADD COLUMN IF NOT EXISTS b Int8;", "DROP TABLE u;"
	if !Guards(steps(guarded+bare)) || Guards(steps(guarded+bare+bare)) {
		t.Error("a history guards if most of the statements that can have a guard do")
	}
}
