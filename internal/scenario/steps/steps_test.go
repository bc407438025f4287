package steps_test

import (
	"slices"
	"testing"

	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/steps"
	"chgate/internal/testkit/scenariotest"
)

func TestAGuardThatMeetsAnotherDefinitionIsFound(t *testing.T) {
	env := scenariotest.Start(t)
	c := scenariotest.Project{
		Applied: "CREATE TABLE events (id UInt64, kind String, INDEX by_kind kind TYPE set(10)) ENGINE = MergeTree ORDER BY id;",
		Up: `ALTER TABLE events ADD COLUMN IF NOT EXISTS kind TEXT;
			ALTER TABLE events ADD COLUMN IF NOT EXISTS kind UInt8 AFTER id;
			ALTER TABLE events ADD INDEX IF NOT EXISTS by_kind kind TYPE bloom_filter;
			ALTER TABLE events ADD COLUMN IF NOT EXISTS at DateTime;`,
	}.Change(t, env)
	out, err := steps.Run(t.Context(), env, c)
	scenariotest.Must(t, err)

	var ignored []int
	for _, found := range out.Evidence.Ignored {
		ignored = append(ignored, found.Step)
	}
	if !slices.Equal(ignored, []int{1, 2}) {
		t.Errorf("steps %v change nothing, want those with another type", ignored)
	}
}

func TestARefusedStepTakesOnlyItsPipelineOut(t *testing.T) {
	env := scenariotest.Start(t)
	c := scenariotest.Project{
		Applied: `CREATE TABLE notes (id UInt64, text String) ENGINE = MergeTree ORDER BY id;
			CREATE TABLE users (id UInt64) ENGINE = MergeTree ORDER BY id;`,
		Up: `ALTER TABLE notes MODIFY COLUMN text UUID;
			ALTER TABLE users ADD COLUMN name String;`,
	}.Change(t, env)
	out, err := steps.Run(t.Context(), env, c)
	scenariotest.Must(t, err)

	if len(out.Refused) != 1 || out.Refused[0].Step != 0 {
		t.Errorf("refused: %v", out.Refused)
	}
	if !slices.Equal(out.Accepted.Runs, []int{1}) || out.Accepted.Base.Get(scenariotest.Name("notes")) != nil {
		t.Errorf("the accepted change runs %v", out.Accepted.Runs)
	}
}

func TestLookupRowsJoinTheOutcomeAndNotTheGivenChange(t *testing.T) {
	env := scenariotest.Start(t)
	c := scenariotest.Project{
		Applied: `CREATE TABLE users (id UInt64, name String) ENGINE = MergeTree ORDER BY id;
			CREATE TABLE events (user UInt64) ENGINE = Null;
			CREATE TABLE named (name String) ENGINE = MergeTree ORDER BY name;
			CREATE MATERIALIZED VIEW naming TO named AS SELECT name FROM events JOIN users ON users.id = events.user;`,
		Up: "ALTER TABLE named ADD COLUMN note String;",
	}.Change(t, env)
	out, err := steps.Run(t.Context(), env, c)
	scenariotest.Must(t, err)

	for _, side := range []messages.Side{messages.Base, messages.Head} {
		if filled := messages.Filled(out.Accepted, side); !slices.Contains(filled, scenariotest.Name("users")) {
			t.Errorf("side %d starts with rows in %v", side, filled)
		}
		if filled := messages.Filled(c, side); len(filled) > 0 {
			t.Errorf("the given change got rows for %v", filled)
		}
	}
}
