package rollups

import (
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/seeding"
	"chgate/internal/sql/ddl"
)

// backfill is a step that copies rows into a rollup.
type backfill struct {
	timeline.StepEffect
	// reads are the tables that it copies from.
	reads []*timeline.Table
	// columns are those that its INSERT lists. With none it writes all.
	columns []string
}

func (b backfill) writes(column string) bool {
	return b.columns == nil || slices.Contains(b.columns, column)
}

// lineage says where the rows of a change's tables come from.
type lineage struct{ *change.Change }

// backfilled lists the rollups that the steps fill from the rows that their views read, and the rollups below those.
// One that is only copied from its former self is left to the scenario on stored rows.
func backfilled(c *change.Change) []*history {
	l, all := lineage{c}, rollupsOf(c.Head)
	var found []*history
	for _, r := range all {
		if h := l.historyOf(r); h != nil && h.isFilledAnew() {
			found = append(found, h)
		}
	}
	filled := slices.Clone(found)
	for _, r := range all {
		above := slices.IndexFunc(filled, func(h *history) bool { return slices.Contains(c.Head.Downstream(h.Name), r.Object) })
		if above < 0 {
			continue
		}
		// A new table that nothing fills directly has the history that its view happened to see.
		if h := l.historyOf(r); h != nil && len(h.backfills) == 0 && h.older != nil {
			h.above = filled[above]
			found = append(found, h)
		}
	}
	return found
}

// historyOf gathers what bears on a rollup's history. It is nil where the equation cannot be put.
func (l lineage) historyOf(r rollup) *history {
	table := l.final(r.Name)
	if table == nil {
		return nil
	}
	h := &history{rollup: r, lineage: l, table: table, backfills: l.backfillsOf(table), older: diff.Predecessor(l.Base, l.Head, r.Object)}
	var copied []*schema.Object
	for _, b := range h.backfills {
		copied = append(copied, l.origins(b.reads...)...)
	}
	// A new view whose source no backfill reads has no history yet.
	h.views = lists.Where(r.views, func(view *schema.Object) bool {
		return diff.Predecessor(l.Base, l.Head, view) != nil || lists.Overlap(copied, l.origins(l.sourceOf(view)))
	})
	for _, view := range h.views {
		if !h.canRunAgain(view) {
			return nil
		}
		h.inlets = append(h.inlets, l.origins(l.sourceOf(view))...)
	}
	// Rows from elsewhere, such as an import, are in no view's definition.
	isImport := func(b backfill) bool { return !lists.Overlap(l.origins(b.reads...), h.inlets) }
	if len(h.views) == 0 || slices.ContainsFunc(h.backfills, isImport) || h.isEditedByHand() {
		return nil
	}
	if h.older == nil {
		h.older = h.firstCopiedTable()
	}
	return h
}

func (l lineage) final(name ddl.Name) *timeline.Table {
	return l.Timeline.Storing(name, l.Timeline.End())
}

func (l lineage) sourceOf(view *schema.Object) *timeline.Table { return l.final(view.View.Source) }

// origins are the base's inlets whose rows reach some tables, by views or by copies.
func (l lineage) origins(tables ...*timeline.Table) []*schema.Object {
	var inlets []*schema.Object
	seen := map[*timeline.Table]bool{nil: true}
	for queue := slices.Clone(tables); len(queue) > 0; queue = queue[1:] {
		table := queue[0]
		if seen[table] {
			continue
		}
		seen[table] = true
		switch base := table.Base; {
		case base == nil || base.Kind == ddl.Dictionary:
		case base.Kind == ddl.View && base.View.Known():
			queue = append(queue, l.Timeline.Storing(base.View.Source, 0))
		case base.Kind != ddl.View:
			inlets = append(inlets, seeding.Inlets(l.Base, base)...)
		}
		for _, copied := range table.With(step.Copies) {
			queue = append(queue, l.Timeline.Sources(copied.Step)...)
		}
		if table.Dropped == timeline.Never {
			for _, above := range l.Head.Upstream(table.Name) {
				queue = append(queue, l.final(above.Name))
			}
		}
	}
	return inlets
}

// backfillsOf lists the copies into a table, in order. It looks through the tables that only the steps know: one in
// which rows are staged, and one whose view passes them on.
func (l lineage) backfillsOf(table *timeline.Table, through ...*timeline.Table) []backfill {
	if slices.Contains(through, table) {
		return nil
	}
	through = append(slices.Clip(through), table)
	isScaffold := func(t *timeline.Table) bool { return t != nil && t.Base == nil && t.Dropped != timeline.Never }
	copies := table.With(step.Copies)
	var found []backfill
	for _, view := range l.Timeline.Tables() {
		if view.Base != nil || l.Timeline.Storing(view.Declared.Target, view.Created) != table {
			continue
		}
		copies = append(copies, view.With(step.Copies)...)
		if source := l.Timeline.Storing(view.Declared.Trigger(), view.Created); isScaffold(source) {
			for _, b := range l.backfillsOf(source, through...) {
				b.columns = nil
				found = append(found, b)
			}
		}
	}
	for _, copied := range copies {
		reads := l.Timeline.Sources(copied.Step)
		if len(reads) == 1 && isScaffold(reads[0]) {
			if staged := l.backfillsOf(reads[0], through...); len(staged) > 0 {
				found = append(found, staged...)
				continue
			}
		}
		found = append(found, backfill{copied, reads, listedColumns(l.Steps[copied.Step])})
	}
	slices.SortStableFunc(found, func(a, b backfill) int { return a.Step - b.Step })
	return found
}

// listedColumns are the plain names in brackets after an INSERT's table, or nil.
func listedColumns(s step.Step) []string {
	if s.Stmt.Verb != ddl.Insert || !s.Stmt.Body.At(0).Is("(") {
		return nil
	}
	var columns []string
	for _, item := range s.Stmt.Body.Inside(0).List() {
		if len(item) > 1 || !item[0].IsName() {
			return nil
		}
		columns = append(columns, item[0].Value())
	}
	return columns
}

// isFilledAnew reports whether a backfill reads anything but the table's former self.
func (h *history) isFilledAnew() bool {
	former := diff.Predecessor(h.Base, h.Head, h.Object)
	isOther := func(t *timeline.Table) bool { return t != h.table && (former == nil || t.Base != former) }
	return slices.ContainsFunc(h.backfills, func(b backfill) bool { return slices.ContainsFunc(b.reads, isOther) })
}

// readsSource reports whether a backfill reads what one of the views does, be it a table that has since been replaced.
func (h *history) readsSource(b backfill) bool {
	return slices.ContainsFunc(h.views, func(view *schema.Object) bool {
		return lists.Overlap(b.reads, []*timeline.Table{h.sourceOf(view), h.Timeline.Storing(view.View.Source, b.Step)})
	})
}

// firstCopiedTable is a table of the base, other than the views' source, whose rows a new table takes over. It may be nil.
func (h *history) firstCopiedTable() *schema.Object {
	for _, b := range h.backfills {
		if first := b.reads[0].Base; !h.readsSource(b) && isComparable(first) {
			return first
		}
	}
	return nil
}

// isEditedByHand reports whether the steps give the table rows that they spell out, or delete some of the backfilled ones.
func (h *history) isEditedByHand() bool {
	deletesCopied := func(e timeline.StepEffect) bool {
		return e.Partial && len(h.backfills) > 0 && e.Step > h.backfills[len(h.backfills)-1].Step
	}
	return len(h.table.With(step.Inserts)) > 0 || slices.ContainsFunc(h.table.With(step.DeletesRows), deletesCopied)
}

// canRunAgain reports whether a view's query, run after the steps, sees the rows that the table's history came from.
func (h *history) canRunAgain(view *schema.Object) bool {
	source := h.sourceOf(view)
	if source == nil || looksAtOwnRows(h.Head, view) {
		return false
	}
	if forgets(h.Head, view.View.Source) {
		// A tap has the base's columns, and misses what the steps send.
		tapped := h.Base.Get(view.View.Source)
		isNew := func(read schema.ColumnRef) bool {
			name, _, _ := strings.Cut(read.Column, ".")
			isOld := func(c ddl.Column) bool { return c.Name == name || c.Name == read.Column }
			return read.Table == tapped.Name && name[0] != '_' && !slices.ContainsFunc(tapped.Columns, isOld)
		}
		return forgets(h.Base, view.View.Source) && len(source.With(step.Copies)) == 0 && !slices.ContainsFunc(view.View.Reads, isNew)
	}
	altersCopied := func(e timeline.StepEffect) bool {
		followsBackfill := len(h.backfills) > 0 && e.Step > h.backfills[0].Step
		return followsBackfill && (e.Column == "" || view.View.MayRead(view.View.Source, e.Column))
	}
	return !slices.ContainsFunc(source.With(step.DeletesRows, step.Overwrites, step.Expires), altersCopied)
}

// looksAtOwnRows reports whether a view looks up a table that the same inserts reach, or has a second source.
// What it wrote then depends on the moment of each insert.
func looksAtOwnRows(side *schema.Schema, view *schema.Object) bool {
	flow := append(schema.Names(slices.Concat(side.Upstream(view.Name), side.Downstream(view.View.Source))), view.Name)
	return slices.ContainsFunc(view.View.Tables, func(name ddl.Name) bool {
		if !slices.Contains(view.View.Lookups, name) {
			return name != view.View.Source
		}
		table := behind(side, name)
		return table != nil && lists.Overlap(flow, []ddl.Name{name, table.Name, table.DictionaryTable()})
	})
}
