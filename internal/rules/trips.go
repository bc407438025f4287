package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/stream"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
)

// duplicatingTrips are the sinks that store messages twice, less those that only repeat a sink above them.
func duplicatingTrips(p *Pass) []tally.Trip {
	twice := func(t tally.Trip) bool {
		// A backfill that overlaps its view is how a Replacing table is filled with no gap.
		mergesAway := t.Clients && p.Head.Get(t.Sink).Engine.Family() == "ReplacingMergeTree"
		return t.Duplicated > 0 && !mergesAway || hasSecondRoute(p, t)
	}
	return slices.DeleteFunc(slices.Clone(p.Evidence.Traffic.Trips), func(trip tally.Trip) bool {
		return !twice(trip) || slices.ContainsFunc(p.Evidence.Traffic.Trips, func(above tally.Trip) bool {
			return above.Sink != trip.Sink && twice(above) && slices.Contains(p.andBelow(above.Sink), trip.Sink)
		})
	})
}

// hasSecondRoute reports whether a new route brings every message a second time. A view that makes two rows of one means to.
func hasSecondRoute(p *Pass, trip tally.Trip) bool {
	return trip.Doubled && sourcesShareCluster(p, trip) && len(p.Head.Upstream(trip.Sink)) > len(p.Base.Upstream(trip.Sink))
}

// sourcesShareCluster reports whether a sink's sources get the same messages in production, as they do in the sandbox.
func sourcesShareCluster(p *Pass, trip tally.Trip) bool {
	first := p.Head.Get(trip.Sources[0])
	for _, name := range trip.Sources[1:] {
		if other := p.Head.Get(name); first == nil || other == nil || first.Stream == nil || other.Stream == nil || !stream.SameCluster(first.Stream, other.Stream) {
			return false
		}
	}
	return true
}

// backfillsNewTable reports whether the copies are in a table that can simply be filled again.
func backfillsNewTable(p *Pass, trip tally.Trip) bool {
	return diff.Predecessor(p.Base, p.Head, p.Head.Get(trip.Sink)) == nil && blameCopy(p, &Finding{Object: trip.Sink}, trip)
}

// blameCopy moves a finding to the INSERT that fills its table, and reports whether there is one.
func blameCopy(p *Pass, f *Finding, trip tally.Trip) (found bool) {
	for _, i := range p.migrationSteps(f.Object) {
		if s := p.Steps[i]; s.Stmt.Verb == ddl.Insert {
			f.Place, f.OffersPlan, f.allowSites, found = s.Source.Place, false, append(f.allowSites, s.Source), true
			f.Cause = fmt.Sprintf("A view has already written some of the rows that %s copies.", s)
			if f.Fix = "Detach the stream table until the copy is done, or give the view and the copy one cut-off time."; trip.Clients {
				f.Fix = "Give the view and the copy one cut-off time." + pauseHint(p)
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

func neverReached(trip tally.Trip) string {
	return fmt.Sprintf("%d of %s never reached %s", trip.Lost, plural(trip.Delivered+trip.Lost, "row"), trip.Sink)
}

func storedTwice(p *Pass, trip tally.Trip) string {
	return fmt.Sprintf("%d of %s were stored twice in %s%s", trip.Duplicated, plural(trip.Delivered, "row"), trip.Sink, fateOfCopies(p, trip.Sink))
}

// fateOfCopies says what a sink's engine does with a row that it gets twice.
func fateOfCopies(p *Pass, sink ddl.Name) string {
	switch engine := p.Head.Get(sink).Engine.Name; {
	case strings.Contains(engine, "Replacing"), strings.Contains(engine, "Coalescing"):
		return ", which merges the copies away in time: until then, queries without FINAL see both"
	case strings.Contains(engine, "Summing"), strings.Contains(engine, "Aggregating"):
		return ", where the totals double for good"
	case strings.Contains(engine, "Collapsing"):
		return ", where sums over the sign count both copies until they are merged"
	}
	return ""
}
