// Package check takes a change from its statements to a report: it reads both sides on
// each server, plans, rehearses and judges. Every command that does any of that does it here.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/project/appquery"
	"chgate/internal/project/config"
	"chgate/internal/project/production"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/internal/scenario"
	"chgate/internal/sql/lex"
	"chgate/report"
	"chgate/sandbox"
)

// Options says where to review a change. The versions are those of its policy.
type Options struct {
	Sandbox sandbox.Kind
	Images  sandbox.Images
	// Positions, if set, looks offsets up on production's brokers. The same sources must always give the same answer.
	Positions func([]stream.Subscription) ([]stream.Position, error)
	// Progress, if set, may be called from several goroutines.
	Progress func(stage string)
	// Stock rehearses with ClickHouse's own consumer settings. The benchmark compares with it.
	Stock bool
}

// Result is a report, and the model that its changes and plan come from.
type Result struct {
	Report *report.Report
	// Model is nil when nothing changed. Unlike the report, it holds secrets.
	Model *Model
	// Steps are what the report's plan shows.
	Steps []step.Step
}

// subject is what every server reviews.
type subject struct {
	// change has only the statements that the change can reach, and whole has them all.
	change, whole *source.Change
	survey        *production.Survey
	Options
}

// runVariant reviews a change on each of its versions, side by side.
func runVariant(ctx context.Context, change *source.Change, opts Options) (*Result, error) {
	if opts.Progress == nil {
		opts.Progress = func(string) {}
	}
	survey, err := parseSurvey(change.Production)
	if err != nil {
		return nil, err
	}
	if change.Unchanged() {
		findings := rules.JudgeFiles(change)
		return &Result{Report: unchanged(change, findings)}, nil
	}
	if _, err := appquery.Of(&change.Head); err != nil {
		return nil, err
	}
	s := subject{change: scope.Narrow(change), whole: change, survey: survey, Options: opts}
	runs := make([]*run, len(change.Policy.ClickHouse))
	group, ctx := errgroup.WithContext(ctx)
	for i, version := range change.Policy.ClickHouse {
		group.Go(func() error {
			return WithServer(ctx, version, s.change, opts, func(server *deploy.Server) (err error) {
				if runs[i], err = s.review(ctx, server, version); err != nil {
					return err
				}
				return s.upgrade(ctx, server, runs[i])
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	result := merge(s.change, runs)
	noteUpgrades(result.Report, runs)
	return result, nil
}

func parseSurvey(file source.File) (*production.Survey, error) {
	if file.Path == "" {
		return nil, nil
	}
	survey, err := production.Parse(file.Path, file.Text)
	if fault, ok := errors.AsType[*config.Fault](err); ok {
		return nil, &source.InputError{Place: source.Place{File: file.Path, Line: fault.Line}, Cause: fault.Cause}
	}
	return survey, err
}

// WithServer starts a sandbox that suits a change, and stops it when use returns.
func WithServer(ctx context.Context, version string, change *source.Change, opts Options, use func(*deploy.Server) error) (err error) {
	if opts.Progress != nil {
		opts.Progress("starting ClickHouse " + version)
	}
	usesBuckets := slices.ContainsFunc(slices.Concat(change.Base.Statements, change.Head.Statements), func(s source.Statement) bool {
		return slices.ContainsFunc(lex.Code(s.SQL), func(t lex.Token) bool { return t.Is(stream.S3Queue, "AzureQueue") })
	})
	sb, err := sandbox.Start(ctx, sandbox.Options{
		Kind: opts.Sandbox, Version: version, Images: opts.Images, KeepRows: true, ObjectStore: usesBuckets, Progress: opts.Progress,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sb.Close()) }()
	server, err := deploy.Open(ctx, sb)
	if err == nil {
		err = use(server)
	}
	if err != nil {
		return fmt.Errorf("on ClickHouse %s: %w", version, err)
	}
	return nil
}

// run is the review on one server.
type run struct {
	server report.Server
	*Model
	judged   *rules.Pass
	findings []rules.Finding
	// gaps are the findings of not-rehearsed, even where the policy turns that rule off.
	gaps []rules.Finding
	// upgraded is the review of the whole schema, if the change adds this version.
	upgraded *run
}

func (s subject) review(ctx context.Context, server *deploy.Server, version string) (*run, error) {
	progress := func(stage string) { s.Progress(version + ": " + stage) }
	progress("applying the base and the head")
	model, err := Read(ctx, server, s.change)
	if err != nil {
		return nil, err
	}
	judged := &rules.Pass{
		Change: model.toJudge(s.survey), WholeBase: &s.whole.Base, Target: server.Target,
		BaseFaults: model.BaseFaults, HeadFaults: model.HeadFaults, History: model.History,
	}
	judged.Evidence, err = scenario.Run(ctx, server, model.toRehearse(judged.Change), scenario.Options{Progress: progress, Stock: s.Stock})
	if err != nil {
		return nil, err
	}
	if s.Positions != nil {
		positions, err := s.Positions(rules.OffsetsWanted(judged))
		judged.Offsets = &rules.Offsets{Positions: positions, Err: err}
	}
	judgement := rules.Judge(judged)
	return &run{
		server: report.Server{Requested: version, Actual: server.Version, Sandbox: string(server.Kind)},
		Model:  model, judged: judged, findings: judgement.Findings, gaps: judgement.Gaps,
	}, nil
}
