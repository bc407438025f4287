package rules

import (
	"fmt"
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/project/source"
)

var migrationOutOfOrder = &Rule{
	Name: "migration-out-of-order", Level: config.Error,
	Summary:    "A new migration sorts before one that the base has, or repeats its version",
	judgesText: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, m := range p.Source.Misordered {
			// To make room for a file by renumbering others is one fault, which migration-edited reports.
			isOther := func(e source.Edit) bool { return e.File == m.Other }
			if !m.Repeats && slices.ContainsFunc(editsOf(p, source.Renumbered), isOther) {
				continue
			}
			f := Finding{
				Place:       source.Place{File: m.File, Line: 1},
				Consequence: fmt.Sprintf("a server that has run %s may never run %s", m.Other, m.File),
				Cause:       "The new migration sorts before one that is deployed.",
				Fix:         "Give it a version after the last migration's.",
			}
			if m.Repeats {
				f.Cause = "The two have the same version."
			}
			if m.Line > 0 {
				f.Line = m.Line
				f.Consequence = "Liquibase refuses a changelog in which two changesets have the same author and id"
				f.Cause, f.Fix = "", "Give this one another id."
			}
			for _, s := range slices.Backward(p.Source.Migrations) {
				if s.File == m.File && s.Line >= m.Line {
					f.Place, f.allowSites = s.Place, append(f.allowSites, s)
				}
			}
			findings = append(findings, f)
		}
		return findings
	},
}
