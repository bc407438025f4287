package change

import (
	"slices"
	"testing"

	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

func schemaOf(statements ...string) *schema.Schema {
	var objects []*schema.Object
	for _, sql := range statements {
		objects = append(objects, &schema.Object{Object: *ddl.Parse(sql, "shop").Object, Origin: source.Statement{SQL: sql, Database: "shop"}})
	}
	return schema.New(objects)
}

func stepsOf(statements ...string) []step.Step {
	var steps []step.Step
	for _, sql := range statements {
		steps = append(steps, step.Of(source.Statement{SQL: sql, Database: "shop"}))
	}
	return steps
}

func named(table string) ddl.Name { return ddl.Name{Database: "shop", Object: table} }

func twoTables(statements ...string) *Change {
	side := schemaOf(
		"CREATE TABLE events ON CLUSTER main (id UInt64) ENGINE = MergeTree ORDER BY id",
		"CREATE TABLE users ON CLUSTER main (id UInt64) ENGINE = MergeTree ORDER BY id",
	)
	return New(Change{Base: side, Head: side, Steps: stepsOf(statements...), Source: &source.Change{}})
}

func only(c *Change, table string) *Change {
	return c.Only(func(pipeline scope.Pipeline) bool { return pipeline == c.Pipelines.Of(named(table)) })
}

func TestAPartKeepsTheIndexesOfItsStepsAndLeavesTheWholeAlone(t *testing.T) {
	whole := twoTables("SYSTEM FLUSH LOGS", "TRUNCATE TABLE users", "CREATE DATABASE other", "RENAME TABLE events TO old")
	part := only(whole, "events")

	if !slices.Equal(part.Runs, []int{2, 3}) || !slices.Equal(part.LeftOut(), []int{1}) || part.Base.Get(named("users")) != nil {
		t.Errorf("the part runs %v, and leaves out %v", part.Runs, part.LeftOut())
	}
	if table := part.Timeline.At(named("old"), part.Timeline.End()); table == nil || table.Was != named("events") {
		t.Errorf("the renamed table is %+v", table)
	}
	if part.Whole != whole || !slices.Equal(whole.Runs, []int{1, 2, 3}) || whole.Base.Get(named("users")) == nil {
		t.Errorf("the whole runs %v", whole.Runs)
	}
}

func TestOtherStepsBringTheirPipelinesIn(t *testing.T) {
	part := only(twoTables("TRUNCATE TABLE events"), "events")
	if other := part.With(stepsOf("OPTIMIZE TABLE events")); other.Base.Get(named("users")) != nil {
		t.Error("an untouched table has come in")
	}
	other := part.With(stepsOf("INSERT INTO events SELECT * FROM users"))
	if other.Base.Get(named("users")) == nil || other.Pipelines.Of(named("users")) != other.Pipelines.Of(named("events")) {
		t.Error("the copy's source is not in its pipeline")
	}
}

func TestTheOtherNodeRunsOnlyWhereItGetsSomeStepsAndMissesOthers(t *testing.T) {
	other := twoTables(
		"ALTER TABLE events ON CLUSTER main ADD COLUMN a UInt8",
		"ALTER TABLE events ADD COLUMN b UInt8",
		"ALTER TABLE users ON CLUSTER main ADD COLUMN a UInt8",
	).OnOtherNode()
	if other == nil || !slices.Equal(other.Runs, []int{0}) || other.Head.Get(named("users")) != nil {
		t.Errorf("got %+v", other)
	}
}
