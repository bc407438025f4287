package rollups

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/seeds"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/query"
	"chgate/internal/sql/refusal"
)

// seedHistory stores rows that meet and miss the conditions of the backfills and of the views, the head's too.
func (t *trial) seedHistory(inlets []*schema.Object, histories []*history) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		c := t.change
		var tables []rollup
		for _, inlet := range inlets {
			rows := seeding.Into(c.Base, inlet, s.Setup.Clock)
			rows.Takes, rows.Givens, rows.ForTotals = seeds.NoExtremes, generate.GivensOf(c), true
			rows.Shared = map[string]string{}
			if after := diff.Successor(c.Base, c.Head, inlet); after != nil {
				rows.Downstream = append(rows.Downstream, seeding.Into(c.Head, after, s.Setup.Clock).Downstream...)
			}
			// A view counts every version of a row, and a backfill may rightly take only the latest.
			if inlet.PicksOne() {
				rows.Unique = inlet.ColumnsIn(inlet.OrderBy)
			}
			for _, h := range histories {
				if slices.Contains(h.inlets, inlet) {
					tables = append(tables, h.rollup)
					rows.Conditions, rows.Keys = append(rows.Conditions, h.conditions()...), append(rows.Keys, h.KeyColumns())
					if err := h.joinedKeys(ctx, s, rows.Shared); err != nil {
						return err
					}
				}
			}
			if _, err := generate.Store(ctx, s.Server.Sandbox, rows); err != nil {
				return err
			}
		}
		// Messages are dated at generate.Now, and no stored row may be later than the clock.
		if !s.Setup.Clock.Equal(generate.Now) {
			return nil
		}
		return s.Play(ctx, t.sendMatching(messages.Base, tables))
	}
}

// conditions are the SQL that picks the table's rows and values. What matters most comes first.
func (h *history) conditions() []string {
	var filters, queries []string
	for _, b := range h.backfills {
		filters, queries = append(filters, b.Condition.String()), append(queries, b.Query.String())
	}
	for _, view := range h.views {
		queries = append(queries, view.Query)
	}
	return append(filters, queries...)
}

// joinedKeys gives each column that a view joins on the value that one row of the joined table has, so that seeds match it.
func (r rollup) joinedKeys(ctx context.Context, s *stage.Stage, values map[string]string) error {
	for _, view := range r.views {
		for _, joined := range view.View.Query.Selects()[0].From[1:] {
			var table ddl.Name
			var own, theirs []string
			for _, on := range joined.On {
				// Only a plain equality says that the two columns have one value.
				columns := slices.DeleteFunc(query.Inputs(on), func(e *query.Expr) bool {
					return e.Kind != query.Column || e.Source.Table == ddl.Name{}
				})
				first := slices.IndexFunc(columns, func(e *query.Expr) bool { return e.Source.Table == view.View.Source })
				if on.Name == "equals" && len(columns) == 2 && first >= 0 {
					other := columns[1-first]
					table, own = other.Source.Table, append(own, columns[first].Name)
					theirs = append(theirs, "ifNull(toString("+lex.Ident(other.Name)+"), '')")
				}
			}
			if !s.Holds(table) {
				continue
			}
			rows, err := deploy.Rows[[]string](ctx, s.Server.Conn, fmt.Sprintf(
				"SELECT CAST([%s], 'Array(String)') FROM %s ORDER BY 1 LIMIT 1", strings.Join(theirs, ", "), table.SQL()))
			if refusal.Ignore(err) != nil {
				return err
			}
			for _, row := range rows {
				for i, column := range own {
					values[column] = row[i]
				}
			}
		}
	}
	return nil
}

// sendMatching sends a few messages where a view looks rows up. Messages are built to match those, whatever the look-up.
func (t *trial) sendMatching(on messages.Side, tables []rollup) stage.Event {
	var batches []stage.Batch
	for _, f := range t.messages.Feeds {
		needsThem := func(r rollup) bool { return t.change.Pipelines.Of(r.Name) == f.Pipeline && r.looksUp() }
		switch {
		case !slices.ContainsFunc(tables, needsThem):
		case on == messages.Base:
			batches = append(batches, f.Opening(messages.OneBlock)...)
		case f.FromClients():
			batches = append(batches, f.Batch(on, f.Last, messages.OneBlock))
		default:
			for _, queue := range f.Requests(on) {
				batches = append(batches, stage.Batch{Inlet: stage.Bypass{Queue: queue}, Messages: f.Last})
			}
		}
	}
	return stage.Send("matching", batches...)
}

// inletsOf are the tables to insert into, so that some views have rows to read.
func inletsOf(side *schema.Schema, views ...*schema.Object) []*schema.Object {
	var inlets []*schema.Object
	for _, view := range views {
		switch source := side.Get(view.View.Source); {
		case source == nil:
		case source.Kind == ddl.View && source.View.Known():
			inlets = append(inlets, inletsOf(side, source)...)
		case source.TakesInserts() || source.OwnsStorage() || source.Stream != nil:
			inlets = append(inlets, seeding.Inlets(side, source)...)
		}
	}
	return inlets
}

func distinct(objects []*schema.Object) []*schema.Object { return schema.New(objects).Objects() }
