package ddl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseFindsVerbAndNames(t *testing.T) {
	for sql, want := range map[string]string{
		"create or replace table `a b`.c on cluster '{c}' (x Int8) engine Log": "CREATE TABLE [a b.c] '{c}'",
		"CREATE MATERIALIZED VIEW IF NOT EXISTS v TO t AS SELECT 1":            "CREATE MATERIALIZED VIEW [db.v] ",
		"DROP TABLE IF EXISTS a, x.b ON CLUSTER c SYNC":                        "DROP TABLE [db.a x.b] c",
		"RENAME TABLE a TO b, c TO x.d ON CLUSTER c":                           "RENAME TABLE [db.a db.b db.c x.d] c",
		"EXCHANGE TABLES a AND b":                                              "EXCHANGE TABLE [db.a db.b] ",
		"DROP DATABASE x":                                                      "DROP DATABASE [x] ",
		"INSERT INTO user (x) VALUES (1)":                                      "INSERT TABLE [db.user] ",
		"DELETE FROM t WHERE 1":                                                "DELETE TABLE [db.t] ",
		"CREATE INDEX i ON t (x) TYPE minmax":                                  "ALTER TABLE [db.t] ",
		"ATTACH TABLE t":                                                       "ATTACH TABLE [db.t] ",
		"CREATE POLICY p ON t USING 1":                                         "CREATE ACCESS [ROW POLICY p ON db.t] ",
		"WITH 1 AS x SELECT x":                                                 "SELECT  [] ",
	} {
		s := Parse(sql, "db")
		if got := fmt.Sprintf("%s %s %v %s", s.Verb, s.Kind, s.Names, s.Cluster()); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestColumnsMayBeNamedLikeKeywords(t *testing.T) {
	got := Parse(`CREATE TABLE t (comment String DEFAULT ttl COMMENT 'it''s' CODEC(ZSTD(1)), ttl Date, index UInt8, INDEX i ttl TYPE minmax)
		ENGINE = ReplacingMergeTree(ttl) PARTITION BY engine ORDER BY (ttl, comment) TTL ttl + 1 SETTINGS a = 1, b = 'x' COMMENT 'c'`, "db").Object
	want := &Object{
		Kind: Table, Name: Name{"db", "t"},
		Columns: []Column{
			{Name: "comment", Type: "String", DefaultKind: "DEFAULT", Default: "ttl", Comment: "it's", Codec: "CODEC(ZSTD(1))"},
			{Name: "ttl", Type: "Date"}, {Name: "index", Type: "UInt8"},
		},
		Indexes: []Element{{"i", "ttl TYPE minmax"}}, Engine: Engine{"ReplacingMergeTree", []string{"ttl"}},
		PartitionBy: "engine", OrderBy: "(ttl, comment)", TTL: "ttl + 1", Settings: Settings{{"a", "1"}, {"b", "'x'"}}, Comment: "c",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(want, Parse(got.SQL(), "").Object); diff != "" {
		t.Errorf("written and read again: %s", diff)
	}
}

func TestActionsKeepTheirOwnCommas(t *testing.T) {
	var got []string
	for _, action := range Parse("ALTER TABLE t MODIFY SETTING a = 1, b = 2, (DROP COLUMN x), UPDATE y = 1, comment = 2 WHERE 1", "").Actions() {
		got = append(got, action.String())
	}
	if want := "MODIFY SETTING a = 1, b = 2|DROP COLUMN x|UPDATE y = 1, comment = 2 WHERE 1"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

func TestTriggerIsTheLeftmostTable(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT extract(DAY FROM d), (SELECT 1 FROM x.other) FROM x.q JOIN x.j USING id": "x.q",
		"SELECT * FROM (SELECT * FROM q)":                                                "db.q",
		"WITH c AS (SELECT * FROM x.q) SELECT * FROM c":                                  "x.q",
		"WITH c AS (SELECT * FROM c) SELECT * FROM c":                                    "",
		"SELECT * FROM numbers(1)":                                                       "",
	} {
		if got := Parse("CREATE MATERIALIZED VIEW v TO t AS "+query, "db").Object.Trigger().String(); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

// Any text may be handed to the parser: the server is what refuses it.
func FuzzParse(f *testing.F) {
	for _, sql := range []string{
		"CREATE TABLE t (x Int8 DEFAULT 1, INDEX i x TYPE set(1)) ENGINE = Kafka(a, b = 1) SETTINGS x = 1 COMMENT 'c'",
		"CREATE MATERIALIZED VIEW v REFRESH EVERY 1 DAY TO t (x Int8) AS (SELECT 1 FROM t) COMMENT 'c'",
		"ALTER TABLE t ON CLUSTER c (ADD COLUMN x Int8), MODIFY TTL d + toIntervalDay(1), (", "RENAME TABLE a TO", "CREATE", "DROP INDEX", "",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		s := Parse(sql, "db")
		s.Actions()
		Expired(sql, "now()")
		if (s.Verb == Create) != (s.Object != nil) {
			t.Fatalf("the verb %q has the object %v", s.Verb, s.Object)
		}
		if o := s.Object; o != nil {
			_, _, _, _ = o.SQL(), o.Trigger(), o.Behind(), o.DictionaryTable()
		}
	})
}
