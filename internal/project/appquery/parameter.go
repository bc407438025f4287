package appquery

import (
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// parameter is one use of {name:Type}. It takes the tokens from start up to end.
type parameter struct {
	name, typeName string
	start, end     int
}

func (p parameter) isIdentifier() bool { return p.typeName == "Identifier" }

// parameters lists the uses in a statement, up to any inline data.
func parameters(tokens lex.Tokens) []parameter {
	var found []parameter
	code := tokens[:dataStart(tokens)]
	for i := 0; i < len(code); i++ {
		startsParameter := code[i].Is("{") && code.At(i+1).IsName() && code.At(i+2).Is(":") && code.At(i+3).Kind == lex.Word
		if !startsParameter {
			continue
		}
		end := code.Close(i)
		if end == len(code) {
			break
		}
		found = append(found, parameter{name: code[i+1].Value(), typeName: code[i+3 : end].String(), start: i, end: end + 1})
		i = end
	}
	return found
}

// dataStart is the index of the first token of an INSERT's data in a format other than Values, or len(tokens).
func dataStart(tokens lex.Tokens) int {
	format := tokens.Find("FORMAT")
	name := tokens.At(format + 1)
	// In INSERT INTO format, the word is the table's name.
	if tokens.At(0).Is("INSERT") && format > 2 && name.Kind == lex.Word && !name.Is("VALUES") {
		return format + 2
	}
	return len(tokens)
}

// given is the value that a SET param_NAME line above the statement gives.
func (q Query) given(name string) (string, bool) {
	for _, setting := range slices.Backward(ddl.ParseSettings(lex.Code(strings.Join(q.Settings, ", ")))) {
		if setting.Name == "param_"+name {
			return setting.Value(), true
		}
	}
	return "", false
}

// Argument is a parameter with its value, as SQL.
type Argument struct{ Name, Value string }

// Arguments gives each parameter of the query a value. The first use that is compared with something decides it.
func (q Query) Arguments(stored Stored) []Argument {
	var arguments []Argument
	tokens := lex.Code(q.SQL)
	index, decided := map[string]int{}, map[string]bool{}
	for _, p := range parameters(tokens) {
		if _, seen := index[p.name]; !seen {
			index[p.name], arguments = len(arguments), append(arguments, Argument{Name: p.name})
		}
		if !decided[p.name] {
			u := useOf(tokens, p)
			arguments[index[p.name]].Value, decided[p.name] = q.value(p, u, stored), u.role != unknown
		}
	}
	return arguments
}

func (q Query) value(p parameter, u use, stored Stored) string {
	text, given := q.given(p.name)
	switch {
	case given && p.isIdentifier():
		return lex.Ident(text)
	case given:
		return cast(lex.Quote(text), p.typeName)
	case p.isIdentifier():
		return lex.Ident(q.Database) // findGap lets only the first part of a name through
	}
	return choose(p, u, stored)
}

func cast(literal, typeName string) string {
	return "CAST(" + literal + ", " + lex.Quote(typeName) + ")"
}

var castNumber = regexp.MustCompile(`^CAST\('([0-9.]+)', `)

// Filled is the SQL with a value in the place of each parameter. The server would do that itself,
// but then the sandbox's guard would not see the values.
func (q Query) Filled(stored Stored) string {
	values := map[string]string{}
	for _, argument := range q.Arguments(stored) {
		values[argument.Name] = argument.Value
	}
	tokens := lex.Code(q.SQL)
	settings := slices.IndexFunc(tokens, func(t lex.Token) bool { return t.Is("SETTINGS") })
	var edits []lex.Edit
	for _, p := range parameters(tokens) {
		value := values[p.name]
		isSetting := settings >= 0 && p.start > settings && tokens.At(p.start-1).Is("=") && tokens.At(p.start-3).Is("SETTINGS", ",")
		needsLiteral := isSetting || tokens.At(p.start-1).Is("SAMPLE", "TOP")
		if number := castNumber.FindStringSubmatch(value); number != nil && needsLiteral {
			value = number[1]
		}
		edits = append(edits, tokens[p.start:p.end].Replace(value))
	}
	return lex.Apply(q.SQL, edits)
}
