package scenario_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"chgate/internal/check"
	"chgate/internal/scenario"
	"chgate/internal/testkit/scenariotest"
	"chgate/report"
	"chgate/sandbox"
)

// everyScenario gives each scenario a fault to find. Only the seeded rows have a negative amount,
// so one scenario sees a step refused that the others see run.
var everyScenario = scenariotest.Project{
	Applied: `CREATE TABLE inlet (id UInt64) ENGINE = Null;
		CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;
		CREATE MATERIALIZED VIEW storing TO events AS SELECT id FROM inlet;
		CREATE TABLE users (id UInt64, name String, mail String) ENGINE = MergeTree ORDER BY id;
		CREATE VIEW names AS SELECT name FROM users;
		CREATE TABLE orders (id UInt64, amount Nullable(Int32)) ENGINE = MergeTree ORDER BY id;
		CREATE VIEW amounts AS SELECT amount FROM orders;`,
	Up: `ALTER TABLE users RENAME COLUMN name TO title;
		ALTER TABLE users DROP COLUMN mail;
		DROP VIEW storing;
		CREATE MATERIALIZED VIEW storing TO events AS SELECT id FROM inlet;
		ALTER TABLE orders UPDATE amount = throwIf(amount = -7) WHERE amount = -7 SETTINGS mutations_sync = 1;`,
	Down: "ALTER TABLE users RENAME COLUMN title TO name;",
}

func TestTheOrderOfTheScenariosMakesNoDifference(t *testing.T) {
	files := everyScenario.Load(t)
	checked := func(t *testing.T) *report.Report {
		result, err := check.Run(t.Context(), files, check.Options{Sandbox: sandbox.Embedded})
		scenariotest.Must(t, err)
		return result.Report
	}
	want := checked(t)
	for _, rule := range []string{"apply-failed", "destructive-change", "messages-lost", "reader-broken", "not-rerunnable", "rollback-failed"} {
		if !slices.ContainsFunc(want.Findings, func(f report.Finding) bool { return f.Rule == rule }) {
			t.Errorf("no finding of %s", rule)
		}
	}
	// The first order turns every pair round.
	for _, order := range [][]int{{7, 6, 5, 4, 3, 2, 1, 0}, {3, 6, 0, 7, 5, 2, 1, 4}} {
		t.Run(fmt.Sprint(order), func(t *testing.T) {
			scenario.Reorder(t, order...)
			if got := checked(t); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestASpareServerMakesNoDifference(t *testing.T) {
	files, first := everyScenario.Load(t), scenariotest.Start(t).Host
	found := func() (lines []string) {
		r, err := check.Rehearse(t.Context(), first, files, check.Options{})
		scenariotest.Must(t, err)
		for _, f := range r.Findings {
			lines = append(lines, fmt.Sprint(f.Rule.Name, f.Place, f.Consequence, f.Cause, f.Measured))
		}
		return append(lines, fmt.Sprint(r.Pass.Evidence.Coverage))
	}
	want := found()
	go scenariotest.Start(t).Host.Assist(t.Context(), first)
	if got := found(); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
