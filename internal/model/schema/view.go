package schema

import (
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
)

// View is what the server says about the query of a view, a materialized view or a refreshable view.
// Where the server could not say, only Unread is set. Its methods then assume the worst, as they do for a nil View.
type View struct {
	Query *query.Query
	// Unread says why there is no Query: the view is broken, takes parameters, or is not in the sandbox.
	Unread string

	// Source is the query's first table. Inserts into it are what runs a materialized view.
	Source ddl.Name
	// Tables are all the tables, views and dictionaries that it reads, and Reads the columns of those.
	Tables []ddl.Name
	Reads  []ColumnRef
	// Lookups are those of Tables that it reads through a join, IN, a subquery, dictGet or joinGet.
	Lookups []ddl.Name
	Outputs []Output

	// Filter has the conditions that a row of Source must meet, at any depth of subquery. Joins has each join's kind,
	// table and conditions. These texts and those of GroupBy and Limit are for comparing: see query.Expr.String.
	Filter, Joins, GroupBy, Limit []string
	// Aggregates says that rows are combined or numbered: by GROUP BY, DISTINCT, an aggregate or a window function.
	Aggregates bool
	// Sample is how a materialized view picks rows by chance. NewView leaves it empty, since the server measures it.
	Sample query.Sample
}

// ColumnRef names a column of a table. Column may go on to a subcolumn, as in point.x.
type ColumnRef struct {
	Table  ddl.Name
	Column string
}

// Is reports whether the reference is to a column, to a part of it, or to the Nested column that holds it.
func (r ColumnRef) Is(table ddl.Name, column string) bool {
	return r.Table == table && (strings.HasPrefix(r.Column+".", column+".") || strings.HasPrefix(column, r.Column+"."))
}

// Output is a column of a view's result, and the columns that it is computed from.
type Output struct {
	Name string
	From []ColumnRef
}

// NewView sums up the query of a view in a database.
func NewView(q *query.Query, database string) *View {
	v := &View{Query: q}
	for first := q; first != nil; first = first.Selects()[0].From[0].Query {
		v.Source = first.Selects()[0].From[0].Table
	}
	selects := q.Selects()
	for i, o := range selects[0].Outputs {
		var exprs []*query.Expr
		for _, s := range selects {
			exprs = append(exprs, s.Outputs[min(i, len(s.Outputs)-1)].Expr)
		}
		v.Outputs = append(v.Outputs, Output{Name: o.Name, From: columnsOf(nil, query.Inputs(exprs...))})
	}
	summary{v, database, map[*query.Source]bool{}}.query(q, false)
	slices.Sort(v.Filter)
	v.Filter = slices.Compact(v.Filter)
	return v
}

// summary walks a query into a View.
type summary struct {
	*View
	database string
	seen     map[*query.Source]bool
}

// query adds a query. One that is looked up sees whole tables, and not a block of inserted rows.
func (s summary) query(q *query.Query, lookedUp bool) {
	s.Aggregates = s.Aggregates || q.ComparesRows() && !lookedUp
	for _, part := range q.Parts {
		s.query(part, lookedUp)
	}
	for i, from := range q.From {
		if i > 0 {
			joined := &query.Expr{Kind: query.Rows, Source: from}
			words := append([]string{from.Join, from.Strictness, joined.String()}, query.Strings(from.On)...)
			s.Joins = append(s.Joins, strings.Join(words, " "))
		}
		s.source(from, lookedUp || i > 0)
	}
	inputs := query.Inputs(q.Exprs()...)
	s.Reads = columnsOf(s.Reads, inputs)
	for _, e := range inputs {
		if e.Kind == query.Rows {
			s.source(e.Source, true)
		} else if name := e.LookedUp(); name != "" {
			table := ddl.ParseName(name, s.database)
			s.source(&query.Source{Table: table}, true)
			if attribute := e.Args[1]; attribute.Kind == query.Text && len(e.Args) > 2 {
				s.Reads = addOnce(s.Reads, ColumnRef{table, attribute.Name})
			}
		}
	}
	if !lookedUp {
		s.Filter, s.GroupBy = append(s.Filter, query.Strings(q.Filter)...), append(s.GroupBy, query.Strings(q.GroupBy)...)
		s.Limit = append(s.Limit, query.Strings(q.Limit)...)
		s.Aggregates = s.Aggregates || q.Combines()
	}
}

func (s summary) source(from *query.Source, lookedUp bool) {
	switch {
	case s.seen[from]:
	case from.Query != nil:
		s.seen[from] = true
		s.query(from.Query, lookedUp)
	case from.Table != ddl.Name{}:
		if s.Tables = addOnce(s.Tables, from.Table); lookedUp {
			s.Lookups = addOnce(s.Lookups, from.Table)
		}
	}
}

func columnsOf(refs []ColumnRef, exprs []*query.Expr) []ColumnRef {
	for _, e := range exprs {
		if e.Kind == query.Column && e.Source.Table != (ddl.Name{}) {
			refs = addOnce(refs, ColumnRef{e.Source.Table, e.Name})
		}
	}
	return refs
}

func addOnce[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Known reports whether the server has explained the view.
func (v *View) Known() bool { return v != nil && v.Query != nil }

// PerBlock reports whether a materialized view's result may depend on how rows fall into blocks.
func (v *View) PerBlock() bool { return !v.Known() || v.Aggregates || len(v.Limit) > 0 }

// LooksUp reports whether an object is a materialized view that may read more than the rows that are inserted.
func (o *Object) LooksUp() bool {
	return o.Kind == ddl.MaterializedView && (!o.View.Known() || len(o.View.Lookups) > 0)
}

// MayRead reports whether the view may read a column, by its name or through *.
func (v *View) MayRead(table ddl.Name, column string) bool {
	return !v.Known() || slices.ContainsFunc(v.Reads, func(r ColumnRef) bool { return r.Is(table, column) })
}

// PicksSameRows reports whether two views are known to have the same filter, joins and limit.
func (v *View) PicksSameRows(other *View) bool {
	if !v.Known() || !other.Known() {
		return false
	}
	return slices.Equal(v.Filter, other.Filter) && slices.Equal(v.Joins, other.Joins) && slices.Equal(v.Limit, other.Limit)
}

// errorTests are the ways to say that a message did not parse, as Filter spells them.
var errorTests = []string{
	"greater(length(_error), 0)", "notEquals(length(_error), 0)", "greaterOrEquals(length(_error), 1)", "length(_error)",
	"notEquals(_error, '')", "greater(_error, '')", "notEmpty(_error)", "not(empty(_error))", "isNotNull(_error)",
}

// WantsErrors reports whether the view is known to take only the messages that did not parse.
func (v *View) WantsErrors() bool {
	return v.Known() && slices.ContainsFunc(v.Filter, func(condition string) bool { return slices.Contains(errorTests, condition) })
}
