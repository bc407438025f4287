package rollups

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/totals"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
	"chgate/report"
)

// merger is a table whose merges fold what its views write for each insert, with the columns that they may fold wrongly.
type merger struct {
	rollup
	// results are aggregates that merges do not combine by the view's own function.
	results []string
	// dimensions are columns that a view groups by, and that the key leaves out.
	dimensions []string
}

// newlyMerging lists the head's tables that have such columns where the base had not.
func newlyMerging(c *change.Change) []merger {
	before := map[*schema.Object]merger{}
	for _, r := range rollupsOf(c.Base) {
		before[r.Object] = mergerOf(c.Base, r)
	}
	var found []merger
	for _, r := range rollupsOf(c.Head) {
		m, old := mergerOf(c.Head, r), before[diff.Predecessor(c.Base, c.Head, r.Object)]
		m.dimensions = slices.DeleteFunc(m.dimensions, func(column string) bool {
			return slices.Contains(old.dimensions, r.FormerColumn(column))
		})
		m.results = slices.DeleteFunc(m.results, func(column string) bool {
			former := r.FormerColumn(column)
			return slices.Contains(old.results, former) && old.treatmentOf(former) == m.treatmentOf(column)
		})
		if len(m.dimensions)+len(m.results) > 0 {
			found = append(found, m)
		}
	}
	return found
}

func mergerOf(side *schema.Schema, r rollup) merger {
	m := merger{rollup: r}
	m.views = lists.Where(r.views, func(view *schema.Object) bool { return view.View.Aggregates && !looksAtOwnRows(side, view) })
	if !r.Folds() {
		return m
	}
	for _, column := range r.Columns {
		if !column.Stored() || slices.Contains(r.KeyColumns(), column.Name) {
			continue
		}
		formulas := m.formulas(column.Name)
		isState := chtype.Parse(column.Type).Function.Name != ""
		if r.AddsUp() && !isState && slices.ContainsFunc(formulas, formula.isGrouped) {
			m.dimensions = append(m.dimensions, column.Name)
		}
		if slices.ContainsFunc(formulas, func(f formula) bool { return m.mayMisfold(column, f) }) {
			m.results = append(m.results, column.Name)
		}
	}
	return m
}

func (f formula) isGrouped() bool {
	return slices.Contains(query.Strings(f.view.View.Query.Selects()[0].GroupBy), f.String())
}

// mayMisfold reports whether merges may make something else of an aggregate than its function makes of all the rows.
func (m merger) mayMisfold(column ddl.Column, f formula) bool {
	t := chtype.Parse(column.Type)
	isSum := m.IsSum(column.Name, column.Type)
	switch {
	case !f.isAggregate():
		return false
	case slices.ContainsFunc(query.Inputs(f.view.View.Query.Selects()[0].Filter...), isAggregate):
		// HAVING judges each insert's groups by themselves.
		return isSum
	case m.AddsUp() && t.Is(chtype.AggregateState), isSum && f.isAdditive():
		return false
	case m.AddsUp() && f.Kind == query.Aggregate && t.Function.Name != "" && strings.HasPrefix(f.Name, t.Function.Name):
		return false
	}
	// Of any() or max() and their kin, the same rows give the same result twice, so only adding them up can show.
	return isSum || slices.ContainsFunc(f.aggregates(), func(e *query.Expr) bool { return totalling(e.Name) })
}

func isAggregate(e *query.Expr) bool { return e.Kind == query.Aggregate }

func totalling(function string) bool {
	return strings.HasPrefix(function, "sum") || strings.HasPrefix(function, "count")
}

// treatmentOf tells whether two sides fold a column alike: it has the view's functions, and whether merges add it up.
func (m merger) treatmentOf(name string) string {
	column, _ := m.Column(name)
	treatment := []string{fmt.Sprint(m.IsSum(name, column.Type))}
	for _, f := range m.formulas(name) {
		for _, e := range f.aggregates() {
			treatment = append(treatment, e.Name)
		}
	}
	return strings.Join(treatment, " ")
}

// rounding is the share by which a view that rounds each insert's total may miss the rounded whole.
const rounding = 0.1

// compare runs the views over the source's rows twice, and then once over each row twice.
func (m merger) compare(ctx context.Context, b *bench, t *trial) error {
	apart, err := b.compute(ctx, m.rollup, input{}, input{})
	if err != nil {
		return err
	}
	if len(apart.Stored.Rows) > 0 {
		t.covered.Note(report.TriedMerges, m.Name)
	}
	once, _ := apart.Stored.Distinct()
	if column, rows := totals.Folded(apart.Merged, once, m.KeyColumns(), m.dimensions); column != "" {
		folded := FoldedDimension{Table: m.Name, View: m.formulas(column)[0].view.Name, Column: column, Rows: rows}
		t.evidence.Folded = append(t.evidence.Folded, folded)
		return nil
	}
	if len(m.results) == 0 {
		return nil
	}
	together, err := b.compute(ctx, m.rollup, input{twice: true})
	if err != nil {
		return err
	}
	layout := totals.Layout{Key: m.layout().Key, Tolerance: rounding}
	for _, name := range m.results {
		column, _ := m.Column(name)
		layout.Measures = append(layout.Measures, totals.Measure{Column: name, Adds: m.IsSum(name, column.Type)})
	}
	differences := layout.Sheet(apart.Merged, compare.Table{}).Compare(layout.Sheet(together.Merged, together.Stored), nil)
	if len(differences) == 0 {
		return nil
	}
	kind := Picked
	if slices.Contains(layout.Measures, totals.Measure{Column: differences[0].Column, Adds: true}) {
		kind = AddedUp
	}
	t.evidence.Mismatches = append(t.evidence.Mismatches, m.mismatch(kind, differences[0]))
	return nil
}
