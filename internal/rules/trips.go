package rules

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

// duplicatingTrips are the sinks that store messages twice, less those that only repeat a sink above them.
func duplicatingTrips(p *Pass) []tally.Trip {
	twice := lists.Where(p.Evidence.Traffic.Trips, func(trip tally.Trip) bool {
		// A backfill that overlaps its view is how a Replacing table is filled with no gap.
		mergesAway := trip.Clients && p.Head.Get(trip.Sink).Engine.Family() == "ReplacingMergeTree"
		return trip.Duplicated > 0 && !mergesAway || hasSecondRoute(p, trip)
	})
	return topmost(p, twice, func(trip tally.Trip) ddl.Name { return trip.Sink })
}

// topmost leaves out each item whose table gets its rows from that of another, and so only shows the same thing again.
func topmost[T any](p *Pass, items []T, tableOf func(T) ddl.Name) []T {
	return lists.Where(items, func(item T) bool {
		return !slices.ContainsFunc(items, func(other T) bool { return p.isAbove(tableOf(other), tableOf(item)) })
	})
}

// hasSecondRoute reports whether a new route brings every message a second time. A view that makes two rows of one means to.
func hasSecondRoute(p *Pass, trip tally.Trip) bool {
	return trip.Doubled && sourcesShareCluster(p, trip) && len(p.Head.Upstream(trip.Sink)) > len(p.Base.Upstream(trip.Sink))
}

// sourcesShareCluster reports whether a sink's sources get the same messages in production, as they do in the sandbox.
func sourcesShareCluster(p *Pass, trip tally.Trip) bool {
	isStream := func(o *schema.Object) bool { return o != nil && o.Stream != nil }
	first := p.Head.Get(trip.Sources[0])
	for _, name := range trip.Sources[1:] {
		if other := p.Head.Get(name); !isStream(first) || !isStream(other) ||
			!stream.SameCluster(first.Stream, other.Stream) {
			return false
		}
	}
	return true
}

// backfillsNewTable reports whether the copies are in a new table or a new total, which can simply be filled again.
func backfillsNewTable(p *Pass, trip tally.Trip) bool {
	isNew := trip.NewTotal != "" || diff.Predecessor(p.Base, p.Head, p.Head.Get(trip.Sink)) == nil
	return isNew && len(insertsInto(p, trip.Sink)) > 0
}

// insertsInto are the INSERT statements of migrations that name a table.
func insertsInto(p *Pass, table ddl.Name) []step.Step {
	return lists.Where(p.StepsAt(p.migrationSteps(table)), func(s step.Step) bool { return s.Stmt.Verb == ddl.Insert })
}

// blameCopy moves a finding to the last INSERT that fills its table, if there is one.
func blameCopy(p *Pass, f *Finding, trip tally.Trip) {
	for _, s := range insertsInto(p, f.Object) {
		f.Place, f.allowSites = s.Source.Place, append(f.allowSites, s.Source)
		f.Cause = fmt.Sprintf("A view has already written some of the rows that %s copies.", s)
		f.Fix = "Detach the stream table before the view is created, and attach it when the copy is done."
		if trip.Clients {
			f.Fix, f.Workaround = markerAdvice, pauseHint(p)
		}
	}
}

// noun is what a trip's sources take.
func noun(trip tally.Trip) string {
	if trip.Clients {
		return "inserted row"
	}
	return "message"
}

func neverReached(trip tally.Trip) string {
	if trip.LosesAll {
		return fmt.Sprintf("none of the %s sent after the first step reached %s", words.Plural(trip.Lost, "row"), countedIn(trip))
	}
	return fmt.Sprintf("%d of %s never reached %s", trip.Lost, words.Plural(trip.Delivered+trip.Lost, "row"), countedIn(trip))
}

// countedIn is the table, or the one column of it, that lost or doubled a trip's rows.
func countedIn(trip tally.Trip) string {
	if trip.NewTotal != "" {
		return trip.Sink.String() + "." + trip.NewTotal
	}
	return trip.Sink.String()
}

func storedTwice(p *Pass, trip tally.Trip) string {
	return fmt.Sprintf("%d of %s were stored twice in %s%s", trip.Duplicated, words.Plural(trip.Delivered, "row"),
		countedIn(trip), fateOfCopies(p, trip.Sink))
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

// firstFilters are the sinks that get fewer rows, less those that only repeat a sink above them or whose view has a
// new LIMIT.
func firstFilters(p *Pass) []tally.Filter {
	filters := topmost(p, p.Evidence.Traffic.Filters, func(filter tally.Filter) ddl.Name { return filter.Sink })
	for _, view := range newLimits(p) {
		filters = lists.Where(filters, func(filter tally.Filter) bool { return !p.flowsInto(view.Name(), filter.Sink) })
	}
	return filters
}

// atFilter starts a finding on a sink, at the view that picks its rows in another way.
func atFilter(p *Pass, filter tally.Filter) Finding {
	f := p.at(filter.Sink, "")
	// A new view only adds rows, so it is to blame only where no other has changed.
	change, ok := p.culprit(filter.Sink, func(change diff.Change) bool { return changesView(change) && change.Before != nil })
	if !ok {
		change, ok = p.culprit(filter.Sink, changesView)
	}
	if ok {
		f = p.at(change.Name(), "WHERE")
		f.Object, f.Cause = filter.Sink, fmt.Sprintf("%s picks its rows in another way.", change.Name())
		if change.After == nil {
			f.Cause = fmt.Sprintf("%s is gone.", change.Name())
		}
	}
	f.reach = p.andBelow(filter.Sink)
	if filter.Sample != nil {
		f.Cause += " It takes a sample: " + strings.Join(filter.Sample.Conditions, ", ") + "."
		if !math.IsNaN(filter.Sample.Share) {
			f.Measured = fmt.Sprintf("the sample keeps about %.3g%% of the rows.", 100*filter.Sample.Share)
			f.Before, f.After = "more rows", fmt.Sprintf("a sample of about %.3g%%", 100*filter.Sample.Share)
		}
		return f
	}
	f.Before, f.After = words.Plural(filter.Before, "test row"), words.Plural(filter.After, "test row")
	if was, is := editedSQL(p, filter.Sink, whereClause); was != is {
		f.Before, f.After = was+" → "+f.Before, is+" → "+f.After
	}
	f.Measured = fmt.Sprintf("of the %s that the base stores, the head stores %d. One that is left out: %s.",
		words.Plural(filter.Before, "row"), filter.After, showFirstRow(filter.Example))
	return f
}

// newLimits are the views that the change gives a LIMIT. Rows cannot show one, since it depends on the size of
// production's blocks.
func newLimits(p *Pass) []diff.Change {
	return lists.Where(p.Diff, func(change diff.Change) bool {
		before, after := change.Before, change.After
		runsOnInsert := after != nil && after.Trigger() != ddl.Name{}
		if !runsOnInsert || !after.View.Known() || !after.View.Query.CutsRows() {
			return false
		}
		hadSameLimit := before != nil && before.View.Known() && slices.Equal(before.View.Limit, after.View.Limit)
		return !hadSameLimit
	})
}
