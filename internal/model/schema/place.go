package schema

import (
	"slices"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Statements are the statements that made the object, oldest first.
func (o *Object) Statements() []source.Statement {
	return append([]source.Statement{o.Origin}, o.Edits...)
}

// Place is the line of the last statement that made the object what it is.
func (o *Object) Place() source.Place { return o.Statements()[len(o.Edits)].Place }

// Declaration is equal for two objects that were declared by the same words.
func (o *Object) Declaration() string {
	var keys []string
	for _, s := range o.Statements() {
		keys = append(keys, lex.Code(s.SQL).Key())
	}
	return strings.Join(keys, ";")
}

// PlaceOf is the line to edit for a setting, a column or a keyword. Before is the object
// in the base, or nil: a variable that had another value there is the place to edit.
func (o *Object) PlaceOf(field string, before *Object) source.Place {
	value := ""
	if o.Stream != nil {
		if place, inherited := o.Stream.Inherited(field); inherited {
			return place
		}
		value = o.Stream.Args.Get(field)
	}
	for _, s := range slices.Backward(o.Statements()) {
		tokens := ddl.Parse(s.SQL, s.Database).Body
		i := slices.IndexFunc(tokens, func(t lex.Token) bool { return spellsField(t, field) })
		if i < 0 {
			// A positional argument is found by its value.
			i = slices.IndexFunc(tokens, func(t lex.Token) bool { return t.Kind == lex.String && value != "" && t.Value() == value })
		}
		if i < 0 || field == "" {
			continue
		}
		end := tokens[i].End()
		if tokens.At(i + 1).Is("=") {
			end = tokens.At(i + 2).End()
		}
		for _, v := range s.Variables {
			isInField := tokens[i].Pos <= v.Pos && v.End <= end
			if isInField && v.Defined.File != "" && before.hadOtherValue(v.Name, s.SQL[v.Pos:v.End]) {
				return v.Defined
			}
		}
		return PlaceIn(s, tokens[i].Pos)
	}
	return o.Place()
}

// spellsField reports whether a token is a field's name. A field in capitals is a keyword, and matches in any case.
func spellsField(t lex.Token, field string) bool {
	isKeyword := field == strings.ToUpper(field)
	return t.IsName() && (strings.TrimPrefix(t.Value(), "s3queue_") == field || isKeyword && t.Is(field))
}

func (o *Object) hadOtherValue(variable, value string) bool {
	return o != nil && slices.ContainsFunc(o.Origin.Variables, func(v source.Substitution) bool {
		return v.Name == variable && o.Origin.SQL[v.Pos:v.End] != value
	})
}

// PlaceIn is the line that holds an offset of a statement.
func PlaceIn(s source.Statement, offset int) source.Place {
	return source.Place{File: s.File, Line: s.Line + lex.LineAt(s.SQL, offset) - 1}
}
