package rules

import (
	"fmt"

	"chgate/internal/project/config"
)

var rowsFiltered = &Rule{
	Name: "rows-filtered", Level: config.Warning,
	Summary:   "A view now leaves out rows that it stored",
	symptomOf: []*Rule{groupShared, backlogUnreadable, ingestionStalled},
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, filter := range firstFilters(p) {
			f := atFilter(p, filter)
			f.Consequence = fmt.Sprintf("%s will no longer get some of the rows that it stores today", filter.Sink)
			f.Fix = "If that is meant, tell the table's readers. Otherwise widen the condition."
			findings = append(findings, f)
		}
		return findings
	},
}
