package main

import (
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	usersSchema = `CREATE DATABASE shop;
CREATE TABLE shop.users (id UInt64, name String) ENGINE = MergeTree ORDER BY id;`
	renamedColumn = "\n-- chgate:renamed-from name\nfull_name String"
)

func TestApplyBreaksNothingOutsideTheSchemaThatReadsIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", usersSchema)
	s := p.up()
	p.edit("schema.sql", "name String", renamedColumn)
	for name, statements := range map[string][]string{
		"a view that joins": {
			"CREATE TABLE other.clicks (id UInt64) ENGINE = MergeTree ORDER BY id",
			"CREATE TABLE other.named (id UInt64, who String) ENGINE = MergeTree ORDER BY id",
			"CREATE MATERIALIZED VIEW other.reader TO other.named AS " +
				"SELECT c.id AS id, u.name AS who FROM other.clicks AS c LEFT JOIN shop.users AS u ON c.id = u.id",
		},
		"a plain view": {"CREATE VIEW other.reader AS SELECT name FROM shop.users"},
		"a view on a view": {
			"CREATE VIEW other.whole AS SELECT * FROM merge('shop', '^use')",
			"CREATE VIEW other.reader AS SELECT name FROM other.whole",
		},
		"a dictionary": {"CREATE DICTIONARY other.reader (id UInt64, name String) PRIMARY KEY id " +
			"SOURCE(CLICKHOUSE(TABLE 'users' DB 'shop')) LAYOUT(FLAT) LIFETIME(0)"},
		"a refreshable view": {"CREATE MATERIALIZED VIEW other.reader REFRESH EVERY 1 YEAR ENGINE = Memory EMPTY " +
			"AS SELECT name FROM shop.users"},
	} {
		s.exec("CREATE DATABASE other")
		s.exec(statements...)
		got := runChgate(t.Context(), p.args("apply", "--dsn", s.DSN, "--dry-run")...)
		if got.code != exitFindings || !strings.Contains(got.stdout, "other.reader is not in the schema and reads shop.users") {
			t.Errorf("%s: exit %d\n%s\n%s", name, got.code, got.stdout, got.stderr)
		}
		s.exec("DROP DATABASE other SYNC")
	}
	// One reads another column, and one is broken already.
	s.exec("CREATE DATABASE other", "CREATE VIEW other.ids AS SELECT id FROM shop.users",
		"CREATE VIEW other.stale (x UInt8) AS SELECT x FROM shop.users, other.gone")
	withoutGrant := s.rewriting(httptest.NewServer, func(sql string, send func(string)) {
		send(strings.Replace(sql, "CHECK GRANT SHOW TABLES ON *.*", "SELECT 0", 1))
	})
	wantParts(t, p.want(exitPass, "apply", "--dsn", withoutGrant).stdout, "lacks SHOW TABLES")
	s.await("SELECT toString(count()) FROM other.ids", "0")
}

func TestASavedPlanIsRefusedForANewReader(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", usersSchema)
	s := p.up()
	p.edit("schema.sql", "name String", renamedColumn)
	file := filepath.Join(t.TempDir(), "plan.json")
	s.exec("CREATE DATABASE other", "CREATE VIEW other.ids AS SELECT id FROM shop.users")
	p.want(exitPass, "plan", "--dsn", s.DSN, "--out", file)
	s.exec("CREATE VIEW other.names AS SELECT name FROM shop.users")
	wantParts(t, p.want(exitFindings, "apply", "--dsn", s.DSN, "--plan", file).stderr, "schema changed", "other.names")
	s.exec("DROP VIEW other.names", "CREATE VIEW other.unrelated AS SELECT 1")
	p.want(exitPass, "apply", "--dsn", s.DSN, "--plan", file)
}

func TestPruneSparesWhatMayBeALedger(t *testing.T) {
	t.Parallel()
	p := newProject(t, "schema.sql", usersSchema)
	s := p.up()
	for _, table := range []string{
		"alembic_version (version_num String)", "SequelizeMeta (name String)", "homegrown_migrations (name String)",
		"deploys (file String, applied_at DateTime)", "scratch (id UInt64, note String)",
	} {
		name, _, _ := strings.Cut(table, " ")
		s.exec("CREATE TABLE shop."+table+" ENGINE = MergeTree ORDER BY ()",
			"INSERT INTO shop."+name+" SELECT * FROM generateRandom() LIMIT 3")
	}
	got := p.want(exitPass, "apply", "--dsn", s.DSN, "--prune", "--allow-destructive")
	left := s.text("SELECT name FROM system.tables WHERE database = 'shop' ORDER BY name")
	if want := "SequelizeMeta\nalembic_version\ndeploys\nhomegrown_migrations\nusers"; left != want {
		t.Fatalf("after --prune the server has %q, want %q", left, want)
	}
	wantParts(t, got.stdout, "shop.deploys is not in the schema, and may be a migration tool's ledger")

	p.write("schema.sql", usersSchema+"DROP TABLE IF EXISTS shop.deploys;")
	p.want(exitPass, "apply", "--dsn", s.DSN, "--allow-destructive")
	s.await("SELECT toString(count()) FROM system.tables WHERE name = 'deploys'", "0")
}

// The embedded engine has neither a cluster nor a Replicated database. So the proxy says that shop is one,
// and takes ON CLUSTER out of what it passes on.
func TestApplySendsNoOnClusterIntoAReplicatedDatabase(t *testing.T) {
	t.Parallel()
	s := upAsWritten(t, "CREATE DATABASE shop; CREATE DATABASE plain; CREATE TABLE shop.scratch (id UInt64) ENGINE = Null;")
	const engine = "Replicated('/shop', '{shard}', '{replica}')"
	p := newProject(t, "schema.sql", "CREATE DATABASE shop ON CLUSTER main ENGINE = "+engine+`;
CREATE TABLE shop.events (id UInt64) ENGINE = Null;
CREATE DATABASE plain ON CLUSTER main;
CREATE TABLE plain.events ON CLUSTER main (id UInt64) ENGINE = Null;`)
	var locksOnCluster atomic.Int32
	dsn := s.rewriting(httptest.NewServer, func(sql string, send func(string)) {
		if onCluster := strings.Contains(sql, "ON CLUSTER"); onCluster && !onlyReads(sql) && strings.Contains(sql, " shop.") {
			t.Errorf("a Replicated database refuses %s", sql)
		} else if onCluster && strings.HasPrefix(sql, "CREATE TABLE plain._chgate_lock_") {
			locksOnCluster.Add(1)
		}
		replicated := "if(name = 'shop', $$" + engine + "$$, engine_full)"
		send(strings.NewReplacer(" ON CLUSTER main", "", "engine_full", replicated).Replace(sql))
	})
	p.want(exitPass, "apply", "--dsn", dsn, "--prune", "--allow-destructive")
	if locksOnCluster.Load() != 1 {
		t.Errorf("%d locks of the plain database were made ON CLUSTER, want 1", locksOnCluster.Load())
	}
}

// The embedded engine cannot hold a row policy, so the proxy answers for system.row_policies.
func TestApplyLeavesNoRowPolicyBehind(t *testing.T) {
	t.Parallel()
	s := newProject(t, "schema.sql", usersSchema).up()
	const policies = "(SELECT 'own' AS short_name, 'shop' AS database, 'users' AS table, 'name = currentUser()' AS select_filter)"
	dsn := s.rewriting(httptest.NewServer, func(sql string, send func(string)) {
		send(strings.Replace(sql, "system.row_policies", policies, 1))
	})
	for _, c := range []struct {
		from, to string
		code     int
	}{
		{"CREATE TABLE shop.users", "-- chgate:renamed-from users\nCREATE TABLE shop.people", exitFindings},
		{"name String", renamedColumn, exitFindings},
		{"name String", "name String, note String", exitPass},
	} {
		p := newProject(t, "schema.sql", strings.Replace(usersSchema, c.from, c.to, 1))
		if got := p.want(c.code, "apply", "--dsn", dsn, "--dry-run"); c.code != exitPass {
			wantParts(t, got.stderr, "the row policy own")
		}
	}
}
