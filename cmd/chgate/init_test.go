package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"chgate/internal/project/source"
)

func enterRepository(t *testing.T, archive string) {
	t.Helper()
	dir := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(archive)), dir); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(dir))
	t.Chdir(dir)
}

func runInit(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	var out strings.Builder
	root := newRoot()
	root.SetArgs(append([]string{"init", "--sandbox", "embedded"}, args...))
	root.SetOut(&out)
	root.SetErr(&out)
	if code := run(t.Context(), root); code != wantCode {
		t.Fatalf("exit %d, want %d:\n%s", code, wantCode, &out)
	}
	return out.String()
}

func wantWritten(t *testing.T, name string, parts ...string) {
	t.Helper()
	text, err := os.ReadFile(name)
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("%s lacks %q (%v):\n%s", name, part, err, text)
		}
	}
}

func TestInitFindsTheSchema(t *testing.T) {
	enterRepository(t, `
-- db/click house/001_queue.up.sql --
CREATE TABLE ${DB}.queue_{instance} (id UInt64) ENGINE = Kafka SETTINGS kafka_num_consumers = {{ N }},
  kafka_group_name = '${GROUP}-{replica}', kafka_topic_list = '${TOPIC:-events}', kafka_schema = 'event:Event';
CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;
-- db/snapshot/events.sql --
CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;
-- db/postgres/001_users.up.sql --
CREATE TABLE users (id serial PRIMARY KEY);
-- testdata/broken.sql --
CREATE TABLE t ENGINE = MergeTree '
-- proto/event.proto --
message Event {}
-- deploy/config.d/kafka.xml --
<clickhouse><kafka><auto_offset_reset>latest</auto_offset_reset></kafka></clickhouse>
`)
	out := runInit(t, exitPass)
	for _, want := range []string{"db/click house: golang-migrate", "db/snapshot: declarative (it declares what the migrations build", "Set DB under vars"} {
		if !strings.Contains(out, want) {
			t.Errorf("the output lacks %q:\n%s", want, out)
		}
	}
	wantWritten(t, "chgate.yml", "schema:\n  - \"db/click house\"\n  - \"db/snapshot\"\nlayout: auto\n", "# GROUP:")
	wantWritten(t, ".github/workflows/chgate.yml", "on:\n  pull_request:\n  merge_group:\n",
		"contents: read\n  pull-requests: write\n", "actions/checkout@v5\n      - uses: OWNER/chgate@REF\n")

	side, err := source.LoadSide(t.Context(), source.Request{})
	if err != nil {
		t.Fatal(err)
	}
	if len(side.Statements) != 3 || len(side.FormatSchemas) != 1 || side.Server.OffsetReset.Value != "latest" {
		t.Fatalf("the written file loads as %+v", side)
	}
	for _, want := range []string{"db.queue_instance ", "kafka_num_consumers = 1,", "'${GROUP}-{replica}'"} {
		if sql := side.Statements[0].SQL; !strings.Contains(sql, want) {
			t.Errorf("the queue lacks %q: %s", want, sql)
		}
	}
}

func TestInitTakesTheViewsBesideTheTables(t *testing.T) {
	enterRepository(t, `
-- db/tables/events.sql --
CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;
-- db/views/recent.sql --
CREATE VIEW recent AS SELECT * FROM events;
-- reports/weekly.sql --
SELECT count() FROM events;
`)
	runInit(t, exitPass)
	wantWritten(t, "chgate.yml", "schema:\n  - \"db\"\nlayout: declarative\n", "# queries:\n#   - \"reports\"\n")
}

func TestInitGuessesValuesThatRun(t *testing.T) {
	enterRepository(t, `
-- ch/20240101000000_init.up.sql --
CREATE TABLE spans ?ON_CLUSTER (at DateTime Codec(Delta, ?CODEC)) ENGINE = ?(REPLICATED)MergeTree ORDER BY at
TTL at + INTERVAL ?KEEP DELETE SETTINGS storage_policy = ?STORAGE, index_granularity = 8192${MORE}
--migration:split
ALTER TABLE ?DB.spans ADD COLUMN note String DEFAULT 'why?NOT'
`)
	runInit(t, exitPass)
	side, err := source.LoadSide(t.Context(), source.Request{})
	if err != nil {
		t.Fatal(err)
	}
	wantParts(t, side.Statements[0].SQL, "spans  (at DateTime Codec(Delta, ZSTD)) ENGINE = MergeTree ", "INTERVAL 30 DAY DELETE")
	if want := "storage_policy = 'default', index_granularity = 8192"; !strings.HasSuffix(side.Statements[0].SQL, want) {
		t.Errorf("the table does not end in %q: %s", want, side.Statements[0].SQL)
	}
	wantParts(t, side.Statements[1].SQL, "TABLE db.spans ", "'why?NOT'")
	wantWritten(t, "chgate.yml", "\ndatabase: \"db\"")
}

func TestInitTellsAFirstScriptFromACurrentSchema(t *testing.T) {
	for columns, want := range map[string]string{
		"id UInt64":              "schema:\n  - \"db\"\nlayout: auto\n",
		"id UInt64, note String": "schema:\n  - \"db/*.sql\"\nlayout: declarative\n",
	} {
		enterRepository(t, "-- db/schema.sql --\nCREATE TABLE events ("+columns+") ENGINE = MergeTree ORDER BY id;\n"+
			"-- db/migrations/01_note.sql --\nALTER TABLE events ADD COLUMN note String;\n")
		runInit(t, exitPass)
		wantWritten(t, "chgate.yml", want)
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	enterRepository(t, `
-- s.sql --
CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;
-- chgate.yml --
# mine
-- .github/workflows/chgate.yml --
# also mine
`)
	if out := runInit(t, exitPass); strings.Count(out, "Kept") != 2 {
		t.Errorf("the output does not say that both files were kept:\n%s", out)
	}
	wantWritten(t, "chgate.yml", "# mine")
	wantWritten(t, ".github/workflows/chgate.yml", "# also mine")
}

func TestInitWithNoSchema(t *testing.T) {
	enterRepository(t, "-- db/s.sql --\nCREATE TABLE t (id UInt64) ORDER BY id;\n")
	runInit(t, exitUsage)
	runInit(t, exitUsage, "db", "nowhere")
	if entries, err := os.ReadDir("."); err != nil || len(entries) != 1 {
		t.Errorf("a refused init left %v (%v)", entries, err)
	}
	runInit(t, exitPass, "db")
	wantWritten(t, "chgate.yml", `- "db"`)
}

func TestInitSetsWhatTheRepositoryShows(t *testing.T) {
	const table = "-- db/1_a.up.sql --\nCREATE TABLE a (id UInt64) ENGINE = MergeTree ORDER BY id;\n"
	const template = "-- db/2_b.up.sql --\nALTER TABLE a {{if .Cluster}}ON CLUSTER '{{.Cluster}}'{{end}} ADD COLUMN b String;\n"
	const host = "-- deploy/values.yaml --\nhost: db.invalid.clickhouse.cloud\n"
	for name, c := range map[string]struct{ files, want string }{
		"no sign":   {table, "layout: migrations\n# database"},
		"the tool":  {table + "-- go.mod --\nrequire github.com/golang-migrate/migrate/v4 v4.18.1\n", "runner: golang-migrate "},
		"a program": {table + "-- db/migrate.go --\nif strings.HasSuffix(name, \".up.sql\") {\n", "runner: own "},
		"a loop":    {table + "-- Makefile --\nfor f in db/*.sql; do\n", "runner: own "},
		"another database": {
			table + "-- db/postgres.sql --\nCREATE TABLE b (id serial);\n-- db/pg/V1__f.sql --\nCREATE FUNCTION f();\n",
			"\"db/*.sql\"\nexclude:\n  - \"db/postgres.sql\"\n",
		},
		"a template":      {table + template, "vars:\n  Cluster: \"\" # a guess: put production's value here\n# database"},
		"Cloud":           {table + host, "cloud: true "},
		"its own cluster": {table + template + host, "runner: own # what runs the migrations\nvars:"},
	} {
		t.Run(name, func(t *testing.T) {
			enterRepository(t, c.files)
			runInit(t, exitPass)
			wantWritten(t, "chgate.yml", c.want)
		})
	}
}

func TestInitChoosesVersionsThatTakeTheSchema(t *testing.T) {
	for query, want := range map[string]string{
		"lag(id) OVER (ORDER BY id)": "\nclickhouse: [\"26.3\"] # put production's here: \"db/schema.sql\", line 2,",
		// No version has this function, so it says nothing of production's.
		"ourOwn(id)": "\n# clickhouse: [\"25.3\", \"26.3\"]",
	} {
		enterRepository(t, "-- db/schema.sql --\nCREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;\n"+
			"CREATE VIEW previous AS SELECT "+query+" AS id_before FROM events;\n")
		runInit(t, 0)
		wantWritten(t, "chgate.yml", want)
	}
}
