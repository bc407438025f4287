package traffic_test

import (
	"reflect"
	"testing"

	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/scenario/steps"
	"chgate/internal/scenario/traffic"
	"chgate/internal/testkit/scenariotest"
	"chgate/report"
)

const (
	// With a second view, a stream table goes on consuming while the first is missing.
	sink = `CREATE MATERIALIZED VIEW discarding ENGINE = Null AS SELECT id FROM inlet;
		CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;
		CREATE MATERIALIZED VIEW storing TO events AS SELECT id FROM inlet;`
	replaceView = "DROP VIEW storing; CREATE MATERIALIZED VIEW storing TO events AS SELECT id FROM inlet WHERE 1;"
	modifyView  = "ALTER TABLE storing MODIFY QUERY SELECT id FROM inlet WHERE 1;"
	failAWhile  = "ALTER TABLE events ADD CONSTRAINT never CHECK id != id; ALTER TABLE events DROP CONSTRAINT never;"

	kafka = "Kafka('broker.invalid:9092', 'events', 'ingest', 'JSONEachRow')"
)

func firstRun(t *testing.T, env stage.Env, engine, up string) steps.Outcome {
	t.Helper()
	project := scenariotest.Project{Applied: "CREATE TABLE inlet (id UInt64) ENGINE = " + engine + ";\n" + sink, Up: up}
	first, err := steps.Run(t.Context(), env, project.Change(t, env))
	scenariotest.Must(t, err)
	return first
}

func TestRowsAreLostOnlyWhileAViewIsMissing(t *testing.T) {
	env := scenariotest.Start(t)
	for _, engine := range []string{"Null", kafka} {
		for up, loses := range map[string]bool{replaceView: true, modifyView: false} {
			first := firstRun(t, env, engine, up)
			// What the first run has counted on its way must be what a run of its own counts.
			shortcuts := []traffic.Early{first.Traffic, {}}
			if engine == kafka {
				shortcuts = shortcuts[:1]
			}
			for _, early := range shortcuts {
				got, covered, err := traffic.Run(t.Context(), env, first.Accepted, first.Messages, early)
				scenariotest.Must(t, err)
				if len(got.Trips) != 1 || got.Trips[0].Delivered == 0 || got.Trips[0].Lost > 0 != loses {
					t.Errorf("%s, %s: %+v", engine, up, got.Trips)
				}
				if !covered.Has(report.TriedTraffic, scenariotest.Name("storing")) {
					t.Errorf("%s, %s: tried %v", engine, up, covered.Tried)
				}
			}
		}
	}
}

func TestAStandInDoesNotHideWhatItsEngineDoesWithAFailedBatch(t *testing.T) {
	env := scenariotest.Start(t)
	type outcome struct{ stalls, givenUp, gaps int }
	for engine, want := range map[string]outcome{
		kafka: {stalls: 1},
		"S3Queue('https://lake.invalid/events/*.json', NOSIGN, 'JSONEachRow') SETTINGS mode = 'unordered'":    {givenUp: 1},
		"NATS SETTINGS nats_url = 'nats.invalid:4222', nats_subjects = 'events', nats_format = 'JSONEachRow'": {stalls: 1, gaps: 1},
	} {
		first := firstRun(t, env, engine, failAWhile)
		shown, covered, err := traffic.Run(t.Context(), env, first.Accepted, first.Messages, first.Traffic)
		scenariotest.Must(t, err)
		if got := (outcome{len(shown.Stalls), len(shown.GivenUp), len(covered.Gaps)}); got != want {
			t.Errorf("%s: got %+v, want %+v", engine, got, want)
		}
	}
}

func TestARecalledBatchShowsWhatASentOneDoes(t *testing.T) {
	env := scenariotest.Start(t)
	c := scenariotest.Project{
		Applied: `CREATE TABLE inlet (id UInt64, n UInt32) ENGINE = MergeTree ORDER BY id;
			CREATE TABLE sink (id UInt64, n UInt64, token UUID) ENGINE = MergeTree ORDER BY id;
			CREATE MATERIALIZED VIEW storing TO sink AS SELECT id, n, generateUUIDv4() AS token FROM inlet;`,
		Up: `DROP VIEW storing;
			CREATE MATERIALIZED VIEW storing TO sink AS SELECT id, n + 1 AS n, generateUUIDv4() AS token FROM inlet;`,
	}.Change(t, env)
	shown := func() traffic.Evidence {
		first, err := steps.Run(t.Context(), env, c)
		scenariotest.Must(t, err)
		evidence, _, err := traffic.Run(t.Context(), env, first.Accepted, first.Messages, first.Traffic)
		scenariotest.Must(t, err)
		return evidence
	}
	want := shown()
	if len(want.Values) != 1 || want.Values[0].Column != "n" {
		t.Fatalf("want only n changed: %+v", want.Values)
	}
	env.Memory = &trace.Memory{}
	if got := shown(); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestBystandersAreLeftOutAndPutBack(t *testing.T) {
	env := scenariotest.Start(t)
	const applied = "CREATE TABLE inlet (id UInt64) ENGINE = Null;" + sink + `
		CREATE MATERIALIZED VIEW counting ENGINE = MergeTree ORDER BY n AS SELECT count() AS n FROM inlet;
		CREATE MATERIALIZED VIEW summing ENGINE = MergeTree ORDER BY n AS SELECT sum(id) AS n FROM inlet;`
	for up, loses := range map[string]bool{replaceView: true, modifyView: false} {
		first, err := steps.Run(t.Context(), env, scenariotest.Project{Applied: applied, Up: up}.Change(t, env))
		scenariotest.Must(t, err)
		detached, err := env.Host.Strings(t.Context(), "SELECT table FROM system.detached_tables")
		if err != nil || len(detached) > 0 {
			t.Errorf("%s: still detached: %v, %v", up, detached, err)
		}
		for _, early := range []traffic.Early{first.Traffic, {}} {
			got, _, err := traffic.Run(t.Context(), env, first.Accepted, first.Messages, early)
			scenariotest.Must(t, err)
			if len(got.Trips) != 1 || got.Trips[0].Sink != scenariotest.Name("events") || got.Trips[0].Lost > 0 != loses {
				t.Errorf("%s: %+v", up, got.Trips)
			}
		}
	}
}

func TestRowsStayApartForAViewThatAggregatesAnothersRows(t *testing.T) {
	env := scenariotest.Start(t)
	const query = "SELECT 1 AS one, count() AS n FROM copied"
	c := scenariotest.Project{
		Applied: `CREATE TABLE inlet (id UInt64) ENGINE = Null;
			CREATE TABLE copied (id UInt64) ENGINE = Null;
			CREATE TABLE totals (one UInt8, n UInt64) ENGINE = SummingMergeTree ORDER BY one;
			CREATE MATERIALIZED VIEW copying TO copied AS SELECT id FROM inlet;
			CREATE MATERIALIZED VIEW counting TO totals AS ` + query + " GROUP BY one;",
		Up: "ALTER TABLE counting MODIFY QUERY " + query + " GROUP BY one, id;",
	}.Change(t, env)
	first, err := steps.Run(t.Context(), env, c)
	scenariotest.Must(t, err)
	got, _, err := traffic.Run(t.Context(), env, first.Accepted, first.Messages, first.Traffic)
	scenariotest.Must(t, err)
	if len(got.Trips) != 1 || got.Trips[0].Delivered != got.Trips[0].Sent || len(got.Values) > 0 {
		t.Errorf("want a row for each message, with the same values: %+v, %+v", got.Trips, got.Values)
	}
}
