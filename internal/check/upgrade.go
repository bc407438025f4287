package check

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/report"
)

// A change that adds a version to clickhouse: is an upgrade. Every object is new to that version,
// so the whole head is reviewed on it as a first schema, and answers for what the old version does not show too.

// upgrade adds the review of the whole schema to a run, if the change adds its version.
func (s subject) upgrade(ctx context.Context, server *deploy.Server, r *run) error {
	version := r.server.Requested
	if !slices.Contains(s.whole.NewVersions, version) {
		return nil
	}
	first := s.asFirstSchema()
	whole, err := first.review(ctx, server, version)
	if err != nil {
		return err
	}
	if err := first.withoutOldFaults(ctx, whole, s.whole.BaseVersions); err != nil {
		return err
	}
	for _, f := range whole.findings {
		if i := slices.IndexFunc(r.findings, sameAs(f)); i >= 0 && !r.findings[i].IsRemark() {
			continue
		}
		f.Cause, f.OffersPlan = fmt.Sprintf("The change adds ClickHouse %s to %s. %s", version, s.whole.ConfigFile, f.Cause), false
		r.findings = append(slices.DeleteFunc(r.findings, sameAs(f)), f)
	}
	r.upgraded = whole
	return nil
}

// withoutOldFaults takes out of a review what the base's last version finds too. A statement that both refuse stays as a notice.
func (s subject) withoutOldFaults(ctx context.Context, whole *run, versions []string) error {
	if !slices.ContainsFunc(whole.findings, isNoGap) || len(versions) == 0 {
		return nil
	}
	old := versions[len(versions)-1]
	return WithServer(ctx, old, s.change, s.Options, func(server *deploy.Server) error {
		before, err := s.review(ctx, server, old)
		if err != nil {
			return err
		}
		again := *whole.judged
		again.BaseFaults = before.HeadFaults
		judgement := rules.Judge(&again)
		whole.gaps = judgement.Gaps
		whole.findings = slices.DeleteFunc(judgement.Findings, func(f rules.Finding) bool {
			return isNoGap(f) && !f.IsRemark() && slices.ContainsFunc(before.findings, sameAs(f))
		})
		return nil
	})
}

// asFirstSchema is the change from an empty server to the head.
func (s subject) asFirstSchema() subject {
	head := s.whole.Head
	empty := head
	empty.Statements, empty.Queries, empty.Dashboards, empty.Fixtures = nil, nil, nil, nil
	first := &source.Change{Base: empty, Head: head, Policy: s.whole.Policy, ConfigFile: s.whole.ConfigFile}
	s.change, s.whole, s.survey, s.Positions = first, first, nil, nil
	return s
}

func isNoGap(f rules.Finding) bool { return f.Rule.Name != "not-rehearsed" }

func sameAs(f rules.Finding) func(rules.Finding) bool {
	return func(other rules.Finding) bool {
		return other.Rule == f.Rule && other.Object == f.Object && other.Place == f.Place
	}
}

// noteUpgrades names the new versions in a report, and adds what was tried on the objects that did not change.
func noteUpgrades(r *report.Report, runs []*run) {
	for _, on := range runs {
		if on.upgraded == nil {
			continue
		}
		r.Upgrades = append(r.Upgrades, on.server.Requested)
		whole := merge(on.upgraded.judged.Source, []*run{on.upgraded}).Report
		r.Coverage = union(r.Coverage, whole.Coverage, func(a, b report.Coverage) bool { return a.Object == b.Object })
		r.RoundTrips = union(r.RoundTrips, whole.RoundTrips, func(a, b report.RoundTrip) bool { return a.Server == b.Server && a.Sink == b.Sink })
	}
}
