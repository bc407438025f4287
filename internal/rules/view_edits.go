package rules

import (
	"chgate/internal/model/diff"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// editedSQL is one part of the nearest edited view above a sink, as the base and the head have it.
// Both are empty unless the part differs and is short enough to be read in a line.
func editedSQL(p *Pass, sink ddl.Name, partOf func(query lex.Tokens) string) (before, after string) {
	const longest = 160
	view, found := p.culprit(sink, func(change diff.Change) bool { return change.Has(diff.Query) })
	if !found || view.Before == nil || view.After == nil {
		return "", ""
	}
	before, after = partOf(lex.Code(secret.Hide(view.Before.Query))), partOf(lex.Code(secret.Hide(view.After.Query)))
	if before == after || max(len(before), len(after)) > longest {
		return "", ""
	}
	return before, after
}

// selectItem is the item of a query's select list that has a column's name, or "".
func selectItem(query lex.Tokens, column string) string {
	start, end := query.Find("SELECT"), query.Find("FROM")
	if start < 0 || end < start {
		return ""
	}
	for _, item := range query[start+1 : end].List() {
		if item.At(len(item)-1).Value() == column {
			return item.String()
		}
	}
	return ""
}

func whereClause(query lex.Tokens) string {
	start := query.Find("WHERE")
	if start < 0 {
		return "no WHERE"
	}
	clause := query[start:]
	for _, next := range []string{"GROUP", "HAVING", "ORDER", "LIMIT", "SETTINGS", "UNION"} {
		if end := clause.Find(next); end > 0 {
			clause = clause[:end]
		}
	}
	return clause.String()
}
