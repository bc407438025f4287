package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
)

var messagesDuplicated = &Rule{
	Name: "messages-duplicated", Level: config.Error,
	Summary:   "A table stores messages twice, though no position is lost",
	symptomOf: []*Rule{groupShared, positionReset, positionAtRisk, backlogAbandoned, backlogUnreadable, ingestionStalled},
	find: func(c *Case) []Finding {
		findings := c.republishings()
		for _, trip := range c.duplicatingTrips() {
			if c.backfillsNewTable(trip) {
				continue
			}
			f := c.at(trip.Sink, "")
			if steps := c.migrationSteps(append(schema.Names(c.Head.Upstream(trip.Sink)), trip.Sink)...); len(steps) > 0 {
				f = c.atStep(trip.Sink, steps[0])
			}
			if change, ok := c.culprit(trip.Sink, func(change diff.Change) bool { return change.Before == nil }); ok {
				f.Place = change.After.Place()
			}
			if c.doubled(trip) {
				f.Consequence = fmt.Sprintf("%s will store every %s twice", trip.Sink, noun(trip))
				f.Measured = "the head stores two rows wherever the base stores one" + c.fateOfCopies(trip.Sink) + "."
				f.Fix = "Remove one of the two routes to the table, or give each a filter that excludes the other's messages."
			} else {
				f.Consequence = fmt.Sprintf("%s stores some %ss twice during the change", trip.Sink, noun(trip))
				f.Measured = c.storedTwice(trip) + "."
				f.Fix = "Change a view with MODIFY QUERY, or stop the stream table while two routes to the table exist."
				f.OffersPlan = c.migrates(trip.Sink)
				if trip.Clients {
					f.Fix = "Change a view with MODIFY QUERY, so that two routes to the table never exist." + c.pauseHint()
				}
				c.blameCopy(&f, trip)
				c.blameSameShards(&f)
			}
			findings = append(findings, f)
		}
		return findings
	},
}

// duplicatingTrips are the sinks that store messages twice, less those that only repeat a sink above them.
func (c *Case) duplicatingTrips() []tally.Trip {
	twice := func(t tally.Trip) bool {
		// A backfill that overlaps its view is how a Replacing table is filled with no gap.
		mergesAway := t.Clients && c.Head.Get(t.Sink).Engine.Family() == "ReplacingMergeTree"
		return t.Duplicated > 0 && !mergesAway || c.doubled(t)
	}
	return slices.DeleteFunc(slices.Clone(c.Trips), func(trip tally.Trip) bool {
		return !twice(trip) || slices.ContainsFunc(c.Trips, func(above tally.Trip) bool {
			return above.Sink != trip.Sink && twice(above) && slices.Contains(c.below(above.Sink), trip.Sink)
		})
	})
}

// blameCopy moves a finding to the INSERT that fills its table, and reports whether there is one.
func (c *Case) blameCopy(f *Finding, trip tally.Trip) (found bool) {
	for _, i := range c.migrationSteps(f.Object) {
		if s := c.Steps[i]; s.Stmt.Verb == ddl.Insert {
			f.Place, f.OffersPlan, f.allowSites, found = s.Source.Place, false, append(f.allowSites, s.Source), true
			f.Cause = fmt.Sprintf("A view has already written some of the rows that %s copies.", s)
			if f.Fix = "Detach the stream table until the copy is done, or give the view and the copy one cut-off time."; trip.Clients {
				f.Fix = "Give the view and the copy one cut-off time." + c.pauseHint()
			}
		}
	}
	return found
}

// noun is what a trip's sources take.
func noun(trip tally.Trip) string {
	if trip.Clients {
		return "inserted row"
	}
	return "message"
}

// republished are the sinks of a stream table that a step copies back into that table.
func (c *Case) republished(s step.Step) []*schema.Object {
	if queue := c.Head.Get(s.Object); queue == nil || queue.Stream == nil || !s.Does(step.Copies) {
		return nil
	}
	return schema.Filter(c.Head.Sinks(s.Object), func(sink *schema.Object) bool { return mentions(s, sink.Name) })
}

// republishings are judged from the statement: the sandbox never inserts into a stream table.
func (c *Case) republishings() []Finding {
	var findings []Finding
	for i, s := range c.Steps {
		for _, sink := range c.republished(s) {
			f := c.atStep(sink.Name, i)
			f.Consequence = fmt.Sprintf("%s will store its own rows a second time", sink.Name)
			f.Cause = fmt.Sprintf("An INSERT into %s publishes the rows, and the table then consumes them.", s.Object)
			f.Fix = "Insert into the table that is to get the rows, and not into the stream table."
			findings = append(findings, f)
		}
	}
	return findings
}

// doubled reports whether a new route brings every message a second time. A view that makes two rows of one means to.
func (c *Case) doubled(trip tally.Trip) bool {
	return trip.Doubled && c.oneCluster(trip) && len(c.Head.Upstream(trip.Sink)) > len(c.Base.Upstream(trip.Sink))
}

// oneCluster reports whether a sink's sources get the same messages in production, as they do in the sandbox.
func (c *Case) oneCluster(trip tally.Trip) bool {
	first := c.Head.Get(trip.Sources[0])
	for _, name := range trip.Sources[1:] {
		if other := c.Head.Get(name); first == nil || other == nil || first.Stream == nil || other.Stream == nil || !stream.SameCluster(first.Stream, other.Stream) {
			return false
		}
	}
	return true
}
