package rollups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/survival"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// scratch is the database of the twins and the taps. No step knows it.
const scratch = "chgate_rollups"

// bench has the server work out the right side of the equation.
type bench struct {
	*stage.Stage
	head *schema.Schema
	// taps has the table that holds what was sent to a source, and twins the one that a rollup's views are run into.
	taps, twins map[ddl.Name]ddl.Name
}

func newBench(s *stage.Stage, head *schema.Schema) *bench {
	return &bench{Stage: s, head: head, taps: map[ddl.Name]ddl.Name{}, twins: map[ddl.Name]ddl.Name{}}
}

// check is the event that makes one comparison. What the server refuses in it becomes a gap.
func (t *trial) check(b *bench, r rollup, compare func(context.Context, *bench, *trial) error) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		if s.Failed(t.change.Pipelines.Of(r.Name)) || !s.Holds(r.Name) {
			return nil
		}
		err := compare(ctx, b, t)
		refused, isRefusal := refusal.Of(err)
		if !isRefusal {
			return err
		}
		t.covered.Gaps = append(t.covered.Gaps, coverage.Gap{
			Object:      r.Name,
			Consequence: fmt.Sprintf("%s was not compared with what its views compute", r.Name),
			Cause:       "The server said: " + refused.Reason(),
			Fix:         "Run the view's query over its whole source, and compare the result with the table by hand.",
		})
		return nil
	}
}

func (b *bench) exec(ctx context.Context, format string, args ...any) error {
	return b.Exec(ctx, source.Statement{SQL: fmt.Sprintf(format, args...)}, deploy.Lenient)
}

// forgets reports whether a side has a table that keeps none of the rows that it is sent.
func forgets(side *schema.Schema, name ddl.Name) bool {
	table := behind(side, name)
	return table != nil && (table.Stream != nil || table.Engine.Name == "Null")
}

// tapping plays an event, and records what it sends to those sources of some tables that forget it.
// The taps' views are gone afterwards, so that they stand in no step's way.
func (b *bench) tapping(side *schema.Schema, tables []rollup, send stage.Event) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		for _, r := range tables {
			for _, view := range r.views {
				if _, tapped := b.taps[view.View.Source]; tapped || !forgets(side, view.View.Source) {
					continue
				}
				if err := refusal.Ignore(b.tap(ctx, view.View.Source)); err != nil {
					return err
				}
			}
		}
		err := send(ctx, s)
		for _, tap := range b.taps {
			err = errors.Join(err, b.exec(ctx, "DROP VIEW %s_view", tap.SQL()))
		}
		return err
	}
}

func (b *bench) tap(ctx context.Context, table ddl.Name) error {
	rows, err := b.selectAll(ctx, table)
	if err != nil {
		return err
	}
	tap := ddl.Name{Database: scratch, Object: fmt.Sprint("sent", len(b.taps))}
	if err := b.exec(ctx, "CREATE OR REPLACE TABLE %s ENGINE = Memory AS %s", tap.SQL(), rows); err != nil {
		return err
	}
	if err := b.exec(ctx, "CREATE MATERIALIZED VIEW %s_view TO %[1]s AS %s", tap.SQL(), rows); err != nil {
		return err
	}
	b.taps[table] = tap
	return nil
}

// selectAll is a query for a table's columns, with those that * leaves out.
func (b *bench) selectAll(ctx context.Context, table ddl.Name) (string, error) {
	columns, err := b.Server.Strings(ctx, fmt.Sprintf(
		"SELECT name FROM system.columns WHERE database = %s AND table = %s AND default_kind != 'EPHEMERAL' ORDER BY position",
		lex.Quote(table.Database), lex.Quote(table.Object)))
	return "SELECT " + identifiers(columns) + " FROM " + table.SQL(), err
}

func identifiers(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = lex.Ident(name)
	}
	return strings.Join(quoted, ", ")
}

// rowsOf names the table from which a source's rows can be read.
func (b *bench) rowsOf(source ddl.Name) ddl.Name {
	if tap, tapped := b.taps[source]; tapped {
		return tap
	}
	return source
}

// input is one way to run the views' queries. The zero value runs them as they are, over all of their sources.
type input struct {
	// final reads a source as its merges will leave it, and twice gives each of its rows two times.
	final, twice bool
	// uncut takes out the time from which a view takes rows.
	uncut bool
	// where picks rows of the source called within.
	where  string
	within ddl.Name
}

// compute runs the views into an empty twin of their table, with one insert for each input and view, and reads it.
func (b *bench) compute(ctx context.Context, r rollup, inputs ...input) (survival.Reading, error) {
	twin, err := b.emptyTwin(ctx, r)
	if err != nil {
		return survival.Reading{}, err
	}
	for _, view := range r.views {
		var columns []string
		for _, output := range view.View.Outputs {
			if slices.Contains(r.InputColumns(), output.Name) {
				columns = append(columns, output.Name)
			}
		}
		for _, in := range inputs {
			query, err := b.queryOf(ctx, view, in)
			if err != nil {
				return survival.Reading{}, err
			}
			sql := fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM (%s)", twin.SQL(), identifiers(columns), query)
			insert := source.Statement{SQL: sql, Database: view.Origin.Database, Settings: view.Origin.Settings}
			if err := b.Exec(ctx, insert, deploy.Lenient); err != nil {
				return survival.Reading{}, err
			}
		}
	}
	return read(ctx, b.Stage, r.Object, twin)
}

func (b *bench) emptyTwin(ctx context.Context, r rollup) (ddl.Name, error) {
	if twin, made := b.twins[r.Name]; made {
		return twin, b.Server.Exec(ctx, "TRUNCATE TABLE "+twin.SQL())
	}
	isOwn := func(view ddl.Name) bool { return slices.Contains(schema.Names(r.views), view) }
	if err := generate.LoadDictionaries(ctx, b.Server.Sandbox, isOwn); err != nil {
		return ddl.Name{}, err
	}
	twin := ddl.Object{
		Kind: ddl.Table, Name: ddl.Name{Database: scratch, Object: fmt.Sprint("twin", len(b.twins))},
		Columns: r.Columns, Engine: r.Engine, PrimaryKey: r.PrimaryKey, OrderBy: r.OrderBy, Settings: r.Settings,
	}
	if err := b.Exec(ctx, source.Statement{SQL: twin.SQL(), Settings: r.Origin.Settings}, deploy.Lenient); err != nil {
		return ddl.Name{}, err
	}
	b.twins[r.Name] = twin.Name
	return twin.Name, nil
}

// queryOf is a view's query, with a subquery for the input's rows in the place of its source where those differ.
func (b *bench) queryOf(ctx context.Context, view *schema.Object, in input) (string, error) {
	tokens, from := lex.Code(view.Query), view.View.Source
	var edits []lex.Edit
	if in.uncut {
		for _, cut := range cutOffsIn(tokens) {
			edits = append(edits, cut.removal())
		}
	}
	stored := behind(b.head, from)
	final := in.final && stored != nil && stored.Folds()
	if !final && !in.twice && in.within != from && b.rowsOf(from) == from {
		return lex.Apply(view.Query, edits), nil
	}
	rows, err := b.selectAll(ctx, b.rowsOf(from))
	if final {
		rows += " FINAL"
	}
	if in.within == from {
		rows += " WHERE " + in.where
	}
	if in.twice {
		rows += " UNION ALL " + rows
	}
	for i := range tokens {
		name, size := ddl.NameAt(tokens, i, view.Name.Database)
		if name != from || !tokens.At(i-1).Is("FROM") {
			continue
		}
		subquery := "(" + rows + ")"
		if !tokens.At(i + size).Is("AS") {
			subquery += " AS " + lex.Ident(from.Object)
		}
		edits = append(edits, tokens[i:i+size].Replace(subquery))
	}
	return lex.Apply(view.Query, edits), err
}

// read reads the rows under a name that has a table's definition. No TTL acts, on either side of the equation.
// The error is a refusal if the rows cannot be compared.
func read(ctx context.Context, s *stage.Stage, table *schema.Object, name ddl.Name) (survival.Reading, error) {
	definition := *table
	definition.Name, definition.TTL = name, ""
	readings, err := s.Readings(ctx, []*schema.Object{&definition})
	switch {
	case err != nil:
		return survival.Reading{}, err
	case readings[0].Merged.Unread != "":
		return survival.Reading{}, refusal.New(0, readings[0].Merged.Unread)
	case len(readings[0].Stored.Rows) > stage.MaxFollowed:
		return survival.Reading{}, refusal.New(0, fmt.Sprintf("it holds more than %d rows", stage.MaxFollowed))
	}
	return readings[0], nil
}
