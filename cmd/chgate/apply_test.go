package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
)

// whileSending runs a function while messages with the ids from *sent on go to the topic.
func (s *upServer) whileSending(sent *int, work func()) {
	var producer sync.WaitGroup
	done := make(chan struct{})
	producer.Go(func() {
		tick := time.NewTicker(10 * time.Millisecond)
		defer tick.Stop()
		for {
			message := fmt.Appendf(nil, `{"id": %d, "kind": "k%d"}`, *sent, *sent%3)
			if err := s.kafka.ProduceSync(s.t.Context(), &kgo.Record{Topic: "events", Value: message}).FirstErr(); err != nil {
				s.t.Error(err)
				return
			}
			*sent++
			select {
			case <-done:
				return
			case <-tick.C:
			}
		}
	})
	defer producer.Wait()
	defer close(done)
	work()
}

// wantEachOnce waits for the last message. There is one partition, so every other one has then been read.
func (s *upServer) wantEachOnce(sent int, tables ...string) {
	s.t.Helper()
	for _, table := range tables {
		s.await("SELECT toString(max(id)) FROM "+table, fmt.Sprint(sent-1))
		if got, want := s.text("SELECT concat(toString(count()), ' rows, ', toString(uniqExact(id)), ' ids') FROM "+table), fmt.Sprintf("%d rows, %d ids", sent, sent); got != want {
			s.t.Fatalf("%s has %s, want %s", table, got, want)
		}
	}
}

// isPlanned tells the plan's statements from apply's reads, and from its work on tables of its own, such as the lock.
func isPlanned(sql string) bool {
	return !onlyReads(sql) && !strings.HasPrefix(sql, "SYSTEM") && !strings.Contains(sql, "._chgate_")
}

// applyUntil runs apply until the server has run a statement that fatal picks. Apply never hears the answer, and nothing more of it reaches the server.
func (s *upServer) applyUntil(p project, fatal func(sql string) bool) printed {
	ctx, kill := context.WithCancel(s.t.Context())
	defer kill()
	ended := make(chan struct{})
	defer close(ended)
	dsn := s.through(httptest.NewServer, func(sql string, send func()) {
		if ctx.Err() != nil {
			return
		}
		if send(); fatal(sql) {
			kill()
			// A client that is cancelled while an answer arrives may take either, so the answer is held back.
			<-ended
		}
	})
	return runChgate(ctx, p.args("apply", "--dsn", dsn, "--allow-destructive", "--lock-lease", "1s")...)
}

// applyKilled kills apply after the plan's nth statement, and reports how many the plan has.
func (s *upServer) applyKilled(p project, n int) (steps int) {
	s.t.Helper()
	var ran atomic.Int32
	got := s.applyUntil(p, func(sql string) bool { return isPlanned(sql) && int(ran.Add(1)) == n })
	_, progress, _ := strings.Cut(got.stderr, "[1/")
	if _, err := fmt.Sscanf(progress, "%d]", &steps); err != nil || got.code != exitError || int(ran.Load()) != n {
		s.t.Fatalf("apply ran %d statements and gave exit %d, want a kill after %d\n%s\n%s", ran.Load(), got.code, n, got.stdout, got.stderr)
	}
	return steps
}

func TestFromAServerToItsNextSchema(t *testing.T) {
	takesLong(t)
	t.Parallel()
	s := newProject(t, "schema.sql", shopSchema).up()
	sent := 0
	s.whileSending(&sent, func() { s.await("SELECT toString(count() > 10) FROM shop.audit", "1") })

	p := newProject(t)
	wantExit(t, exitPass, "pull", "--dsn", s.DSN, "--out", p.dir)
	p.want(exitPass, "drift", "--dsn", s.DSN)
	if got := p.want(exitPass, "plan", "--dsn", s.DSN); got.stdout != "-- Nothing to do.\n" {
		t.Fatalf("plan after pull:\n%s", got.stdout)
	}

	s.exec("ALTER TABLE shop.events ADD COLUMN by_hand UInt8")
	wantParts(t, p.want(exitFindings, "drift", "--dsn", s.DSN).stdout, "shop.events differs", "by_hand")
	s.exec("ALTER TABLE shop.events DROP COLUMN by_hand")

	added := 0
	addColumn := func() {
		added++
		p.edit("shop/queue.sql", "kind String", fmt.Sprintf("kind String, c%d String", added))
		p.edit("shop/events.sql", "kind String", fmt.Sprintf("kind String, c%d String", added))
		p.edit("shop/events_mv.sql", "kind", fmt.Sprintf("kind, c%d", added))
	}
	addColumn()
	files, definitions := p.files(), s.definitions()
	wantParts(t, p.want(exitFindings, "apply", "--dsn", s.DSN).stderr, "replaces shop.queue", "--allow-destructive")
	p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-destructive", "--dry-run")
	if diff := cmp.Diff(files, p.files()) + cmp.Diff(definitions, s.definitions()); diff != "" {
		t.Fatalf("a refusal or a dry run changed something:\n%s", diff)
	}

	finish := func() printed {
		t.Helper()
		return p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-destructive")
	}
	s.whileSending(&sent, func() { finish() })
	s.wantEachOnce(sent, "shop.events", "shop.audit")

	wantNothingLeft := func() {
		t.Helper()
		s.wantEachOnce(sent, "shop.events", "shop.audit")
		if left := s.text(leftBehind); left != "" {
			t.Fatalf("left behind: %s", left)
		}
	}
	for n, steps := 1, 1; n <= steps; n++ {
		addColumn()
		s.whileSending(&sent, func() {
			steps = s.applyKilled(p, n)
			t.Logf("a replacement was killed after statement %d of %d", n, steps)
			if again := finish(); n < steps {
				wantParts(t, again.stdout, "position-at-risk")
			}
		})
		wantNothingLeft()
	}
	keys := []string{"id", "(kind, id)"}
	for i, fatal := range []string{"DETACH", "ADD COLUMN", "INSERT INTO", "EXCHANGE", "RENAME", "shop.events MODIFY COMMENT"} {
		p.edit("shop/events.sql", "ORDER BY "+keys[i%2], "ORDER BY "+keys[1-i%2])
		s.whileSending(&sent, func() {
			if got := s.applyUntil(p, func(sql string) bool { return isPlanned(sql) && strings.Contains(sql, fatal) }); got.code != exitError {
				t.Errorf("no kill after %s: exit %d\n%s", fatal, got.code, got.stderr)
			}
			t.Log("a rebuild was killed after", fatal)
			finish()
		})
		wantNothingLeft()
	}
	definitions = s.definitions()
	if wantParts(t, finish().stdout, "Nothing to do"); definitions != s.definitions() {
		t.Fatal("a second run changed the server")
	}
	p.want(exitPass, "drift", "--dsn", s.DSN)
}

func TestApplyKeepsToTheSchema(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", shopSchema)
	s := p.up()
	s.exec("CREATE DATABASE other", "CREATE TABLE other.kinds (id UInt64, kind String) ENGINE = MergeTree ORDER BY id",
		"CREATE MATERIALIZED VIEW other.kinds_mv TO other.kinds AS SELECT id, kind FROM shop.queue",
		"CREATE TABLE shop.scratch (id UInt64) ENGINE = Log", "CREATE TABLE shop.schema_migrations (version Int64) ENGINE = Log")

	p.write("schema.sql", strings.NewReplacer("queue (id UInt64, kind String)", "queue (id UInt64, sort String)", "SELECT id, kind", "SELECT id, sort AS kind").Replace(shopSchema))
	definitions := s.definitions()
	if wantParts(t, p.want(exitFindings, "apply", "--dsn", s.DSN, "--allow-destructive").stderr, "other.kinds_mv"); definitions != s.definitions() {
		t.Fatal("a plan that breaks a view outside the schema ran")
	}

	p.write("schema.sql", strings.Replace(shopSchema, "kind String)", "kind String, extra String)", 1))
	sent := 0
	s.whileSending(&sent, func() {
		got := p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-destructive")
		wantParts(t, got.stdout, "other.kinds_mv is not in the schema and reads shop.queue", "shop.scratch is not in the schema, and is left alone")
	})
	s.wantEachOnce(sent, "shop.events", "shop.audit", "other.kinds")

	wantParts(t, p.want(exitFindings, "apply", "--dsn", s.DSN, "--prune").stderr, "drops shop.scratch")
	p.want(exitPass, "apply", "--dsn", s.DSN, "--prune", "--allow-destructive")
	got := s.text("SELECT name FROM system.tables WHERE database IN ('shop', 'other') ORDER BY name")
	if want := "audit audit_mv events events_mv kinds kinds_mv queue schema_migrations"; strings.Join(strings.Fields(got), " ") != want {
		t.Errorf("after --prune the server has %q, want %q", got, want)
	}
}

func TestApplyLeavesAnUndeclaredQueueRunning(t *testing.T) {
	t.Parallel()
	s := newProject(t, "schema.sql", shopSchema).up()
	p := newProject(t, "schema.sql", "CREATE TABLE shop.events (id UInt64, kind String) ENGINE = MergeTree ORDER BY kind")
	wantParts(t, p.want(exitFindings, "apply", "--dsn", s.DSN, "--allow-destructive").stderr, "has to pause or change shop.queue")
	s.exec("DETACH TABLE shop.queue SYNC")
	p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-destructive")
	s.await("SELECT table FROM system.detached_tables", "queue")
}

func TestApplyRenamesBesideWhatItDoesNotManage(t *testing.T) {
	t.Parallel()
	s := upAsWritten(t, `CREATE DATABASE lookups; CREATE TABLE lookups.names (id UInt64) ENGINE = Log; CREATE FUNCTION next_id AS x -> x + 1;
CREATE DATABASE shop; CREATE TABLE shop.old (id UInt64, note String) ENGINE = MergeTree ORDER BY id; INSERT INTO shop.old VALUES (1, 'kept');`)
	p := newProject(t, "schema.sql", `CREATE ROLE analyst; GRANT SELECT ON shop.* TO analyst;
-- chgate:renamed-from old
CREATE TABLE shop.new (id UInt64, note String) ENGINE = MergeTree ORDER BY id;
CREATE VIEW shop.named AS SELECT next_id(id) AS n FROM lookups.names;`)
	wantParts(t, p.want(exitPass, "apply", "--dsn", s.DSN).stdout, "RENAME TABLE shop.old TO shop.new", "users, roles and grants")
	s.await("SELECT note FROM shop.new", "kept")
	p.want(exitPass, "drift", "--dsn", s.DSN)

	p.edit("schema.sql", ", note String", "")
	p.write("chgate.yml", "rules: {destructive-change: 'off'}")
	wantParts(t, p.want(exitFindings, "apply", "--dsn", s.DSN).stderr, "destructive-change in shop.new")
}

func TestApplyRefusals(t *testing.T) {
	t.Parallel()
	s := newProject(t, "schema.sql", shopSchema).up()
	definitions := s.definitions()
	for name, c := range map[string]struct {
		from, to string
		flags    []string
		code     int
		says     string
	}{
		"an old allow line": {"'ingest'", "'other' -- chgate:allow position-reset long ago\n", []string{"--allow-destructive"}, exitFindings, "position-reset"},
		"--allow":           {"'ingest'", "'other'", []string{"--allow-destructive", "--allow", "position-reset", "--dry-run"}, exitPass, "dry run"},
		"a new TTL":         {"ORDER BY (id)", "ORDER BY (id) TTL toDateTime(position) + INTERVAL 1 DAY", nil, exitFindings, "destructive-change"},
		"a cluster's rebuild": {"events (id UInt64, kind String) ENGINE = MergeTree ORDER BY id", "events ON CLUSTER c (id UInt64, kind String) ENGINE = MergeTree ORDER BY kind",
			[]string{"--allow-destructive"}, exitFindings, "by hand"},
		"an unset variable": {"= 1000", "= 1000, kafka_sasl_password = '${CHGATE_TEST_UNSET}'", []string{"--allow-destructive"}, exitFindings, "CHGATE_TEST_UNSET"},
		"a hidden value":    {"= 1000", "= 1000, kafka_sasl_password = '[HIDDEN]'", []string{"--allow-destructive"}, exitUsage, "schema.sql:4: [HIDDEN]"},
		"a typo":            {"ENGINE = MergeTree ORDER BY id", "ENGINE = MergeTre ORDER BY id", []string{"--allow-destructive"}, exitFindings, "apply-failed"},
		"an unknown rule":   {"", "", []string{"--allow", "everything"}, exitUsage, `no rule "everything"`},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "schema.sql", strings.Replace(shopSchema, c.from, c.to, 1))
			wantParts(t, p.want(c.code, append([]string{"apply", "--dsn", s.DSN}, c.flags...)...).stderr, c.says)
		})
	}
	if diff := cmp.Diff(definitions, s.definitions()); diff != "" {
		t.Errorf("the server changed:\n%s", diff)
	}
}

func TestApplyStopsIfTheServerChangesMeanwhile(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", "CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id")
	s := p.up()
	p.edit("schema.sql", "UInt64", "UInt64, a String")
	var locks atomic.Int32
	dsn := s.through(httptest.NewServer, func(sql string, send func()) {
		if strings.HasPrefix(sql, "CREATE TABLE default._chgate_lock_") && locks.Add(1) == 1 {
			_ = s.conn.Exec(t.Context(), "ALTER TABLE t ADD COLUMN b String")
		}
		send()
	})
	wantParts(t, p.want(exitFindings, "apply", "--dsn", dsn).stderr, "changed during the rehearsal")
}

func TestApplyRebuildsAViewWithItsOwnStorageThroughTwoKills(t *testing.T) {
	takesLong(t)
	t.Parallel()
	p := newProject(t, "schema.sql", `CREATE TABLE queue (id UInt64, kind String) ENGINE = Kafka('kafka.invalid', 'events', 'ingest', 'JSONEachRow');
CREATE MATERIALIZED VIEW events ENGINE = MergeTree ORDER BY (id) AS SELECT id, kind FROM queue`)
	s := p.up()
	p.edit("schema.sql", "ORDER BY (id)", "ORDER BY (kind, id)")
	// The first kill leaves two copies in progress, and the second comes just after the exchange.
	sent := 0
	s.whileSending(&sent, func() {
		s.await("SELECT toString(count() > 0) FROM events", "1")
		s.applyKilled(p, 5)
		s.await("SELECT toString(count()) FROM system.tables WHERE comment = 'chgate:temporary' AND name LIKE 'events_chgate%'", "2")
		s.applyKilled(p, 8)
		s.await("SELECT comment FROM system.tables WHERE database = 'default' AND name = 'events'", "chgate:temporary")
		p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-destructive")
	})
	s.wantEachOnce(sent, "events")
	p.want(exitPass, "drift", "--dsn", s.DSN)
}

func TestApplyBuildsAnEmptyServerWithEachFilesSession(t *testing.T) {
	t.Parallel()
	s := newProject(t, "schema.sql", "CREATE DATABASE unrelated").up()
	p := newProject(t, "schema.sql", `CREATE DATABASE shop; USE shop;
SET allow_suspicious_low_cardinality_types = 1;
CREATE TABLE events (id LowCardinality(UInt8), at DateTime64(6) MATERIALIZED now64(6)) ENGINE = MergeTree ORDER BY id;
CREATE TABLE everywhere (id UInt8) ENGINE = Distributed(chgate, currentDatabase(), events);`)
	p.want(exitPass, "apply", "--dsn", s.DSN)
	wantParts(t, s.text("SHOW CREATE TABLE shop.everywhere"), "'shop', 'events'")
	p.want(exitPass, "drift", "--dsn", s.DSN)

	// The copy spans more partitions than an insert may, and has values that cannot be worked out again.
	s.exec("INSERT INTO shop.events (id) SELECT number FROM numbers(200)")
	stored := s.text("SELECT toString((count(), max(at))) FROM shop.events")
	p.edit("schema.sql", "ORDER BY id", "PARTITION BY id ORDER BY id")
	p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-destructive")
	s.await("SELECT toString((count(), max(at))) FROM shop.events", stored)
}
