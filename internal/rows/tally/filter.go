package tally

import (
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
)

// findFilter looks for rows of the same messages that the base gives a sink and the head does not.
// It reports whether that explains why the head's sink may be empty.
func (c *counter) findFilter(s *sink) bool {
	isDropped := func(f *Feed) bool { return !slices.Contains(s.headFeeds, f) }
	if !s.headWorks || len(s.baseFeeds) == 0 || slices.ContainsFunc(s.baseFeeds, isDropped) {
		return false
	}
	filter, isSeen := c.rowsLeftOut(s)
	was, is := sampleInto(c.Base, s.before), sampleInto(c.Head, s.after)
	switch {
	case is.KeepsLessThan(was):
		filter.Sample = &is
		filter.LeavesNone = is.Share == 0 && is.Random && len(is.Exemptions) == 0
		c.Filters = append(c.Filters, filter)
		// Unless none can pass, an empty sink means that the rows which do pass were not tried.
		return filter.LeavesNone
	case filter.LeavesNone && is.Random && !slices.Equal(is.Conditions, was.Conditions):
		// The rehearsal's one random number passes the base's sample and misses the head's.
		return false
	case isSeen:
		c.Filters = append(c.Filters, filter)
	}
	return isSeen
}

// rowsLeftOut compares what each side stores of the full batch, and reports whether the head leaves rows out.
func (c *counter) rowsLeftOut(s *sink) (Filter, bool) {
	filter := Filter{Sink: s.after.Name, Before: len(s.baseFull.Rows), After: len(s.headFull.Rows)}
	baseColumns, headColumns := s.columns()
	kept := s.headFull.Keys(headColumns)
	// A row that the base stores twice and the head once is not left out.
	gone := s.baseFull.Where(func(row []string) bool { return kept[compare.Key(row, baseColumns)] == 0 })
	picksOthers := c.refilters(s) && len(gone.Rows) < filter.Before
	if len(gone.Rows) == 0 || filter.After >= filter.Before && !picksOthers {
		return filter, false
	}
	filter.LeavesNone = filter.After == 0
	filter.After = min(filter.After, max(filter.Before-len(gone.Rows), 1))
	// A row with no empty value makes the clearest example. A column that is filled at random would differ in each report.
	if len(baseColumns) > 0 {
		gone = gone.Select(baseColumns)
	}
	clearest := slices.MinFunc(gone.Rows, func(a, b []string) int { return countEmpty(a) - countEmpty(b) })
	filter.Example = compare.Table{Columns: gone.Columns, Rows: [][]string{clearest}}
	return filter, true
}

func countEmpty(row []string) (n int) {
	for _, value := range row {
		if compare.IsEmpty(value) {
			n++
		}
	}
	return n
}

// refilters reports whether a view on a sink's route picks its rows by another condition.
func (c *counter) refilters(s *sink) bool {
	return slices.ContainsFunc(c.changesTo(c.Head.Route(s.after)), func(change diff.Change) bool {
		return change.Has(diff.Query) && !change.Before.View.PicksSameRows(change.After.View)
	})
}

// sampleInto joins the samples that views take on the way into an object. Shares multiply along a chain of views,
// and add up where several meet, so views that split the rows between them keep all.
func sampleInto(side *schema.Schema, o *schema.Object, below ...*schema.Object) query.Sample {
	all, sources := query.Sample{Share: 1}, side.Prev(o.Name)
	if isCircle := slices.Contains(below, o); len(sources) > 0 && !isCircle {
		all.Share = 0
		for _, source := range sources {
			above := sampleInto(side, source, append(slices.Clip(below), o)...)
			all = all.With(above, all.Share+above.Share)
		}
	}
	if o.Kind == ddl.MaterializedView && o.View.Known() && len(o.View.Sample.Conditions) > 0 {
		all = all.With(o.View.Sample, min(all.Share, 1)*o.View.Sample.Share)
	}
	return all
}
