package rules

import (
	"errors"
	"strings"
	"testing"

	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
	"chgate/report"
)

// The cases in testdata/cases show each rule on a real engine. These tests cover what no case can bring about.

const pipeline = `CREATE TABLE shop.queue (id UInt64) ENGINE = Kafka('k.invalid', 'events', 'old', 'CSV')
CREATE TABLE shop.events (id UInt64) ENGINE = MergeTree ORDER BY id
CREATE MATERIALIZED VIEW shop.mv TO shop.events AS SELECT id FROM shop.queue`

var queue, events = ddl.Name{Database: "shop", Object: "queue"}, ddl.Name{Database: "shop", Object: "events"}

// edited is the pipeline, with to in the place of from in the head, and with no evidence.
func edited(from, to string) *Pass {
	read := func(side *source.Side, text string) *schema.Schema {
		var objects []*schema.Object
		for i, sql := range strings.Split(text, "\n") {
			s := source.Statement{Place: source.Place{File: "schema.sql", Line: i + 1}, SQL: sql}
			o := ddl.Parse(sql, "").Object
			side.Statements, objects = append(side.Statements, s), append(objects, &schema.Object{Object: *o, Origin: s, Stream: stream.Resolve(o, side, nil)})
		}
		return schema.New(objects)
	}
	c := change.Change{Source: &source.Change{ConfigFile: "chgate.yml", Policy: config.Policy{Rules: Levels()}}}
	c.Base, c.Head = read(&c.Source.Base, pipeline), read(&c.Source.Head, strings.Replace(pipeline, from, to, 1))
	c.Diff = diff.Compare(c.Base, c.Head, func(a, b string) bool { return a == b })
	p := &Pass{Change: change.New(c), WholeBase: &c.Source.Base}
	p.Evidence.Coverage.Tried = map[ddl.Name][]report.Trial{}
	for _, o := range c.Head.Objects() {
		p.Evidence.Coverage.Tried[o.Name] = []report.Trial{report.TriedTraffic}
	}
	return p
}

// planned is a new column, with the step of chgate's plan that adds it and a clean round trip.
func planned() *Pass {
	c := edited("(id UInt64) ENGINE = MergeTree", "(id UInt64, note String) ENGINE = MergeTree")
	c.Steps = []step.Step{step.Planned(events, "", source.Statement{SQL: "ALTER TABLE shop.events ADD COLUMN note String"})}
	c.Evidence.Traffic.Trips = []tally.Trip{{Sources: []ddl.Name{queue}, Sink: events, Sent: 5, Delivered: 5}}
	return c
}

// expect wants findings of exactly these rules, which between them say this text.
func expect(t *testing.T, c *Pass, rules, text string) {
	t.Helper()
	var names, said []string
	for _, f := range Judge(c).Findings {
		names, said = append(names, f.Rule.Name), append(said, f.Consequence, f.Cause, f.Measured)
	}
	if all := strings.Join(said, "\n"); strings.Join(names, " ") != rules || !strings.Contains(all, text) {
		t.Errorf("got %v, want [%s] to say %q:\n%s", names, rules, text, all)
	}
}

func TestPlanIncomplete(t *testing.T) {
	expect(t, planned(), "", "")

	refused := planned()
	refused.Evidence.Traffic.Trips, refused.Evidence.Failures = nil, []trace.Failure{{Step: 0, Refusal: refusal.Refusal{Message: "No."}}}
	expect(t, refused, "plan-incomplete", "stops at ALTER TABLE shop.events ADD COLUMN note")

	short := planned()
	short.Evidence.Steps.Remaining = short.Diff
	expect(t, short, "plan-incomplete", `column note is "" and should be "String"`)
}

func TestASinkWithNoCountNeverPassesInSilence(t *testing.T) {
	c := planned()
	c.Evidence.Traffic.Trips, c.Evidence.Coverage.Tried = nil, nil
	expect(t, c, "not-rehearsed", "shop.events was not tried under traffic")
}

func TestProductionsNumbers(t *testing.T) {
	const none = stream.NoOffset
	for _, c := range []struct {
		start, end, old, next int64
		rules, says           string
	}{
		{0, 50e6, 48.2e6, none, "position-reset", "replays 48.2 million messages on 1 partition"},
		{40, 100, 90, none, "position-reset", "replays 50 messages"},
		{40, 100, 90, 10, "position-reset", "replays 50 messages"},
		{0, 100, 90, 89, "position-reset", "replays 1 message on"},
		{0, 100, 90, 95, "position-reset", "skips 5 messages"},
		{0, 0, none, none, "position-reset", "the new group has no offsets"},
		{0, 100, 90, 90, "position-at-risk", "may no longer hold"},
	} {
		judged := edited("'old'", "'new'")
		sources := OffsetsWanted(judged)
		judged.Offsets = &Offsets{Positions: []stream.Position{
			{Subscription: sources[0], Partitions: []stream.Offsets{{Start: c.start, End: c.end, Committed: c.old}}},
			{Subscription: sources[1], Partitions: []stream.Offsets{{Start: c.start, End: c.end, Committed: c.next}}},
		}}
		expect(t, judged, c.rules, c.says)
	}
}

func TestProductionCannotSay(t *testing.T) {
	c := edited("'old'", "'new'")
	sources := OffsetsWanted(c)
	c.Offsets = &Offsets{Positions: []stream.Position{{Subscription: sources[0], Missing: true}, {Subscription: sources[1], Missing: true}}}
	expect(t, c, "position-reset offsets-unavailable", `no topic "events"`)

	c.Offsets = &Offsets{Err: errors.New("no route")}
	expect(t, c, "position-reset offsets-unavailable", "no route")

	c = edited("'k.invalid', 'events', 'old'", "'eu.invalid', 'events', 'new'")
	if wanted := OffsetsWanted(c); len(wanted) > 0 {
		t.Errorf("asks one cluster about another's offsets: %v", wanted)
	}
	c.Offsets = &Offsets{}
	expect(t, c, "position-reset offsets-unavailable", "which topic, group and cluster")
}

func TestAViewThatWasAlreadyOnOneNodeIsOnlyANotice(t *testing.T) {
	c := edited("SELECT id FROM", "SELECT id + 1 AS id FROM")
	c.Base.Get(queue).Cluster = "main"
	c.Source.Base.Statements[0].SQL = c.Base.Get(queue).SQL()
	if found := Judge(c).Findings; len(found) != 1 || found[0].Rule != onClusterMissing || found[0].Level != config.Notice {
		t.Errorf("got %+v", found)
	}
}

func TestCausesStandBeforeTheirSymptoms(t *testing.T) {
	seen := map[*Rule]bool{}
	for _, rule := range All {
		for _, cause := range rule.symptomOf {
			if !seen[cause] {
				t.Errorf("%s runs before its cause %s", rule.Name, cause.Name)
			}
		}
		seen[rule] = true
	}
}
