package main

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const (
	rebuiltSchema = `CREATE TABLE events (id UInt64, kind String) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id;
CREATE TABLE seen (id UInt64) ENGINE = MergeTree ORDER BY (id);
CREATE MATERIALIZED VIEW seen_mv TO seen AS SELECT id FROM events;`
	copyStatement = "INSERT INTO default.events_chgate_new"
	leftBehind    = "SELECT DISTINCT table FROM system.columns WHERE database != 'system' AND " +
		"(name LIKE 'chgate%' OR table LIKE '%chgate%' AND table NOT LIKE '%chgate_old%') " +
		"UNION ALL SELECT name FROM system.tables WHERE comment = 'chgate:temporary'"
)

// aboutToRebuild is a server with 3,000 rows, and a project whose table has another sorting key.
func aboutToRebuild(t *testing.T) (project, *upServer) {
	p := newProject(t, "schema.sql", rebuiltSchema)
	s := p.up()
	s.exec("INSERT INTO events SELECT number, 'old' FROM numbers(3000)")
	p.edit("schema.sql", "ORDER BY id", "ORDER BY (kind, id)")
	return p, s
}

// wantRows checks that the table and the one behind its view hold each of n rows once.
func (s *upServer) wantRows(n int) {
	s.t.Helper()
	for _, table := range []string{"events", "seen"} {
		if got, want := s.text("SELECT toString((count(), uniqExact(id))) FROM "+table), fmt.Sprintf("(%d,%d)", n, n); got != want {
			s.t.Errorf("%s has (rows, ids) %s, want %s", table, got, want)
		}
	}
}

// interfering is a DSN that calls act once, just before the first statement that starts with this text reaches the server.
func (s *upServer) interfering(start string, act func()) string {
	var once sync.Once
	return s.through(httptest.NewServer, func(sql string, send func()) {
		if strings.HasPrefix(sql, start) {
			once.Do(act)
		}
		send()
	})
}

// running runs statements from a goroutine that may not end the test.
func (s *upServer) running(statements ...string) func() {
	return func() {
		for _, sql := range statements {
			if err := s.conn.Exec(s.t.Context(), sql); err != nil {
				s.t.Error(err)
			}
		}
	}
}

func TestASecondApplyOfOneRebuildIsRefused(t *testing.T) {
	takesLong(t)
	t.Parallel()
	p, s := aboutToRebuild(t)
	second := make(chan printed, 1)
	dsn := s.interfering("EXCHANGE", func() { second <- runChgate(t.Context(), p.args("apply", "--dsn", s.DSN, "--allow-destructive")...) })
	p.want(exitPass, "apply", "--dsn", dsn, "--allow-destructive")
	got := <-second
	if wantParts(t, got.stderr, "another apply is running", "nothing was run"); got.code != exitFindings {
		t.Errorf("the second apply: exit %d", got.code)
	}
	if s.wantRows(3000); s.text(leftBehind) != "" {
		t.Errorf("left behind: %s", s.text(leftBehind))
	}
}

func TestOnlyThisRunsCompleteCopyIsSwappedIn(t *testing.T) {
	takesLong(t)
	t.Parallel()
	p, s := aboutToRebuild(t)
	// An apply that knows no lock does this.
	replace := s.running("CREATE OR REPLACE TABLE events_chgate_new AS events COMMENT 'chgate:temporary'")
	const afterTheCopy = "WITH\n"
	for _, c := range []struct {
		before string
		act    func()
		says   string
	}{
		{copyStatement, replace, "dropped or replaced default.events_chgate_new"},
		{afterTheCopy, s.running("ALTER TABLE events_chgate_new DROP PARTITION 1"), "default.events differs from its copy"},
		{"EXCHANGE", replace, "has been undone"},
		{copyStatement, func() {
			s.running("DROP TABLE " + s.text("SELECT name FROM system.tables WHERE name LIKE '%chgate_lock%'"))()
		}, "lost the lock"},
	} {
		wantParts(t, p.want(exitError, "apply", "--dsn", s.interfering(c.before, c.act), "--allow-destructive").stderr, c.says)
		s.wantRows(3000)
		if feeds := strings.Contains(s.text(leftBehind), "feed"); feeds != (c.says == "lost the lock") {
			t.Errorf("%s: only a run that has the lock takes its view off the table, and these are left: %s", c.says, s.text(leftBehind))
		}
	}
	p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-destructive")
	if s.wantRows(3000); s.text(leftBehind) != "" {
		t.Errorf("left behind: %s", s.text(leftBehind))
	}
}

func TestInsertsGoOnDuringARebuild(t *testing.T) {
	t.Parallel()
	for name, engine := range map[string]string{"plain": "MergeTree", "with no version": "ReplacingMergeTree"} {
		t.Run(name, func(t *testing.T) {
			p, s := aboutToRebuild(t)
			p.edit("schema.sql", "MergeTree PARTITION", engine+" PARTITION")
			var rows atomic.Int32
			rows.Store(3000)
			var slow sync.WaitGroup
			// A client gets a row in before each of apply's statements, and an insert outlasts each that makes a cut.
			dsn := s.through(httptest.NewServer, func(sql string, send func()) {
				if isPlanned(sql) {
					s.running(fmt.Sprintf("INSERT INTO events VALUES (%d, 'late')", rows.Add(1)))()
				}
				if strings.HasPrefix(sql, "EXCHANGE") || strings.Contains(sql, "MODIFY COLUMN") {
					slow.Go(s.running(fmt.Sprintf("INSERT INTO events SELECT %d + sleepEachRow(1), 'slow' FROM numbers(1)", rows.Add(1))))
					s.await("SELECT toString(count()) FROM system.processes WHERE query_kind = 'Insert' AND read_rows > 0", "1")
				}
				send()
			})
			got := p.want(exitPass, "apply", "--dsn", dsn, "--allow-destructive")
			slow.Wait()
			if s.wantRows(int(rows.Load())); s.text(leftBehind) != "" || strings.Contains(got.stdout, "top the clients") {
				t.Errorf("left behind: %s\n%s", s.text(leftBehind), got.stdout)
			}
		})
	}
}

func TestAnInsertThatOutlastsTheMarkerFailsNoLaterMutation(t *testing.T) {
	t.Parallel()
	p, s := aboutToRebuild(t)
	var slow sync.WaitGroup
	dsn := s.interfering("ALTER TABLE default.events DROP COLUMN", func() {
		// The new partition has one part, which no merge writes again.
		slow.Go(s.running("INSERT INTO events SELECT 3000 + sleepEachRow(1), 'slow' FROM numbers(1)"))
		s.await("SELECT toString(count()) FROM system.processes WHERE query_kind = 'Insert' AND read_rows > 0", "1")
	})
	p.edit("schema.sql", "id % 2", "intDiv(id, 1000)")
	p.want(exitPass, "apply", "--dsn", dsn, "--allow-destructive")
	slow.Wait()
	p.want(exitPass, "drift", "--dsn", s.DSN)
	s.exec("ALTER TABLE events ADD INDEX by_kind kind TYPE bloom_filter")
	s.exec("ALTER TABLE events MATERIALIZE INDEX by_kind SETTINGS mutations_sync = 2")
	s.wantRows(3001)
}

func TestInsertsThatNoViewCanBringStopTheRebuild(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", "CREATE TABLE t (id UInt64, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id")
	s := p.up()
	// A row that cancels another must come after it.
	p.edit("schema.sql", "ORDER BY", "PARTITION BY id ORDER BY")
	insert := s.running("INSERT INTO t VALUES (1, 1)")
	got := p.want(exitError, "apply", "--dsn", s.afterTheCopy(insert), "--allow-destructive")
	wantParts(t, got.stderr, "written to during the copy", "Stop its writers")
	got = p.want(exitError, "apply", "--dsn", s.interfering("EXCHANGE", insert), "--allow-destructive")
	wantParts(t, got.stderr, "lacks a change", "An INSERT would give its views those rows a second time")
}

func TestARowThatOnlyTheOldTableGotIsReported(t *testing.T) {
	t.Parallel()
	for name, isKilled := range map[string]bool{"by the run": false, "after a kill": true} {
		t.Run(name, func(t *testing.T) {
			p, s := aboutToRebuild(t)
			got := s.applyUntil(p, func(sql string) bool {
				if strings.HasPrefix(sql, "EXCHANGE") {
					// The old table has this name by now. The effect is that of an insert in the instant of the exchange.
					s.running("INSERT INTO events_chgate_new VALUES (5000, 'late')")()
				}
				return isKilled && strings.HasPrefix(sql, "EXCHANGE")
			})
			if isKilled {
				got = p.want(exitError, "apply", "--dsn", s.DSN, "--allow-destructive")
			}
			wantParts(t, got.stderr, "every statement ran", "default.events lacks rows")
			s.await("SELECT toString(id) FROM events_chgate_old WHERE chgate_row = 'new'", "5000")
			p.want(exitPass, "drift", "--dsn", s.DSN)
		})
	}
}

func TestTheLateRowsOfTheFirstReleaseAreNamedAndKept(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", rebuiltSchema)
	s := p.up()
	s.exec("CREATE TABLE events_chgate_old AS events")
	old := s.text("SELECT toString(uuid) FROM system.tables WHERE name = 'events_chgate_old'")
	s.exec(`CREATE TABLE _chgate_late_0a1b AS events COMMENT 'chgate:late {"table":"events","old":"`+old+`","copied":3}'`,
		"INSERT INTO _chgate_late_0a1b VALUES (1, 'late')")
	definitions := s.definitions()
	got := p.want(exitError, "apply", "--dsn", s.DSN, "--prune", "--allow-destructive")
	wantParts(t, got.stderr, "default._chgate_late_0a1b", "default.events_chgate_old", "attach them")
	if s.await("SELECT kind FROM _chgate_late_0a1b", "late"); s.definitions() != definitions {
		t.Error("apply changed the server")
	}
	s.exec("DROP TABLE _chgate_late_0a1b SYNC")
	p.want(exitPass, "apply", "--dsn", s.DSN)
}

func TestApplyChecksItsResult(t *testing.T) {
	takesLong(t)
	t.Parallel()
	const queue = `CREATE TABLE queue (id UInt64, kind String) ENGINE = Kafka('kafka.invalid', 'events', 'ingest', 'JSONEachRow');
CREATE MATERIALIZED VIEW events_mv TO events AS SELECT id, kind FROM queue;
CREATE TABLE events (id UInt64, kind String) ENGINE = MergeTree ORDER BY id;`
	p := newProject(t, "schema.sql", queue)
	s := p.up()
	s.exec("INSERT INTO events VALUES (1, 'a')")
	added := 0
	apply := func(code int, meanwhile func(), flags ...string) string {
		t.Helper()
		added++
		p.edit("schema.sql", ") ENGINE = MergeTree", fmt.Sprintf(", c%d UInt8) ENGINE = MergeTree", added))
		dsn := s.through(httptest.NewServer, func(sql string, send func()) {
			if send(); isPlanned(sql) {
				meanwhile()
			}
		})
		return p.want(code, append([]string{"apply", "--dsn", dsn}, flags...)...).stderr
	}
	apply(exitPass, s.running("CREATE TABLE unrelated (id UInt8) ENGINE = Log"))

	wantParts(t, apply(exitError, s.running("ALTER TABLE events MODIFY COMMENT 'by hand'")), "every statement ran", "default.events is not as planned")
	s.exec("ALTER TABLE events MODIFY COMMENT ''")

	wantParts(t, apply(exitError, s.running("ALTER TABLE events DELETE WHERE toUInt8(kind) = 1 SETTINGS mutations_sync = 0, alter_sync = 0")), "of default.events is stuck", "Cannot parse")
	s.exec("KILL MUTATION WHERE table = 'events' SYNC")

	s.send("events", "not JSON")
	s.await("SELECT toString(max(notEmpty(exceptions.text))) FROM system.kafka_consumers", "1")
	wantParts(t, apply(exitError, func() {}, "--verify-timeout", "1s"), "default.queue is not consuming", "Cannot parse")
}

func TestAllowReplaceAcceptsNoLoss(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", shopSchema)
	s := p.up()
	p.edit("schema.sql", "= 1000", "= 2000")
	lossless := p.files()["schema.sql"]
	p.write("schema.sql", strings.NewReplacer(", position UInt64", "", ", _offset AS position", "").Replace(lossless))
	wantParts(t, p.want(exitFindings, "apply", "--dsn", s.DSN, "--allow-replace").stderr, "destructive-change in shop.audit")
	p.write("schema.sql", lossless)
	p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-replace")
	wantParts(t, s.definitions(), "= 2000")
}

func TestARefreshableViewDoesNotEmptyATableUnasked(t *testing.T) {
	t.Parallel()
	const tables = "CREATE TABLE totals (id UInt64) ENGINE = MergeTree ORDER BY id; CREATE TABLE source (id UInt64) ENGINE = MergeTree ORDER BY id;"
	p := newProject(t, "schema.sql", tables)
	s := p.up()
	s.exec("INSERT INTO totals SELECT number FROM numbers(3000)")
	p.write("schema.sql", tables+"CREATE MATERIALIZED VIEW refill REFRESH EVERY 1 HOUR TO totals AS SELECT id FROM source")
	p.write("chgate.yml", "rules: {destructive-change: 'off'}")
	wantParts(t, p.want(exitFindings, "apply", "--dsn", s.DSN, "--allow-replace").stderr, "destructive-change")

	p.edit("schema.sql", "HOUR TO", "HOUR APPEND TO")
	p.want(exitPass, "apply", "--dsn", s.DSN, "--allow", "rollup-mismatch")
	s.exec("SYSTEM WAIT VIEW refill")
	s.await("SELECT toString(count()) FROM totals", "3000")
}
