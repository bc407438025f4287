package readers_test

import (
	"maps"
	"testing"

	"chgate/internal/scenario/readers"
	"chgate/internal/scenario/steps"
	"chgate/internal/testkit/scenariotest"
	"chgate/report"
)

func TestOnlyWhatReadsAChangedTableIsAskedBeforeAndAfter(t *testing.T) {
	env := scenariotest.Start(t)
	c := scenariotest.Project{
		Applied: `CREATE TABLE events (id UInt64, kind String) ENGINE = MergeTree ORDER BY id;
			CREATE TABLE users (id UInt64) ENGINE = MergeTree ORDER BY id;
			CREATE VIEW kinds AS SELECT kind FROM events;
			CREATE VIEW ids AS SELECT id FROM events;
			CREATE VIEW user_ids AS SELECT id FROM users;`,
		Up:      "ALTER TABLE events RENAME COLUMN kind TO class;",
		Queries: "SELECT count() FROM events WHERE kind = 'a';\nSELECT count() FROM users;",
	}.Change(t, env)
	first, err := steps.Run(t.Context(), env, c)
	scenariotest.Must(t, err)

	// The first run's answers spare work, and must change no result.
	for _, early := range []readers.Early{first.Readers, nil} {
		got, covered, err := readers.Run(t.Context(), env, c, nil, early)
		scenariotest.Must(t, err)
		broken := map[string]bool{}
		for _, reader := range got.Readers {
			broken[reader.After.Name.Object] = reader.Is.WorseThan(reader.Was)
		}
		if !maps.Equal(broken, map[string]bool{"kinds": true, "ids": false}) {
			t.Errorf("broken views: %v", broken)
		}
		if len(got.Queries) != 1 || !got.Queries[0].Was.Works() || !got.Queries[0].Is.Unsound {
			t.Errorf("queries: %+v", got.Queries)
		}
		if !covered.Has(report.TriedReads, scenariotest.Name("events")) || covered.Has(report.TriedReads, scenariotest.Name("users")) {
			t.Errorf("tried %v", covered.Tried)
		}
	}
}
