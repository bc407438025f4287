// Package scenario rehearses a change on a server, and gathers the evidence that the rules judge.
// Each scenario is a package below this one, and package stage is what they all run on.
//
// The steps run once first, which shows the pipelines that the server accepts and builds their messages. Every other
// scenario needs only that outcome, and starts from an empty server, so they run in any order, or side by side. A
// cluster's second node and a way back are then rehearsed in the same way, each as a change of its own.
package scenario

import (
	"context"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/indexes"
	"chgate/internal/scenario/readers"
	"chgate/internal/scenario/rerun"
	"chgate/internal/scenario/rights"
	"chgate/internal/scenario/rollback"
	"chgate/internal/scenario/rollups"
	"chgate/internal/scenario/stage"
	"chgate/internal/scenario/steps"
	"chgate/internal/scenario/stored"
	"chgate/internal/scenario/traffic"
	"chgate/internal/sql/ddl"
)

// Options says how to rehearse.
type Options struct {
	// Progress, if set, is told of each part of the work as it starts.
	Progress func(doing string)
	// Stock rehearses with ClickHouse's own consumer settings. The benchmark compares with it.
	Stock bool
	// Memory, if set, spares work that an earlier rehearsal with the same Memory has done.
	Memory *trace.Memory
	// WayThere, if set, is the evidence of a change that differs only in its way back. Only that is then rehearsed.
	WayThere *Evidence
}

// scenario is one entry of the list.
type scenario struct {
	// run fills in the scenario's own field of the evidence.
	run func(context.Context, stage.Env, steps.Outcome, *Evidence) (coverage.Coverage, error)
	// onOtherNode and onWayBack say that it runs on those changes too.
	onOtherNode, onWayBack bool
}

// all are the scenarios that follow the first run of the steps.
var all = []scenario{
	{run: runStored, onOtherNode: true},
	{run: runIndexes},
	{run: runTraffic, onOtherNode: true, onWayBack: true},
	{run: runRollups},
	{run: runReaders},
	{run: runRights},
	{run: runRerun},
	{run: runRollback},
}

func runStored(ctx context.Context, env stage.Env, first steps.Outcome, e *Evidence) (covered coverage.Coverage, err error) {
	followed := func(table ddl.Name) bool { return first.Traffic.Follows(first.Messages, table) }
	e.Stored, covered, err = stored.Run(ctx, env, first.Accepted, followed)
	return covered, err
}

func runIndexes(ctx context.Context, env stage.Env, first steps.Outcome, e *Evidence) (covered coverage.Coverage, err error) {
	e.Indexes, covered, err = indexes.Run(ctx, env, first.Accepted)
	return covered, err
}

func runTraffic(ctx context.Context, env stage.Env, first steps.Outcome, e *Evidence) (covered coverage.Coverage, err error) {
	e.Traffic, covered, err = traffic.Run(ctx, env, first.Accepted, first.Messages, first.Traffic)
	return covered, err
}

func runRollups(ctx context.Context, env stage.Env, first steps.Outcome, e *Evidence) (covered coverage.Coverage, err error) {
	e.Rollups, covered, err = rollups.Run(ctx, env, first.Accepted, first.Messages)
	return covered, err
}

func runReaders(ctx context.Context, env stage.Env, first steps.Outcome, e *Evidence) (covered coverage.Coverage, err error) {
	e.Readers, covered, err = readers.Run(ctx, env, first.Accepted, first.Evidence.Remaining, first.Readers)
	return covered, err
}

func runRights(ctx context.Context, env stage.Env, first steps.Outcome, e *Evidence) (covered coverage.Coverage, err error) {
	e.Rights, covered, err = rights.Run(ctx, env, first.Accepted)
	return covered, err
}

func runRerun(ctx context.Context, env stage.Env, first steps.Outcome, e *Evidence) (covered coverage.Coverage, err error) {
	e.Rerun, covered, err = rerun.Run(ctx, env, first.Accepted)
	return covered, err
}

func runRollback(ctx context.Context, env stage.Env, first steps.Outcome, e *Evidence) (coverage.Coverage, error) {
	ways, covered, err := rollback.Run(ctx, env, first.Accepted, first.Messages.Feeds)
	for _, way := range ways {
		e.Rollback = append(e.Rollback, WayBack{Way: way})
	}
	return covered, err
}

// Run puts a change through every scenario. Both of its sides must have only objects that the server accepts.
func Run(ctx context.Context, host *deploy.Host, c *change.Change, opts Options) (Evidence, error) {
	env := stage.Env{Host: host, Progress: opts.Progress, Stock: opts.Stock, Memory: opts.Memory}
	// Only the registry of the server that built a message knows its schema.
	env.Alone = slices.ContainsFunc(slices.Concat(c.Base.Streams(), c.Head.Streams()), func(o *schema.Object) bool {
		return strings.EqualFold(o.Stream.Format(), "AvroConfluent")
	})
	if env.Progress == nil {
		env.Progress = func(string) {}
	}
	var e Evidence
	var err error
	if opts.WayThere != nil {
		e, err = withOtherWayBack(ctx, env, c, *opts.WayThere)
	} else if e, err = rehearse(ctx, env, c, func(scenario) bool { return true }); err == nil {
		err = e.addOtherNode(ctx, env, c)
	}
	if err != nil {
		return Evidence{}, err
	}
	for i, way := range e.Rollback {
		if way.Reversed == nil {
			continue
		}
		shown, err := rehearse(ctx, env.Under("on the way back"), way.Reversed, func(s scenario) bool { return s.onWayBack })
		if err != nil {
			return Evidence{}, err
		}
		e.Rollback[i].Streams = &Rehearsal{Change: way.Reversed, Evidence: shown}
	}
	return e, nil
}

// withOtherWayBack keeps the evidence of the way there, and rolls back as this change does.
func withOtherWayBack(ctx context.Context, env stage.Env, c *change.Change, e Evidence) (Evidence, error) {
	e.Rollback = nil
	covered, err := runRollback(ctx, env, e.first.For(c), &e)
	e.Coverage = coverage.Union(e.Coverage, covered)
	return e, err
}

// rehearse runs a change's steps, and then the scenarios that apply.
func rehearse(ctx context.Context, env stage.Env, c *change.Change, applies func(scenario) bool) (Evidence, error) {
	first, err := steps.Run(ctx, env, c)
	if err != nil {
		return Evidence{}, err
	}
	e := Evidence{Steps: first.Evidence, Messages: first.Messages.Evidence, first: first}
	var jobs []stage.Job
	covered := make([]coverage.Coverage, len(all))
	for i, s := range all {
		if applies(s) {
			jobs = append(jobs, func(ctx context.Context, env stage.Env) (err error) {
				covered[i], err = s.run(ctx, env, first, &e)
				return err
			})
		}
	}
	if err := env.SideBySide(ctx, jobs...); err != nil {
		return Evidence{}, err
	}
	e.Coverage = coverage.Union(covered...)
	e.Failures = plainestFailures(c, first.Refused, e.Stored.Refused, e.Traffic.Refused)
	return e, nil
}

// plainestFailures keeps, for each pipeline, the refusals of the first of some runs that had any there.
func plainestFailures(c *change.Change, runs ...[]trace.Failure) []trace.Failure {
	var kept []trace.Failure
	for _, failures := range runs {
		earlier := trace.Trace{Failures: kept}
		for _, failure := range failures {
			if !earlier.Failed(c.Steps, c.Pipelines, c.PipelineOf(failure.Step)) {
				kept = append(kept, failure)
			}
		}
	}
	return kept
}
