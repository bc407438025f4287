package cluster_test

import (
	"slices"
	"strings"
	"testing"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

const (
	replicatedDB = "CREATE DATABASE default ENGINE = Replicated('/db', '{shard}', '{replica}');"
	old          = "CREATE TABLE old ON CLUSTER c (id UInt64) ENGINE = ReplicatedMergeTree('/{shard}/old', '{replica}') ORDER BY id;"
	fresh        = "CREATE TABLE new ON CLUSTER c (id UInt64) ENGINE = ReplicatedMergeTree('/{shard}/new', '{replica}') ORDER BY id;"
	fronts       = "CREATE TABLE all_old ON CLUSTER c AS old ENGINE = Distributed(c, default, old, id);" +
		"CREATE TABLE all_new ON CLUSTER c AS new ENGINE = Distributed(c, default, new, id);"
	bare = " (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id;"
)

func statements(script string) []source.Statement {
	var list []source.Statement
	for i, sql := range strings.Split(strings.TrimSuffix(script, ";"), ";") {
		list = append(list, source.Statement{Place: source.Place{File: "1.sql", Line: i + 1}, SQL: sql, Database: "default", Migration: true})
	}
	return list
}

func schemaOf(script string) *schema.Schema {
	var objects []*schema.Object
	for _, s := range step.All(statements(script)) {
		objects = append(objects, &schema.Object{Object: *s.Stmt.Object})
	}
	return schema.New(objects)
}

func TestWhichStepsReachTheOtherNode(t *testing.T) {
	const replicas, shards = old + fresh, old + fresh + fronts
	plain := strings.Replace(old, "ReplicatedMergeTree('/{shard}/old', '{replica}')", "MergeTree", 1)
	// A step that does not reach the node starts with !.
	for name, c := range map[string]struct {
		base, steps string
		shards      int
	}{
		"replicas":               {base: replicas, steps: "ALTER TABLE old ADD COLUMN n UInt8;TRUNCATE old;!ALTER TABLE old MODIFY SETTING a = 1;!RENAME TABLE old TO x"},
		"a copy on replicas":     {base: replicas, steps: "INSERT INTO new SELECT * FROM old;ALTER TABLE new ATTACH PARTITION 1 FROM old"},
		"a copy of a plain one":  {base: plain + fresh, steps: "!INSERT INTO new SELECT * FROM old;!ALTER TABLE new ATTACH PARTITION 1 FROM old;!INSERT INTO old SELECT * FROM new"},
		"shards":                 {base: shards, steps: "!ALTER TABLE old ADD COLUMN n UInt8;ALTER TABLE old ON CLUSTER c DELETE WHERE 1;!INSERT INTO new SELECT * FROM old"},
		"one shard, by a survey": {base: shards, shards: 1, steps: "INSERT INTO new SELECT * FROM old"},
		"shards, by a survey":    {base: replicas, shards: 3, steps: "!INSERT INTO new SELECT * FROM old"},
		"one path for all":       {base: strings.ReplaceAll(shards, "{shard}", "all"), steps: "INSERT INTO new SELECT * FROM old"},
		"through Distributed":    {base: shards, steps: "INSERT INTO all_new SELECT * FROM all_old;INSERT INTO new SELECT * FROM all_old;!INSERT INTO all_new SELECT * FROM old"},
		"through a view":         {base: shards + "CREATE VIEW v ON CLUSTER c AS SELECT * FROM old", steps: "!INSERT INTO all_new SELECT * FROM v"},
		"still queued":           {base: shards, steps: "!INSERT INTO all_new SELECT * FROM all_old;EXCHANGE TABLES old AND new ON CLUSTER c"},
		"flushed":                {base: shards, steps: "INSERT INTO all_new SELECT * FROM all_old;SYSTEM FLUSH DISTRIBUTED all_new;EXCHANGE TABLES old AND new ON CLUSTER c"},
		"by way of one node":     {base: shards, steps: "CREATE TABLE tmp (id UInt64) ENGINE = Log;INSERT INTO tmp SELECT * FROM all_old;INSERT INTO all_new SELECT * FROM tmp;DROP TABLE tmp"},
		"one shard's, that way":  {base: shards, steps: "CREATE TABLE tmp (id UInt64) ENGINE = Log;!INSERT INTO tmp SELECT * FROM old;INSERT INTO all_new SELECT * FROM tmp"},
		"created on one node":    {base: old, steps: "!CREATE TABLE x (id UInt64) ENGINE = Log;EXCHANGE TABLES old AND x ON CLUSTER c"},
		"declared on one node":   {base: old + "CREATE VIEW v AS SELECT * FROM old", steps: "CREATE TABLE x (id UInt64) ENGINE = Log;DROP VIEW v;CREATE VIEW v AS SELECT * FROM x"},
		"no ON CLUSTER at all":   {base: strings.ReplaceAll(shards, " ON CLUSTER c", ""), steps: "INSERT INTO new SELECT * FROM old;DROP TABLE old"},
		"a Replicated database":  {base: replicatedDB + "CREATE TABLE a" + bare, shards: 2, steps: "CREATE TABLE b" + bare + "!INSERT INTO b SELECT * FROM a;!ALTER TABLE a DROP PARTITION 1;DROP TABLE a"},
		"the cloud":              {base: "CREATE TABLE a (id UInt64) ENGINE = SharedMergeTree ORDER BY id", steps: "CREATE TABLE b (id UInt64) ENGINE = MergeTree ORDER BY id;INSERT INTO b SELECT * FROM a;DROP TABLE a"},
	} {
		base, written := schemaOf(c.base), statements(c.steps)
		share := cluster.OtherNode(base, base, c.shards).Follow(base, step.All(statements(strings.ReplaceAll(c.steps, "!", ""))))
		for i, s := range written {
			if share.Reaches(i) == strings.HasPrefix(s.SQL, "!") {
				t.Errorf("%s: %s: reaches the %s: %t", name, s.SQL, share.Role, share.Reaches(i))
			}
		}
	}
}

func TestWhatOnlyAClusterRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		base, steps, fix string
		server           source.Server
	}{
		"a copied path":            {base: old, steps: strings.Replace(old, "TABLE old", "TABLE b", 1), fix: "'/{shard}/b'"},
		"the next free path":       {base: old + "RENAME TABLE old TO kept", steps: old, fix: "'/{shard}/old_v2'"},
		"dropped long ago":         {base: old + "DROP TABLE old", steps: old},
		"dropped just now":         {base: old, steps: "DROP TABLE old;" + old, fix: "Add SYNC to the DROP at 1.sql:1"},
		"a profile that waits":     {base: old, steps: "DROP TABLE old;" + old, server: source.Server{Settings: []source.Entry{{Key: "database_atomic_wait_for_drop_and_detach_synchronously", Value: "1"}}}},
		"a macro in a macro":       {base: old, steps: strings.Replace(fresh, "/{shard}/new", "{root}/old", 1), fix: "free path", server: source.Server{Macros: []source.Entry{{Key: "root", Value: "/{shard}"}, {Key: "shard", Value: "1"}}}},
		"default paths":            {base: "CREATE TABLE a ON CLUSTER c" + bare, steps: "DROP TABLE a ON CLUSTER c;CREATE TABLE a ON CLUSTER c" + bare},
		"a default path, one node": {base: old, steps: "CREATE TABLE a" + bare, fix: "Add ON CLUSTER c"},
		"another default path":     {base: old, steps: "CREATE TABLE a" + bare, server: source.Server{DefaultReplicaPath: "/{shard}/{table}"}},
		"that path, taken":         {base: old, steps: "RENAME TABLE old TO b;CREATE TABLE old" + bare, fix: "free path", server: source.Server{DefaultReplicaPath: "/{shard}/{table}"}},
		"a first schema":           {steps: "CREATE TABLE a" + bare},
		"as production took it":    {base: "CREATE TABLE b" + bare, steps: "CREATE TABLE a" + bare},
		"one replica name":         {base: old, steps: strings.Replace(fresh, "{replica}", "r1", 1), fix: "'{replica}'"},
		"one replica in each":      {base: strings.Replace(old, "{replica}", "r1", 1), steps: strings.Replace(fresh, "{replica}", "r1", 1)},
		"a Replicated database":    {base: replicatedDB, steps: "CREATE TABLE a" + bare + "DETACH TABLE a PERMANENTLY;ATTACH TABLE a;RENAME TABLE a TO b"},
		"its DETACH":               {base: replicatedDB + "CREATE TABLE a" + bare, steps: "DETACH TABLE a", fix: "PERMANENTLY"},
		"its RENAME":               {base: replicatedDB + "CREATE TABLE a" + bare, steps: "RENAME TABLE a TO b, b TO c", fix: "one RENAME"},
		"its paths":                {base: replicatedDB, steps: old, fix: "ENGINE = ReplicatedMergeTree."},
		"its filled table":         {base: replicatedDB, steps: "CREATE TABLE a ENGINE = ReplicatedMergeTree ORDER BY n AS SELECT 1 AS n", fix: "Create it empty"},
	} {
		catalog, fix := cluster.Deployed(&source.Side{Statements: statements(c.base), Server: c.server}), ""
		for _, s := range step.All(statements(c.steps)) {
			if refusal := catalog.Run(s); refusal != nil {
				fix += refusal.Fix
			}
		}
		if !strings.Contains(fix, c.fix) || c.fix == "" && fix != "" {
			t.Errorf("%s: the fix is %q, want %q", name, fix, c.fix)
		}
	}
}

func TestAltersThatCanOvertakeEachOther(t *testing.T) {
	const add, index = "ALTER TABLE old ON CLUSTER c ADD COLUMN n UInt8", ";ALTER TABLE old ON CLUSTER c ADD INDEX i n TYPE minmax"
	for steps, want := range map[string][]cluster.Race{
		add + index:                              {{First: 0, Second: 1}},
		add + " SETTINGS alter_sync = 2" + index: nil,
		add + ";SYSTEM SYNC REPLICA ON CLUSTER c old" + index: nil,
		add + ";ALTER TABLE new ADD COLUMN n UInt8":           nil,
		add + ";ALTER TABLE old MODIFY COMMENT 'x'":           nil,
		add + ";ALTER TABLE old MATERIALIZE COLUMN n":         nil,
		add + ";DROP TABLE old;" + old + index[1:]:            nil,
	} {
		if got := cluster.Of(schemaOf(old + fresh)).Races(step.All(statements(steps))); !slices.Equal(got, want) {
			t.Errorf("%s: %v, want %v", steps, got, want)
		}
	}
}

func TestEachRebuildGetsAFreePathAndStillEqualsItsDeclaration(t *testing.T) {
	script := strings.Replace(old, "/old'", "/{table}'", 1)
	deployed := schemaOf(script).Objects()[0].Object
	var paths []string
	// Each plan is made from the files, which never show the path that the last one chose.
	for _, key := range []string{"(id, 1)", "(id, 2)", "id"} {
		declared := deployed
		declared.OrderBy = key
		rebuilt := declared
		rebuilt.Engine = cluster.Of(schema.New([]*schema.Object{{Object: deployed}})).FreshEngine(&declared, &deployed)
		keeper, _ := rebuilt.Engine.Keeper()
		if slices.Contains(paths, keeper.Path) || !strings.HasPrefix(keeper.Path, "'/{shard}/old_chgate_") {
			t.Errorf("the path %s after %v", keeper.Path, paths)
		}
		if got := cluster.AsDeclared(&rebuilt, &declared); got.String() != declared.Engine.String() {
			t.Errorf("%s is not taken for %s", got, declared.Engine)
		}
		paths, deployed = append(paths, keeper.Path), declared
	}
	moved := deployed
	moved.Engine = moved.Engine.WithKeeper(ddl.KeeperArgs{Path: "'/{shard}/v2'", Replica: "'{replica}'"})
	if got := cluster.Of(schemaOf(script)).FreshEngine(&moved, &deployed); got.String() != moved.Engine.String() {
		t.Errorf("a free path became %s", got)
	}
	if got := cluster.AsDeclared(&deployed, &moved); got.String() == moved.Engine.String() {
		t.Error("another path is taken for the declared one")
	}
}
