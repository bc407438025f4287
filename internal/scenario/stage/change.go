package stage

import (
	"context"
	"errors"
	"slices"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Env is where and how the scenarios run.
type Env struct {
	Host *deploy.Host
	// Progress is told of each part of the work as it starts.
	Progress func(doing string)
	// Stock keeps ClickHouse's own consumer settings, which are far slower.
	Stock bool
	// Memory, if set, has what the check's earlier runs have shown.
	Memory *trace.Memory
	// Alone keeps all work on Host.
	Alone bool
}

// Under is the same environment, with a heading before each word of progress.
func (e Env) Under(heading string) Env {
	progress := e.Progress
	e.Progress = func(doing string) { progress(heading + ": " + doing) }
	return e
}

// Job is work for SideBySide, which picks the server of its Env.
type Job func(context.Context, Env) error

// SideBySide does jobs that do not depend on each other, on the spare servers too where there are any.
func (e Env) SideBySide(ctx context.Context, jobs ...Job) error {
	if e.Alone {
		for _, job := range jobs {
			if err := job(ctx, e); err != nil {
				return err
			}
		}
		return nil
	}
	onHosts := make([]deploy.Job, len(jobs))
	for i, job := range jobs {
		onHosts[i] = func(ctx context.Context, host *deploy.Host) error {
			there := e
			there.Host = host
			return job(ctx, there)
		}
	}
	return e.Host.SideBySide(ctx, onHosts...)
}

// FromBase is a run that starts from a change's base.
func FromBase(c *change.Change, events ...Event) Setup {
	return Setup{Start: c.Base, Side: &c.Source.Base, Other: c.Head, Steps: c.Steps, Pipelines: c.Pipelines, Events: events}
}

// ExecAll runs steps with nothing in between, each pipeline beside the others.
func ExecAll(steps []int) Event {
	return func(ctx context.Context, s *Stage) error {
		for _, round := range s.Setup.Pipelines.Rounds(s.Setup.Steps, steps) {
			if err := s.Play(ctx, Exec(round...)); err != nil {
				return err
			}
		}
		return nil
	}
}

// Accepted is the part of a change in which the server refused none of these steps.
// A refused step on a whole database leaves nothing.
func Accepted(c *change.Change, failures []trace.Failure) *change.Change {
	if len(failures) == 0 {
		return c
	}
	run := trace.Trace{Failures: failures}
	accepted := func(pipeline scope.Pipeline) bool { return !run.Failed(c.Steps, c.Pipelines, pipeline) }
	return c.Only(accepted).OnlySteps(func(i int) bool { return accepted(c.PipelineOf(i)) })
}

// Differences compares two schemas, of which a run may have left either. It leaves out what only the sandbox causes.
func Differences(ctx context.Context, host *deploy.Host, from, to *schema.Schema) (changes []diff.Change, err error) {
	same := func(a, b string) bool {
		a, b = adapt.Frozen(a, generate.Now), adapt.Frozen(b, generate.Now)
		if lex.Code(a).Key() == lex.Code(b).Key() {
			return true
		}
		equal, sameErr := host.Same(ctx, a, b)
		err = errors.Join(err, sameErr)
		return equal
	}
	for _, c := range diff.Compare(from, to, same) {
		// One node cannot show a cluster, a view's columns follow from its query, and a database is changed by hand.
		c.Differences = slices.DeleteFunc(c.Differences, func(d diff.Difference) bool {
			return d.Part == diff.Cluster || d.Part == diff.ViewColumns || d.Part == diff.Security
		})
		for i := range c.Differences {
			d := &c.Differences[i]
			d.Before, d.After = adapt.Thawed(d.Before, generate.Now), adapt.Thawed(d.After, generate.Now)
		}
		differs := len(c.Differences) > 0 || c.Before == nil || c.After == nil
		if differs && c.Object().Kind != ddl.Database {
			changes = append(changes, c)
		}
	}
	return changes, err
}
