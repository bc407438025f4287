package ddl

import (
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// Clause is a keyword and what follows it.
type Clause struct {
	Keyword string     // in upper case; empty for what precedes the first keyword
	Tokens  lex.Tokens // with the keyword
	Body    lex.Tokens // without it
}

// The keywords of clauses that have no word of their own.
const (
	ColumnList = "("
	AsQuery    = "AS SELECT"
)

// operators are words after which the next word is an operand, whatever it spells.
var operators = []string{
	"AND", "OR", "NOT", "WHERE", "INTERVAL", "IN", "LIKE", "ILIKE", "BETWEEN", "WHEN", "THEN", "ELSE", "CASE", "BY", "SET",
}

// bare are the keywords that may have nothing after them.
var bare = []string{"", "POPULATE", "EMPTY", "CLONE", "EPHEMERAL", "NULL", "HIERARCHICAL", "INJECTIVE", "IS_OBJECT_ID"}

// split cuts tokens wherever keywordAt finds a keyword. Columns may be called ttl or
// comment, so a word counts only where an expression could have ended.
func split(tokens lex.Tokens, keywordAt func(i int, sofar []Clause) (keyword string, size int)) []Clause {
	clauses := []Clause{{}}
	start, body := 0, 0
	finish := func(end int) {
		last := &clauses[len(clauses)-1]
		last.Tokens, last.Body = tokens[start:end], tokens[min(body, end):end]
	}
	for i := 0; i < len(tokens); i = tokens.Close(i) + 1 {
		before := tokens.At(i - 1)
		startsBody := i == body && !slices.Contains(bare, clauses[len(clauses)-1].Keyword)
		isOperand := i > body && (before.Is(operators...) || before.Kind == lex.Symbol && !before.Is(")", "]", "}", "*"))
		if i < body || startsBody || isOperand {
			continue
		}
		if keyword, size := keywordAt(i, clauses); keyword != "" {
			finish(i)
			start, body = i, i+size
			clauses = append(clauses, Clause{Keyword: keyword})
		}
	}
	finish(len(tokens))
	return clauses
}

// oneOf finds one of the keywords at i.
func oneOf(tokens lex.Tokens, i int, keywords ...string) (string, int) {
	if tokens.At(i).Kind != lex.Word {
		return "", 0
	}
	for _, keyword := range keywords {
		first, second, two := strings.Cut(keyword, " ")
		switch {
		case !tokens.At(i).Is(first):
		case keyword == "COMMENT" && tokens.At(i+1).Kind != lex.String:
		case !two:
			return keyword, 1
		case tokens.At(i + 1).Is(second):
			return keyword, 2
		}
	}
	return "", 0
}

// ParseSettings reads a list of `name = value`. A name alone means 1.
func ParseSettings(tokens lex.Tokens) Settings {
	var settings Settings
	for _, item := range tokens.List() {
		if eq := item.Find("="); eq > 0 {
			settings = append(settings, Setting{Name: Literal(item[:eq].String()), SQL: item[eq+1:].String()})
		} else {
			settings = append(settings, Setting{Name: item.String(), SQL: "1"})
		}
	}
	return settings
}

// Unwrap removes brackets that enclose all of the tokens.
func Unwrap(tokens lex.Tokens) lex.Tokens {
	for tokens.At(0).Is("(") && tokens.Close(0) == len(tokens)-1 {
		tokens = tokens.Inside(0)
	}
	return tokens
}

// KeyParts are the expressions of a key, however it is bracketed: id, (id) and tuple(id) have one.
func KeyParts(key string) []string {
	tokens := Unwrap(lex.Code(key))
	if tokens.At(0).Is("tuple") && tokens.Close(1) == len(tokens)-1 {
		tokens = tokens.Inside(1)
	}
	var parts []string
	for _, part := range tokens.List() {
		parts = append(parts, part.String())
	}
	return parts
}

// Mentions reports whether SQL text holds the name as an identifier.
func Mentions(sql, name string) bool {
	return lex.Code(sql).Mentions(name)
}
