package fix

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// filledTables are the pipeline's tables that end in the place of another with rows, or that a copy fills beside a view.
func (p pipeline) filledTables() []*timeline.Table {
	return lists.Where(p.Timeline.Tables(), func(t *timeline.Table) bool {
		declared := p.Head.Get(t.Name)
		if declared == nil || t.Dropped != timeline.Never || !declared.Stores() || p.Pipelines.Of(t.Name) != p.id {
			return false
		}
		return p.predecessor(t) != nil || len(t.With(step.Copies)) > 0 && len(p.viewsInto(declared)) > 0
	})
}

// predecessor is the base's table with rows whose name a new table ends under, or nil.
func (p pipeline) predecessor(t *timeline.Table) *timeline.Table {
	if old := p.Timeline.At(t.Name, 0); old != nil && t.Base == nil && old.MayStore() {
		return old
	}
	return nil
}

// isScratch reports whether the steps both create a table and drop it.
func isScratch(t *timeline.Table) bool {
	return t.Created != timeline.Never && t.Dropped != timeline.Never
}

// piece is one of the author's copies into a table.
type piece struct {
	step    int
	columns []string
	// rest is its SELECT without the bounds, which only share the rows out between it, other pieces and a view.
	rest   selection
	bounds []bound
}

// readCopies says how the author fills a table, as the planner takes it. Copies that differ only in their bounds are one.
func (r *reordering) readCopies(table *timeline.Table) error {
	declared, old := r.Head.Get(table.Name), r.predecessor(table)
	views := r.viewsInto(declared)
	whole := plan.Copy{Into: table.Name}
	isEmptied := slices.ContainsFunc(table.With(step.DeletesRows), func(e timeline.StepEffect) bool { return !e.Partial })
	if old != nil || table.Base != nil && isEmptied {
		if whole.Via = table.NameAt(table.Created + 1); whole.Via == table.Name || table.Base != nil {
			whole.Via = plan.CopyName(table.Name)
		}
	}
	if old != nil {
		whole.Keep = old.NameAt(r.last() + 1)
	}
	pieces, err := r.piecesOf(table, views)
	if err != nil {
		return err
	}
	if len(pieces) == 0 {
		return fmt.Errorf("nothing copies the rows of %s to its successor, so their loss may be meant", table.Name)
	}
	r.freeViews(views, pieces)
	for len(pieces) > 0 {
		isAlike := func(other piece) bool { return other.rest.key() == pieces[0].rest.key() }
		c, alike := whole, lists.Where(pieces, isAlike)
		c.Columns, c.Select = alike[0].columns, alike[0].rest.and(startOfHistory(alike))
		c.Database = r.Steps[alike[0].step].Source.Database
		if r.byViews && len(views) == 1 && views[0].View.Known() && !slices.Contains(r.Timeline.Sources(alike[0].step), old) {
			c.Columns, c.Select, pieces = outputsOf(views[0]), r.withoutCutOff(views[0], pieces), pieces[:1]
			r.sayf("The backfill of %s runs the query of %s.", table.Name, views[0].Name)
		}
		r.copies, r.copySteps = append(r.copies, c), append(r.copySteps, alike[0].step)
		pieces = lists.Where(pieces, func(other piece) bool { return !isAlike(other) })
	}
	return nil
}

func outputsOf(view *schema.Object) []string {
	var names []string
	for _, output := range view.View.Outputs {
		names = append(names, output.Name)
	}
	return names
}

// piecesOf leaves out the copies that only make up for what an earlier one missed.
func (r *reordering) piecesOf(table *timeline.Table, views []*schema.Object) ([]piece, error) {
	var pieces []piece
	for _, e := range table.With(step.Copies) {
		s := r.Steps[e.Step]
		columns, query := queryOf(s.Stmt)
		if len(query) == 0 {
			if !slices.Contains(r.Timeline.Sources(e.Step), r.predecessor(table)) {
				return nil, fmt.Errorf("%s brings whole parts, which cannot be told from the rows that arrive meanwhile", s)
			}
			pieces = append(pieces, piece{step: e.Step})
			continue
		}
		looksAtTarget := func(condition lex.Tokens) bool { return slices.Contains(r.tablesRead(condition, e.Step), table) }
		p := piece{step: e.Step, columns: columns}
		p.rest = newSelection(textOf(s.Stmt.SQL, query)).without(func(condition lex.Tokens) bool {
			b, isBound := boundOf(condition)
			if isBound && !isFilterOf(views, condition) {
				p.bounds, r.CorrectsRows = append(p.bounds, b), r.CorrectsRows || b.isEnd
				return true
			}
			return looksAtTarget(condition)
		})
		if looksAtTarget(lex.Code(p.rest.sql)) && len(pieces) > 0 {
			continue
		}
		sql, err := r.underFirstNames(p.rest.sql, e.Step)
		if err != nil {
			return nil, err
		}
		p.rest = newSelection(sql)
		pieces = append(pieces, p)
	}
	return pieces, nil
}

// queryOf finds the SELECT of a copy, and the columns that it fills.
func queryOf(s ddl.Statement) (columns []string, query lex.Tokens) {
	if s.Verb == ddl.Create {
		return nil, ddl.Unwrap(s.Clause(ddl.AsQuery).Body)
	}
	body := s.Body
	for i := 0; s.Verb == ddl.Insert && i < len(body); i = body.Close(i) + 1 {
		if rest := body.From(i); rest[0].Is("SELECT", "WITH") || rest[0].Is("(") && rest.At(1).Is("SELECT", "WITH") {
			return columns, ddl.Unwrap(rest)
		}
		for _, item := range body.Inside(i).List() {
			columns = append(columns, ddl.Literal(item.String()))
		}
	}
	return nil, nil
}

// tableReferences calls yield with the tokens of each name that follows FROM or JOIN, and the table that has it at a step.
func (r *reordering) tableReferences(tokens lex.Tokens, index int, yield func(lex.Tokens, *timeline.Table)) {
	for i := range tokens {
		name, size := ddl.NameAt(tokens, i+1, r.Steps[index].Source.Database)
		isReference := tokens[i].Is("FROM") || tokens[i].Is("JOIN") && !tokens.At(i-1).Is("ARRAY")
		if t := r.Timeline.At(name, index); isReference && t != nil && tokens.At(i+1).IsName() {
			yield(tokens[i+1:i+1+size], t)
		}
	}
}

// tablesRead are those that store what a part of a step reads.
func (r *reordering) tablesRead(tokens lex.Tokens, index int) []*timeline.Table {
	var tables []*timeline.Table
	r.tableReferences(tokens, index, func(_ lex.Tokens, t *timeline.Table) {
		tables = append(tables, r.Timeline.Storing(t.NameAt(index), index))
	})
	return tables
}

// underFirstNames gives the tables of a step's query the names that they have before the replaced steps.
func (r *reordering) underFirstNames(sql string, index int) (_ string, err error) {
	var edits []lex.Edit
	r.tableReferences(lex.Code(sql), index, func(reference lex.Tokens, t *timeline.Table) {
		switch name := r.firstName(t, index); name {
		case ddl.Name{}:
			err = fmt.Errorf("%s reads %s, which the migration itself fills, so new rows cannot take the same way",
				r.Steps[index], t.NameAt(index))
		case t.NameAt(index):
		default:
			edits = append(edits, reference.Replace(name.SQL()))
		}
	})
	return lex.Apply(sql, edits), err
}

// firstName is where a table's rows are before the replaced steps. A plain copy of a table stands for that table.
func (r *reordering) firstName(t *timeline.Table, index int) ddl.Name {
	if t == nil {
		return ddl.Name{}
	}
	if name := t.NameAt(r.first()); name != (ddl.Name{}) || slices.Contains(r.kept, t.Created) {
		return t.NameAt(max(r.first(), t.Created+1))
	}
	if t.IsFront() {
		return r.firstName(r.Timeline.At(t.Declared.Behind(), index), index)
	}
	copies := t.With(step.Copies)
	if len(copies) != 1 || !isScratch(t) || copies[0].Step >= index {
		return ddl.Name{}
	}
	_, query := queryOf(r.Steps[copies[0].Step].Stmt)
	name, size := ddl.NameAt(query, 3, r.Steps[copies[0].Step].Source.Database)
	if rest := query.From(3 + size); !query.HasAt(0, "SELECT", "*", "FROM") || len(rest) > 0 && !rest[0].Is("SETTINGS") {
		return ddl.Name{}
	}
	return r.firstName(r.Timeline.At(name, copies[0].Step), copies[0].Step)
}

// freeViews takes out of each new view the cut-off that it shares with the backfill. The plan needs none.
func (r *reordering) freeViews(views []*schema.Object, pieces []piece) {
	for _, view := range views {
		created := r.Timeline.At(view.Name, r.Timeline.End()).Created
		if !slices.Contains(r.replaced, created) {
			continue
		}
		create := r.Steps[created]
		_, query := queryOf(create.Stmt)
		whole := newSelection(textOf(create.Stmt.SQL, query))
		cuts := whole.cuts(takesOverFrom(pieces))
		if len(cuts) == 0 {
			continue
		}
		for i := range cuts {
			cuts[i].Pos, cuts[i].End = cuts[i].Pos+query[0].Pos, cuts[i].End+query[0].Pos
		}
		r.edited[created] = step.Of(create.Source.Edited(cuts...))
		r.Redefines = append(r.Redefines, view.Name)
		r.sayf("%s loses its cut-off time, and so takes late rows too.", view.Name)
	}
}

func (r *reordering) withoutCutOff(view *schema.Object, pieces []piece) string {
	query := view.Query
	if created := r.Timeline.At(view.Name, r.Timeline.End()).Created; created != timeline.Never && len(view.Edits) == 0 {
		_, tokens := queryOf(r.Steps[created].Stmt)
		query = textOf(r.Steps[created].Stmt.SQL, tokens)
	}
	return newSelection(query).without(takesOverFrom(pieces)).and(startOfHistory(pieces))
}

// takesOverFrom picks a view's condition that lets it start where a copy ends.
func takesOverFrom(pieces []piece) func(lex.Tokens) bool {
	return func(condition lex.Tokens) bool {
		start, isBound := boundOf(condition)
		endsThere := func(b bound) bool { return b.isEnd && b.subject == start.subject }
		hasThatEnd := func(p piece) bool { return slices.ContainsFunc(p.bounds, endsThere) }
		return isBound && !start.isEnd && slices.ContainsFunc(pieces, hasThatEnd)
	}
}

// isFilterOf reports whether a view has the same condition, which then says which rows belong in the table.
func isFilterOf(views []*schema.Object, condition lex.Tokens) bool {
	return slices.ContainsFunc(views, func(view *schema.Object) bool {
		return strings.Contains(lex.Code(view.Query).Key(), condition.Key())
	})
}
