package script

import (
	"fmt"
	"regexp"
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

// ForSecrets writes a variable in the place of each private value and each [HIDDEN] in a statement, and lists
// the variables. A value that keep accepts stays; keep may be nil.
func (n *Names) ForSecrets(sql string, object ddl.Name, keep func(secret.Private) bool) (string, []string) {
	tokens := lex.Code(sql)
	private := map[lex.Token]secret.Private{}
	for _, p := range secret.FindPrivate(tokens) {
		if keep == nil || !keep(p) {
			private[p.Token] = p
		}
	}
	var edits []lex.Edit
	var names []string
	variable := func(stem, value string) string {
		of := owner{object: object, value: value}
		if value == secret.Hidden {
			of.nth = len(names)
		}
		names = append(names, n.take(of, stem))
		return secret.Variable(names[len(names)-1])
	}
	for i, token := range tokens {
		value := token.Value()
		if p, found := private[token]; found {
			value = p.Replace(func(part string) string { return variable(variableStem(p), part) })
		}
		for token.Kind == lex.String && strings.Contains(value, secret.Hidden) {
			value = strings.Replace(value, secret.Hidden, variable(credentialStem, secret.Hidden), 1)
		}
		if value != token.Value() {
			edits = append(edits, tokens[i:i+1].Replace(lex.Quote(value)))
		}
	}
	return lex.Apply(sql, edits), names
}

// The ends of the names of variables for which no setting gives one. Saved plans hold the names of
// credentials, which are numbered in order, so other values must not take from that series.
const (
	credentialStem = "secret"
	valueStem      = "value"
)

// variableStem is the end of a new variable's name: the setting that holds the value, where one does.
func variableStem(p secret.Private) string {
	switch c := p.Credential; {
	case c != nil && secret.IsName(c.Name) && !strings.Contains(c.Name, " "):
		return c.Name
	case c != nil:
		return credentialStem
	case p.Name == "" || secret.IsName(p.Name):
		return valueStem
	}
	return p.Name
}
