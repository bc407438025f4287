package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"chgate/internal/sql/lex"
	"chgate/report"
)

var widerShop = strings.NewReplacer("kind String", "kind String, country String", "id, kind FROM", "id, kind, country FROM").Replace(shopSchema)

// runScript runs SQL as a client does, a statement at a time.
func (s *upServer) runScript(script string) {
	s.t.Helper()
	for tokens := lex.Code(script); len(tokens) > 0; {
		end := tokens.Find(";")
		if tokens[0].Is("USE") {
			s.connect(s.DSN + "/" + tokens[1].Value())
		} else {
			s.exec(script[tokens[0].Pos:tokens[end].Pos])
		}
		tokens = tokens.From(end + 1)
	}
}

func TestPlanRunsAsItStands(t *testing.T) {
	base, head := newProject(t, "schema.sql", shopSchema), newProject(t, "schema.sql", widerShop)
	s := base.up()
	t.Setenv("CHGATE_DSN", s.DSN)
	fromBase, fromServer := head.want(exitPass, "plan", "--base", base.dir, "--clickhouse", "26.3"), head.want(exitPass, "plan")
	if diff := cmp.Diff(fromBase.stdout, fromServer.stdout); diff != "" {
		t.Errorf("the plans from the base and from the server differ:\n%s", diff)
	}
	wantParts(t, fromServer.stdout, "-- shop.queue: replace", "[ingestion-paused]")
	s.runScript(fromServer.stdout)
	head.want(exitPass, "drift")
	head.want(exitUsage, "plan", "--base", base.dir, "--dsn", s.DSN+"/default")
}

func TestPlanPrintsNoSecretAndNoStepThatNeedsAHand(t *testing.T) {
	t.Parallel()
	base := newProject(t, "schema.sql", "CREATE TABLE t (a UInt8, b UInt8) ENGINE = Set")
	head := newProject(t, "schema.sql", `CREATE TABLE t (a UInt8, b UInt8) ENGINE = MergeTree ORDER BY b;
CREATE TABLE q (a UInt8) ENGINE = Kafka('kafka.invalid', 't', 'g', 'CSV') SETTINGS kafka_sasl_password = 'hunter2hunter2'`)
	got := head.want(exitFindings, "plan", "--base", base.dir, "--clickhouse", "26.3")
	wantParts(t, got.stdout, "By hand: The rows of default.t cannot be read back", "'${DEFAULT_Q_KAFKA_SASL_PASSWORD}'", "[rebuild-required]")
	if wantNoSecret(t, got.stdout, got.stderr); len(lex.Code(got.stdout)) > 0 {
		t.Errorf("a client would run part of:\n%s", got.stdout)
	}
}

func TestAWrittenMigrationPassesTheCheck(t *testing.T) {
	t.Parallel()
	for format, files := range map[string][]string{
		"golang-migrate": {"migrations/0001_init.up.sql", shopSchema},
		"goose":          {"migrations/00001_init.sql", "-- +goose Up\n" + shopSchema},
		"dbmate":         {"migrations/20240101000000_init.sql", "-- migrate:up\n" + shopSchema + "-- migrate:down\n"},
		"chkit":          {"migrations/20240101000000_init.sql", "-- chkit-migration-format: v1\n" + shopSchema},
		"Flyway":         {"migrations/V1__init.sql", shopSchema},
		"Atlas":          {"migrations/20240101000000_init.sql", shopSchema, "migrations/atlas.sum", "h1:\n"},
		"plain":          {"migrations/001_init.sql", shopSchema},
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			base := newProject(t, append(files, "schema/shop.sql", shopSchema)...)
			head := newProject(t, append(files, "schema/shop.sql", widerShop)...)
			head.want(exitPass, "plan", "schema", "--base", base.dir, "--clickhouse", "26.3", "--write", "add country")
			got := head.want(exitPass, "check", "migrations", "--base", base.dir, "--clickhouse", "26.3", "--fail-on", "warning")
			wantParts(t, got.stdout, "shop.queue: replace", "add_country", "0 duplicated, 0 lost")
		})
	}
}

// writeMigration plans from one schema to another in a repository of golang-migrate files, and gives the head and the new files.
func writeMigration(t *testing.T, code int, config, from, to string, flags ...string) (base, head project, up, down string) {
	t.Helper()
	files := []string{"chgate.yml", config + "\nclickhouse: ['26.3']", "migrations/1_init.up.sql", from}
	base, head = newProject(t, append(files, "schema/s.sql", from)...), newProject(t, append(files, "schema/s.sql", to)...)
	got := head.want(code, append([]string{"plan", "schema", "--base", base.dir, "--write", "next"}, flags...)...)
	written := head.files()
	if code != exitPass && !slices.Equal(slices.Sorted(maps.Keys(written)), slices.Sorted(maps.Keys(base.files()))) {
		t.Errorf("a refused plan wrote files:\n%s", got.stdout)
	}
	return base, head, written["migrations/2_next.up.sql"], written["migrations/2_next.down.sql"]
}

func TestAWrittenMigrationKeepsVariables(t *testing.T) {
	t.Parallel()
	const from = `CREATE DATABASE ${DB} ON CLUSTER ${CLUSTER};
CREATE TABLE ${DB}.queue ON CLUSTER ${CLUSTER} (id UInt64, at DateTime) ENGINE = Kafka('${BROKERS}', '${ENV}.events', '{{ GROUP }}', 'JSONEachRow')
SETTINGS kafka_num_consumers = ${CONSUMERS}, kafka_skip_broken_messages = 1, kafka_sasl_password = '${PASSWORD}';
CREATE TABLE ${DB}.${ENV}_events ON CLUSTER ${CLUSTER} (id UInt64, at DateTime, shop String) ENGINE = MergeTree ORDER BY id TTL at + INTERVAL 1 DAY;
CREATE MATERIALIZED VIEW ${DB}.mv ON CLUSTER ${CLUSTER} TO ${DB}.${ENV}_events AS SELECT id, at FROM ${DB}.queue;`
	to := strings.NewReplacer("at DateTime)", "at DateTime, shop String)", "id, at FROM", "id, at, shop FROM", "INTERVAL 1", "INTERVAL ${DAYS:-30}").Replace(from)
	base, head, up, down := writeMigration(t, exitPass, "vars: {DB: shop, CLUSTER: main, ENV: prod, GROUP: ingest, CONSUMERS: 1, PASSWORD: hunter2hunter2}", from, to)
	for _, text := range []string{up, down} {
		wantParts(t, text, "DROP TABLE ${DB}.queue ON CLUSTER ${CLUSTER} SYNC", "Kafka('${BROKERS}', '${ENV}.events', '{{ GROUP }}'", "= ${CONSUMERS},",
			"kafka_skip_broken_messages = 1,", "'${PASSWORD}'", "FROM ${DB}.queue")
	}
	wantParts(t, up, "ALTER TABLE ${DB}.${ENV}_events ON CLUSTER ${CLUSTER} MODIFY TTL at + toIntervalDay(${DAYS:-30})", "SELECT id, at, shop FROM")
	wantNoSecret(t, up, down)
	head.want(exitPass, "check", "migrations", "--base", base.dir)
}

func TestTheWayBackLeadsToTheBase(t *testing.T) {
	takesLong(t)
	t.Parallel()
	to := strings.NewReplacer("kind String) ENGINE = MergeTree ORDER BY id", "kind String) ENGINE = MergeTree ORDER BY (kind, id)",
		"position UInt64", "\n-- chgate:renamed-from position\nplace UInt64", "AS position", "AS place").Replace(shopSchema)
	base, head, up, down := writeMigration(t, exitPass, "", shopSchema, to)
	head.want(exitPass, "check", "migrations", "--base", base.dir)
	s := newProject(t, "schema.sql", shopSchema).up()
	s.send("events", `{"id": 1, "kind": "a"}`, `{"id": 2, "kind": "b"}`)
	const stored = "SELECT toString((SELECT count() FROM shop.events) + (SELECT sum(position) FROM shop.audit))"
	s.await(stored, "3")
	s.runScript(up)
	head.want(exitPass, "drift", "schema", "--dsn", s.DSN)
	head.want(exitPass, "drift", "migrations", "--dsn", s.DSN)
	s.runScript(down)
	base.want(exitPass, "drift", "schema", "--dsn", s.DSN)
	s.await(stored, "3")
}

func TestAWrittenRebuildPassesTheCheck(t *testing.T) {
	takesLong(t)
	t.Parallel()
	const (
		table  = "CREATE TABLE t (id UInt64, kind String, n UInt64, at DateTime) ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY id;"
		rollup = "CREATE TABLE r (kind String, n UInt64) ENGINE = SummingMergeTree ORDER BY kind;" +
			"CREATE MATERIALIZED VIEW v TO r AS SELECT kind, sum(n) AS n FROM t GROUP BY kind;"
		sharded = "CREATE TABLE t ON CLUSTER main (id UInt64, kind String) ENGINE = ReplicatedMergeTree('/{shard}/t', '{replica}') ORDER BY id;" +
			"CREATE TABLE d ON CLUSTER main AS t ENGINE = Distributed(main, default, t, id);"
	)
	for name, c := range map[string][3]string{
		"under a rollup": {table + rollup, "ORDER BY id", "ORDER BY (kind, id)"},
		"Replacing":      {strings.Replace(table, "MergeTree", "ReplacingMergeTree", 1), "toYYYYMM", "toYear"},
		"a rollup":       {table + rollup, "ORDER BY kind", "PARTITION BY length(kind) ORDER BY kind"},
		"sharded":        {sharded, "ORDER BY id", "ORDER BY (kind, id)"},
	} {
		t.Run(name, func(t *testing.T) {
			base, head, up, _ := writeMigration(t, exitPass, "", c[0], strings.Replace(c[0], c[1], c[2], 1))
			if strings.Contains(up, "stop the clients") || strings.Contains(up, "chgate:allow") {
				t.Error(up)
			}
			head.want(exitPass, "check", "migrations", "--base", base.dir, "--fail-on", "warning")
		})
	}
}

func TestAWrittenRebuildKeepsVariablesInStrings(t *testing.T) {
	t.Parallel()
	const from = `CREATE DATABASE ${DB} ON CLUSTER main;
CREATE TABLE ${DB}.${ENV}_events ON CLUSTER main (id UInt64) ENGINE = ReplicatedMergeTree('/{shard}/events', '{replica}') ORDER BY id;`
	_, _, up, _ := writeMigration(t, exitPass, "vars: {DB: shop, ENV: prod}", from, strings.Replace(from, "BY id", "BY (id % 2, id)", 1))
	wantParts(t, up, "Distributed('main', '${DB}', '${ENV}_events_chgate_new'", "database = '${DB}' AND name = '${ENV}_events'", "['${ENV}_events']")
}

func TestAWrittenDropNeedsConsentAndHasNoWayBack(t *testing.T) {
	t.Parallel()
	const kept = "CREATE DATABASE shop; CREATE TABLE shop.kept (id UInt8) ENGINE = MergeTree ORDER BY id;"
	const from = kept + "CREATE TABLE shop.gone (id UInt8) ENGINE = MergeTree ORDER BY id;"
	writeMigration(t, exitFindings, "", from, kept)
	base, head, up, down := writeMigration(t, exitPass, "", from, kept, "--allow", "destructive-change")
	if wantParts(t, up, "-- chgate:allow destructive-change", "DROP TABLE shop.gone"); down != "" {
		t.Errorf("a way back:\n%s", down)
	}
	head.want(exitPass, "check", "migrations", "--base", base.dir)
}

func TestCheckAndPlanShowOnePlan(t *testing.T) {
	t.Parallel()
	base, head := newProject(t, "schema.sql", shopSchema), newProject(t, "schema.sql", strings.Replace(shopSchema, "'ingest'", "'other'", 1))
	var checked report.Report
	if err := json.Unmarshal([]byte(head.want(exitFindings, "check", "--base", base.dir, "--clickhouse", "26.3", "--format", "json").stdout), &checked); err != nil {
		t.Fatal(err)
	}
	printed := head.want(exitFindings, "plan", "--base", base.dir, "--clickhouse", "26.3").stdout
	_, rest, _ := strings.Cut(strings.ReplaceAll(printed, "-- ", ""), "Run them one at a time.")
	wantParts(t, rest, "COPY OFFSETS")
	for _, step := range checked.Plan {
		var found bool
		if _, rest, found = strings.Cut(rest, strings.TrimPrefix(step.SQL, "-- ")); !found {
			t.Fatalf("plan lacks this, or has it in another place: %s\n%s", step.SQL, printed)
		}
	}
}
