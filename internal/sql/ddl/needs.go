package ddl

import (
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// Makes lists the objects that a statement creates, or renames something to.
func (s Statement) Makes() []Name {
	var names []Name
	for i, name := range s.Names {
		if s.makes(i) {
			names = append(names, name)
		}
	}
	return names
}

func (s Statement) makes(i int) bool { return s.Verb == Create || s.Verb == Rename && i%2 == 1 }

// Needs lists the tables, views and dictionaries that must exist for a statement to run. Unlike Candidates,
// it errs on the side of too few. Bare names belong to database.
func (s Statement) Needs(database string) []Name {
	if s.Kind == Database || s.Kind == Access || s.Kind == NamedCollection || s.Kind == Function {
		return nil
	}
	var names []Name
	for i, name := range s.Names {
		if !s.makes(i) && !s.Guarded && s.Verb != System {
			names = append(names, name)
		}
	}
	if s.Object != nil {
		names = append(names, s.Like, s.Object.Target)
	}
	names = append(names, readBy(s.Body, database)...)
	return slices.DeleteFunc(names, func(name Name) bool { return name.Object == "" })
}

// readBy lists what follows the FROM and the JOINs of each SELECT, and the dictionaries that functions look up.
func readBy(tokens lex.Tokens, database string) []Name {
	var names []Name
	subqueries := map[string]bool{}
	// inSelect says, for each open bracket, whether it holds a SELECT: trim(… FROM x) reads no table.
	inSelect := []bool{false}
	for i, token := range tokens {
		depth, next := len(inSelect)-1, tokens.At(i+1)
		startsFrom := token.Is("FROM") && !tokens.At(i-1).Is("DISTINCT", "AS", "SELECT", ".", ",", "FILL")
		startsJoin := token.Is("JOIN") && !tokens.At(i-1).Is("ARRAY")
		switch {
		case token.Is("("):
			inSelect = append(inSelect, false)
		case token.Is(")") && depth > 0:
			inSelect = inSelect[:depth]
		case token.Is("SELECT"):
			inSelect[depth] = true
		case token.IsName() && tokens.HasAt(i+1, "AS", "("):
			subqueries[token.Value()] = true
		case (startsFrom || startsJoin) && inSelect[depth] && next.IsName() && !tokens.At(i+2).Is("("):
			if name, size := NameAt(tokens, i+1, database); size > 1 || !subqueries[name.Object] {
				names = append(names, name)
			}
		case next.Is("(") && tokens.At(i+2).Kind == lex.String && looksUp(token.Text):
			names = append(names, ParseName(tokens[i+2].Value(), database))
		}
	}
	return names
}

func looksUp(function string) bool {
	return strings.HasPrefix(function, "dictGet") || strings.HasPrefix(function, "joinGet") || function == "dictHas"
}
