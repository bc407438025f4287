package change_test

import (
	"slices"
	"testing"

	"chgate/internal/testkit/scenariotest"
)

func TestAViewIsABystanderOnlyWhereNoStepCanReachIt(t *testing.T) {
	env := scenariotest.Start(t)
	const applied = `CREATE TABLE events (id UInt64, raw String, kind String MATERIALIZED lower(raw), note String) ENGINE = MergeTree ORDER BY id;
		CREATE TABLE kinds (kind String, n UInt64) ENGINE = SummingMergeTree ORDER BY kind;
		CREATE MATERIALIZED VIEW counting TO kinds AS SELECT kind, count() AS n FROM events GROUP BY kind;
		CREATE VIEW report AS SELECT * FROM kinds;`
	const addColumn = "ALTER TABLE events ADD COLUMN more UInt8;"
	for _, tc := range []struct {
		applied, up string
		standsBy    bool
	}{
		{"", addColumn, true},
		{"", "ALTER TABLE events MODIFY COLUMN note LowCardinality(String);", true},
		{"", "ALTER TABLE events DELETE WHERE id = 1;", true},
		{"", "CREATE MATERIALIZED VIEW other ENGINE = Memory AS SELECT id FROM events;", true},
		{"", "ALTER TABLE events MODIFY COLUMN kind String MATERIALIZED upper(raw);", false},
		{"", "ALTER TABLE events MODIFY COLUMN raw String DEFAULT 'none';", false},
		{"", "INSERT INTO events (id) VALUES (1);", false},
		{"", "RENAME TABLE events TO moved; RENAME TABLE moved TO events;", false},
		{"", "DETACH TABLE counting; ATTACH TABLE counting;", false},
		{"", "TRUNCATE TABLE kinds;", false},
		{"", "CREATE MATERIALIZED VIEW twice TO kinds AS SELECT kind, 1 AS n FROM events;", false},
		{"ALTER TABLE counting MODIFY QUERY SELECT kind, cityHash64(*) AS n FROM events;", addColumn, false},
		{"CREATE MATERIALIZED VIEW known ENGINE = Memory AS SELECT id FROM events WHERE kind IN (SELECT kind FROM report);", addColumn, false},
		{"CREATE TABLE inlet (id UInt64) ENGINE = Null; CREATE MATERIALIZED VIEW up TO events AS SELECT id FROM inlet;", addColumn, false},
	} {
		c := scenariotest.Project{Applied: applied + tc.applied, Up: tc.up}.Change(t, env)
		view := scenariotest.Name("counting")
		if got := slices.Contains(c.Bystanders(c.Pipelines.Of(view)), view); got != tc.standsBy {
			t.Errorf("%s %s: a bystander: %v", tc.applied, tc.up, got)
		}
	}
}
