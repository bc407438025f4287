// Package review takes a change from its statements to a report: it reads both sides on
// each server, plans, rehearses and judges. Every command that does any of that does it here.
package review

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/ddl"
	"chgate/internal/deploy"
	"chgate/internal/lex"
	"chgate/internal/plan"
	"chgate/internal/rehearse"
	"chgate/internal/rules"
	"chgate/internal/schema"
	"chgate/internal/scope"
	"chgate/internal/source"
	"chgate/internal/step"
	"chgate/internal/stream"
	"chgate/report"
	"chgate/sandbox"
)

// Options says where to review a change. The versions are those of its policy.
type Options struct {
	Sandbox sandbox.Kind
	Images  sandbox.Images
	// Production, if set, gives each server's rules their view of the real brokers.
	Production func() *rules.Production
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
}

// Run reviews a change on each of its versions, side by side. An error means that it could not.
func Run(ctx context.Context, change *source.Change, opts Options) (*Result, error) {
	if opts.Progress == nil {
		opts.Progress = func(string) {}
	}
	if change.Unchanged() {
		empty := schema.New(nil)
		findings := rules.Judge(&rules.Case{Change: change, Base: empty, Head: empty, Pipelines: scope.NewPipelines(nil)})
		return &Result{Report: unchanged(change, findings)}, nil
	}
	change = scope.Narrow(change)
	runs := make([]*run, len(change.Policy.ClickHouse))
	group, ctx := errgroup.WithContext(ctx)
	for i, version := range change.Policy.ClickHouse {
		group.Go(func() error {
			return WithServer(ctx, version, change, opts, func(server *deploy.Server) (err error) {
				runs[i], err = review(ctx, server, version, change, opts)
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, errors.New(newScrubber(change).text(err.Error()))
	}
	return merge(change, runs), nil
}

// WithServer starts a sandbox that suits a change, and stops it when use returns.
func WithServer(ctx context.Context, version string, change *source.Change, opts Options, use func(*deploy.Server) error) (err error) {
	if opts.Progress != nil {
		opts.Progress("starting ClickHouse " + version)
	}
	usesS3 := slices.ContainsFunc(slices.Concat(change.Base.Statements, change.Head.Statements), func(s source.Statement) bool {
		return slices.ContainsFunc(lex.Code(s.SQL), func(t lex.Token) bool { return t.Is(stream.S3Queue) })
	})
	sb, err := sandbox.Start(ctx, sandbox.Options{
		Kind: opts.Sandbox, Version: version, Images: opts.Images, KeepRows: true, ObjectStore: usesS3, Progress: opts.Progress,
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
	judged   *rules.Case
	findings []rules.Finding
}

func review(ctx context.Context, server *deploy.Server, version string, change *source.Change, opts Options) (*run, error) {
	progress := func(stage string) { opts.Progress(version + ": " + stage) }
	progress("applying the base and the head")
	model, err := Read(ctx, server, change)
	if err != nil {
		return nil, err
	}
	in := model.rehearsal(change)
	in.Progress, in.Stock = progress, opts.Stock
	evidence := &rehearse.Evidence{}
	if len(in.Steps) > 0 {
		if evidence, err = rehearse.Run(ctx, server, in); err != nil {
			return nil, err
		}
	}
	judged := &rules.Case{
		Change: change, Base: in.Base, Head: in.Head, Changes: model.Changes, BaseFaults: model.BaseFaults, HeadFaults: model.HeadFaults,
		Squashed: model.squashed, Steps: in.Steps, Pipelines: in.Pipelines, Target: server.Target, Evidence: *evidence,
	}
	// The rules also see the pipelines that did not apply, which the rehearsal leaves out.
	judged.Base, judged.Head = model.Base.Only(model.touched(in.Pipelines)), model.Head.Only(model.touched(in.Pipelines))
	if opts.Production != nil {
		judged.Production = opts.Production()
	}
	return &run{
		server: report.Server{Requested: version, Actual: server.Version, Sandbox: string(server.Kind)},
		Model:  model, judged: judged, findings: rules.Judge(judged),
	}, nil
}

// steps are the migrations and then the plan, as the rehearsal runs them.
func (m *Model) steps() []rehearse.Step {
	var steps []rehearse.Step
	for _, s := range m.Migrations {
		steps = append(steps, rehearse.Step{Statement: s})
	}
	for _, s := range m.Plan {
		if s.Origin != step.ByHand {
			steps = append(steps, rehearse.Step{Statement: s.Source, Planned: true, Object: s.Object})
		}
	}
	return steps
}

// rehearsal cuts the model down to the pipelines that the change touches and that apply.
func (m *Model) rehearsal(change *source.Change) rehearse.Input {
	steps := m.steps()
	statements := make([]source.Statement, len(steps))
	for i, step := range steps {
		statements[i] = step.Statement
	}
	for _, fault := range m.HeadFaults {
		statements = append(statements, fault.Statement)
	}
	pipelines := scope.NewPipelines(statements, m.Base, m.Head)
	for _, step := range steps {
		if name := ddl.Parse(step.SQL, step.Database).Name(); step.Planned && name.Object != "" {
			pipelines.Join(step.Object, name)
		}
	}
	refused := map[ddl.Name]bool{}
	for _, fault := range m.HeadFaults {
		if !fault.Tolerated && !slices.ContainsFunc(m.BaseFaults, func(old deploy.Fault) bool { return old.Statement.SQL == fault.Statement.SQL }) {
			refused[pipelines.Of(fault.Object)] = true
		}
	}
	in := rehearse.Input{BaseSide: &change.Base, HeadSide: &change.Head, Changes: m.Changes, Pipelines: pipelines, Still: map[ddl.Name]bool{}}
	for _, step := range steps {
		parsed := ddl.Parse(step.SQL, step.Database)
		if parsed.Kind != ddl.Database {
			// A statement that names nothing, such as SYSTEM, is only parsed, and that has been done.
			step.Pipeline = pipelines.Of(parsed.Name())
		}
		if len(parsed.Names) > 0 && !refused[pipelines.Of(parsed.Name())] {
			in.Steps = append(in.Steps, step)
		}
	}
	for _, pair := range slices.Concat(rules.SharedGroups(m.Base), rules.SharedGroups(m.Head)) {
		in.Still[pipelines.Of(pair[0].Name)] = true
	}
	touched := m.touched(pipelines)
	keep := func(o *schema.Object) bool { return touched(o) && !refused[pipelines.Of(o.Name)] }
	in.Base, in.Head = m.Base.Only(keep), m.Head.Only(keep)
	return in
}

// touched picks the objects in a pipeline that changes, or that a step acts on.
func (m *Model) touched(pipelines *scope.Pipelines) func(*schema.Object) bool {
	touched, databases := map[ddl.Name]bool{}, map[string]bool{}
	for _, c := range m.Changes {
		touched[pipelines.Of(c.Name())] = true
	}
	for _, step := range m.steps() {
		parsed := ddl.Parse(step.SQL, step.Database)
		for _, name := range parsed.Names {
			touched[pipelines.Of(name)] = true
			databases[name.Database] = databases[name.Database] || parsed.Kind == ddl.Database && parsed.Verb != ddl.Create
		}
	}
	for _, o := range m.Base.Objects() {
		touched[pipelines.Of(o.Name)] = touched[pipelines.Of(o.Name)] || databases[o.Name.Database]
	}
	return func(o *schema.Object) bool { return touched[pipelines.Of(o.Name)] }
}

// safePlan is chgate's own way from the base to the head, for one pipeline.
func (r *run) safePlan(object ddl.Name) []step.Step {
	pipelines := r.judged.Pipelines
	return slices.DeleteFunc(plan.Make(r.Base, r.Head, r.Changes), func(s step.Step) bool { return pipelines.Of(s.Object) != pipelines.Of(object) })
}
