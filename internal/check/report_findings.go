package check

import (
	"slices"

	"chgate/internal/model/plan"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/rules"
	"chgate/internal/sql/ddl"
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
		if f.OffersPlan {
			shown.FixPlan = step.Shown(r.safePlan(f.Object))
		}
		findings = append(findings, shown.Composed())
	}
	return findings
}

// safePlan is chgate's own way from the base to the head, for one object's pipeline.
func (r *Rehearsal) safePlan(object ddl.Name) []step.Step {
	pipelines, steps := r.Pass.Pipelines, plan.Make(r.Model.Base, r.Model.Head, r.Model.Changes)
	return slices.DeleteFunc(steps, func(s step.Step) bool { return pipelines.Of(s.Object) != pipelines.Of(object) })
}
