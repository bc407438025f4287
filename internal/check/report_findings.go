package check

import (
	"chgate/internal/project/config"
	"chgate/internal/rules"
	"chgate/report"
)

// shownFinding is a finding as a report has it, without what only a server can add.
func shownFinding(f rules.Finding) report.Finding {
	return report.Finding{
		Rule: f.Rule.Name, Severity: report.Severity(f.Level), Evidence: report.Inferred,
		Object: f.Object.String(), File: f.File, Line: f.Line, InBase: f.InBase,
		Consequence: f.Consequence, Cause: f.Cause, Remedy: f.Fix, Paste: f.Paste,
		Accept: f.Accept, AcceptHow: f.AcceptHow, Allowed: f.Allowed,
		Workaround: f.Workaround, Before: f.Before, After: f.After, Minor: f.Minor && f.Level == config.Notice,
	}
}

func (r *Rehearsal) shownFindings() []report.Finding {
	var findings []report.Finding
	for _, f := range r.Findings {
		shown := shownFinding(f)
		shown.Servers = []string{r.Server.Requested}
		if f.Measured != "" {
			shown.Evidence = report.Measured
			shown.Measurements = []report.Measurement{{Text: f.Measured, Servers: []string{r.Server.String()}}}
		}
		findings = append(findings, shown.Composed())
	}
	return findings
}
