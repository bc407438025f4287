package live

import (
	"slices"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// onServer ends the name of the variable that stands for a server's value, where that is not the environment's.
const onServer = "_ON_SERVER"

// environmentMask turns each value that statements take from the environment back into its variable.
// What a server has in such a place came from an environment too, and becomes a variable of its own.
// server may be nil.
func environmentMask(statements []source.Statement, env Environment, server *catalog) *secret.Mask {
	var literals, parts, former []secret.Replacement
	var public []string
	named := bind(statements, func(name string) (string, bool) { return secret.Variable(name), true })
	for n, bound := range bind(statements, env) {
		s := statements[n]
		public = append(public, s.Database, named[n].SQL)
		open := openVariables(s)
		if len(open) == 0 {
			continue
		}
		for _, v := range open {
			if value, ok := env(v.Name); ok {
				parts = append(parts, secret.Replacement{Value: value, Shown: secret.Variable(v.Name)})
			}
		}
		// A value stays inside its string, so both texts have the same tokens.
		values, templates := lex.Code(bound.SQL), lex.Code(named[n].SQL)
		for i, template := range templates {
			if template.Kind != lex.String || !secret.Variables.MatchString(template.Value()) {
				continue
			}
			literal := secret.Replacement{Value: values.At(i).Value(), Shown: template.Value(), Holder: secret.Holder(templates, i)}
			literals = append(literals, literal)
			if server == nil {
				continue
			}
			if d := server.objects[ddl.Parse(s.SQL, s.Database).Name()]; d != nil {
				former = append(former, formerValues(lex.Code(d.shown), literal)...)
			}
		}
	}
	return secret.NewMask(append(literals, former...), parts, public)
}

// formerValues are the strings that a server's definition has in the place of a declared one, if it lacks that one.
func formerValues(definition lex.Tokens, declared secret.Replacement) []secret.Replacement {
	holes := secret.Variables.FindAllString(declared.Shown, -1)
	shown := secret.Variables.ReplaceAllString(declared.Shown, "$${${1}"+onServer+"}")
	var former []secret.Replacement
	for i, token := range definition {
		if token.Kind != lex.String || secret.Holder(definition, i) != declared.Holder {
			continue
		}
		switch value := token.Value(); {
		case value == declared.Value:
			return nil
		case !strings.Contains(value, secret.Hidden) && fits(value, declared.Shown, holes...):
			former = append(former, secret.Replacement{Value: value, Shown: shown})
		}
	}
	return former
}

// withVariables is a statement in which each of these variables is open, so that bind can fill it.
func withVariables(sql string, names []string) source.Statement {
	s := source.Statement{SQL: sql}
	for _, at := range secret.Variables.FindAllStringSubmatchIndex(sql, -1) {
		if name := sql[at[2]:at[3]]; slices.Contains(names, name) {
			s.Variables = append(s.Variables, source.Substitution{Name: name, Template: secret.Variable(name), Pos: at[0], End: at[1], Unset: true})
		}
	}
	return s
}
