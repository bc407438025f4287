package script

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

// Names hands out the variables that stand for secrets. The zero value is ready for use.
type Names struct{ owners map[string]owner }

// owner is the secret that a variable stands for. Hidden ones are told apart by their place in the statement.
type owner struct {
	object ddl.Name
	value  string
	nth    int
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]+`)

func (n *Names) take(of owner, what string) string {
	stem := strings.Trim(notInVariable.ReplaceAllString(strings.ToUpper(of.object.String()+"_"+what), "_"), "_")
	if stem[0] <= '9' {
		stem = "_" + stem
	}
	if n.owners == nil {
		n.owners = map[string]owner{}
	}
	name := stem
	for i := 2; n.owners[name] != (owner{}) && n.owners[name] != of; i++ {
		name = fmt.Sprintf("%s_%d", stem, i)
	}
	n.owners[name] = of
	return name
}

// ForSecrets writes a variable in the place of each secret and each [HIDDEN] in a statement, and lists
// the variables. A secret that keep accepts stays; keep may be nil.
func (n *Names) ForSecrets(sql string, object ddl.Name, keep func(secret.Secret) bool) (string, []string) {
	tokens := lex.Code(sql)
	secrets := slices.DeleteFunc(secret.Find(tokens), func(s secret.Secret) bool { return keep != nil && keep(s) })
	for _, token := range tokens {
		known := slices.ContainsFunc(secrets, func(s secret.Secret) bool { return s.Token == token })
		if token.Kind == lex.String && !known && strings.Contains(token.Value(), secret.Hidden) {
			secrets = append(secrets, secret.Secret{Token: token, Value: secret.Hidden})
		}
	}
	var edits []lex.Edit
	var names []string
	for i, s := range secrets {
		what, of := variableStem(s.Name), owner{object: object, value: s.Value}
		// An address may hold several. Hiding them first leaves each in its own place, even if the user has the password's name.
		value := secret.HideInText(s.Token.Value())
		if s.Value == s.Token.Value() || !strings.Contains(value, secret.Hidden) {
			value = strings.ReplaceAll(s.Token.Value(), s.Value, secret.Hidden)
		}
		parts := strings.Split(value, secret.Hidden)
		value = parts[0]
		for nth, part := range parts[1:] {
			if s.Value == secret.Hidden || nth > 0 {
				of.nth = i*len(sql) + nth
			}
			name := n.take(of, what)
			value, names = value+"${"+name+"}"+part, append(names, name)
		}
		edits = append(edits, lex.Tokens{s.Token}.Replace(lex.Quote(value)))
	}
	return lex.Apply(sql, edits), names
}
