package rules

import (
	"fmt"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
)

var hiddenValue = &Rule{
	Name: "hidden-value", Level: config.Error,
	Summary:    "A changed statement holds the server's [HIDDEN] in the place of a secret",
	judgesText: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, s := range p.newStatements() {
			for _, found := range secret.Find(lex.Code(s.SQL)) {
				if strings.Contains(found.Value, secret.Hidden) {
					name := ddl.Parse(s.SQL, s.Database).Name()
					findings = append(findings, Finding{
						Object: name, Place: schema.PlaceIn(s, found.Token.Pos),
						Consequence: fmt.Sprintf("%s would log in with the text %s as %s", name, secret.Hidden, found.Name),
						Cause:       "SHOW CREATE prints that in the place of a secret.",
						Fix:         "Write a ${VARIABLE} there, or use a named collection.",
					})
				}
			}
		}
		return findings
	},
}
