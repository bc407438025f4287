package rules

import (
	"fmt"

	"chgate/internal/project/config"
	"chgate/internal/project/source"
)

var migrationUnrunnable = &Rule{
	Name: "migration-unrunnable", Level: config.Error,
	Summary:    "The folder's own migration tool cannot run a new file",
	judgesText: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, fault := range p.Source.RefusedFolders() {
			findings = append(findings, unsendableFile(p, fault, "no migration in the folder of "+fault.File+" can be run"))
		}
		for _, fault := range source.CheckScripts(p.Source.Scripts) {
			if !fault.Down {
				findings = append(findings, unsendableFile(p, fault,
					fmt.Sprintf("%s cannot be run, and no later migration will be", fault.Migration)))
			}
		}
		return findings
	},
}
