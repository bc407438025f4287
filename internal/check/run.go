package check

import (
	"context"
	"errors"
	"sync"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/scope"
	"chgate/internal/project/config"
	"chgate/internal/project/production"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/internal/scenario"
	"chgate/report"
)

// Rehearsal is one change on one server: what the scenarios showed, and what the rules found.
// It holds secrets. A report that is made from it must go through PrivateMask.
type Rehearsal struct {
	Server report.Server
	Model  *Model
	// Pass has the change and its evidence.
	Pass *rules.Pass
	rules.Judgement

	subject *subject
	host    *deploy.Host
}

// Rehearse reads a change on a running server, puts it through the scenarios, and judges it.
// It empties the server first, so one server can take one change after another.
func Rehearse(ctx context.Context, host *deploy.Host, files *source.Change, opts Options) (*Rehearsal, error) {
	s, err := newSubject(files, opts)
	if err != nil {
		return nil, err
	}
	return s.rehearse(ctx, host)
}

// subject is what every server checks.
type subject struct {
	// whole has all the statements, and reachable only those that the change can reach.
	whole     *source.Change
	reachable func() *source.Change
	survey    *production.Survey
	opts      Options
	// wayThere, if set, is the evidence of the same files with another way back.
	wayThere *scenario.Evidence
}

func newSubject(files *source.Change, opts Options) (*subject, error) {
	survey, err := parseSurvey(files.Production)
	if err != nil {
		return nil, err
	}
	reachable := meanwhile(func() *source.Change { return scope.Narrow(files) })
	return &subject{reachable: reachable, whole: files, survey: survey, opts: opts}, nil
}

// meanwhile starts to work a value out, and gives the function that waits for it. That fills the time spent waiting for a server.
func meanwhile[T any](work func() T) func() T {
	value := sync.OnceValue(work)
	go value()
	return value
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

func (s *subject) rehearse(ctx context.Context, host *deploy.Host) (*Rehearsal, error) {
	s.opts.progress(host.Requested + ": applying the base and the head")
	model, err := Read(ctx, host, s.reachable())
	if err != nil {
		return nil, err
	}
	wholeBase := meanwhile(func() rules.WholeBase { return rules.NewWholeBase(&s.whole.Base) })
	// The scenarios get what the sandbox can run of the change, and the rules get all of it.
	c := model.toJudge(s.survey)
	progress := func(stage string) { s.opts.progress(host.Requested + ": " + stage) }
	how := scenario.Options{Progress: progress, Stock: s.opts.Stock, Memory: s.opts.memory, WayThere: s.wayThere}
	evidence, err := scenario.Run(ctx, host, model.toRehearse(c), how)
	if err != nil {
		return nil, err
	}
	pass := &rules.Pass{
		Change: c, Evidence: evidence, WholeBase: wholeBase(), Target: host.Target,
		BaseFaults: model.BaseFaults, HeadFaults: model.HeadFaults, History: model.History,
	}
	if s.opts.Positions != nil {
		positions, err := s.opts.Positions(rules.OffsetsWanted(pass))
		pass.Offsets = &rules.Offsets{Positions: positions, Err: err}
	}
	return &Rehearsal{
		Server: report.Server{Requested: host.Requested, Actual: host.Version, Sandbox: string(host.Kind)},
		Model:  model, Pass: pass, Judgement: rules.Judge(pass), subject: s, host: host,
	}, nil
}
