package ddl_test

import (
	"testing"

	"chgate/internal/sql/ddl"
)

func tableWithEngine(engine string) *ddl.Object {
	return ddl.Parse("CREATE TABLE t (id UInt64) ENGINE = "+engine, "shop").Object
}

func TestAnEngineApartFromItsReplication(t *testing.T) {
	for _, c := range []struct {
		engine, plain, path string
		replicated, shared  bool
	}{
		{engine: "ReplacingMergeTree(v, deleted)", plain: "ReplacingMergeTree(v, deleted)"},
		{engine: "ReplicatedMergeTree", plain: "MergeTree", replicated: true},
		{engine: "ReplicatedReplacingMergeTree(v, deleted)", plain: "ReplacingMergeTree(v, deleted)", replicated: true},
		{engine: "ReplicatedReplacingMergeTree('/t', '{replica}', v)", plain: "ReplacingMergeTree(v)", path: "'/t'", replicated: true},
		{engine: "ReplicatedMergeTree(concat('/', 't'), 'r')", plain: "MergeTree", path: "concat('/', 't')", replicated: true},
		{engine: "ReplicatedGraphiteMergeTree('rollup')", plain: "GraphiteMergeTree('rollup')", replicated: true},
		{engine: "SharedSummingMergeTree('/t', 'r', (a, b))", plain: "SummingMergeTree((a, b))", path: "'/t'", replicated: true, shared: true},
		{engine: "Replicated('/db', 's', 'r')", plain: "Replicated('/db', 's', 'r')", replicated: true},
		{engine: "Kafka('k.invalid', 'topic')", plain: "Kafka('k.invalid', 'topic')"},
	} {
		e := tableWithEngine(c.engine).Engine
		keeper, _ := e.Keeper()
		plain := ddl.Engine{Name: e.Family(), Args: e.OwnArgs()}
		if plain.String() != c.plain || keeper.Path != c.path || e.Replicated() != c.replicated || e.Shared() != c.shared {
			t.Errorf("%s: plain %s, path %q, replicated %t, shared %t", c.engine, plain, keeper.Path, e.Replicated(), e.Shared())
		}
	}
}

func TestThePartsOfADistributedEngine(t *testing.T) {
	got, _ := tableWithEngine("Distributed('{cluster}', currentDatabase(), events, cityHash64(a, b))").Distributed()
	want := ddl.Distributed{Cluster: "{cluster}", Local: ddl.Name{Database: "shop", Object: "events"}, ShardingKey: "cityHash64(a, b)"}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if again, _ := tableWithEngine(got.Engine().String()).Distributed(); again != want {
		t.Errorf("written and read again: %+v", again)
	}
	if _, ok := tableWithEngine("Distributed(main)").Distributed(); ok {
		t.Error("an engine that names no table was read")
	}
}
