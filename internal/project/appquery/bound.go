package appquery

import (
	"regexp"
	"strings"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Binding says which of the values that a client has sent are written into its statement, and how.
type Binding int

// The bindings.
const (
	// OnlyNames leaves every parameter but the Identifiers.
	OnlyNames Binding = iota
	// Typed gives each value exactly its parameter's type.
	Typed
	// Readable writes numbers bare.
	Readable
)

// Bind writes the values of param_ settings in the place of a statement's parameters. One with no value stays.
func Bind(sql string, settings ddl.Settings, binding Binding) string {
	values := map[string]string{}
	for _, setting := range settings {
		if name, isParameter := strings.CutPrefix(setting.Name, "param_"); isParameter {
			values[name] = setting.Value()
		}
	}
	if len(values) == 0 {
		return sql
	}
	tokens := lex.Code(sql)
	var edits []lex.Edit
	for _, p := range parameters(tokens) {
		value, given := values[p.name]
		switch {
		case given && p.isIdentifier():
			edits = append(edits, tokens[p.start:p.end].Replace(lex.Ident(value)))
		case given && binding != OnlyNames:
			needsLiteral := tokens.At(p.start-1).Is("SAMPLE", "TOP") || tokens[:p.start].Find("SETTINGS") >= 0
			sql := sentValue(value, p.typeName, binding == Readable || needsLiteral)
			edits = append(edits, tokens[p.start:p.end].Replace(sql))
		}
	}
	return lex.Apply(sql, edits)
}

var (
	unsignedNumber = regexp.MustCompile(`^\d+(\.\d+)?$`)
	// escapeOrQuote finds the quotes that a value has left unescaped, and a backslash with nothing after it.
	escapeOrQuote = regexp.MustCompile(`(?s)\\.|['\\]`)
)

// sentValue is SQL for a value as clients send it, which is as in FORMAT TabSeparated.
func sentValue(text, typeName string, bareNumbers bool) string {
	t := chtype.Parse(typeName)
	switch {
	case text == `\N` && t.Nullable:
		return cast("NULL", typeName)
	case t.IsContainer():
		return cast(lex.Quote(text), typeName)
	case bareNumbers && t.Is(chtype.Int, chtype.Float) && unsignedNumber.MatchString(text):
		return text
	}
	// A string literal has the same escapes.
	escaped := escapeOrQuote.ReplaceAllStringFunc(text, func(found string) string {
		if len(found) == 1 {
			return `\` + found
		}
		return found
	})
	literal := lex.Quote(ddl.Literal("'" + escaped + "'"))
	if typeName == "String" {
		return literal
	}
	return cast(literal, typeName)
}
