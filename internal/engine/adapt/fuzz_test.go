package adapt

import (
	"testing"

	"chgate/internal/sql/lex"
)

// callsURL finds url() where a query takes a table. It shares no code with the adapter's own search.
func callsURL(sql string) bool {
	tokens := lex.Code(sql)
	afterFrom := false
	for i, token := range tokens {
		afterFrom = afterFrom || token.Is("FROM")
		before := tokens.At(i - 1)
		takesTable := before.Is("FROM", "JOIN", "IN", "FUNCTION") || before.Is(",") && afterFrom
		if takesTable && token.IsName() && token.Value() == "url" && tokens.At(i+1).Is("(") {
			return true
		}
	}
	return false
}

func TestTheFuzzTargetSeesACall(t *testing.T) {
	for _, place := range []string{"FROM url", "FROM t JOIN url", "FROM t, `url`", "FROM t WHERE x IN url"} {
		if sql := "SELECT 1 " + place + "('x')"; !callsURL(sql) {
			t.Errorf("no call is seen in %s", sql)
		}
	}
}

// Whatever a statement looks like, a call of url() is never run.
func FuzzPrepare(f *testing.F) {
	for _, sql := range []string{
		"CREATE TABLE t ON CLUSTER c (x Int8 DEFAULT 1) ENGINE = RabbitMQ(c, a = 1) SETTINGS x = 1 COMMENT 'c'",
		"CREATE TABLE t (x Int8) ENGINE = S3Queue('http://a.invalid/b/*', NOSIGN, CSV) SETTINGS mode = 'ordered'",
		"CREATE DICTIONARY d (x UInt64) PRIMARY KEY x SOURCE(CLICKHOUSE(table 't')) LAYOUT(FLAT()) LIFETIME(0)",
		"CREATE MATERIALIZED VIEW v REFRESH EVERY 1 DAY TO t AS SELECT * FROM url('x') JOIN cluster(c, d.t)",
		"INSERT INTO known SELECT a.x FROM known AS a LEFT JOIN url('x', CSV, 'x Int8') AS b USING x, `url`('y') WHERE x IN url('z')",
		"ALTER TABLE known MODIFY SETTING a = 1, MODIFY TTL d TO DISK 'x', RENAME COLUMN a TO b", "RENAME DATABASE shop TO x", "ALTER NAMED COLLECTION c SET a = 1",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if _, err := lex.Scan(sql); err != nil {
			t.Skip("files that do not lex never get this far")
		}
		a := newAdapter(Options{Mode: Flowing})
		run(a, "CREATE TABLE known (x Int8) ENGINE = MergeTree ORDER BY x")
		p := run(a, sql)
		a.Restore(nil)
		if !p.SyntaxOnly && callsURL(p.Run) {
			t.Fatalf("runs %s", p.Run)
		}
	})
}
