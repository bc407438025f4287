package check

import (
	"context"
	"slices"

	"chgate/internal/project/source"
	"chgate/report"
)

// Run reviews a change on each of its versions, and each variant of its history alone. An error means that it could not.
func Run(ctx context.Context, change *source.Change, opts Options) (*Result, error) {
	mask := PrivateMask(change)
	result, err := runVariants(ctx, change, opts)
	if err != nil {
		return nil, mask.Error(err)
	}
	mask.Report(result.Report)
	return result, nil
}

func runVariants(ctx context.Context, change *source.Change, opts Options) (*Result, error) {
	result, err := runGuarded(ctx, change, opts)
	if err != nil {
		return nil, err
	}
	for _, variant := range change.Variants {
		variant.Policy = change.Policy // flags have been laid over it
		other, err := runGuarded(ctx, variant, opts)
		if err != nil {
			return nil, err
		}
		addVariant(result.Report, other.Report)
	}
	result.Report.Verdict = verdict(result.Report.Findings, change.Policy.FailOn)
	return result, nil
}

// addVariant adds what another variant shows and the report lacks. A server runs one variant, so the plan stays the first one's.
func addVariant(r, other *report.Report) {
	r.Findings = union(r.Findings, other.Findings, sameFinding)
	sortBySeverity(r.Findings)
	r.Changes = union(r.Changes, other.Changes, func(a, b report.Change) bool { return a.Object == b.Object })
	r.RoundTrips = union(r.RoundTrips, other.RoundTrips, func(a, b report.RoundTrip) bool {
		return a.Server == b.Server && a.Source == b.Source && a.Sink == b.Sink && a.Lost == b.Lost && a.Duplicated == b.Duplicated
	})
	r.Notes = union(r.Notes, other.Notes, equal)
	for _, entry := range other.Coverage {
		if at := slices.IndexFunc(r.Coverage, func(c report.Coverage) bool { return c.Object == entry.Object }); at < 0 {
			r.Coverage = append(r.Coverage, entry)
		} else {
			r.Coverage[at].Gaps = union(r.Coverage[at].Gaps, entry.Gaps, equal)
		}
	}
}

func equal(a, b string) bool { return a == b }

// union appends the items of more that the list does not have.
func union[T any](list, more []T, same func(a, b T) bool) []T {
	had := len(list)
	for _, item := range more {
		if !slices.ContainsFunc(list[:had], func(old T) bool { return same(old, item) }) {
			list = append(list, item)
		}
	}
	return list
}
