// Package check takes a change from its files to a report. Every command that reads, plans or rehearses does it here.
//
// A check has three main parts, and the files are named after them:
//
//   - Read applies both sides to a server, compares them and plans. It gives a Model.
//   - Rehearse runs the scenarios on the model's change, and has the rules judge it. It gives a Rehearsal, which the
//     report_ files put into words.
//   - merge makes one report of all the rehearsals: of each version, each upgrade and each variant of the history.
//
// While the servers still run, fix.go looks for a fix. It writes the repairs of package fix into the change's files,
// in memory, and rehearses those in the same way. fix_proof.go says what a repair must show to be offered.
package check

import (
	"context"
	"errors"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/project/appquery"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rows/trace"
	"chgate/internal/rules"
	"chgate/internal/sql/secret"
	"chgate/report"
	"chgate/sandbox"
)

// Options says where to check a change. The versions are those of its policy.
type Options struct {
	Sandbox sandbox.Kind
	Images  sandbox.Images
	// Positions, if set, looks offsets up on production's brokers. The same sources must always give the same answer.
	Positions func([]stream.Subscription) ([]stream.Position, error)
	// Progress, if set, may be called from several goroutines.
	Progress func(stage string)
	// Reload, if set, has a fix sought. It reads the change again, with some texts in the place of the head's files.
	Reload func(ctx context.Context, headFiles map[string]string) (*source.Change, error)
	// Patient has a fix rehearsed however large it is.
	Patient bool
	// Stock rehearses with ClickHouse's own consumer settings. The benchmark compares with it.
	Stock bool

	// memory is shared by all the rehearsals of one check.
	memory *trace.Memory
}

func (o Options) progress(stage string) {
	if o.Progress != nil {
		o.Progress(stage)
	}
}

// Result is a report, and the model that its changes and plan come from.
type Result struct {
	Report *report.Report
	// Model is nil when nothing changed. Unlike the report, it holds secrets.
	Model *Model
	// Steps are what the report's plan shows.
	Steps []step.Step
	// FixedFiles are those of the report's fix, with their secrets.
	FixedFiles []report.FixedFile
}

// Run checks a change on each of its versions, and each variant of its history alone. An error means that it could not.
func Run(ctx context.Context, files *source.Change, opts Options) (*Result, error) {
	mask := meanwhile(func() *secret.Mask { return PrivateMask(files) })
	opts.memory = &trace.Memory{}
	result, err := runWithOwnInputs(ctx, files, opts)
	if err != nil {
		return nil, mask().Error(err)
	}
	// A server runs one variant, so the plan stays the first one's.
	for _, variant := range files.Variants {
		variant.Policy = files.Policy // flags have been laid over it
		other, err := runWithOwnInputs(ctx, variant, opts)
		if err != nil {
			return nil, mask().Error(err)
		}
		result.Report.Fix = joinFixes(result.Report.Fix, other.Report)
		result.Report = merge(result.Report, other.Report)
	}
	result.Report.Findings = joinRepeats(result.Report.Findings, files.VariantOf)
	result.Report.Verdict = verdict(result.Report.Findings, files.Policy.FailOn)
	if fix := result.Report.Fix; fix != nil {
		result.FixedFiles = maskFix(fix, mask())
	}
	mask().Report(result.Report)
	return result, nil
}

// runVersions checks one variant on each of its versions, side by side.
func runVersions(ctx context.Context, files *source.Change, opts Options) (_ *Result, err error) {
	if files.Unchanged() {
		return judgeUnchanged(files)
	}
	s, err := newSubject(files, opts)
	if err != nil {
		return nil, err
	}
	if _, err := appquery.Of(&files.Head); err != nil {
		return nil, err
	}
	servers, err := startServers(ctx, files.Policy.ClickHouse, hasObjectQueue(files) && hasObjectQueue(s.reachable()), opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, servers.close()) }()
	rehearsals, upgrades := make([]*Rehearsal, len(servers)), make([]*report.Report, len(servers))
	err = servers.each(ctx, func(ctx context.Context, i int) (err error) {
		if rehearsals[i], err = s.rehearse(ctx, servers[i].Host); err != nil {
			return err
		}
		upgrades[i], err = rehearsals[i].upgrade(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	result := resultOf(rehearsals, upgrades)
	if opts.Reload == nil {
		return result, nil
	}
	return result, seekFix(ctx, result.Report, rehearsals, servers, opts)
}

// judgeUnchanged reports on a change that leaves every statement as it is. It starts no server.
func judgeUnchanged(files *source.Change) (*Result, error) {
	if _, err := parseSurvey(files.Production); err != nil {
		return nil, err
	}
	found := &report.Report{}
	for _, f := range rules.JudgeFiles(files) {
		found.Findings = append(found.Findings, shownFinding(f).Composed())
	}
	return &Result{Report: merge(newReport(files), found)}, nil
}

// leadOf is the rehearsal that speaks for all: that of the last server which accepts the head.
func leadOf(rehearsals []*Rehearsal) *Rehearsal {
	for _, r := range slices.Backward(rehearsals) {
		if r.Model.headApplies() {
			return r
		}
	}
	return rehearsals[len(rehearsals)-1]
}

// resultOf merges the rehearsals of one variant. The changes and the plan are those of the lead.
func resultOf(rehearsals []*Rehearsal, upgrades []*report.Report) *Result {
	lead := leadOf(rehearsals).besideOthers(rehearsals)
	var outcomes []*report.Report
	for _, r := range rehearsals {
		outcomes = append(outcomes, r.besideOthers(rehearsals).outcome())
	}
	steps := lead.withOffsetCopies()
	merged := merge(lead.description(steps), slices.Concat(outcomes, upgrades)...)
	merged.Edges = lead.edges(merged.Findings)
	return &Result{Report: merged, Model: lead.Model, Steps: steps}
}

func verdict(findings []report.Finding, failOn config.Level) report.Verdict {
	blocks := func(f report.Finding) bool {
		return f.Allowed == "" && (f.Severity == report.Error || f.Severity == report.Warning && failOn == config.Warning)
	}
	if failOn != config.Never && slices.ContainsFunc(findings, blocks) {
		return report.Fail
	}
	return report.Pass
}
