package rules

import (
	"fmt"

	"chgate/internal/project/config"
)

var alterNotAwaited = &Rule{
	Name: "alter-not-awaited", Level: config.Notice,
	Summary: "An ALTER can reach a replica that has not finished the one before",
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, race := range p.catalog().Races(p.Steps) {
			first, second := p.Steps[race.First], p.Steps[race.Second]
			// A table with a run of ALTERs gets one finding.
			if anyOn(findings, first.Object) {
				continue
			}
			f := p.atStep(first.Object, race.First)
			f.Consequence = fmt.Sprintf("a replica of %s that is still making this ALTER can refuse the next one",
				first.Object)
			f.Cause = fmt.Sprintf("This statement does not wait for the other replicas. "+
				"One that is behind refuses %s with CANNOT_ASSIGN_ALTER.", second)
			f.Fix = "Put the actions in one ALTER, or end each but the last with SETTINGS alter_sync = 2."
			findings = append(findings, f)
		}
		return findings
	},
}
