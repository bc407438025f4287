package rules

import (
	"fmt"

	"chgate/internal/project/config"
	"chgate/internal/project/source"
)

var fileUnlisted = &Rule{
	Name: "file-unlisted", Level: config.Notice,
	Summary:          "A file still exists, and has left the schema's paths",
	judgesText:       true,
	acceptedInConfig: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, file := range p.Source.Unlisted {
			findings = append(findings, Finding{
				Place:       source.Place{File: file, Line: 1},
				Consequence: fmt.Sprintf("%s is no longer checked. What it declares is not taken to be dropped", file),
				Fix:         fmt.Sprintf("If it is still deployed, list it under schema: in %s.", p.Source.ConfigFile),
			})
		}
		return findings
	},
}
