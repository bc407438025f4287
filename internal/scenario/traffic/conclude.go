package traffic

import (
	"fmt"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/tally"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/messages"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// conclude takes the rehearsal's own doing out of what was counted, and says which objects the messages went through.
func (t *traffic) conclude(counted tally.Evidence) (tally.Evidence, coverage.Coverage) {
	var covered coverage.Coverage
	counted, covered.Gaps = t.dropSandboxArtifacts(counted)
	for _, trip := range counted.Trips {
		if trip.HeldRows {
			covered.Note(report.TriedRows, trip.Sink)
		}
	}
	for _, f := range t.feeds {
		if t.Changed.Failed(t.Steps, t.Pipelines, f.Pipeline) {
			continue
		}
		for _, on := range []messages.Side{messages.Base, messages.Head} {
			for _, inlet := range f.Tables(on) {
				covered.Note(report.TriedTraffic, route(on.Schema(t.change), inlet, counted.Unreached)...)
			}
		}
	}
	return counted, covered
}

// route names an inlet, what its rows passed on their way, and what those objects look up.
func route(side *schema.Schema, inlet *schema.Object, unreached []tally.Unreached) []ddl.Name {
	missed := map[ddl.Name]bool{}
	for _, u := range unreached {
		if u.Sink != (ddl.Name{}) {
			missed[u.Sink] = true
		} else if u.Queue == inlet.Name {
			return nil
		}
	}
	names := []ddl.Name{inlet.Name}
	for _, o := range append(side.Downstream(inlet.Name), inlet) {
		if missed[o.Name] || missed[o.Target] {
			continue
		}
		names = append(names, o.Name)
		for _, need := range side.Needs(o) {
			if need.Kind != ddl.Table {
				names = append(names, need.Name)
			}
		}
	}
	return names
}

// dropSandboxArtifacts takes out the effects of the rehearsal's own messages and look-up rows.
// A sink that got no row for want of rows to look up is a gap instead.
func (t *traffic) dropSandboxArtifacts(counted tally.Evidence) (tally.Evidence, []coverage.Gap) {
	var gaps []coverage.Gap
	counted.Filters = slices.DeleteFunc(counted.Filters, func(filter tally.Filter) bool {
		if filter.Sample != nil {
			return false // a sample is measured without those rows
		}
		if !filter.LeavesNone {
			broken, stopsDefaults := t.set.DefaultsStopped[filter.Sink]
			return stopsDefaults && filter.Before-filter.After <= broken
		}
		table, isInDoubt := t.doubtfulLookup(filter.Sink)
		if isInDoubt {
			gaps = append(gaps, coverage.Gap{
				Object:      filter.Sink,
				Consequence: fmt.Sprintf("no row reached %s after the change, so the change was not tried for it", filter.Sink),
				Cause:       fmt.Sprintf("A view looks rows up in %s, and none could be built that match.", table),
				Fix: "Put INSERTs of a few real rows in a file, and list it under fixtures: in " + t.change.Source.ConfigFile +
					", with messages for them under samples:.",
			})
		}
		return isInDoubt
	})
	// The server's words about a broken message change with the table's columns.
	counted.Values = slices.DeleteFunc(counted.Values, func(v tally.ValueChange) bool {
		return !v.Lost && t.holdsErrorText(v.Sink, v.Column)
	})
	return counted, gaps
}

// doubtfulLookup names a table that a view above a sink of the head looks up,
// and that may lack the rows that the messages ask for.
func (t *traffic) doubtfulLookup(sink ddl.Name) (ddl.Name, bool) {
	above := append(t.Head.Upstream(sink), t.Head.Get(sink))
	// Only the project's own messages are known to match its fixtures.
	var matched []ddl.Name
	if slices.ContainsFunc(t.feeds, func(f messages.Feed) bool { return f.Sampled && f.Pipeline == t.Pipelines.Of(sink) }) {
		matched = messages.Filled(t.change, messages.Head)
	}
	for _, view := range above {
		if !view.View.Known() {
			continue
		}
		for _, name := range view.View.Lookups {
			table := generate.Storage(t.Head, name)
			if table == nil || !slices.Contains(above, table) && !slices.Contains(matched, table.Name) {
				return name, true
			}
		}
	}
	return ddl.Name{}, false
}

// holdsErrorText reports whether a view fills a sink's column from a stream table's _error.
func (t *traffic) holdsErrorText(sink ddl.Name, column string) bool {
	for _, view := range append(t.Head.Upstream(sink), t.Head.Get(sink)) {
		if !view.View.Known() {
			continue
		}
		errorText := schema.ColumnRef{Table: view.View.Source, Column: "_error"}
		for _, output := range view.View.Outputs {
			if output.Name == column && slices.Contains(output.From, errorText) {
				return true
			}
		}
	}
	return false
}
