package rules

import (
	"fmt"
	"slices"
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
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
	"chgate/report"
)

// pipeline is the base of every sketch, a statement to a line.
const pipeline = `CREATE TABLE queue (id UInt64) ENGINE = Kafka('k.invalid', 'events', 'old', 'CSV')
CREATE TABLE events (id UInt64, kind String) ENGINE = MergeTree ORDER BY id
CREATE MATERIALIZED VIEW mv TO events AS SELECT id FROM queue`

func named(object string) ddl.Name { return ddl.Name{Database: "shop", Object: object} }

var queue, events = named("queue"), named("events")

var newGroup = []string{"'old'", "'new'"}

// sketch describes a change without a server. The cases in testdata/cases show the rules on a real one.
type sketch struct {
	// more are further statements of both sides, and added those of the head alone.
	more, added string
	// edits are pairs of old and new text, which make the head of the base.
	edits []string
	// migration has the statements of a new file. With planned set, they are steps of chgate's plan for shop.events.
	migration string
	planned   bool
}

func statementsOf(file, text string) []source.Statement {
	var statements []source.Statement
	for i, sql := range strings.Split(text, "\n") {
		if sql != "" {
			statements = append(statements, source.Statement{Place: source.Place{File: file, Line: i + 1}, SQL: sql,
				Database: "shop"})
		}
	}
	return statements
}

func sideOf(side *source.Side, text string) *schema.Schema {
	side.Database, side.Statements = "shop", statementsOf("schema.sql", text)
	var objects []*schema.Object
	for _, s := range side.Statements {
		o := ddl.Parse(s.SQL, s.Database).Object
		objects = append(objects, &schema.Object{Object: *o, Origin: s, Stream: stream.Resolve(o, side, nil)})
	}
	return schema.New(objects)
}

// pass has the evidence of a rehearsal that tried every object and showed nothing.
func (s sketch) pass() *Pass {
	files := &source.Change{ConfigFile: "chgate.yml", Policy: config.Policy{Rules: Levels()}}
	base := pipeline + "\n" + s.more
	c := change.Change{Source: files, Base: sideOf(&files.Base, base)}
	c.Head = sideOf(&files.Head, strings.NewReplacer(s.edits...).Replace(base)+"\n"+s.added)
	c.Diff = diff.Compare(c.Base, c.Head, func(a, b string) bool { return a == b })
	for _, statement := range statementsOf("2.sql", s.migration) {
		if s.planned {
			c.Steps = append(c.Steps, step.Planned(events, "", source.Statement{SQL: statement.SQL, Database: "shop"}))
			continue
		}
		statement.Migration = true
		c.Steps, files.Migrations = append(c.Steps, step.Of(statement)), append(files.Migrations, statement)
	}
	p := &Pass{Change: change.New(c), WholeBase: NewWholeBase(&files.Base)}
	p.Evidence.Stored.Surveyed = schema.Names(c.Base.Objects())
	p.Evidence.Coverage.Tried = map[ddl.Name][]report.Trial{}
	for _, o := range slices.Concat(c.Base.Objects(), c.Head.Objects()) {
		p.Evidence.Coverage.Tried[o.Name] = []report.Trial{report.TriedTraffic}
	}
	return p
}

func refusedFor(message string) refusal.Refusal {
	return refusal.Refusal{Message: message, Raw: message}
}

// showTrip adds the evidence that ten messages went from shop.queue to a sink, with the faults that the trip has.
func showTrip(p *Pass, sink ddl.Name, trip tally.Trip) {
	trip.Sources, trip.Sink, trip.Sent, trip.Delivered = []ddl.Name{queue}, sink, 10, 10-trip.Lost
	p.Evidence.Traffic.Trips = append(p.Evidence.Traffic.Trips, trip)
}

// expect wants findings of exactly these rules, which between them say this text.
func expect(t *testing.T, p *Pass, rules, text string) []Finding {
	t.Helper()
	findings := Judge(p).Findings
	var names, said []string
	for _, f := range findings {
		names = append(names, f.Rule.Name)
		said = append(said, fmt.Sprintf("%s:%d: %s: %s", f.File, f.Line, f.Level, f.Consequence), f.Cause, f.Measured)
	}
	if all := strings.Join(said, "\n"); strings.Join(names, " ") != rules || !strings.Contains(all, text) {
		t.Fatalf("got %v, want [%s] to say %q:\n%s", names, rules, text, all)
	}
	return findings
}
