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

func TestTheEarliestStopThatCorruptsIsReported(t *testing.T) {
	env := scenariotest.Start(t)
	project := scenariotest.Project{
		Applied: "CREATE TABLE a (id UInt64) ENGINE = MergeTree ORDER BY id; CREATE TABLE b AS a; CREATE TABLE c AS a",
		Up: `ALTER TABLE a DELETE WHERE id = 7; INSERT INTO b SELECT * FROM b;
			RENAME TABLE a TO old; RENAME TABLE old TO a; INSERT INTO c SELECT * FROM c`,
	}
	c := project.Change(t, env)
	go scenariotest.Start(t).Host.Assist(t.Context(), env.Host)
	evidence, _, err := rerun.Run(t.Context(), env, c)
	scenariotest.Must(t, err)
	if len(evidence.Files) != 1 || evidence.Files[0].Corruption == nil {
		t.Fatalf("got %+v", evidence)
	}
	if found := evidence.Files[0].Corruption; found.After != 1 || len(found.Differences) != 1 || found.Differences[0].Table.Object != "b" {
		t.Errorf("got %+v", found)
	}
}
