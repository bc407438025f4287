package generate

import (
	"slices"

	"chgate/internal/sql/lex"
)

// test is one comparison in a statement of the change: the names and the literals on both of its sides.
// A step is read as tokens, since it may name tables and columns that only the steps before it create.
type test struct {
	names    []string
	literals []lex.Token
}

var (
	comparators = []string{"=", "==", "!=", "<>", "<", ">", "<=", ">=", "<=>", "IN", "LIKE", "ILIKE", "REGEXP", "BETWEEN"}
	testCalls   = []string{
		"equals", "notEquals", "less", "greater", "lessOrEquals", "greaterOrEquals", "like", "notLike", "ilike", "match", "startsWith", "endsWith",
		"has", "hasAny", "hasAll", "hasToken", "mapContains", "multiSearchAny", "position", "nullIf", "transform", "least", "greatest",
	}
	operandEnds = []string{
		",", "AND", "OR", "WHERE", "PREWHERE", "HAVING", "ON", "WHEN", "THEN", "ELSE", "SELECT", "FROM", "AS", "SET", "UPDATE",
		"GROUP", "ORDER", "LIMIT", "SETTINGS", "UNION", "JOIN", "?",
	}
)

// testsIn finds the comparisons in SQL, at any depth.
func testsIn(tokens lex.Tokens) []test {
	var tests []test
	operands := operandsOf(tokens)
	var subject lex.Tokens // of CASE subject WHEN …
	for _, operand := range operands {
		first := operand.At(0)
		if i := operand.Find("CASE"); i >= 0 {
			subject = operand[i+1:]
		}
		compares := slices.ContainsFunc(comparators, func(c string) bool { return operand.Find(c) >= 0 })
		switch {
		case first.Is("SETTINGS"):
			return tests
		case compares:
			tests = append(tests, testOf(operand))
		case first.Is("WHEN") && len(subject) > 0:
			tests = append(tests, testOf(slices.Concat(subject, operand)))
		}
		for i := 0; i < len(operand); i = operand.Close(i) + 1 {
			if operand.At(i-1).Is(testCalls...) && operand[i].Is("(") {
				tests = append(tests, testOf(operand.Inside(i)))
			}
			tests = append(tests, testsIn(operand.Inside(i))...)
		}
	}
	return tests
}

// operandsOf cuts tokens before each word that no comparison reaches across.
func operandsOf(tokens lex.Tokens) []lex.Tokens {
	var operands []lex.Tokens
	start, inBetween := 0, false
	for i := 0; i < len(tokens); i = tokens.Close(i) + 1 {
		switch token := tokens[i]; {
		case token.Is("BETWEEN"):
			inBetween = true
		case token.Is("AND") && inBetween:
			inBetween = false
		case token.Is(operandEnds...):
			operands, start = append(operands, tokens[start:i]), i
		}
	}
	return append(operands, tokens[start:])
}

func testOf(tokens lex.Tokens) test {
	var t test
	for i := 0; i < len(tokens); i++ {
		switch token := tokens[i]; {
		case token.Is("(") && tokens.At(i+1).Is("SELECT", "WITH"):
			i = tokens.Close(i) // a subquery has tests of its own
		case token.Kind == lex.Number && tokens.At(i-1).Is("-") && tokens.At(i-2).Is(signStarts...):
			token.Text = "-" + token.Text
			t.literals = append(t.literals, token)
		case token.Kind == lex.Number, token.Kind == lex.String, token.Is("true", "false"):
			t.literals = append(t.literals, token)
		case token.IsName():
			t.names = append(t.names, token.Value())
		}
	}
	return t
}

// signStarts are the tokens after which a minus is a sign.
var signStarts = append([]string{"(", "[", ",", "AND"}, comparators...)
