package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestASavedPlanRunsAsItWasReviewed(t *testing.T) {
	t.Parallel()
	p, s := aboutToRebuild(t)
	elsewhere := newProject(t)
	file := filepath.Join(elsewhere.dir, "plan.json")
	p.want(exitUsage, "plan", "--base", p.dir, "--out", file)
	// Its error is rebuild-required, which is for apply to accept.
	p.want(exitFindings, "plan", "--dsn", s.DSN, "--out", file)
	saved, definitions := elsewhere.files()["plan.json"], s.definitions()
	apply := func(code int, flags ...string) string {
		t.Helper()
		return elsewhere.want(code, append([]string{"apply", "--dsn", s.DSN, "--plan", file}, flags...)...).stderr
	}
	wantParts(t, apply(exitFindings), "rebuilds default.events")
	for text, says := range map[string]string{
		strings.Replace(saved, "EXCHANGE TABLES", "DROP TABLE", 1): "edited",
		strings.Replace(saved, `"version": 1`, `"version": 2`, 1):  "version 2",
		saved[:len(saved)/2]: "not a plan",
		"SELECT 1;":          "not a plan",
	} {
		elsewhere.write("plan.json", text)
		wantParts(t, apply(exitUsage, "--allow-destructive"), "plan.json", says)
	}
	elsewhere.write("plan.json", "\uFEFF"+strings.ReplaceAll(saved, "\n", "\r\n"))
	for change, undo := range map[string]string{
		"ALTER TABLE seen ADD COLUMN extra UInt8":                          "ALTER TABLE seen DROP COLUMN extra",
		"CREATE MATERIALIZED VIEW second TO seen AS SELECT id FROM events": "DROP VIEW second SYNC",
		"CREATE TABLE events_chgate_old (id UInt64) ENGINE = Log":          "DROP TABLE events_chgate_old SYNC",
	} {
		s.exec(change)
		wantParts(t, apply(exitFindings, "--allow-destructive"), "schema changed")
		wantParts(t, apply(exitFindings, "--allow-destructive", "--dry-run"), "schema changed")
		s.exec(undo)
	}
	if s.definitions() != definitions {
		t.Fatal("a refusal changed the server")
	}

	// The files have moved on, and the plan has not.
	elsewhere.write("schema.sql", rebuiltSchema+"CREATE TABLE later (id UInt8) ENGINE = Log")
	apply(exitPass, "--allow-destructive")
	s.wantRows(3000)
	p.want(exitPass, "drift", "--dsn", s.DSN)
	wantParts(t, apply(exitFindings, "--allow-destructive"), "schema changed")
}

func TestASavedPlanHoldsNoSecret(t *testing.T) {
	const fromEnvironment, inTheFile = `hunter's \ secret`, "written-out-secret"
	s := upAsWritten(t, "CREATE DATABASE shop;")
	p := newProject(t, "schema.sql", `
CREATE TABLE shop.a (id UInt64) ENGINE = Kafka('kafka.invalid', 'a', 'g', 'CSV') SETTINGS kafka_sasl_password = '${CHGATE_TEST_PASSWORD}';
CREATE TABLE shop.b (id UInt64) ENGINE = Kafka('kafka.invalid', 'b', 'g', 'CSV') SETTINGS kafka_sasl_password = '`+inTheFile+`';`)
	elsewhere := newProject(t)
	file := filepath.Join(elsewhere.dir, "plan.json")
	t.Setenv("CHGATE_TEST_PASSWORD", fromEnvironment)
	p.want(exitPass, "plan", "--dsn", s.DSN, "--out", file)
	if saved := elsewhere.files()["plan.json"]; strings.Contains(saved, inTheFile) || strings.Contains(saved, "hunter") {
		t.Errorf("the plan holds a secret:\n%s", saved)
	}

	s.check(os.Unsetenv("CHGATE_TEST_PASSWORD"))
	wantParts(t, elsewhere.want(exitFindings, "apply", "--dsn", s.DSN, "--plan", file).stderr, "CHGATE_TEST_PASSWORD", "SHOP_B_KAFKA_SASL_PASSWORD")

	t.Setenv("CHGATE_TEST_PASSWORD", fromEnvironment)
	var restored atomic.Int32
	p.want(exitPass, "apply", "--plan", file, "--dsn", s.through(httptest.NewServer, func(sql string, send func()) {
		if strings.Contains(sql, `'hunter\'s \\ secret'`) || strings.Contains(sql, "'"+inTheFile+"'") {
			restored.Add(1)
		}
		send()
	}))
	if restored.Load() != 2 {
		t.Errorf("%d statements had their secret, want 2", restored.Load())
	}
}
