package rules

import (
	"fmt"
	"strings"

	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
)

var statementIgnored = &Rule{
	Name: "statement-ignored", Level: config.Error,
	Summary: "IF NOT EXISTS meets an object or column with another definition, so nothing changes",
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, ignored := range p.Evidence.Steps.Ignored {
			s := p.Steps[ignored.Step]
			f := p.atStep(s.Object, ignored.Step)
			f.Consequence = fmt.Sprintf("%s does not become what this statement declares", s.Object)
			f.Cause = "IF NOT EXISTS meets another definition, so the server skips it with no error."
			var differences []string
			for _, d := range ignored.Details()[:min(len(ignored.Differences), 3)] {
				if d.Before == "" {
					differences = append(differences, "it has no "+d.Field)
				} else {
					differences = append(differences, fmt.Sprintf("%s is %s and not %s", d.Field, show(d.Before),
						show(d.After)))
				}
			}
			f.Measured = strings.Join(differences, "; ") + "."
			f.Fix = "Change a column with MODIFY COLUMN. For an index, a projection or a constraint, drop the old one first."
			if s.Stmt.Verb == ddl.Create {
				f.Fix = "Change a table with ALTER, a materialized view with MODIFY QUERY, and any other object with " +
					"CREATE OR REPLACE. Or give the new one another name."
			}
			findings = append(findings, f)
		}
		return findings
	},
}
