package rules

import (
	"fmt"
	"strings"

	"chgate/internal/project/config"
)

var planIncomplete = &Rule{
	Name: "plan-incomplete", Level: config.Error,
	Summary:       "chgate's own plan does not reach the head's schema",
	firstNodeOnly: true,
	find: func(p *Pass) []Finding {
		const fix = "Write this change as a migration, or split it into changes that the plan can make one after the other."
		var findings []Finding
		for _, failure := range p.Evidence.Failures {
			if !dependsOnRows(p, failure) {
				f := p.atStep(p.Steps[failure.Step].Object, failure.Step)
				f.Consequence = fmt.Sprintf("chgate's plan for %s stops at %s", f.Object, p.Steps[failure.Step].String())
				f.Fix = fix
				f.Measured = failure.Message
				findings = append(findings, f)
			}
		}
		for _, left := range p.Evidence.Steps.Remaining {
			var differences []string
			for _, d := range left.Details() {
				differences = append(differences, fmt.Sprintf("%s is %s and should be %s", d.Field, show(d.Before),
					show(d.After)))
			}
			switch {
			case left.Before == nil:
				differences = []string{"it does not exist"}
			case left.After == nil:
				differences = []string{"it still exists"}
			}
			f := p.at(left.Name(), "")
			f.Consequence, f.Fix = fmt.Sprintf("chgate's plan does not make %s what the head declares", left.Name()), fix
			f.Measured = "after the last step, " + strings.Join(differences, "; ") + "."
			findings = append(findings, f)
		}
		return findings
	},
}
