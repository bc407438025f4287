package query

import (
	"slices"

	"chgate/internal/sql/ddl"
)

// blockFunctions are the ordinary functions whose result depends on the other rows of a block.
var blockFunctions = []string{"rowNumberInBlock", "rowNumberInAllBlocks", "blockSize", "blockNumber", "neighbor",
	"runningDifference", "runningDifferenceStartingWithFirstValue", "runningAccumulate", "runningConcurrency"}

// Combines reports whether one SELECT combines or numbers rows: by GROUP BY, DISTINCT, an aggregate or a window function.
func (q *Query) Combines() bool {
	return q.Distinct || len(q.GroupBy) > 0 || q.has((*Expr).readsOtherRows)
}

// ComparesRows reports whether the query is a UNION that leaves out repeats, an EXCEPT or an INTERSECT.
func (q *Query) ComparesRows() bool { return q.Operator != "" && q.Operator != "UNION_ALL" }

// KeepsApart reports whether a table's rows give the same result together as one by one, if no two share a column's value.
func (q *Query) KeepsApart(table ddl.Name, column string) bool {
	if len(q.Parts) > 0 {
		return !q.ComparesRows() && !slices.ContainsFunc(q.Parts, func(part *Query) bool { return !part.KeepsApart(table, column) })
	}
	if len(q.From) > 1 || len(q.Limit) > 0 || q.SpansGroups || q.has((*Expr).readsOtherGroups) {
		return false
	}
	if inner := q.From[0].Query; inner != nil && !inner.KeepsApart(table, column) {
		return false
	}
	if q.Distinct && q.OutputOf(table, column) == "" {
		return false
	}
	groups := len(q.GroupBy) > 0 || q.has((*Expr).readsOtherRows)
	return !groups || slices.ContainsFunc(q.GroupBy, func(e *Expr) bool { return e.isColumn(table, column) })
}

// OutputOf is the name under which the query gives a table's column as it is. It is empty if there is none.
func (q *Query) OutputOf(table ddl.Name, column string) string {
	for _, o := range q.Selects()[0].Outputs {
		if output := (&Expr{Kind: Column, Name: o.Name, Source: &Source{Query: q}}); output.isColumn(table, column) {
			return o.Name
		}
	}
	return ""
}

// isColumn reports whether an expression is a table's column as it is, perhaps through subqueries.
func (e *Expr) isColumn(table ddl.Name, column string) bool {
	if definitions := e.Definitions(); len(definitions) > 0 {
		return !slices.ContainsFunc(definitions, func(d *Expr) bool { return !d.isColumn(table, column) })
	}
	return e.Kind == Column && e.Source.Table == table && e.Name == column
}

// has reports whether any part of one SELECT's own expressions is of some kind.
func (q *Query) has(is func(*Expr) bool) bool {
	var within func(*Expr) bool
	within = func(e *Expr) bool { return is(e) || slices.ContainsFunc(e.Args, within) }
	return slices.ContainsFunc(q.Exprs(), within)
}

func (e *Expr) readsOtherRows() bool { return e.Kind == Aggregate || e.readsOtherGroups() }

func (e *Expr) readsOtherGroups() bool {
	return e.IsWindow || e.Kind == Call && slices.Contains(blockFunctions, e.Name)
}
