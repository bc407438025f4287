package rollups

import (
	"cmp"
	"regexp"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/rows/totals"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
)

// rollup is a table with the views that write to it. They need not aggregate.
type rollup struct {
	*schema.Object
	views []*schema.Object
}

// rollupsOf lists the tables of a side that inserts reach through views, where the server has explained all of those.
func rollupsOf(side *schema.Schema) []rollup {
	views := map[*schema.Object][]*schema.Object{}
	for _, view := range side.Objects() {
		if view.Kind == ddl.MaterializedView && view.Refresh == "" && !view.Detached {
			views[storageOf(side, view)] = append(views[storageOf(side, view)], view)
		}
	}
	var found []rollup
	for _, table := range side.Objects() {
		isUnexplained := func(view *schema.Object) bool { return !view.View.Known() }
		if len(views[table]) > 0 && isComparable(table) && !slices.ContainsFunc(views[table], isUnexplained) {
			found = append(found, rollup{table, views[table]})
		}
	}
	return found
}

// storageOf is the table in which a materialized view's rows end, or nil.
func storageOf(side *schema.Schema, view *schema.Object) *schema.Object {
	return behind(side, cmp.Or(view.Target, view.Name))
}

// behind is the table of a name, or the one that it passes its rows to. It is nil if there is none.
func behind(side *schema.Schema, name ddl.Name) *schema.Object {
	table := side.Get(name)
	if table != nil && table.Behind() != (ddl.Name{}) {
		return side.Get(table.Behind())
	}
	return table
}

func isComparable(table *schema.Object) bool {
	return table != nil && table.IsMergeTree() && table.IsSink() && !table.Detached
}

func (r rollup) looksUp() bool {
	return slices.ContainsFunc(r.views, func(view *schema.Object) bool { return len(view.View.Lookups) > 0 })
}

// mismatch starts the record of one.
func (r rollup) mismatch(kind Kind, d totals.Difference) Mismatch {
	view := r.views[0]
	if formulas := r.formulas(d.Column); len(formulas) > 0 {
		view = formulas[0].view
	}
	return Mismatch{Table: r.Name, View: view.Name, Kind: kind, Difference: d}
}

// formula is how one view computes a column.
type formula struct {
	view *schema.Object
	*query.Expr
	// from are the columns that it reads.
	from []schema.ColumnRef
}

// formulas has one for each view that writes a column.
func (r rollup) formulas(column string) []formula {
	var found []formula
	for _, view := range r.views {
		for i, output := range view.View.Outputs {
			if output.Name == column {
				found = append(found, formula{view, view.View.Query.Selects()[0].Outputs[i].Expr, output.From})
			}
		}
	}
	return found
}

var (
	// orderFree matches the aggregate functions whose result, on a few rows, does not depend on their order.
	orderFree = regexp.MustCompile(`^(count|sum|min|max|avg|uniq|groupBit)`)
	// additive matches those whose results can be added up.
	additive = regexp.MustCompile(`^(count|sum)(If)?(State|SimpleState)?$`)
)

func (f formula) aggregates() []*query.Expr {
	return slices.DeleteFunc(query.Inputs(f.Expr), func(e *query.Expr) bool { return e.Kind != query.Aggregate })
}

func (f formula) isAggregate() bool { return len(f.aggregates()) > 0 }

func (f formula) isAdditive() bool { return f.Kind == query.Aggregate && additive.MatchString(f.Name) }

func (f formula) dependsOnOrder() bool {
	return slices.ContainsFunc(f.aggregates(), func(e *query.Expr) bool { return !orderFree.MatchString(e.Name) })
}

// ignoresRows holds for a constant, the time, a random value, and what a stream table says about a message.
func (f formula) ignoresRows() bool {
	isVirtual := func(from schema.ColumnRef) bool { return from.Column[0] == '_' }
	return !f.isAggregate() && (len(f.from) == 0 || slices.ContainsFunc(f.from, isVirtual))
}

// layout says how to compare the table's rows. It leaves out the columns on which two right answers may differ.
func (r rollup) layout() totals.Layout {
	combinesRows := slices.ContainsFunc(r.views, func(view *schema.Object) bool { return view.View.PerBlock() })
	// Such a table holds the partial results of each insert, and its readers group them again.
	holdsPartials := combinesRows && !r.Folds()
	var l totals.Layout
	if r.PicksOne() || !r.AddsUp() && !combinesRows {
		l.Measures = append(l.Measures, totals.Measure{Column: totals.Rows, Adds: true})
	}
	for _, column := range r.Columns {
		formulas := r.formulas(column.Name)
		isSum := r.IsSum(column.Name, column.Type)
		isState := chtype.Parse(column.Type).Function.Name != ""
		switch {
		case len(formulas) == 0 || !column.Stored():
		case !isSum && slices.ContainsFunc(formulas, formula.ignoresRows):
		case holdsPartials && !formulas[0].isAggregate() && !isState, !holdsPartials && r.isKeyPart(column.Name):
			l.Key = append(l.Key, column.Name)
		case isSum || !slices.ContainsFunc(formulas, formula.dependsOnOrder):
			adds := isSum || holdsPartials && formulas[0].isAdditive()
			l.Measures = append(l.Measures, totals.Measure{Column: column.Name, Adds: adds})
		}
	}
	return l
}

// isKeyPart reports whether the sorting key has a column as it is. Rows that it rounds may fold, with either's value.
func (r rollup) isKeyPart(column string) bool {
	parts := ddl.KeyParts(cmp.Or(r.OrderBy, r.PrimaryKey))
	return slices.ContainsFunc(parts, func(part string) bool { return ddl.Literal(part) == column })
}
