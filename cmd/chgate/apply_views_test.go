package main

import (
	"strings"
	"testing"
)

func TestApplyMakesNoViewAppendOutOfTurn(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", `CREATE TABLE sales (n UInt64) ENGINE = MergeTree ORDER BY n;
CREATE TABLE totals (n UInt64) ENGINE = MergeTree ORDER BY n;
CREATE TABLE archive (n UInt64) ENGINE = MergeTree ORDER BY n;
CREATE MATERIALIZED VIEW yearly REFRESH AFTER 1 YEAR APPEND TO totals EMPTY AS SELECT sum(n) AS n FROM sales;
CREATE MATERIALIZED VIEW own REFRESH AFTER 1 YEAR APPEND ENGINE = MergeTree ORDER BY (n) EMPTY AS SELECT sum(n) AS n FROM sales;`)
	s := p.up()
	s.exec("INSERT INTO sales VALUES (10)", "SYSTEM REFRESH VIEW yearly", "SYSTEM REFRESH VIEW own")
	const totals = "SELECT toString(sum(n)) FROM merge('default', '^(totals|archive|own)$')"
	s.await(totals, "20")
	p.write("schema.sql", strings.ReplaceAll(p.files()["schema.sql"], " EMPTY", ""))
	for _, c := range []struct{ name, from, to, view string }{
		{"a rename", "CREATE MATERIALIZED VIEW yearly", "-- chgate:renamed-from yearly\nCREATE MATERIALIZED VIEW annual", "annual"},
		{"another name, with no line", "-- chgate:renamed-from yearly\nCREATE MATERIALIZED VIEW annual", "CREATE MATERIALIZED VIEW sums", "sums"},
		{"another target", "TO totals", "TO archive", "sums"},
		{"a rebuild", "ORDER BY (n)", "ORDER BY tuple()", "own"},
	} {
		p.edit("schema.sql", c.from, c.to)
		p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-destructive", "--prune")
		s.exec("SYSTEM WAIT VIEW " + c.view)
		if got := s.text(totals); got != "20" {
			t.Fatalf("%s made the total %s, want 20", c.name, got)
		}
	}
}

func TestAViewReachesItsNewTargetThroughAKill(t *testing.T) {
	takesLong(t)
	t.Parallel()
	p := newProject(t, "schema.sql", `CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE a (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE b (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW route TO a AS SELECT id FROM events;`)
	s := p.up()
	from, to := "a", "b"
	for n, steps := 1, 1; n <= steps; n++ {
		p.edit("schema.sql", "TO "+from, "TO "+to)
		steps = s.applyKilled(p, n)
		s.exec("TRUNCATE events", "TRUNCATE "+to)
		p.want(exitPass, "apply", "--dsn", s.insertingBeforeEachStep("INSERT INTO events VALUES (1)"), "--allow-destructive")
		if sent, got := s.text("SELECT toString(count()) FROM events"), s.text("SELECT toString(count()) FROM "+to); got != sent {
			t.Errorf("killed after statement %d: the new target has %s of %s rows", n, got, sent)
		}
		if left := s.text(leftBehind); left != "" {
			t.Fatalf("killed after statement %d: left behind %s", n, left)
		}
		from, to = to, from
	}
}
