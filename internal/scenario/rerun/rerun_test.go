package rerun_test

import (
	"testing"

	"chgate/internal/scenario/rerun"
	"chgate/internal/testkit/scenariotest"
)

func TestASecondRunIsRefusedOrCorruptsOrIsSafe(t *testing.T) {
	env := scenariotest.Start(t)
	const (
		events = "CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;"
		create = "CREATE TABLE IF NOT EXISTS archive AS events;"
		fill   = "INSERT INTO archive SELECT * FROM events;"
	)
	type outcome struct{ refused, corrupts bool }
	for up, want := range map[string]outcome{
		"CREATE TABLE archive AS events;" + fill:  {refused: true},
		create + fill:                             {corrupts: true},
		create + "TRUNCATE TABLE archive;" + fill: {},
	} {
		evidence, _, err := rerun.Run(t.Context(), env, scenariotest.Project{Applied: events, Up: up}.Change(t, env))
		scenariotest.Must(t, err)
		var got outcome
		for _, file := range evidence.Files {
			got = outcome{refused: file.Refusal != nil, corrupts: file.Corruption != nil}
		}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", up, got, want)
		}
	}
}
