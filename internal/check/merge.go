package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"chgate/internal/rules"
	"chgate/report"
)

// merge adds to a report what others have and it lacks. The plan, the edges and the layouts stay the first one's.
// Versions, upgrades, variants and a change's own survey all come together here. No report is written to.
func merge(first *report.Report, others ...*report.Report) *report.Report {
	r := *first
	for _, other := range others {
		r.Servers = union(r.Servers, other.Servers)
		r.Upgrades = union(r.Upgrades, other.Upgrades)
		r.Notes = union(r.Notes, other.Notes)
		r.Findings = mergeBy(r.Findings, other.Findings, findingKeyOf, joinFindings)
		r.Changes = mergeBy(r.Changes, other.Changes, func(c report.Change) string { return c.Object }, keepFirst)
		r.Coverage = mergeBy(r.Coverage, other.Coverage, func(c report.Coverage) string { return c.Object }, joinCoverage)
		r.RoundTrips = mergeBy(r.RoundTrips, other.RoundTrips, tripKeyOf, keepFirst)
	}
	slices.SortStableFunc(r.Findings, compareFindings)
	return &r
}

// joinRepeats makes one finding of those that say the same at several places: in each variant of a history, or at
// each statement of one backfill. The first names the places of the others.
func joinRepeats(findings []report.Finding, variantOf func(file string) int) []report.Finding {
	var joined []report.Finding
	first := map[repeatKey]int{}
	for _, f := range findings {
		key := repeatKeyOf(f)
		i, isRepeat := first[key]
		if !isRepeat || variantOf(f.File) == variantOf(joined[i].File) && tellsMore(f, joined[i]) {
			first[key], joined = len(joined), append(joined, f)
			continue
		}
		joined[i].AlsoAt = append(joined[i].AlsoAt, fmt.Sprintf("%s:%d", f.File, f.Line))
		if joined[i].AcceptHow == rules.AboveTheStatement {
			joined[i].AcceptHow = "add above each of these statements"
			joined[i] = joined[i].Composed()
		}
	}
	return joined
}

// repeatKey is equal for findings that say the same, wherever they stand.
type repeatKey struct {
	rule, object, consequence, servers, acceptHow string
	severity                                      report.Severity
	accepted, fixed                               bool
}

func repeatKeyOf(f report.Finding) repeatKey {
	return repeatKey{
		rule: f.Rule, object: f.Object, consequence: strings.ReplaceAll(f.Consequence, path.Dir(f.File)+"/", ""),
		servers: strings.Join(f.Servers, " "), acceptHow: f.AcceptHow,
		severity: f.Severity, accepted: f.Allowed != "", fixed: f.Fixed,
	}
}

// tellsMore reports whether a finding would lose something as a mere place in another of its variant. Each refusal
// has an error of its own, each allow line a reason, and a file in another folder is another file.
func tellsMore(f, first report.Finding) bool {
	return f.Rule == "apply-failed" || f.Allowed != first.Allowed || f.Remedy != first.Remedy || f.Consequence != first.Consequence
}

// mergeBy is a new list with the items of both. Two items with one key are joined. Where a list has several
// items with a key, the first meets the first, the second the second, and so on.
func mergeBy[T any, K comparable](list, more []T, key func(T) K, join func(a, b T) T) []T {
	unmatched := map[K][]int{}
	for i, item := range list {
		unmatched[key(item)] = append(unmatched[key(item)], i)
	}
	merged := slices.Clone(list)
	for _, item := range more {
		if at := unmatched[key(item)]; len(at) > 0 {
			merged[at[0]], unmatched[key(item)] = join(merged[at[0]], item), at[1:]
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}

func keepFirst[T any](a, _ T) T { return a }

func union[T comparable](list, more []T) []T {
	return mergeBy(list, more, func(item T) T { return item }, keepFirst)
}

func joinCoverage(a, b report.Coverage) report.Coverage {
	a.Gaps = union(a.Gaps, b.Gaps)
	return a
}

// tripKey tells round trips apart. Two of one path are both shown if their harm differs.
type tripKey struct {
	server, source, sink string
	lost, duplicated     int
}

func tripKeyOf(t report.RoundTrip) tripKey {
	return tripKey{t.Server, t.Source, t.Sink, t.Lost, t.Duplicated}
}

// findingKey is equal for the findings of one fault in several reports.
type findingKey struct {
	rule, object, file string
	line               int
}

func findingKeyOf(f report.Finding) findingKey { return findingKey{f.Rule, f.Object, f.File, f.Line} }

// joinFindings makes one finding of two. It has the words of the heavier, and what each server measured.
func joinFindings(a, b report.Finding) report.Finding {
	joined, lighter := a, b
	if isHeavier(b, a) {
		joined, lighter = b, a
	}
	// Another measurement on the same server would repeat or contradict the one that the words go with.
	if len(union(joined.Servers, lighter.Servers)) == len(joined.Servers) {
		return joined
	}
	joined.Servers = union(a.Servers, b.Servers)
	joined.Measurements = mergeBy(a.Measurements, b.Measurements, func(m report.Measurement) string { return m.Text }, joinMeasurements)
	if len(joined.Measurements) > 0 {
		joined.Evidence = report.Measured
	}
	return joined.Composed()
}

func joinMeasurements(a, b report.Measurement) report.Measurement {
	a.Servers = union(a.Servers, b.Servers)
	return a
}

// severities are in the order of a report, heaviest first.
var severities = []report.Severity{report.Error, report.Warning, report.Notice}

func isHeavier(a, b report.Finding) bool {
	return slices.Index(severities, a.Severity) < slices.Index(severities, b.Severity)
}

// compareFindings orders by severity, then as the list of rules does, and then by place.
func compareFindings(a, b report.Finding) int {
	rank := func(f report.Finding) int {
		return slices.IndexFunc(rules.All, func(rule *rules.Rule) bool { return rule.Name == f.Rule })
	}
	return cmp.Or(
		slices.Index(severities, a.Severity)-slices.Index(severities, b.Severity),
		rank(a)-rank(b),
		cmp.Compare(a.File, b.File),
		a.Line-b.Line,
	)
}
