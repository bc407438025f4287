package script

import (
	"slices"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// Vault takes the secrets out of statements so that they can be put back exactly. The zero value is ready for use.
type Vault struct {
	names  Names
	values map[string]string
}

// Conceal writes a ${VARIABLE} in the place of each private value of a statement on an object, and lists the variables.
// It uses the one that the object's declaration has there. Otherwise a new one stands for the whole string.
func (v *Vault) Conceal(sql string, object ddl.Name, declaration []source.Statement) (string, []string) {
	if v.values == nil {
		v.values = map[string]string{}
	}
	var edits []lex.Edit
	var names []string
	for _, p := range secret.FindPrivate(lex.Code(sql)) {
		text, used := v.conceal(p, object, declaration)
		edits, names = append(edits, lex.Tokens{p.Token}.Replace(lex.Quote(text))), append(names, used...)
	}
	slices.Sort(names)
	return lex.Apply(sql, edits), slices.Compact(names)
}

func (v *Vault) conceal(p secret.Private, object ddl.Name, declaration []source.Statement) (text string, names []string) {
	// declared notes the declaration's own variable for a value, if it has one.
	declared := func(value string) (name string, found bool) {
		if name = variableFor(value, declaration); name != "" {
			v.values[name] = value
		}
		return name, name != ""
	}
	whole, stem, allDeclared := p.Token.Value(), variableStem(p), true
	text = p.Replace(func(part string) string {
		name, found := declared(part)
		names, allDeclared = append(names, name), allDeclared && found
		return secret.Variable(name)
	})
	if p.Credential != nil {
		_, found := declared(p.Credential.Value)
		holdsAnother := strings.Count(secret.HideInText(whole), secret.Hidden) > 1
		if found && !holdsAnother {
			stem = valueStem // whatever is left to name is no credential
		} else {
			allDeclared = false
		}
	}
	if allDeclared {
		return text, names
	}
	name := v.names.take(owner{object: object, value: whole}, stem)
	v.values[name] = whole
	return secret.Variable(name), []string{name}
}

// Value is what Conceal has put a variable in the place of.
func (v *Vault) Value(name string) (string, bool) {
	value, known := v.values[name]
	return value, known
}

// variableFor names the variable that gave a declaration this value, or is empty.
func variableFor(value string, declaration []source.Statement) string {
	for _, s := range declaration {
		for _, variable := range s.Variables {
			if lex.Code("'"+s.SQL[variable.Pos:variable.End]+"'").At(0).Value() == value {
				return variable.Name
			}
		}
	}
	return ""
}
