package lex

import (
	"slices"
	"strings"
)

// lineWidth is the length beyond which a statement or a clause is put on several lines.
const lineWidth = 100

// Layout puts a long statement that is written on one line on several. It changes nothing but the
// space between tokens. A statement with a comment or with inline data stays as it is.
func Layout(sql string) string {
	if len(sql) <= lineWidth || strings.Contains(sql, "\n") {
		return sql
	}
	return Lines(sql)
}

// Lines puts each clause of a statement and each selected column on a line of its own, however
// short, so that two versions of a query can be compared line by line.
func Lines(sql string) string {
	tokens, err := Scan(sql)
	hasData := tokens.At(0).Is("INSERT") && tokens.Find("FORMAT") >= 0
	// A space after # would start a comment.
	hasComment := slices.ContainsFunc(tokens, func(t Token) bool { return t.Kind == Comment || t.Is("#") })
	if err != nil || hasData || hasComment {
		return sql
	}
	b := breaks{}
	b.statement(tokens, 0)
	var out strings.Builder
	for i, t := range tokens {
		if depth, starts := b[t.Pos]; starts && i > 0 {
			out.WriteString("\n" + strings.Repeat("    ", depth))
		} else if i > 0 && t.Pos != tokens[i-1].End() {
			out.WriteByte(' ')
		}
		out.WriteString(t.Text)
	}
	return out.String()
}

// breaks gives the indentation of each token that starts a line, by the token's offset.
type breaks map[int]int

// maxIndent keeps the work linear: brackets that nest deeper stay on one line.
const maxIndent = 16

func (b breaks) statement(tokens Tokens, depth int) {
	start := 0
	for i := 0; i < len(tokens); i = tokens.Close(i) + 1 {
		if i > start && startsClause(tokens, i) {
			b.clause(tokens[start:i], depth)
			start = i
		}
	}
	b.clause(tokens.From(start), depth)
}

var joinWords = []string{"GLOBAL", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "OUTER", "ANY", "ALL", "ASOF", "SEMI", "ANTI", "PASTE", "ARRAY"}

func startsClause(tokens Tokens, i int) bool {
	t, before := tokens[i], tokens.At(i-1)
	switch {
	case before.Is(".", ","):
		return false
	case t.Is("WITH"):
		return before.Is("AS", "QUERY")
	case t.Is("GROUP", "ORDER", "PARTITION", "SAMPLE"):
		return tokens.At(i + 1).Is("BY")
	case t.Is("FROM"):
		return !before.Is("DISTINCT")
	case t.Is("JOIN") || t.Is(joinWords...):
		for tokens.At(i).Is(joinWords...) && !before.Is(joinWords...) {
			i++
		}
		return tokens.At(i).Is("JOIN") && !before.Is(joinWords...)
	}
	return t.Is("SELECT", "PREWHERE", "WHERE", "HAVING", "WINDOW", "QUALIFY", "LIMIT", "SETTINGS", "UNION", "INTERSECT", "ENGINE")
}

func (b breaks) clause(tokens Tokens, depth int) {
	if len(tokens) == 0 {
		return
	}
	b[tokens[0].Pos] = depth
	isLong := tokens[len(tokens)-1].End()-tokens[0].Pos > lineWidth-4*depth
	selects := tokens[0].Is("SELECT", "WITH")
	isList := tokens.Find(",") > 0 && (selects || isLong && tokens[0].Is("GROUP", "ORDER", "SETTINGS"))
	inner := depth
	if isList {
		inner++
		first := 1
		if tokens.At(1).Is("BY", "DISTINCT") {
			first++
		}
		b.start(tokens, first, inner)
	}
	isCondition := isLong && tokens[0].Is("WHERE", "PREWHERE", "HAVING")
	for i := 0; i < len(tokens); i = tokens.Close(i) + 1 {
		switch t := tokens[i]; {
		case isList && t.Is(","):
			b.start(tokens, i+1, inner)
		case isCondition && t.Is("AND", "OR"):
			b.start(tokens, i, depth+1)
		case isLong && tokens[0].Is("CREATE") && t.Is("(") && !tokens.At(i+1).Is("SELECT", "WITH") && len(tokens.Inside(i).List()) > 1:
			for _, column := range tokens.Inside(i).List() {
				b.start(column, 0, depth+1)
			}
			b.start(tokens, tokens.Close(i), depth)
		default:
			b.subqueries(tokens[i:min(tokens.Close(i)+1, len(tokens))], inner)
		}
	}
}

// subqueries lays out each query in brackets among the tokens.
func (b breaks) subqueries(tokens Tokens, depth int) {
	for i := 0; i < len(tokens) && depth < maxIndent; i++ {
		if tokens[i].Is("(") && tokens.At(i+1).Is("SELECT", "WITH") {
			b.statement(tokens.Inside(i), depth+1)
			i = tokens.Close(i)
			b.start(tokens, i, depth)
		}
	}
}

func (b breaks) start(tokens Tokens, i, depth int) {
	if i < len(tokens) {
		b[tokens[i].Pos] = depth
	}
}
