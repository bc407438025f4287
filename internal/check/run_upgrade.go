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

// upgrade is what a report gains if the change adds this server's version to clickhouse:, and is empty otherwise.
// Every object is new to that version, so the whole head is rehearsed on it as a first schema. The change answers
// for what the old version does not show too.
func (r *Rehearsal) upgrade(ctx context.Context) (*report.Report, error) {
	files, version := r.subject.whole, r.Server.Requested
	if !slices.Contains(files.NewVersions, version) {
		return &report.Report{}, nil
	}
	first := r.subject.asFirstSchema()
	whole, err := first.rehearse(ctx, r.host)
	if err != nil {
		return nil, err
	}
	if n := len(files.BaseVersions); n > 0 && slices.ContainsFunc(whole.Findings, isFault) {
		if err := whole.dropFaultsOn(ctx, files.BaseVersions[n-1]); err != nil {
			return nil, err
		}
	}
	for i, f := range whole.Findings {
		whole.Findings[i].Cause = fmt.Sprintf("The change adds ClickHouse %s to %s. %s", version, files.ConfigFile, f.Cause)
	}
	gained := whole.outcome()
	gained.Upgrades, gained.Coverage = []string{version}, whole.coverage(whole.changes())
	// The change's own round trips say more of a sink than a first schema's.
	for _, own := range r.roundTrips() {
		gained.RoundTrips = slices.DeleteFunc(gained.RoundTrips, func(trip report.RoundTrip) bool { return trip.Sink == own.Sink })
	}
	return gained, nil
}

// dropFaultsOn takes out of a rehearsal what an older version finds too. A statement that both refuse stays as a notice.
func (r *Rehearsal) dropFaultsOn(ctx context.Context, version string) error {
	return WithServer(ctx, version, r.subject.reachable(), r.subject.opts, func(host *deploy.Host) error {
		old, err := r.subject.rehearse(ctx, host)
		if err != nil {
			return err
		}
		again := *r.Pass
		again.BaseFaults = old.Model.HeadFaults
		r.Judgement = rules.Judge(&again)
		r.Findings = slices.DeleteFunc(r.Findings, func(f rules.Finding) bool {
			isSame := func(other rules.Finding) bool {
				return other.Rule == f.Rule && other.Object == f.Object && other.Place == f.Place
			}
			return isFault(f) && !f.IsRemark() && slices.ContainsFunc(old.Findings, isSame)
		})
		return nil
	})
}

// asFirstSchema is the change from an empty server to the head. Nothing is known of that server's production.
func (s *subject) asFirstSchema() *subject {
	head := s.whole.Head
	empty := head
	empty.Statements, empty.Queries, empty.Dashboards, empty.Fixtures = nil, nil, nil, nil
	first := &source.Change{Base: empty, Head: head, Policy: s.whole.Policy, ConfigFile: s.whole.ConfigFile}
	opts := s.opts
	opts.Positions = nil
	return &subject{reachable: func() *source.Change { return first }, whole: first, opts: opts}
}

// gapRule is the rule whose findings say what was not tried.
const gapRule = "not-rehearsed"

func isFault(f rules.Finding) bool { return f.Rule.Name != gapRule }
