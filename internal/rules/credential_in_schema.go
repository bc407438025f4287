package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

var credentialInSchema = &Rule{
	Name: "credential-in-schema", Level: config.Warning,
	Summary:    "A changed statement holds a literal secret",
	judgesText: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, s := range p.newStatements() {
			secrets := literalSecrets(s)
			if len(secrets) == 0 {
				continue
			}
			name := ddl.Parse(s.SQL, s.Database).Name()
			var known []string
			if before := p.Base.Get(name); before != nil {
				for _, old := range literalSecrets(before.Origin) {
					known = append(known, old.Value)
				}
			}
			fresh := slices.IndexFunc(secrets, func(found secret.Secret) bool { return !slices.Contains(known, found.Value) })
			found := secrets[max(fresh, 0)]
			findings = append(findings, Finding{
				Object: name, Place: schema.PlaceIn(s, found.Token.Pos), Preexisting: fresh < 0,
				Consequence: fmt.Sprintf("the statement on %s holds a secret that anyone who can read the "+
					"repository can read", name),
				Cause: fmt.Sprintf("It is written out as %s.", found.Name),
				Fix: "Put it in a named collection in the server's configuration, " +
					"or write a ${VARIABLE} in its place. Then change the secret.",
			})
		}
		return findings
	},
}

// filledLater is a server's macro or a shell's variable. It might be a real password, so it is still hidden.
var filledLater = regexp.MustCompile(`^(\{\w+\}|\$[A-Z][A-Z0-9]*(_[A-Z0-9]+)+|\$PASSWORD)$`)

// literalSecrets leaves out a secret that a variable supplies, and a password's hash.
func literalSecrets(s source.Statement) []secret.Secret {
	tokens := lex.Code(s.SQL)
	namesHash := func(t lex.Token) bool { return t.Kind == lex.Word && strings.HasSuffix(t.Text, "_hash") }
	if tokens.Find("IDENTIFIED") >= 0 && slices.ContainsFunc(tokens, namesHash) {
		return nil
	}
	return slices.DeleteFunc(secret.Find(tokens), func(found secret.Secret) bool {
		supplies := func(v source.Substitution) bool {
			isInside := found.Token.Pos <= v.Pos && v.End <= found.Token.End() &&
				strings.Contains(found.Value, s.SQL[v.Pos:v.End])
			return isInside && (v.Unset || v.Defined.File != "")
		}
		return found.Value == secret.Hidden || filledLater.MatchString(found.Value) ||
			slices.ContainsFunc(s.Variables, supplies)
	})
}
