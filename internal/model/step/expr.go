package step

import (
	"slices"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Expr is an expression as a statement writes it. Steps are read before any server runs, so it has no types, and
// its answers come from the spelling alone. The zero value is no expression.
type Expr struct{ tokens lex.Tokens }

// IsSet reports whether the statement has this expression.
func (x Expr) IsSet() bool { return len(x.tokens) > 0 }

// String is the expression's SQL, on one line.
func (x Expr) String() string { return x.tokens.String() }

// Mentions reports whether a column or a table of this name may be among what it reads.
func (x Expr) Mentions(name string) bool { return x.tokens.Mentions(name) }

// Names lists its identifiers, and the strings that may name a table or a dictionary.
func (x Expr) Names() []string {
	var names []string
	for _, t := range x.tokens {
		if t.IsName() || t.Kind == lex.String {
			names = append(names, t.Value())
		}
	}
	return names
}

// Literals lists its strings and its numbers.
func (x Expr) Literals() []string {
	var literals []string
	for _, t := range x.tokens {
		if t.Kind == lex.String || t.Kind == lex.Number {
			literals = append(literals, t.Value())
		}
	}
	return literals
}

// HasSubquery reports whether it holds a SELECT.
func (x Expr) HasSubquery() bool { return x.hasWord("SELECT") }

// HasText reports whether it holds a string that is not empty.
func (x Expr) HasText() bool {
	return slices.ContainsFunc(x.tokens, func(t lex.Token) bool { return t.Kind == lex.String && t.Value() != "" })
}

// DependsOnRow reports whether a condition can differ between rows, as WHERE 1 and WHERE true cannot.
func (x Expr) DependsOnRow() bool {
	return slices.ContainsFunc(x.tokens, func(t lex.Token) bool { return t.IsName() && !t.Is("true", "false") })
}

// PicksPartition reports whether a condition sets a table's partition key, given as SQL, equal to something.
func (x Expr) PicksPartition(partitionBy string) bool {
	if x.tokens.Find("OR") >= 0 {
		return false
	}
	for _, key := range []lex.Tokens{ddl.Unwrap(lex.Code(partitionBy)), lex.Code("_partition_id")} {
		for end := len(key); len(key) > 0 && end < len(x.tokens); end++ {
			if x.tokens[end].Is("=", "==") && x.tokens[end-len(key):end].Key() == key.Key() {
				return true
			}
		}
	}
	return false
}

// AsksEmpty reports whether a condition holds only where a column is empty. IsEmpty says which literals stand for that.
func (x Expr) AsksEmpty(column string, isEmpty func(literal string) bool) bool {
	return slices.ContainsFunc(x.conjuncts(), func(test Expr) bool {
		namesEmpty := test.hasWord("NULL", "empty", "isNull")
		for _, t := range test.tokens {
			if t.Kind == lex.String || t.Kind == lex.Number {
				if !isEmpty(t.Value()) {
					return false
				}
				namesEmpty = true
			}
		}
		negates := test.hasWord("NOT", "!=", "<>", ">", "<", ">=", "notEmpty", "isNotNull")
		return test.Mentions(column) && namesEmpty && !negates
	})
}

// conjuncts splits a condition at each AND outside brackets. One with an OR stays whole.
func (x Expr) conjuncts() []Expr {
	var tests []Expr
	rest := x.tokens
	for rest.Find("OR") < 0 && rest.Find("AND") >= 0 {
		and := rest.Find("AND")
		tests, rest = append(tests, Expr{rest[:and]}), rest.From(and+1)
	}
	return append(tests, Expr{rest})
}

func (x Expr) hasWord(words ...string) bool {
	return slices.ContainsFunc(x.tokens, func(t lex.Token) bool { return t.Is(words...) })
}

// Query is the SELECT whose rows a statement writes. The zero value is no query, as in a copy of a partition.
type Query struct {
	Expr
	// database is the one that bare names belong to.
	database string
}

// SelectsAll reports whether it starts with SELECT *.
func (q Query) SelectsAll() bool { return q.tokens.HasAt(0, "SELECT", "*") }

// Folds reports whether it may turn several rows into one, by GROUP BY or FINAL.
func (q Query) Folds() bool { return q.hasWord("GROUP", "FINAL") }

// Picks reports whether it has a condition on the rows that it reads, at any depth.
func (q Query) Picks() bool { return q.hasWord("WHERE", "PREWHERE") }

// IsLimited reports whether a LIMIT or a SAMPLE leaves rows out, whatever they hold. LIMIT BY does not count.
func (q Query) IsLimited() bool {
	limit := q.tokens.Find("LIMIT")
	return limit >= 0 && q.tokens.From(limit).Find("BY") < 0 || q.tokens.Find("SAMPLE") >= 0
}

// OnlyJoinFilters reports whether an inner join is all that can make it leave rows out.
func (q Query) OnlyJoinFilters() bool {
	hasInnerJoin := false
	for i, t := range q.tokens {
		kind := q.tokens[max(i-2, 0):i]
		keepsRows := Expr{kind}.hasWord("LEFT", "FULL", "ARRAY", "CROSS", "PASTE")
		hasInnerJoin = hasInnerJoin || t.Is("JOIN") && !keepsRows
	}
	return hasInnerJoin && !q.IsLimited() && q.tokens.Find("WHERE") < 0
}

// RowForRowSource is the table after FROM, looked for through subqueries. It reports false if the query reads none,
// aggregates or has a limit, so that the size of its result says nothing of the table's.
func (q Query) RowForRowSource() (ddl.Name, bool) {
	for level := q.tokens; level.Find("FROM") >= 0; {
		limit := level.Find("LIMIT")
		if level.Find("GROUP", "BY") >= 0 || limit >= 0 && level.Find("BY") < limit {
			break
		}
		from := level.Find("FROM") + 1
		if !level.At(from).Is("(") {
			name, _ := ddl.NameAt(level, from, q.database)
			return name, true
		}
		level = level.Inside(from)
	}
	return ddl.Name{}, false
}

// condition is the expression after the first WHERE outside brackets.
func condition(words lex.Tokens) Expr {
	where := words.Find("WHERE")
	if where < 0 {
		return Expr{}
	}
	return Expr{before(words.From(where+1), "GROUP BY", "ORDER BY", "LIMIT", "SETTINGS", "UNION", "HAVING")}
}

// Groupings are the names after each GROUP BY, LIMIT BY, DEDUPLICATE BY, PARTITION BY and DISTINCT ON in the effect,
// at any depth. Rows that share those may become one.
func (e Effect) Groupings() [][]string {
	var keys [][]string
	words := e.words
	for i, word := range words {
		switch {
		case word.Is("ON") && words.At(i-1).Is("DISTINCT"):
			keys = append(keys, identifiers(words.Inside(i+1)))
		case word.Is("BY") && !words.At(i-1).Is("ORDER"):
			end := i + 1
			for end < len(words) && !words[end].Is(")", "ORDER", "HAVING", "LIMIT", "SETTINGS", "UNION", "AS") {
				end = words.Close(end) + 1
			}
			keys = append(keys, identifiers(words[i+1:min(end, len(words))]))
		}
	}
	return keys
}

func identifiers(tokens lex.Tokens) []string {
	var names []string
	for _, token := range tokens {
		if token.IsName() {
			names = append(names, token.Value())
		}
	}
	return names
}
