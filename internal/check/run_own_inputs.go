package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/project/source"
	"chgate/report"
)

// runWithOwnInputs checks a change so that the files which it brings cannot switch off its own check.
// A change that brings none is checked once. Otherwise it is checked again:
//
//   - with the base's samples, fixtures and settings. What only that check finds stays in the report as accepted.
//   - with the head's survey, and with its cloud:. What only that check finds is added, and nothing is taken away.
func runWithOwnInputs(ctx context.Context, change *source.Change, opts Options) (*Result, error) {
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
	result, err := runVersions(ctx, change, opts)
	if err != nil || change.Unchanged() {
		return result, err
	}
	opts.Reload = nil // the fix is that of the first check
	if replacesSurvey && change.HeadProduction.Path != "" {
		other, err := runVersions(ctx, withSurvey(change, change.HeadProduction), opts)
		if err != nil {
			return nil, err
		}
		note := fmt.Sprintf("The change brings its own survey, %s. Until that is merged, it can only add findings.", change.HeadProduction.Path)
		// What that survey would leave untried was tried in the first check.
		added := slices.DeleteFunc(other.Report.Findings, func(f report.Finding) bool { return f.Rule == gapRule })
		result.Report = merge(result.Report, &report.Report{Findings: added, Notes: []string{note}})
	}
	if change.FlipsCloud {
		flipped := *change
		flipped.Base.Server.Cloud, flipped.Head.Server.Cloud = !change.Base.Server.Cloud, !change.Base.Server.Cloud
		other, err := runVersions(ctx, &flipped, opts)
		if err != nil {
			return nil, err
		}
		note := "The change sets cloud: anew. Until that is merged, it can only add findings."
		result.Report = merge(result.Report, &report.Report{Findings: other.Report.Findings, Notes: []string{note}})
	}
	if asMerged, files := change.WithMergedAssumptions(); len(files) > 0 {
		other, err := runVersions(ctx, asMerged, opts)
		if err != nil {
			return nil, err
		}
		addAccepted(result.Report, other.Report.Findings, "it is found only without this change's edit of "+strings.Join(files, ", "))
	}
	return result, nil
}

func withSurvey(change *source.Change, survey source.File) *source.Change {
	other := *change
	other.Production = survey
	return &other
}

// addAccepted adds, as accepted, the errors and warnings that a report lacks or has at a lower severity.
func addAccepted(r *report.Report, findings []report.Finding, reason string) {
	var removed []report.Finding
	for _, f := range findings {
		standsAs := func(old report.Finding) bool { return findingKeyOf(old) == findingKeyOf(f) && !isHeavier(f, old) }
		// A gap that new samples close was tried after all.
		if slices.ContainsFunc(r.Findings, standsAs) || f.Severity == report.Notice || f.Rule == gapRule {
			continue
		}
		if f.Allowed == "" {
			f.Allowed, f.Accept, f.AcceptHow = reason, "", ""
		}
		removed = append(removed, f.Composed())
	}
	r.Findings = append(r.Findings, removed...)
	slices.SortStableFunc(r.Findings, compareFindings)
}
