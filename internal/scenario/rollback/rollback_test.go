package rollback_test

import (
	"testing"

	"chgate/internal/scenario/rollback"
	"chgate/internal/testkit/scenariotest"
	"chgate/report"
)

func TestAWayBackIsRefusedOrMissesTheBaseOrReachesIt(t *testing.T) {
	env := scenariotest.Start(t)
	project := scenariotest.Project{
		Applied: `CREATE TABLE queue (id UInt64) ENGINE = Kafka('broker.invalid:9092', 'events', 'ingest', 'JSONEachRow');
			CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;
			CREATE TABLE users (id UInt64) ENGINE = MergeTree ORDER BY id;`,
		Up: "CREATE MATERIALIZED VIEW storing TO events AS SELECT id FROM queue;",
	}
	type outcome struct{ refused, missed, reversedSteps int }
	for down, want := range map[string]outcome{
		"DROP VIEW storing;":                   {reversedSteps: 1},
		"DROP VIEW storing; DROP TABLE users;": {missed: 1, reversedSteps: 1},
		"ALTER TABLE events DROP COLUMN none;": {refused: 1},
	} {
		project.Down = down
		ways, covered, err := rollback.Run(t.Context(), env, project.Change(t, env), nil)
		scenariotest.Must(t, err)
		if len(ways) != 1 || !covered.Has(report.TriedRollback, scenariotest.Name("storing")) {
			t.Fatalf("%s: %d ways back, tried %v", down, len(ways), covered.Tried)
		}
		got := outcome{refused: len(ways[0].Refused), missed: len(ways[0].Missed)}
		if reversed := ways[0].Reversed; reversed != nil {
			got.reversedSteps = len(reversed.Runs)
		}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", down, got, want)
		}
	}
}
