package main

import (
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// sentBy runs a command, and gives the statements of its plan that reached the server.
func (s *upServer) sentBy(p project, code int, args ...string) (string, printed) {
	s.t.Helper()
	var mu sync.Mutex
	var sent []string
	dsn := s.through(httptest.NewServer, func(sql string, send func()) {
		if isPlanned(sql) {
			mu.Lock()
			sent = append(sent, sql)
			mu.Unlock()
		}
		send()
	})
	got := p.want(code, append(args, "--dsn", dsn)...)
	mu.Lock()
	defer mu.Unlock()
	return strings.Join(sent, "\n"), got
}

func TestApplyAppliesAChangedSecret(t *testing.T) {
	t.Parallel()
	const schema = `CREATE DATABASE shop;
CREATE TABLE shop.queue (id UInt64) ENGINE = Kafka('kafka.invalid', 'a', 'g', 'CSV') SETTINGS kafka_sasl_password = 'hunter2-first';`
	s, p := upAsWritten(t, schema), newProject(t, "schema.sql", schema)
	wantSent := func(password string, args ...string) {
		t.Helper()
		sent, got := s.sentBy(p, exitPass, args...)
		if password == "" && sent != "" || !strings.Contains(sent, password) {
			t.Fatalf("%v sent %q, want the password %q", args, sent, password)
		}
		if strings.Contains(got.stdout+got.stderr+s.definitions(), "hunter2") {
			t.Errorf("a password shows in:\n%s\n%s\n%s", got.stdout, got.stderr, s.definitions())
		}
	}
	// Nothing says yet which password the server has.
	wantParts(t, p.want(exitPass, "drift", "--dsn", s.DSN).stdout, "kafka_sasl_password was not compared")
	wantParts(t, p.want(exitFindings, "apply", "--dsn", s.DSN).stdout, "--secrets-unchanged")
	wantSent("", "apply", "--secrets-unchanged")
	wantSent("", "apply")

	p.edit("schema.sql", "hunter2-first", "hunter2-second")
	got := p.want(exitFindings, "drift", "--dsn", s.DSN)
	if wantParts(t, got.stdout, "kafka_sasl_password"); strings.Contains(got.stdout, "hunter2") {
		t.Errorf("drift shows a password:\n%s", got.stdout)
	}
	wantSent("hunter2-second", "apply", "--allow-replace")
	wantSent("", "apply", "--allow-replace")

	// A table that was made again by hand may have any password.
	s.exec("DROP TABLE shop.queue SYNC", strings.TrimPrefix(schema, "CREATE DATABASE shop;"))
	wantSent("hunter2-second", "apply", "--allow-replace")
}

func TestAHiddenValueOfACollectionIsNotPassedOver(t *testing.T) {
	t.Parallel()
	s := upAsWritten(t, "CREATE DATABASE shop;")
	p := newProject(t, "schema.sql", `CREATE DATABASE shop;
CREATE NAMED COLLECTION brokers AS kafka_format = 'CSV', kafka_sasl_password = 'hunter2-first';`)
	p.want(exitPass, "apply", "--dsn", s.DSN)
	p.edit("schema.sql", "hunter2-first", "hunter2-second")
	sent, _ := s.sentBy(p, exitPass, "apply")
	wantParts(t, sent, "hunter2-second")
	p.edit("schema.sql", "CSV", "TSV")
	wantParts(t, p.want(exitFindings, "apply", "--dsn", s.DSN).stderr, "kafka_format", "--secrets-unchanged")
}

func TestColumnsWhoseArgumentsTheServerHides(t *testing.T) {
	takesLong(t)
	t.Parallel()
	s := upAsWritten(t, "CREATE DATABASE shop;")
	p := newProject(t, "schema.sql", `CREATE DATABASE shop;
create table shop.users (mail String, sealed String materialized encrypt('aes-128-ecb', mail, 'sixteen-byte-key'),
  signed String default hex(HMAC('sha256', mail, 'hunter2hunter2'))) engine MergeTree order by mail;`)
	p.want(exitPass, "apply", "--dsn", s.DSN)
	s.exec("CREATE DATABASE other",
		"CREATE VIEW other.opened AS SELECT decrypt('aes-128-ecb', sealed, 'sixteen-byte-key') AS mail FROM shop.users")
	driftOf(p, exitPass, "--dsn", s.DSN)
	for _, edit := range [][2]string{
		{"mail String,", "mail String, note String,"},
		{"sixteen-byte-key", "another-long-key"},
		{"aes-128-ecb", "aes-128-cbc"},
	} {
		p.edit("schema.sql", edit[0], edit[1])
		driftOf(p, exitFindings, "--dsn", s.DSN)
		got := p.want(exitPass, "apply", "--dsn", s.DSN)
		wantNoSecret(t, got.stdout, got.stderr)
	}
	s.exec("INSERT INTO shop.users (mail) VALUES ('a')")
	s.await("SELECT decrypt('aes-128-cbc', sealed, 'another-long-key') FROM shop.users", "a")
}
