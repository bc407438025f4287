package rules

import (
	"fmt"

	"chgate/internal/project/config"
	"chgate/internal/project/source"
)

var fileIgnored = &Rule{
	Name: "file-ignored", Level: config.Warning,
	Summary:          "A new or edited file lies among migrations, under a name that their tool does not run",
	judgesText:       true,
	acceptedInConfig: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, stray := range p.Source.Ignored {
			findings = append(findings, Finding{
				Place: source.Place{File: stray.File, Line: 1}, Harmless: !stray.HasOwnVersion,
				Consequence: fmt.Sprintf("%s does not run %s, so servers will not get it and it is not checked", stray.Tool,
					stray.File),
				Fix: fmt.Sprintf("If it is a migration, name it as the others are named. "+
					"If something else runs it, name the file itself under schema: in %s.", p.Source.ConfigFile),
			})
		}
		return findings
	},
}
