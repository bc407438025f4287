package main

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"chgate/internal/testkit/githubtest"
	"chgate/report"
)

// recording is a project whose folder rec holds what the test's runner has sent.
type recording struct{ project }

func newRecording(t *testing.T, nameThenText ...string) recording {
	t.Parallel()
	return recording{newProject(t, nameThenText...)}
}

func (r recording) command(code int, flagsThenCommand ...string) printed {
	r.t.Helper()
	args := []string{"record", "--out", filepath.Join(r.dir, "rec")}
	if os.Getenv("CHGATE_SANDBOX") == "" {
		args = append(args, "--sandbox", "embedded")
	}
	return wantExit(r.t, code, append(args, flagsThenCommand...)...)
}

func (r recording) run(code int, flags, steps []string) printed {
	r.t.Helper()
	self, err := os.Executable()
	if err != nil {
		r.t.Fatal(err)
	}
	return r.command(code, slices.Concat(flags, []string{"--", self, runnerMark}, steps)...)
}

// record gives the one file that the steps add, without its first two lines, and holds that a second recording adds nothing.
func (r recording) record(steps []string) string {
	r.t.Helper()
	before := r.files()
	r.run(exitPass, nil, steps)
	after := r.files()
	r.run(exitPass, nil, steps)
	if diff := cmp.Diff(after, r.files()); diff != "" {
		r.t.Errorf("recording twice changed the files:\n%s", diff)
	}
	maps.DeleteFunc(after, func(name, text string) bool {
		return before[name] == text || !strings.HasPrefix(name, "rec/") || filepath.Ext(name) != ".sql"
	})
	if len(after) != 1 {
		r.t.Fatalf("the recording added %v, want one file", after)
	}
	return strings.SplitN(slices.Collect(maps.Values(after))[0], "\n", 3)[2]
}

func (r recording) wantFile(steps []string, want string) {
	r.t.Helper()
	if diff := cmp.Diff(want, r.record(steps)); diff != "" {
		r.t.Errorf("the file differs (-want +got):\n%s", diff)
	}
}

func (r recording) without(file string) project {
	copied := newProject(r.t)
	for name, text := range r.files() {
		if name != file {
			copied.write(name, text)
		}
	}
	return copied
}

// wantFindings checks the change that the last file is, and compares its errors and warnings.
func (r recording) wantFindings(want ...string) {
	r.t.Helper()
	recorded, _ := filepath.Glob(filepath.Join(r.dir, "rec/*.sql"))
	base := r.without("rec/" + filepath.Base(slices.Max(recorded)))
	out := r.want(exitPass, "check", "--base", base.dir, "--clickhouse", "26.3", "--format", "json", "--fail-on", "never")
	var result report.Report
	if err := json.Unmarshal([]byte(out.stdout), &result); err != nil {
		r.t.Fatal(err)
	}
	var got []string
	for _, f := range result.Findings {
		if f.Severity != report.Notice {
			got = append(got, f.Rule)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the findings are %v, want %v:\n%+v", got, want, result.Findings)
	}
}

const eventsTable = "CREATE TABLE IF NOT EXISTS events (id UInt64, day Date, kind String) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY id"

var firstMigration = []string{"migration 1", eventsTable}

func then(earlier []string, steps ...string) []string { return slices.Concat(earlier, steps) }

func TestRecordFollowsALedger(t *testing.T) {
	r := newRecording(t)
	r.wantFile(firstMigration, "\n"+eventsTable+";\n")

	second := then(firstMigration, "migration 2",
		"CREATE TABLE probe_x1 (n UInt8) ENGINE = Memory", "INSERT INTO probe_x1 VALUES (1)", "SELECT * FROM probe_x1", "DROP TABLE probe_x1",
		"SELECT name FROM system.columns WHERE table = 'events'", "SELECT * FROM events LIMIT 0", "try ALTER TABLE events ADD COLUMN id UInt8",
		"ALTER TABLE events ADD COLUMN country String")
	before := r.files()
	if got := r.run(exitFindings, []string{"--verify"}, second); !strings.Contains(got.stderr, "ADD COLUMN country") {
		t.Errorf("--verify does not show what is new:\n%s", got.stderr)
	}
	r.run(exitError, nil, then(second, "no SQL at all"))
	if diff := cmp.Diff(before, r.files()); diff != "" {
		t.Errorf("--verify or a failed command changed the files:\n%s", diff)
	}
	r.wantFile(second, "\nALTER TABLE events ADD COLUMN country String;\n")
	r.run(exitPass, []string{"--verify"}, second)
	r.wantFindings()

	r.record(then(second, "migration 3", "-- migrate:down\nALTER TABLE events DROP COLUMN kind"))
	r.wantFindings("destructive-change", "clients-break")

	// The author takes the file back, and mends the migration.
	if err := os.Remove(filepath.Join(r.dir, "rec/0003_alter_events.sql")); err != nil {
		t.Fatal(err)
	}
	r.wantFile(then(second, "migration 3", "ALTER TABLE events COMMENT COLUMN kind 'old'"), "\nALTER TABLE events COMMENT COLUMN kind 'old';\n")
}

func TestRecordLeavesOutWhatIsMerelyRepeated(t *testing.T) {
	r := newRecording(t)
	const view = "CREATE MATERIALIZED VIEW kinds_mv TO kinds AS SELECT id, kind FROM events"
	start := []string{
		"CREATE DATABASE IF NOT EXISTS default", eventsTable, "ALTER TABLE events MODIFY TTL day + INTERVAL 50 YEAR",
		"CREATE TABLE IF NOT EXISTS kinds (id UInt64, kind String) ENGINE = ReplacingMergeTree ORDER BY id", "INSERT INTO kinds (id, kind) VALUES (1, 'a')",
		"CREATE OR REPLACE VIEW recent AS SELECT id FROM events", "CREATE ROLE IF NOT EXISTS reader", "DROP VIEW IF EXISTS kinds_mv",
	}
	r.record(then(start, view))

	const addCountry = "ALTER TABLE events ADD COLUMN IF NOT EXISTS country String"
	start[1] = strings.Replace(start[1], "kind String", "kind String, country String", 1)
	r.wantFile(then(start, view, addCountry), "\n"+addCountry+";\n")
	r.wantFindings()

	// The server skips this edit, and nothing makes up for it.
	start[1] = strings.Replace(start[1], "kind String", "kind String, city String", 1)
	r.record(then(start, view, addCountry))
	r.wantFindings("statement-ignored")

	const inBetween = "ALTER TABLE kinds ADD COLUMN IF NOT EXISTS n UInt8"
	r.wantFile(then(start, inBetween, view), "\nDROP VIEW IF EXISTS kinds_mv;\n\n"+inBetween+";\n\n"+view+";\n")
}

// As dbt does, the runner builds a table in one way the first time, and in another ever after.
func TestRecordKnowsATableThatEveryRunRebuilds(t *testing.T) {
	r := newRecording(t)
	model := func(query string) []string {
		const exists = "FROM system.tables WHERE database = currentDatabase() AND name = 'daily'"
		const create = "CREATE TABLE $ ENGINE = MergeTree ORDER BY day AS "
		return []string{
			eventsTable,
			"each SELECT 'daily_' || lower(hex(generateUUIDv4())) " + exists + " => " + create + query,
			"each SELECT name FROM system.tables WHERE name LIKE 'daily_%' => EXCHANGE TABLES $ AND daily",
			"each SELECT name FROM system.tables WHERE name LIKE 'daily_%' => DROP TABLE $",
			"each SELECT 'daily' " + exists + " HAVING count() = 0 => " + create + query,
		}
	}
	r.record(model("SELECT day, count() AS n FROM events GROUP BY day"))
	if got := r.record(model("SELECT day, count() AS n, uniq(id) AS users FROM events GROUP BY day")); !strings.HasPrefix(got, "-- chgate-rebuilt-each-run: ") {
		t.Errorf("the file does not say that daily is rebuilt:\n%s", got)
	}
	r.wantFindings()
}

func TestRecordSaysWhenRowsChoseTheStatements(t *testing.T) {
	for name, c := range map[string]struct {
		steps    []string
		mark     string
		findings []string
	}{
		"a copy for each partition": {[]string{
			"CREATE TABLE wider AS events ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY (id, kind)", "EXCHANGE TABLES wider AND events",
			"each SELECT DISTINCT partition FROM system.parts WHERE table = 'wider' => INSERT INTO events SELECT * FROM wider WHERE toYYYYMM(day) = $",
			"DROP TABLE wider",
		}, "chosen-by-rows", []string{"not-rehearsed"}},
		"nothing, unless the table is empty": {
			[]string{"each SELECT count() AS n FROM events HAVING n = 0 => DROP TABLE events"}, "chosen-by-rows", []string{"not-rehearsed"},
		},
		"a count for the log": {
			[]string{"SELECT count() FROM events", "ALTER TABLE events DROP COLUMN kind"}, "asked-about-rows", []string{"destructive-change", "clients-break", "not-rehearsed"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRecording(t, "chgate.yml", "runner: own\n")
			r.run(exitPass, nil, firstMigration)
			if got := r.record(slices.Concat(firstMigration, []string{"migration 2"}, c.steps)); !strings.HasPrefix(got, "-- chgate-"+c.mark+": ") {
				t.Errorf("the file lacks the mark %s:\n%s", c.mark, got)
			}
			r.wantFindings(c.findings...)
		})
	}
}

func TestRecordLetsNoMadeUpRowStopTheCommand(t *testing.T) {
	r := newRecording(t)
	r.run(exitPass, nil, then(firstMigration, "CREATE TABLE tags (id UInt64, tag String) ENGINE = MergeTree ORDER BY id"))
	const retype, convert = "ALTER TABLE events MODIFY COLUMN kind UUID", "INSERT INTO events (kind) SELECT toUUID(tag) FROM tags"
	r.wantFile(then(firstMigration, "migration 2", retype, convert), "\n"+retype+";\n\n"+convert+";\n")
}

func TestRecordWritesStatementsAsTheyWereSent(t *testing.T) {
	r := newRecording(t, "chgate.yml", "database: shop\n")
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the sandbox reached an address in a statement") }))
	defer outside.Close()
	r.wantFile([]string{
		"migration 1",
		"/* why */ CREATE TABLE t ON CLUSTER main (id UInt64, note String) ENGINE = ReplicatedMergeTree('/t', '{replica}') ORDER BY id; -- so",
		"SELECT throwIf(count() != 1) FROM system.clusters WHERE cluster = 'main'",
		"SELECT throwIf(count() > 0) FROM system.distributed_ddl_queue WHERE status != 'Finished'",
		"SELECT * FROM url('" + outside.URL + "', CSV, 'n UInt8')",
		"http param_u=" + outside.URL + " SELECT * FROM url({u:String}, CSV, 'n UInt8')",
		"batch t",
		"http query=INSERT+INTO+t+FORMAT+JSONEachRow {\"id\":1}\n",
		"http mutations_sync=2&send_progress_in_http_headers=1&param_t=t&param_n=7&param_s=a'b%5Ct ALTER TABLE {t:Identifier} UPDATE note = {s:String} WHERE id = {n:UInt64}",
		"http session_id=s SET allow_suspicious_low_cardinality_types = 1",
		"http session_id=s ALTER TABLE t ADD COLUMN n LowCardinality(UInt8)",
		"http database=default CREATE TABLE pg (id UInt64) ENGINE = PostgreSQL('pg.invalid:5432', 'db', 't', 'app', 'hunter2')",
		"http  CREATE DICTIONARY d (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(PORT $CLICKHOUSE_NATIVE_PORT PASSWORD '$CLICKHOUSE_PASSWORD' TABLE 't')) LAYOUT(FLAT()) LIFETIME(0)",
		"CREATE TEMPORARY TABLE ids AS SELECT 9 AS id", "INSERT INTO t (id) SELECT id FROM ids",
	}, `
/* why */
CREATE TABLE t ON CLUSTER main (id UInt64, note String) ENGINE = ReplicatedMergeTree('/t', '{replica}') ORDER BY id; -- so

INSERT INTO shop.t (id, note) VALUES
    (7,'it\'s;\n\n\0\xFF');

INSERT INTO t FORMAT JSONEachRow
{"id":1};

SET mutations_sync = 2;
ALTER TABLE t UPDATE note = 'a\'b\t' WHERE id = 7;

SET mutations_sync = DEFAULT;
SET allow_suspicious_low_cardinality_types = 1;
ALTER TABLE t ADD COLUMN n LowCardinality(UInt8);

SET allow_suspicious_low_cardinality_types = DEFAULT;
USE default;
CREATE TABLE pg (id UInt64) ENGINE = PostgreSQL('pg.invalid:5432', 'db', 't', 'app', '${DEFAULT_PG_SECRET}');

USE shop;
CREATE DICTIONARY d (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(PORT 9000 PASSWORD '${CLICKHOUSE_PASSWORD}' TABLE 't')) LAYOUT(FLAT()) LIFETIME(0);

CREATE TABLE ids ENGINE = Memory AS SELECT 9 AS id;

INSERT INTO t (id) SELECT id FROM ids;

DROP TABLE shop.ids;
`)
}

func TestRecordListsQueries(t *testing.T) {
	r := newRecording(t, "chgate.yml", "schema: rec\nqueries: queries.sql\n")
	r.run(exitPass, nil, firstMigration)
	flags := []string{"--queries", filepath.Join(r.dir, "queries.sql")}
	app := func(id string) []string {
		return []string{
			"SELECT version()", "SELECT count() FROM done", "try SELECT nothing FROM events", "TRUNCATE TABLE events",
			"SELECT kind FROM events WHERE id IN (" + id + ")", "SELECT kind  FROM events WHERE id IN (2, -3)",
			"http param_id=" + id + " SELECT day FROM events WHERE id = {id:UInt64} FORMAT JSON",
			"batch events (id, kind)", "INSERT INTO events (id) VALUES (" + id + ")",
			"http query=INSERT+INTO+events+FORMAT+JSONEachRow {\"id\":" + id + ",\"kind\":\"a\"}",
		}
	}
	r.run(exitFindings, append(flags, "--verify"), app("1"))
	r.run(exitPass, flags, app("1"))
	r.run(exitPass, append(flags, "--verify"), app("5"))
	files := r.files()
	if want := `-- The reads and inserts that chgate record saw, one for each shape.

INSERT INTO events (id) VALUES;

INSERT INTO events (id, kind) FORMAT JSONEachRow;

INSERT INTO events (id, kind) FORMAT Native;

SELECT day FROM events WHERE id = {id:UInt64} FORMAT JSON;

SELECT kind FROM events WHERE id IN (1);
`; files["queries.sql"] != want || len(files) != 4 {
		t.Errorf("the files are %v, want no new recording, and these queries:\n%s", files, want)
	}
	r.record(then(firstMigration, "migration 2", "ALTER TABLE events RENAME COLUMN kind TO sort"))
	if got := r.want(exitFindings, "check", "--base", r.without("rec/0002_alter_events.sql").dir, "--clickhouse", "26.3"); !strings.Contains(got.stdout, "[query-broken]") {
		t.Errorf("the listed queries were not checked:\n%s", got.stdout)
	}
}

func TestRecordSinceARefSeesAnEditedMigration(t *testing.T) {
	t.Parallel()
	repo := githubtest.NewRepo(t)
	r := recording{project{t, repo.Dir}}
	r.run(exitPass, nil, firstMigration)
	repo.Git("add", ".")
	repo.Git("commit", "--quiet", "--message", "Record")
	harmless := then(firstMigration, "migration 2", "ALTER TABLE events ADD COLUMN n UInt8")
	edited := then(firstMigration, "migration 2", "TRUNCATE TABLE events")
	since, verify := []string{"--since", "main"}, []string{"--since", "main", "--verify"}
	r.run(exitPass, nil, harmless)
	r.run(exitPass, verify, harmless)
	r.run(exitFindings, verify, edited)
	r.run(exitFindings, verify, firstMigration)
	r.run(exitPass, since, edited)
	if got, _ := filepath.Glob(filepath.Join(r.dir, "rec/0002*.sql")); len(got) != 1 || filepath.Base(got[0]) != "0002_truncate_events.sql" {
		t.Errorf("the second recording is %v", got)
	}
}

func TestRecordOpensTheFirstVersionOfItsFiles(t *testing.T) {
	r := newRecording(t)
	sample, err := txtar.ParseFile("testdata/recording-1.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range sample.Files {
		// As a checkout on Windows has them.
		r.write(file.Name, "\ufeff"+strings.ReplaceAll(string(file.Data), "\n", "\r\n"))
	}
	r.wantFindings("not-rehearsed")
	r.run(exitPass, []string{"--verify"}, []string{
		"SELECT throwIf(groupArray(name) != ['1', '3']) FROM (SELECT name FROM done ORDER BY name)", "OPTIMIZE TABLE events FINAL",
	})
	if got := r.record([]string{"CREATE OR REPLACE TABLE daily ENGINE = MergeTree ORDER BY day AS SELECT day FROM events"}); !strings.HasPrefix(got, "-- chgate-rebuilt-each-run: default.daily\n") {
		t.Errorf("the table that is rebuilt was forgotten:\n%s", got)
	}
	r.edit("rec/0001_initial.ledger", `"version": 1`, `"version": 2`)
	if got := r.run(exitUsage, nil, nil); !strings.Contains(got.stderr, "0001_initial.ledger: it is a recording of version 2") {
		t.Errorf("a later version gave:\n%s", got.stderr)
	}
}

func TestRecordFailsWithItsCommand(t *testing.T) {
	r := newRecording(t)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	self, _ := os.Executable()
	pidFile := filepath.Join(t.TempDir(), "pid")
	for want, args := range map[string][]string{
		"never connected":      {"--", "true"},
		"not found":            {"--", "no-such-program"},
		"wrong password":       {"--", "env", "CLICKHOUSE_PASSWORD=other", self, runnerMark, "try SELECT 1"},
		"open the native port": {"--native-port", strconv.Itoa(busy.Addr().(*net.TCPAddr).Port), "--", "true"},
		"stopped after 2s":     {"--timeout", "2s", "--", "sh", "-c", `sleep 600 & echo $! > "$0"; wait`, pidFile},
		"limit of 16 MiB":      {"--", self, runnerMark, "each SELECT repeat('0123456789abcdefg', 1000000) => SELECT '$'"},
	} {
		if got := r.command(exitError, args...); !strings.Contains(got.stderr, want) {
			t.Errorf("%v: want %q in:\n%s", args, want, got.stderr)
		}
	}
	if files := r.files(); len(files) > 0 {
		t.Errorf("a failed command left %v", files)
	}
	text, _ := os.ReadFile(pidFile)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); syscall.Kill(pid, 0) == nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the command's child outlived the time limit")
		}
	}
	for _, args := range [][]string{{}, {"--http-port", "70000", "--", "true"}, {"--timeout", "0s", "--", "true"}} {
		r.command(exitUsage, args...)
	}
}

func TestInitPointsToRecord(t *testing.T) {
	for want, archive := range map[string]string{
		"in web:\n  chgate record --out clickhouse-recording -- python manage.py migrate": "-- web/manage.py --\n-- requirements.txt --\ndjango-clickhouse-backend",
		"-- alembic upgrade head": "-- alembic.ini --\nsqlalchemy.url = clickhouse+native://db.invalid",
		"-- dbt run":              "-- dbt_project.yml --\n-- profiles.yml --\n  type: clickhouse\n-- models/daily.sql --\nSELECT 1",
		"-- npm run migrate:ch\n": `-- package.json --
{"scripts": {"db:migrate": "prisma migrate", "migrate:ch": "node clickhouse.js"}, "dependencies": {"@clickhouse/client": "1"}}`,
	} {
		enterRepository(t, archive)
		if got := runInit(t, exitPass); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
	enterRepository(t, "-- manage.py --\n-- requirements.txt --\ndjango\npsycopg")
	runInit(t, exitUsage)
}
