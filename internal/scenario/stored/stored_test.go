package stored_test

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/stage"
	"chgate/internal/scenario/stored"
	"chgate/internal/testkit/scenariotest"
	"chgate/report"
)

const events = "CREATE TABLE events (id UInt64, old UInt32, new UInt64, abs UInt8) ENGINE = MergeTree ORDER BY id;"

func run(t *testing.T, env stage.Env, up string) (stored.Evidence, coverage.Coverage) {
	t.Helper()
	evidence, covered, err := stored.Run(t.Context(), env, scenariotest.Project{Applied: events, Up: up}.Change(t, env), nil)
	scenariotest.Must(t, err)
	return evidence, covered
}

func TestRowsAreFollowedThroughASwap(t *testing.T) {
	env := scenariotest.Start(t)
	const rebuild = `CREATE TABLE next AS events; INSERT INTO next SELECT * FROM events %s;
		EXCHANGE TABLES events AND next; DROP TABLE next;`
	for filter, loses := range map[string]bool{"": false, "WHERE old > 100": true} {
		got, covered := run(t, env, fmt.Sprintf(rebuild, filter))
		if len(got.Losses) > 0 != loses || !covered.Has(report.TriedRows, scenariotest.Name("events")) {
			t.Errorf("with %q: losses %+v, tried %v", filter, got.Losses, covered.Tried)
		}
	}
}

func TestAStepIsRefusedOnlyForAMutationThatIsUnderWay(t *testing.T) {
	env := scenariotest.Start(t)
	for up, isRefused := range map[string]bool{
		"ALTER TABLE events UPDATE new = old WHERE 1; ALTER TABLE events DROP COLUMN old;":                                         true,
		"ALTER TABLE events UPDATE new = old WHERE 1; ALTER TABLE events RENAME COLUMN old TO older;":                              true,
		"ALTER TABLE events UPDATE new = old WHERE 1; ALTER TABLE events DROP COLUMN old, MODIFY SETTING ttl_only_drop_parts = 1;": true,
		"ALTER TABLE events UPDATE new = old WHERE 1 SETTINGS mutations_sync = 1; ALTER TABLE events DROP COLUMN old;":             false,
		// Here abs only names a function, so the server would wait for the mutation, which is held back.
		"ALTER TABLE events UPDATE new = abs(old) WHERE 1; ALTER TABLE events DROP COLUMN abs;": false,
	} {
		got, _ := run(t, env, up)
		if len(got.Unawaited) > 0 != isRefused || isRefused && !strings.Contains(got.Unawaited[0].Refusal, "old") {
			t.Errorf("%s: got %+v", up, got.Unawaited)
		}
	}
}
