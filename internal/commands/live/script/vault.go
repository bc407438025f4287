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

// Conceal writes a ${VARIABLE} in the place of each secret of a statement on an object, and lists the variables.
// It uses the one that the object's declaration has there. Otherwise a new one stands for the whole string.
func (v *Vault) Conceal(sql string, object ddl.Name, declaration []source.Statement) (string, []string) {
	if v.values == nil {
		v.values = map[string]string{}
	}
	var edits []lex.Edit
	var names []string
	for _, s := range secret.Find(lex.Code(sql)) {
		whole := s.Token.Value()
		name := variableFor(s.Value, declaration)
		text, value := strings.ReplaceAll(whole, s.Value, "${"+name+"}"), s.Value
		// An address may hold a second secret.
		holdsMore := strings.Count(secret.HideInText(whole), secret.Hidden) > 1
		if name == "" || holdsMore {
			name = v.names.take(owner{object: object, value: whole}, variableStem(s.Name))
			text, value = "${"+name+"}", whole
		}
		v.values[name] = value
		edits, names = append(edits, lex.Tokens{s.Token}.Replace(lex.Quote(text))), append(names, name)
	}
	slices.Sort(names)
	return lex.Apply(sql, edits), slices.Compact(names)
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

// variableStem is the end of a new variable's name: the setting that holds the secret, where one does.
func variableStem(holder string) string {
	if !secret.IsName(holder) || strings.Contains(holder, " ") {
		return "secret"
	}
	return holder
}
