package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/runner"
	"chgate/internal/project/config"
)

var migrationUnrunnable = &Rule{
	Name: "migration-unrunnable", Level: config.Error,
	Summary:    "The folder's own migration tool cannot run a new file",
	judgesText: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, fault := range runner.Check(p.Source.Scripts) {
			if !fault.Down {
				findings = append(findings, unsendableFile(p, fault, fmt.Sprintf("%s cannot be run, and no later migration will be", fault.Migration)))
			}
		}
		return findings
	},
}

// unsendableFile is the finding on a file that its tool refuses, or cuts wrongly.
func unsendableFile(p *Pass, fault runner.Fault, consequence string) Finding {
	f := Finding{Place: fault.Place, Consequence: consequence, Cause: fault.Why + ".", Fix: fault.Fix + "."}
	if len(fault.Again) > 0 {
		f.Cause += "\nIt happens again on " + lines(fault.Again) + "."
	}
	for _, script := range p.Source.Scripts {
		if script.File == fault.Migration && script.New {
			f.allowSites = slices.Concat(f.allowSites, script.Up, script.Down)
		}
	}
	return f
}
