package trial

import (
	"context"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/rows/survival"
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
	loose       []string
	// totals are those of them that it adds up instead, and the table does not.
	totals []string
}

// rollups lists the head's tables that have such columns where the base had not.
func (t *trial) rollups() []rollup {
	var found []rollup
	before := rollupsOf(t.Base)
	for _, r := range rollupsOf(t.Head) {
		for _, old := range before {
			if old.table == diff.Predecessor(t.Base, t.Head, r.table) {
				r.loose = slices.DeleteFunc(r.loose, func(column string) bool { return slices.Contains(old.loose, r.table.FormerColumn(column)) })
			}
		}
		if len(r.loose) > 0 {
			found = append(found, r)
		}
	}
	return found
}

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
			isTotal := output.Expr.Kind == query.Aggregate && slices.Contains([]string{"sum", "sumIf", "count", "countIf"}, output.Expr.Name)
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

// tryRollups sends pairs of rows through the head's views, and looks for two that differ in a loose column and share a key.
// A column that follows from the key has no such pair.
func (t *trial) tryRollups(ctx context.Context, s *stage.Stage) error {
	for _, r := range t.rollups() {
		if s.Failed(t.Pipelines.Of(r.table.Name)) || !s.Holds(r.table.Name) {
			continue
		}
		// The rows from before the change have no value in a new column.
		if err := s.Server.Exec(ctx, "TRUNCATE TABLE "+r.table.Name.SQL()); refusal.Ignore(err) != nil {
			return err
		}
		key := r.table.KeyColumns()
		for _, inlet := range seeding.Inlets(t.Head, r.table) {
			pairs := seeding.Into(t.Head, inlet, s.Scenario.Clock)
			pairs.Keys, pairs.Takes = [][]string{key, slices.Concat(key, r.loose)}, func(generate.Extreme) bool { return false }
			if _, err := generate.Store(ctx, t.server.Sandbox, pairs); err != nil {
				return err
			}
		}
		readings, err := s.Readings(ctx, []*schema.Object{r.table})
		if err != nil {
			return err
		}
		if len(readings[0].Stored.Rows) > 0 {
			t.note(report.TriedMerges, r.table.Name)
		}
		totals := slices.DeleteFunc(r.totals, func(column string) bool { return !slices.Contains(r.loose, column) })
		if column, rows := survival.FoldedColumn(readings[0], r.loose, totals); column != "" {
			t.Folded = append(t.Folded, FoldedDimension{Table: r.table.Name, View: r.view.Name, Column: column, IsTotal: slices.Contains(totals, column), Rows: rows})
		}
	}
	return nil
}
