package stored

import (
	"context"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/rows/survival"
	"chgate/internal/scenario/seeds"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
	"chgate/internal/sql/refusal"
	"chgate/report"
)

// rollup is a merging table, with the columns that its view groups by and its key leaves out.
type rollup struct {
	table, view *schema.Object
	// loose are those columns, and the totals. A merge keeps one row's value of each.
	loose []string
	// totals are the columns that the view adds up, and the table does not.
	totals []string
}

// newRollups lists the head's tables that have such columns where the base had not.
func newRollups(c *change.Change) []rollup {
	var found []rollup
	before := rollupsOf(c.Base)
	for _, r := range rollupsOf(c.Head) {
		for _, old := range before {
			if old.table == diff.Predecessor(c.Base, c.Head, r.table) {
				wasLoose := func(column string) bool { return slices.Contains(old.loose, r.table.FormerColumn(column)) }
				r.loose, r.totals = slices.DeleteFunc(r.loose, wasLoose), slices.DeleteFunc(r.totals, wasLoose)
			}
		}
		if len(r.loose) > 0 {
			found = append(found, r)
		}
	}
	return found
}

// totalling are the aggregate functions whose results must be added up.
var totalling = []string{"sum", "sumIf", "count", "countIf"}

func rollupsOf(side *schema.Schema) []rollup {
	var found []rollup
	for _, view := range side.Objects() {
		if view.Kind != ddl.MaterializedView || view.Refresh != "" || !view.View.Known() {
			continue
		}
		table := view
		if !view.OwnsStorage() {
			table = side.Get(view.Target)
		}
		if table != nil && table.Behind() != (ddl.Name{}) {
			table = side.Get(table.Behind())
		}
		if table == nil || !table.AddsUp() {
			continue
		}
		r, q := rollup{table: table, view: view}, view.View.Query.Selects()[0]
		for _, output := range q.Outputs {
			column, stored := table.Column(output.Name)
			isGrouped := slices.Contains(query.Strings(q.GroupBy), output.Expr.String())
			isAggregate := chtype.Parse(column.Type).Function.Name != ""
			if !stored || isAggregate || slices.Contains(table.KeyColumns(), column.Name) {
				continue
			}
			isTotal := output.Expr.Kind == query.Aggregate && slices.Contains(totalling, output.Expr.Name)
			switch {
			case isTotal && !table.IsSum(column.Name, column.Type):
				r.loose, r.totals = append(r.loose, column.Name), append(r.totals, column.Name)
			case isGrouped:
				r.loose = append(r.loose, column.Name)
			}
		}
		if len(r.loose) > 0 {
			found = append(found, r)
		}
	}
	return found
}

// tryRollup sends pairs of rows through the head's views, and looks for two that differ in a loose column and share a key.
// A column that follows from the key has no such pair.
func (f *follower) tryRollup(ctx context.Context, s *stage.Stage, r rollup) error {
	c := f.change
	if s.Failed(c.Pipelines.Of(r.table.Name)) || !s.Holds(r.table.Name) {
		return nil
	}
	// The rows from before the change have no value in a new column.
	if err := s.Server.Exec(ctx, "TRUNCATE TABLE "+r.table.Name.SQL()); refusal.Ignore(err) != nil {
		return err
	}
	key := r.table.KeyColumns()
	for _, inlet := range seeding.Inlets(c.Head, r.table) {
		pairs := seeding.Into(c.Head, inlet, s.Setup.Clock)
		pairs.Keys, pairs.Takes = [][]string{key, slices.Concat(key, r.loose)}, seeds.NoExtremes
		if _, err := generate.Store(ctx, s.Server.Sandbox, pairs); err != nil {
			return err
		}
	}
	readings, err := s.Readings(ctx, []*schema.Object{r.table})
	if err != nil {
		return err
	}
	if len(readings[0].Stored.Rows) > 0 {
		f.covered.Note(report.TriedMerges, r.table.Name)
	}
	if column, rows := survival.FoldedColumn(readings[0], r.loose, r.totals); column != "" {
		f.evidence.Folded = append(f.evidence.Folded, FoldedDimension{
			Table: r.table.Name, View: r.view.Name, Column: column, IsTotal: slices.Contains(r.totals, column), Rows: rows,
		})
	}
	return nil
}
