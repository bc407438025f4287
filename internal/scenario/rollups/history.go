package rollups

import (
	"context"
	"slices"
	"time"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/totals"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
	"chgate/report"
)

// history is a rollup that the steps fill. Its views are those that should account for its stored rows.
type history struct {
	rollup
	lineage
	table     *timeline.Table
	backfills []backfill
	// above is set for a table with no backfill of its own. It is the one whose backfill reaches it through a view.
	above *history
	// inlets are the base's tables that its rows come from.
	inlets []*schema.Object
	// older is the base's table whose rows it may hold as they were, or nil. Before are those rows.
	older  *schema.Object
	before survival.Reading
}

// readOlder reads the older table before the steps, under the names that its columns will have.
func (h *history) readOlder(ctx context.Context, s *stage.Stage) (err error) {
	if h.older == nil || !isComparable(h.older) {
		return nil
	}
	h.before, err = read(ctx, s, h.older, h.older.Name)
	for _, rows := range []compare.Table{h.before.Merged, h.before.Stored} {
		for _, column := range h.Columns {
			if former := rows.Index(h.FormerColumn(column.Name)); former >= 0 && rows.Index(column.Name) < 0 {
				rows.Columns[former].Name = column.Name
			}
		}
	}
	return refusal.Ignore(err)
}

func (h *history) wasStored(column string) bool {
	return len(h.before.Merged.Columns) > 0 && (column == totals.Rows || h.before.Merged.Index(column) >= 0)
}

// hasHistory reports whether a column is meant to have values in stored rows. A new one has if a backfill computes it.
// One that reads another table than the views do may have to make do with a constant.
func (h *history) hasHistory(column string, stored compare.Table) bool {
	isUpdated := func(e timeline.StepEffect) bool { return e.Column == column }
	switch {
	case slices.ContainsFunc(h.table.With(step.Overwrites), isUpdated):
		return false
	case column == totals.Rows || h.wasStored(column):
		return true
	}
	isConstant := len(stored.Values(stored.Index(column))) == 1
	return slices.ContainsFunc(h.backfills, func(b backfill) bool {
		isCopy := slices.ContainsFunc(b.reads, func(t *timeline.Table) bool { return t.Base != nil && t.Base.AddsUp() })
		return b.writes(column) && (h.readsSource(b) || !isConstant && !isCopy)
	})
}

// equation is a table's side, and one way to work out the right side.
type equation struct {
	*history
	bench   *bench
	layout  totals.Layout
	stored  totals.Sheet
	excused totals.Excuse
	input   input
}

// differences sets the table against what its views compute from an input.
func (e equation) differences(ctx context.Context, in input) (_ []totals.Difference, right totals.Sheet, _ error) {
	computed, err := e.bench.compute(ctx, e.rollup, in)
	if err != nil {
		return nil, totals.Sheet{}, err
	}
	right = e.layout.Sheet(computed.Merged, computed.Stored)
	return e.stored.Compare(right, e.excused), right, nil
}

// inputs are the ways to run the views that a right backfill may agree with.
func (h *history) inputs() []input {
	inputs := []input{{}}
	if _, has := h.cutOff(); has {
		inputs = append(inputs, input{uncut: true})
	}
	readsFolding := func(view *schema.Object) bool {
		source := behind(h.Head, view.View.Source)
		return source != nil && source.Folds()
	}
	if slices.ContainsFunc(h.views, readsFolding) {
		for _, in := range slices.Clone(inputs) {
			in.final = true
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// compare records whether the table's history agrees with one of the inputs, and otherwise how it differs from the nearest.
func (h *history) compare(ctx context.Context, b *bench, t *trial) error {
	after, err := read(ctx, b.Stage, h.Object, h.Name)
	if err != nil {
		return err
	}
	layout := h.rollup.layout().Only(func(column string) bool { return h.hasHistory(column, after.Merged) })
	shared := layout.Only(h.wasStored)
	now, before := shared.Sheet(after.Merged, compare.Table{}), shared.Sheet(h.before.Merged, h.before.Stored)
	e := equation{history: h, bench: b, layout: layout, stored: layout.Sheet(after.Merged, compare.Table{})}

	var nearest outcome
	for _, e.input = range h.inputs() {
		// What a view with a cut-off never took is for the backfill to bring.
		e.excused = now.Unchanged(before, !e.input.uncut)
		if h.copiedNothing(after) {
			e.excused = nil
		}
		found, err := e.solve(ctx)
		switch {
		case err != nil:
			return err
		case found.right.IsEmpty() && (e.stored.IsEmpty() || len(h.inputs()) == 1):
			// No row got through the views, which the scenario on traffic reports.
		case len(found.faults) == 0:
			t.evidence.Balanced = append(t.evidence.Balanced, h.Name)
			t.covered.Note(report.TriedRows, h.Name)
			return e.checkCutOff(ctx, found.right, t)
		case nearest.faults == nil || found.isNearerThan(nearest):
			nearest = found
		}
	}
	if nearest.faults != nil {
		t.evidence.Mismatches = append(t.evidence.Mismatches, h.explain(nearest, e.stored))
	}
	return nil
}

// copiedNothing reports whether backfills of the source have left a live table as it was. Its rows then cannot plead
// that they follow an older view. One that reads the table itself may have seen that nothing is missing.
func (h *history) copiedNothing(after survival.Reading) bool {
	isSure := func(b backfill) bool { return h.readsSource(b) && !slices.Contains(b.reads, h.table) }
	keptRows := h.table.Base != nil && len(h.table.With(step.DeletesRows)) == 0
	return keptRows && slices.ContainsFunc(h.backfills, isSure) && len(after.Stored.Rows) == len(h.before.Stored.Rows)
}

// checkCutOff finds the rows that will arrive before a cut-off which is still ahead. The seeds stand for them.
func (e equation) checkCutOff(ctx context.Context, uncut totals.Sheet, t *trial) error {
	cut, _ := e.cutOff()
	if !e.input.uncut || len(e.backfills) == 0 || !cut.at.After(e.bench.Setup.Clock) {
		return nil
	}
	taken, err := e.bench.compute(ctx, e.rollup, input{final: e.input.final})
	if err != nil {
		return err
	}
	if missed := e.layout.Sheet(taken.Merged, compare.Table{}).Compare(uncut, nil); len(missed) > 0 {
		m := e.mismatch(CutOff, missed[0])
		m.Steps, m.CutOff = e.steps(), cut.at.Format(time.DateTime)
		t.evidence.Mismatches = append(t.evidence.Mismatches, m)
	}
	return nil
}

func (h *history) steps() []int {
	if h.above != nil {
		return h.above.steps()
	}
	var steps []int
	for _, b := range h.backfills {
		steps = append(steps, b.Step)
	}
	return steps
}

// explain makes one mismatch of the columns that differ.
func (h *history) explain(o outcome, stored totals.Sheet) Mismatch {
	faults := slices.DeleteFunc(slices.Clone(o.faults), func(f fault) bool { return f.endsEarly })
	endsEarly := len(faults) == 0
	if endsEarly {
		faults = o.faults
	}
	// A count or a sum shows the most.
	first := max(0, slices.IndexFunc(faults, func(f fault) bool { return f.Other == 0 }))
	m := h.mismatch(OtherValues, faults[first].Difference)
	m.Steps = h.steps()
	hasExcess := slices.ContainsFunc(faults, func(f fault) bool { return f.Over > 0 })
	hasHole := slices.ContainsFunc(faults, func(f fault) bool { return f.Under > 0 })
	switch {
	case hasExcess == hasHole:
	case hasExcess:
		m.Kind = Excess
	case stored.IsEmpty(m.Column):
		m.Kind = NothingCopied
	default:
		m.Kind = Hole
	}
	if cut, _ := h.cutOff(); o.input.uncut {
		m.CutOff = cut.at.Format(time.DateTime)
	}
	switch {
	case m.Kind == Hole && endsEarly && m.CutOff == "" && h.namesDate():
		m.Doubt = EndsAtDate
	case m.Kind == Excess && h.mayPrecedeView():
		m.Doubt = ViewIsYounger
	case m.Kind != Excess && h.readsOtherRows():
		m.Doubt = ReadsOtherRows
	}
	return m
}

func (h *history) namesDate() bool {
	return slices.ContainsFunc(h.backfills, func(b backfill) bool {
		return slices.ContainsFunc(b.Query.Literals(), func(literal string) bool {
			_, isDate := generate.DateOf(literal)
			return isDate
		})
	})
}

// mayPrecedeView reports whether the backfills may pick only rows from before the table had its views. In the
// sandbox those have seen every row, as they have in production if one file created them together with their source.
func (h *history) mayPrecedeView() bool {
	if h.above != nil {
		return h.above.mayPrecedeView()
	}
	takesAll := func(b backfill) bool { return !b.Query.Picks() }
	if h.table.Base == nil || len(h.table.With(step.DeletesRows)) > 0 || slices.ContainsFunc(h.backfills, takesAll) {
		return false
	}
	return !slices.ContainsFunc(h.views, func(view *schema.Object) bool {
		former, source := h.Base.Get(view.Name), h.Base.Get(view.View.Source)
		if former == nil || source == nil || former.Query != view.Query {
			return true
		}
		return former.Origin.Migration && former.Origin.File == source.Origin.File
	})
}

// readsOtherRows reports whether a backfill reads a table whose seeds need not match the source's, or one that has
// only some of the source's rows.
func (h *history) readsOtherRows() bool {
	known := []*timeline.Table{h.table}
	for _, view := range h.views {
		for _, name := range view.View.Tables {
			known = append(known, h.final(name))
		}
	}
	leavesRowsOut := func(o *schema.Object) bool {
		return o.Kind == ddl.MaterializedView && (!o.View.Known() || len(o.View.Filter)+len(o.View.Joins) > 0)
	}
	isOther := func(t *timeline.Table) bool {
		if slices.Contains(known, t) || t.Base != nil && t.Base == diff.Predecessor(h.Base, h.Head, h.Object) {
			return false
		}
		return !lists.Overlap(h.origins(t), h.inlets) || slices.ContainsFunc(h.Base.Upstream(t.Was), leavesRowsOut)
	}
	return slices.ContainsFunc(h.backfills, func(b backfill) bool { return slices.ContainsFunc(b.reads, isOther) })
}
