// Package query is a SELECT as the server understands it: a typed tree, read from EXPLAIN QUERY TREE.
// Aliases, WITH clauses, * and SQL functions are expanded in it, operators are calls, and constants are worked out.
package query

import (
	"slices"
	"strings"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Query is one SELECT, or several that UNION, EXCEPT or INTERSECT combine.
type Query struct {
	// Parts are the combined queries, and Operator is such as UNION_ALL. No other field is set with them.
	Parts    []*Query
	Operator string

	Outputs []Output
	// From has what the FROM clause and its joins name, from left to right.
	From []*Source
	// Filter has the conditions of PREWHERE, WHERE, HAVING and QUALIFY, split at each AND.
	Filter  []*Expr
	GroupBy []*Expr
	// Others are the expressions of the remaining clauses, such as ORDER BY and ARRAY JOIN.
	Others   []*Expr
	Distinct bool
	// SpansGroups says that the result has rows which belong to no single group: by ROLLUP, CUBE, GROUPING SETS, TOTALS or WITH FILL.
	SpansGroups bool
	// Limit has the expressions of LIMIT, OFFSET and LIMIT BY.
	Limit []*Expr
}

// Output is one column of a query's result.
type Output struct {
	Name string
	Expr *Expr
}

// Source is a table, a subquery or, with neither set, a table function.
type Source struct {
	Table ddl.Name
	Query *Query
	// Join is INNER, LEFT, RIGHT, FULL, CROSS or PASTE, and is empty for a query's first source.
	Join string
	// Strictness is such as ALL, ANY, SEMI, ANTI or ASOF.
	Strictness string
	// On has the conditions of the join, split at each AND. USING is written as equalities.
	On []*Expr
}

// Kind is a kind of expression.
type Kind uint8

// The kinds of expression. A constant array or tuple is a call of array or tuple.
const (
	Null      Kind = iota
	Number         // Name is its digits: a Date counts days, a DateTime seconds, and an enum gives its number
	Text           // Name is the text
	Column         // of Source. Name may go on to a subcolumn. An ALIAS column has its expression in Args
	Call           // of the ordinary function Name. An item of ARRAY JOIN is a call of arrayJoin
	Aggregate      // a call of an aggregate or window function
	Lambda         // Args are the parameters, and then the body
	Parameter      // of a lambda
	Rows           // a subquery, or the table after IN, in Source
)

// Expr is an expression. One that a query uses twice may be shared.
type Expr struct {
	Kind   Kind
	Name   string
	Type   *chtype.Type
	Args   []*Expr
	Source *Source
	// IsWindow marks an Aggregate that has an OVER clause.
	IsWindow bool
}

// Selects lists the plain SELECTs that the query combines, or the query itself.
func (q *Query) Selects() []*Query {
	if len(q.Parts) == 0 {
		return []*Query{q}
	}
	var selects []*Query
	for _, part := range q.Parts {
		selects = append(selects, part.Selects()...)
	}
	return selects
}

// Definitions are the expressions behind a column of a subquery, one for each of its SELECTs.
func (e *Expr) Definitions() []*Expr {
	if e.Kind != Column || e.Source.Query == nil {
		return nil
	}
	selects := e.Source.Query.Selects()
	i := slices.IndexFunc(selects[0].Outputs, func(o Output) bool { return o.Name == e.Name })
	var definitions []*Expr
	for _, s := range selects {
		if i >= 0 && i < len(s.Outputs) {
			definitions = append(definitions, s.Outputs[i].Expr)
		}
	}
	return definitions
}

// Inputs lists, once each, the expressions and all that they are computed from, through the columns of subqueries.
func Inputs(exprs ...*Expr) []*Expr {
	var all []*Expr
	seen := map[*Expr]bool{}
	for queue := slices.Clone(exprs); len(queue) > 0; queue = queue[1:] {
		if e := queue[0]; !seen[e] {
			seen[e] = true
			all, queue = append(all, e), append(append(queue, e.Args...), e.Definitions()...)
		}
	}
	return all
}

// Exprs lists the expressions of all the clauses of one SELECT.
func (q *Query) Exprs() []*Expr {
	exprs := slices.Concat(q.Filter, q.GroupBy, q.Others, q.Limit)
	for _, o := range q.Outputs {
		exprs = append(exprs, o.Expr)
	}
	for _, s := range q.From {
		exprs = append(exprs, s.On...)
	}
	return exprs
}

// String is the expression as SQL over the columns of tables, with operators as calls. Two spellings of one
// expression give one text. A subquery is only outlined, and a column of a UNION is its first SELECT's.
func (e *Expr) String() string {
	args := Strings(e.Args)
	switch definitions := e.Definitions(); {
	case len(definitions) > 0:
		return definitions[0].String()
	case e.Kind == Null:
		return "NULL"
	case e.Kind == Number && e.Type.Is(chtype.Date, chtype.DateTime, chtype.Interval, chtype.Enum):
		return "CAST(" + e.Name + ", " + lex.Quote(e.Type.SQL) + ")"
	case e.Kind == Number:
		return e.Name
	case e.Kind == Text:
		return lex.Quote(e.Name)
	case e.Kind == Column, e.Kind == Parameter:
		return lex.Ident(e.Name)
	case e.Kind == Lambda:
		return "(" + strings.Join(args[:len(args)-1], ", ") + ") -> " + args[len(args)-1]
	case e.Kind == Rows && e.Source.Query == nil:
		return e.Source.Table.SQL()
	case e.Kind == Rows:
		for _, s := range e.Source.Query.Selects() {
			args = append(args, s.From[0].Table.String()+": "+strings.Join(Strings(s.Exprs()), ", "))
		}
	}
	return e.Name + "(" + strings.Join(args, ", ") + ")"
}

// Strings writes each expression.
func Strings(exprs []*Expr) []string {
	var texts []string
	for _, e := range exprs {
		texts = append(texts, e.String())
	}
	return texts
}

// LookedUp is the name, as written, of the dictionary or Join table that a call such as dictGet reads. It is empty for any other expression.
func (e *Expr) LookedUp() string {
	looksUp := strings.HasPrefix(e.Name, "dict") || strings.HasPrefix(e.Name, "joinGet")
	if e.Kind == Call && looksUp && len(e.Args) > 1 && e.Args[0].Kind == Text {
		return e.Args[0].Name
	}
	return ""
}

func (e *Expr) readsRows() bool { return e.Kind == Rows || e.LookedUp() != "" }
