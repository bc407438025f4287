package rules

import (
	"strings"
	"testing"

	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/production"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

const surveyedEvents = "CREATE TABLE events (id UInt64, kind Enum8('a' = 1), body String, flag UInt8, " +
	"at DateTime) ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY id"

// surveyedCase is a migration of an 800 GB table, whose definition changes as the pairs of old and new text say.
func surveyedCase(t *testing.T, migration string, edits ...string) *Pass {
	t.Helper()
	survey, err := production.Parse("production.yml", `
version: 1
tables:
  db.events:
    bytes: 800e9
    partitions: 20
    columns: {body: {bytes: 300e9, reads: 5}, flag: {bytes: 1e6, reads: 0}}
  db.small: {bytes: 1e6, inserts: 3}`)
	if err != nil {
		t.Fatal(err)
	}
	side := func(edits ...string) *schema.Schema {
		var objects []*schema.Object
		for _, sql := range []string{surveyedEvents, "CREATE TABLE small (id UInt64) ENGINE = MergeTree ORDER BY tuple()",
			"CREATE TABLE everywhere (id UInt64) ENGINE = Distributed('c', 'db', 'events')"} {
			objects = append(objects, &schema.Object{Object: *ddl.Parse(strings.NewReplacer(edits...).Replace(sql),
				"db").Object})
		}
		return schema.New(objects)
	}
	c := change.Change{Source: &source.Change{Production: source.File{Path: "production.yml"}}, Survey: survey, Base: side(),
		Head: side(edits...)}
	c.Diff = diff.Compare(c.Base, c.Head, func(a, b string) bool { return a == b })
	for sql := range strings.SplitSeq(migration, ";") {
		c.Steps = append(c.Steps, step.Of(source.Statement{SQL: sql, Database: "db"}))
	}
	return &Pass{Change: change.New(c)}
}

func wantConsequence(t *testing.T, what string, findings []Finding, want string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		got = append(got, f.Consequence+". "+f.Cause)
	}
	if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0], want)) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestHeavyMutation(t *testing.T) {
	for migration, want := range map[string]string{
		"OPTIMIZE TABLE events FINAL":                                                      "800 GB of db.events are rewritten",
		"OPTIMIZE TABLE events DEDUPLICATE":                                                "800 GB",
		"OPTIMIZE TABLE events":                                                            "",
		"OPTIMIZE TABLE events PARTITION 202601 FINAL":                                     "",
		"OPTIMIZE TABLE small FINAL":                                                       "",
		"ALTER TABLE events UPDATE body = '', flag = 1 WHERE 1":                            "300 GB",
		"ALTER TABLE events UPDATE flag = 1 WHERE 1":                                       "",
		"ALTER TABLE events DELETE WHERE id = 1":                                           "800 GB",
		"ALTER TABLE events DELETE IN PARTITION 202601 WHERE id = 1":                       "",
		"DELETE FROM events WHERE id = 1":                                                  "",
		"ALTER TABLE events MATERIALIZE INDEX i":                                           "800 GB",
		"ALTER TABLE events MODIFY TTL at":                                                 "800 GB",
		"ALTER TABLE events MODIFY TTL at SETTINGS materialize_ttl_after_modify = 0":       "",
		"ALTER TABLE events DROP COLUMN body, ADD COLUMN x UInt8":                          "",
		"RENAME TABLE events TO other; OPTIMIZE TABLE other FINAL":                         "800 GB",
		"TRUNCATE events; OPTIMIZE TABLE events FINAL":                                     "",
		"INSERT INTO small SELECT * FROM (SELECT id FROM everywhere)":                      "800 GB of free disk",
		"CREATE TABLE t ENGINE = Log AS SELECT * FROM events":                              "are copied",
		"INSERT INTO small SELECT id FROM events WHERE toYYYYMM(at) = 202601":              "",
		"INSERT INTO small SELECT max(id) FROM events GROUP BY kind":                       "",
		"INSERT INTO events (id) SELECT id FROM small WHERE id IN (SELECT id FROM events)": "",
	} {
		wantConsequence(t, migration, heavyMutation.find(surveyedCase(t, migration)), want)
	}
	for _, c := range []struct{ from, to, want string }{
		{"body String", "body Nullable(String)", "300 GB"},
		{"body String", "body String CODEC(ZSTD)", ""},
		{"kind Enum8('a' = 1)", "kind Enum8('a' = 1, 'b' = 2)", ""},
		{"kind Enum8('a' = 1)", "kind String", "800 GB"},
		{"at DateTime", "at DateTime('UTC')", ""},
	} {
		migration := "ALTER TABLE events MODIFY COLUMN " + c.to +
			"; ALTER TABLE events MODIFY COLUMN IF EXISTS body COMMENT 'x'"
		wantConsequence(t, c.to, heavyMutation.find(surveyedCase(t, migration, c.from, c.to)), c.want)
	}
}

func TestTooLargeToDrop(t *testing.T) {
	for migration, want := range map[string]string{
		"DROP TABLE events":     "refuses to drop the rows of db.events",
		"DROP DATABASE db":      "refuses",
		"TRUNCATE TABLE events": "refuses",
		"CREATE OR REPLACE TABLE events (id UInt8) ENGINE = Log":     "refuses",
		"DROP TABLE events SYNC SETTINGS max_table_size_to_drop = 0": "",
		"DROP TABLE events SETTINGS max_table_size_to_drop = 1e11":   "is 100 GB",
		"DROP TABLE small":      "",
		"DROP TABLE everywhere": "",
		"DETACH TABLE events":   "",
		"EXCHANGE TABLES events AND small; DROP TABLE events":                        "",
		"RENAME TABLE events TO a, small TO events; DROP TABLE a":                    "the rows of db.a",
		"CREATE TABLE t AS events; INSERT INTO t SELECT * FROM events; DROP TABLE t": "may refuse",
		"ALTER TABLE events DROP PARTITION 202601":                                   "",
		"ALTER TABLE events DROP PARTITION ALL":                                      "max_partition_size_to_drop",
	} {
		wantConsequence(t, migration, tooLargeToDrop(surveyedCase(t, migration)), want)
	}
	c := surveyedCase(t, "DROP TABLE events")
	c.Survey.Shards = 20
	wantConsequence(t, "40 GB on each shard", tooLargeToDrop(c), "")
	c.Survey.TableDropLimit = production.Counted(1e9)
	wantConsequence(t, "the server's own limit", tooLargeToDrop(c), "is 1 GB")
}

func TestColumnInUse(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"body String,", "", "db.events.body is dropped, and production still uses it. production.yml shows 5 reads."},
		{"body String,", "text String, body String ALIAS text,", ""},
		{"flag UInt8,", "", ""},
		{"kind Enum8('a' = 1),", "", "does not show whether"},
		{"TABLE events", "TABLE other", "5 reads"},
		{"TABLE small", "TABLE other", "3 inserts"},
	} {
		wantConsequence(t, c.from+" to "+c.to, columnInUse.find(surveyedCase(t, "SELECT 1", c.from, c.to)), c.want)
	}
}
