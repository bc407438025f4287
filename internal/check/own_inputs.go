package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/project/source"
	"chgate/report"
)

// runGuarded reviews a change so that the files which it brings cannot switch off its own check.
// A change that brings none is reviewed once. Otherwise it is reviewed again:
//
//   - with the base's samples, fixtures and settings. What only that review finds stays in the report as accepted.
//   - with the head's survey. What only that review finds is added, and nothing is taken away.
func runGuarded(ctx context.Context, change *source.Change, opts Options) (*Result, error) {
	replacesSurvey := change.HeadProduction.Text != change.Production.Text
	if replacesSurvey {
		if _, err := parseSurvey(change.HeadProduction); err != nil {
			return nil, err
		}
		// A change must be able to repair the base's survey.
		if _, err := parseSurvey(change.Production); err != nil {
			change = withSurvey(change, source.File{})
		}
	}
	result, err := runVariant(ctx, change, opts)
	if err != nil || change.Unchanged() {
		return result, err
	}
	r := result.Report
	if replacesSurvey && change.HeadProduction.Path != "" {
		other, err := runVariant(ctx, withSurvey(change, change.HeadProduction), opts)
		if err != nil {
			return nil, err
		}
		addHeavier(r, other.Report.Findings)
		r.Notes = append(r.Notes, fmt.Sprintf(
			"The change brings its own survey, %s. Until that is merged, it can only add findings.", change.HeadProduction.Path))
	}
	if asMerged, files := change.WithMergedAssumptions(); len(files) > 0 {
		other, err := runVariant(ctx, asMerged, opts)
		if err != nil {
			return nil, err
		}
		addAccepted(r, other.Report.Findings, "it is found only without this change's edit of "+strings.Join(files, ", "))
	}
	sortBySeverity(r.Findings)
	return result, nil
}

func withSurvey(change *source.Change, survey source.File) *source.Change {
	other := *change
	other.Production = survey
	return &other
}

// addHeavier adds the findings that a report lacks. One that it has at a lower severity is replaced.
func addHeavier(r *report.Report, findings []report.Finding) {
	r.Findings = slices.DeleteFunc(r.Findings, func(old report.Finding) bool {
		return slices.ContainsFunc(findings, func(f report.Finding) bool { return sameFinding(f, old) && isHeavier(f, old) })
	})
	r.Findings = union(r.Findings, findings, sameFinding)
}

// addAccepted adds, as accepted, the errors and warnings that a report lacks or has at a lower severity.
func addAccepted(r *report.Report, findings []report.Finding, reason string) {
	var removed []report.Finding
	for _, f := range findings {
		stands := slices.ContainsFunc(r.Findings, func(old report.Finding) bool { return sameFinding(f, old) && !isHeavier(f, old) })
		// A gap that new samples close was tried after all.
		if stands || f.Severity == report.Notice || f.Rule == "not-rehearsed" {
			continue
		}
		if f.Allowed == "" {
			f.Allowed, f.Accept, f.AcceptHow = reason, "", ""
		}
		removed = append(removed, f.Composed())
	}
	r.Findings = append(r.Findings, removed...)
}

func sameFinding(a, b report.Finding) bool {
	return a.Rule == b.Rule && a.Object == b.Object && a.File == b.File && a.Line == b.Line
}

// severities are in the order of a report, heaviest first.
var severities = []report.Severity{report.Error, report.Warning, report.Notice}

func compareSeverity(a, b report.Finding) int {
	return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
}

func isHeavier(a, b report.Finding) bool { return compareSeverity(a, b) < 0 }

func sortBySeverity(findings []report.Finding) { slices.SortStableFunc(findings, compareSeverity) }
