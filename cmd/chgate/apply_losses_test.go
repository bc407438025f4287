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
	leftBehind    = "SELECT name FROM system.tables WHERE database = 'default' AND name LIKE '%chgate%' AND name NOT LIKE '%chgate_old%'"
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
	t.Parallel()
	p, s := aboutToRebuild(t)
	// An apply that knows no lock does this.
	replace := s.running("DROP TABLE events_chgate_new SYNC", "CREATE TABLE events_chgate_new AS events COMMENT 'chgate:temporary'")
	const afterTheCopy = "SYSTEM STOP MERGES"
	for _, c := range []struct {
		before string
		act    func()
		says   string
	}{
		{afterTheCopy, replace, "dropped or replaced default.events_chgate_new"},
		{afterTheCopy, s.running("ALTER TABLE events_chgate_new DROP PARTITION 1"), "has 1500 rows and default.events has 3000"},
		{"EXCHANGE", replace, "has been undone"},
		{copyStatement, func() {
			s.running("DROP TABLE " + s.text("SELECT name FROM system.tables WHERE name LIKE '%chgate_lock%'"))()
		}, "lost the lock"},
	} {
		wantParts(t, p.want(exitError, "apply", "--dsn", s.interfering(c.before, c.act), "--allow-destructive").stderr, c.says)
		s.wantRows(3000)
		// This fails while merges are stopped.
		s.exec("OPTIMIZE TABLE events FINAL")
	}
	p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-destructive")
	if s.wantRows(3000); s.text(leftBehind) != "" {
		t.Errorf("left behind: %s", s.text(leftBehind))
	}
}

func TestInsertsDuringARebuildAreBroughtOver(t *testing.T) {
	t.Parallel()
	p, s := aboutToRebuild(t)
	var rows atomic.Int32
	rows.Store(3000)
	var slow sync.WaitGroup
	// A client gets a row in before each of apply's statements, and one insert outlasts the exchange.
	dsn := s.through(httptest.NewServer, func(sql string, send func()) {
		if !onlyReads(sql) && !strings.Contains(sql, "_chgate_lock_") {
			s.running(fmt.Sprintf("INSERT INTO events VALUES (%d, 'late')", rows.Add(1)))()
		}
		if strings.HasPrefix(sql, "EXCHANGE") {
			slow.Go(s.running(fmt.Sprintf("INSERT INTO events SELECT %d + sleepEachRow(2), 'slow' FROM numbers(1)", rows.Add(1))))
			s.await("SELECT toString(count()) FROM system.processes WHERE query_kind = 'Insert' AND read_rows > 0", "1")
		}
		send()
	})
	got := p.want(exitPass, "apply", "--dsn", dsn, "--allow-destructive")
	slow.Wait()
	wantParts(t, got.stderr, "copying it again", "brought over")
	if s.wantRows(int(rows.Load())); s.text(leftBehind) != "" || s.text("SELECT kind FROM events_chgate_old WHERE kind = 'slow'") != "slow" {
		t.Errorf("the slow insert missed the old table, or these are left behind: %s", s.text(leftBehind))
	}
}

func TestInsertsThatCannotBeBroughtOverStopTheRebuild(t *testing.T) {
	t.Parallel()
	p, s := aboutToRebuild(t)
	// With no version, the row that arrives last wins, so a late one would replace a newer one.
	p.edit("schema.sql", "MergeTree PARTITION", "ReplacingMergeTree PARTITION")
	apply := func(code int, dsn string) string {
		t.Helper()
		return p.want(code, "apply", "--dsn", dsn, "--allow-destructive").stderr
	}
	wantParts(t, apply(exitError, s.interfering(copyStatement, s.running("INSERT INTO events VALUES (5000, 'late')"))), "written to during the copy", "Stop its writers")
	s.wantRows(3001)

	wantParts(t, apply(exitError, s.interfering("EXCHANGE", s.running("INSERT INTO events VALUES (5001, 'late')"))), "They are in default.events_chgate_old")
	_, drop, _ := strings.Cut(apply(exitError, s.DSN), "Then end this message with:")
	drop, _, _ = strings.Cut(drop[strings.Index(drop, "DROP"):], ";")
	s.exec(drop)
	apply(exitPass, s.DSN)
}

func TestAKillHidesNoLateRow(t *testing.T) {
	t.Parallel()
	for after, code := range map[string]int{"EXCHANGE": exitError, "MOVE PARTITION": exitPass} {
		t.Run(after, func(t *testing.T) {
			p, s := aboutToRebuild(t)
			s.applyUntil(p, func(sql string) bool {
				if strings.Contains(sql, "assumeNotNull((SELECT count()") {
					s.running("INSERT INTO events VALUES (5000, 'late'), (5001, 'late')")()
				}
				return strings.Contains(sql, after)
			})
			got := p.want(code, "apply", "--dsn", s.DSN, "--allow-destructive")
			if code == exitPass {
				s.wantRows(3002)
				return
			}
			_, condition, _ := strings.Cut(got.stderr, "events_chgate_old WHERE ")
			condition, _, _ = strings.Cut(condition, " SETTINGS")
			if late := s.text("SELECT toString(id) FROM events_chgate_old WHERE " + condition + " ORDER BY id"); late != "5000\n5001" || strings.Contains(got.stdout, "Drop it once") {
				t.Errorf("the late rows are %q\n%s", late, got.stdout)
			}
		})
	}
}

func TestApplyChecksItsResult(t *testing.T) {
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
	p.want(exitPass, "apply", "--dsn", s.DSN)
	s.exec("SYSTEM WAIT VIEW refill")
	s.await("SELECT toString(count()) FROM totals", "3000")
}
