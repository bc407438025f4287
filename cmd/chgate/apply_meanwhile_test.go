package main

import (
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// afterTheCopy is a DSN that calls act once the rebuild's INSERT has run, before apply hears of it.
func (s *upServer) afterTheCopy(act func()) string {
	var once sync.Once
	return s.through(httptest.NewServer, func(sql string, send func()) {
		if send(); strings.HasPrefix(sql, "INSERT INTO default.t_chgate_new") {
			once.Do(act)
		}
	})
}

// insertingBeforeEachStep is a DSN on which a client gets an insert in before each statement of the plan.
func (s *upServer) insertingBeforeEachStep(insert string) string {
	return s.through(httptest.NewServer, func(sql string, send func()) {
		if isPlanned(sql) {
			s.running(insert)()
		}
		send()
	})
}

func TestARebuildUndoesNothingThatHappensMeanwhile(t *testing.T) {
	takesLong(t)
	t.Parallel()
	const (
		columns     = "CREATE TABLE t (id UInt64, n UInt64) ENGINE = "
		partitioned = columns + "ReplacingMergeTree(n) PARTITION BY id % 2 ORDER BY id"
		fill        = "INSERT INTO t SELECT number, 1 FROM numbers(10)"
		source      = "CREATE TABLE source (n UInt64) ENGINE = MergeTree ORDER BY n;"
		refreshed   = " AS SELECT toUInt64(1) AS id, sum(n) AS n FROM source"
	)
	otherKey, refresh := [2]string{"ORDER BY id", "ORDER BY (id, n)"}, []string{"INSERT INTO source VALUES (1)"}
	for name, c := range map[string]struct {
		schema    string
		edit      [2]string
		setUp     []string
		meanwhile []string
	}{
		"a dropped partition": {partitioned, otherKey, []string{fill}, []string{
			"ALTER TABLE t DROP PARTITION 1",
		}},
		"an upsert": {columns + "EmbeddedRocksDB PRIMARY KEY id", [2]string{"n UInt64", "n UInt128"}, []string{fill}, []string{
			"INSERT INTO t SELECT 1, max(n) + 1 FROM t",
		}},
		"a reload": {columns + "Log", [2]string{"Log", "StripeLog"}, []string{fill}, []string{
			"TRUNCATE t", "INSERT INTO t SELECT number, rand() FROM numbers(10)",
		}},
		"a refresh of a target": {
			source + columns + "MergeTree ORDER BY id; CREATE MATERIALIZED VIEW r REFRESH AFTER 1 YEAR TO t" + refreshed,
			otherKey, []string{"SYSTEM WAIT VIEW r"}, append(refresh, "SYSTEM REFRESH VIEW r", "SYSTEM WAIT VIEW r"),
		},
		"a refresh of a view's storage": {
			source + "CREATE MATERIALIZED VIEW t REFRESH AFTER 1 YEAR ENGINE = MergeTree ORDER BY id" + refreshed,
			otherKey, []string{"SYSTEM WAIT VIEW t"}, append(refresh, "SYSTEM REFRESH VIEW t", "SYSTEM WAIT VIEW t"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, s := newProject(t, "schema.sql", c.schema), upAsWritten(t, c.schema+";")
			s.exec(c.setUp...)
			p.edit("schema.sql", c.edit[0], c.edit[1])
			apply := func(dsn string, parts ...string) {
				t.Helper()
				got := runChgate(t.Context(), p.args("apply", "--dsn", dsn, "--allow-destructive")...)
				if wantParts(t, got.stderr, parts...); got.code != exitError {
					t.Fatalf("exit %d, want %d\n%s", got.code, exitError, got.stdout)
				}
			}
			apply(s.afterTheCopy(s.running(c.meanwhile...)), "the tables were not exchanged")
			s.exec(c.setUp...)
			apply(s.interfering("EXCHANGE", s.running(c.meanwhile...)), "default.t lacks a change that was made during its rebuild")
		})
	}
}

func TestMergesDoNotStopARebuild(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", "CREATE TABLE t (id UInt64, n UInt64) ENGINE = ReplacingMergeTree PARTITION BY id % 2 ORDER BY id")
	s := p.up()
	s.exec("ALTER TABLE t MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0",
		"INSERT INTO t VALUES (1, 1), (2, 1)", "INSERT INTO t VALUES (1, 2), (2, 2)")
	p.edit("schema.sql", "ORDER BY id", "ORDER BY (id, n)")
	merge := s.running("OPTIMIZE TABLE t FINAL")
	p.want(exitPass, "apply", "--dsn", s.afterTheCopy(merge), "--allow-destructive")
	s.await("SELECT toString(sum(n)) FROM t", "4")
}

func TestAKillHidesNoDroppedPartition(t *testing.T) {
	t.Parallel()
	p, s := aboutToRebuild(t)
	s.applyUntil(p, func(sql string) bool {
		if strings.HasPrefix(sql, "EXCHANGE") {
			// The old table has this name by now. The effect is that of a drop just before the exchange.
			s.running("ALTER TABLE events_chgate_new DROP PARTITION 1")()
		}
		return strings.HasPrefix(sql, "EXCHANGE")
	})
	got := p.want(exitError, "apply", "--dsn", s.DSN, "--allow-destructive")
	wantParts(t, got.stderr, "default.events lacks a change that was made during its rebuild")
}
