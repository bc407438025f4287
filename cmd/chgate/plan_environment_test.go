package main

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"chgate/report"
)

const saltedSchema = `CREATE TABLE users (mail String) ENGINE = MergeTree ORDER BY mail;
CREATE TABLE hashed (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW hash TO hashed AS SELECT sipHash64('${CHGATE_TEST_SALT}', mail) AS id FROM users;
`

func wantNone(t *testing.T, text string, values ...string) {
	t.Helper()
	for _, value := range values {
		if strings.Contains(text, value) {
			t.Errorf("%q is shown in:\n%s", value, text)
		}
	}
}

func TestAValueFromTheEnvironmentStaysAVariable(t *testing.T) {
	deployed := strings.Replace(saltedSchema, "${CHGATE_TEST_SALT}", "old cumin", 1)
	s := upAsWritten(t, deployed)
	p := newProject(t, "migrations/1_init.up.sql", saltedSchema, "schema/s.sql", saltedSchema+`
CREATE TABLE regional (id UInt64, region String DEFAULT '{{ CHGATE_TEST_REGION }}') ENGINE = MergeTree ORDER BY id;
CREATE TABLE feed (id UInt64) ENGINE = URL('https://feed.invalid/?key=hush01', CSV);`)
	file := filepath.Join(p.dir, "plan.json")
	t.Setenv("CHGATE_TEST_SALT", "it's pepper")
	t.Setenv("CHGATE_TEST_REGION", "zq")
	run := func(code int, command string, flags ...string) string {
		t.Helper()
		got := p.want(code, append([]string{command, "schema", "--dsn", s.DSN}, flags...)...)
		wantNone(t, got.stdout+got.stderr, "pepper", "cumin", "'zq'", "hush01")
		return got.stdout + got.stderr
	}
	wantParts(t, run(exitFindings, "drift"), "sipHash64('${CHGATE_TEST_SALT_ON_SERVER}'", "sipHash64('${CHGATE_TEST_SALT}'")
	wantParts(t, run(exitPass, "apply", "--dry-run"), "sipHash64('${CHGATE_TEST_SALT}'", "'${CHGATE_TEST_REGION}'")
	wantParts(t, run(exitPass, "plan", "--out", file), "sipHash64('${CHGATE_TEST_SALT}'", "?key=${DEFAULT_FEED_VALUE}")
	run(exitPass, "plan", "--write", "next")
	files := p.files()
	wantNone(t, files["plan.json"], "hush01")
	for _, name := range []string{"plan.json", "migrations/2_next.up.sql", "migrations/2_next.down.sql"} {
		wantNone(t, files[name], "pepper", "cumin", "'zq'")
		wantParts(t, files[name], "${CHGATE_TEST_SALT")
	}

	t.Setenv("CHGATE_TEST_SALT", "never rehearsed")
	wantParts(t, run(exitFindings, "apply", "--plan", file), "another value of CHGATE_TEST_SALT")
	t.Setenv("CHGATE_TEST_SALT", "it's pepper")
	run(exitPass, "apply", "--plan", file)
	run(exitPass, "drift")
	wantParts(t, s.definitions(), "pepper", "zq", "hush01")
}

func TestAChangeOfAHiddenValueIsAChange(t *testing.T) {
	t.Parallel()
	const schema = `CREATE TABLE feed (id UInt64) ENGINE = URL('https://feed.invalid/?key=hush01', CSV);
CREATE NAMED COLLECTION vault AS pass = 'hush02';
CREATE DICTIONARY d (id UInt64, v String) PRIMARY KEY id
SOURCE(MYSQL(host 'm.invalid' port 3306 user 'u' password hush03 db 'd' table 't')) LAYOUT(FLAT()) LIFETIME(0);
CREATE TABLE q (a UInt8) ENGINE = Kafka('kafka.invalid', 't', 'g', 'CSV') SETTINGS kafka_sasl_password = 'hush04';
CREATE VIEW v AS SELECT encrypt('aes-128-ecb', 'a', 'hush050123456789') AS a;
CREATE TABLE sealed (a String, b String DEFAULT encrypt('aes-128-ecb', a, 'hush060123456789')) ENGINE = MergeTree ORDER BY a;
CREATE VIEW signed AS SELECT HMAC('sha256', a, 'hush07') AS a FROM sealed;`
	base, head := newProject(t, "schema.sql", schema), newProject(t, "schema.sql", strings.ReplaceAll(schema, "hush", "mute"))
	got := head.want(exitPass, "check", "--base", base.dir, "--clickhouse", "26.3", "--format", "json", "--fail-on", "never")
	wantNone(t, got.stdout+got.stderr, "hush0", "mute0")
	var r report.Report
	if err := json.Unmarshal([]byte(got.stdout), &r); err != nil {
		t.Fatal(err)
	}
	var changed []string
	for _, c := range r.Changes {
		changed = append(changed, c.Object)
	}
	slices.Sort(changed)
	want := []string{"default.d", "default.feed", "default.q", "default.sealed", "default.signed", "default.v", "vault"}
	if diff := cmp.Diff(want, changed); diff != "" {
		t.Errorf("the changed objects differ:\n%s", diff)
	}
}
