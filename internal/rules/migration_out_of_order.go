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
			if m.StrictIn != "" {
				f.Cause += fmt.Sprintf(" %s tells %s to be strict about that.", m.StrictIn, m.Tool.Name)
			}
			if m.MayRunLate() {
				judgeLateRun(&f, m, p.History.Reordered[m.File])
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

// judgeLateRun rewords the finding for a runner that may run the file after later ones. Harm is what a new server showed.
func judgeLateRun(f *Finding, m source.Misorder, harm string) {
	switch {
	case harm != "":
		f.Consequence = fmt.Sprintf("a new server runs %s before %s, and does not end up like old ones", m.File, m.Other)
		f.Measured = harm
	case m.Tool.HasOwnRunner():
		f.Doubtful = true
		f.Cause += " Whether it still runs is up to the project's own runner."
	default:
		f.Harmless = true
		f.Consequence = fmt.Sprintf("old servers run %s after %s, and end up like new ones", m.File, m.Other)
		f.Fix = fmt.Sprintf("If %s is told to be strict about order, give the file a version after the last migration's.",
			m.Tool.Name)
	}
}
