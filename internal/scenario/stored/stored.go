// Package stored tries a change on the rows that its tables hold already: it seeds them, runs the steps, and looks for
// the rows. It also tries what only stored rows bring about: mutations under way, too many partitions, and
// parts that were written under an earlier definition.
package stored

import (
	"context"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/parts"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Run follows stored rows through a change's steps. Followed, if set, picks the tables whose rows another scenario
// follows: those are seeded only if a step can harm their rows.
func Run(ctx context.Context, env stage.Env, c *change.Change, followed func(ddl.Name) bool) (Evidence, coverage.Coverage, error) {
	unawaited, err := findUnawaited(ctx, env.Host, c)
	if err != nil {
		return Evidence{}, coverage.Coverage{}, err
	}
	crowded, err := findCrowded(ctx, env.Host, c)
	if err != nil {
		return Evidence{}, coverage.Coverage{}, err
	}
	f := &follower{env: env, change: c, followed: followed, past: pastOf(c)}
	f.evidence.Unawaited, f.evidence.Crowded = unawaited, crowded
	err = f.follow(ctx)
	return f.evidence, f.covered, err
}

// follower runs the steps on seeded rows: once, again for each step that is refused on them, and on old parts.
type follower struct {
	env      stage.Env
	change   *change.Change
	followed func(ddl.Name) bool
	past     parts.Past

	evidence Evidence
	covered  coverage.Coverage
}

func (f *follower) follow(ctx context.Context) error {
	watch, err := f.newWatch(ctx, f.change, nil)
	if err != nil {
		return err
	}
	if len(watch.plan.Watched) == 0 {
		return nil
	}
	f.env.Progress("following stored rows")
	run, err := f.play(ctx, watch)
	if err != nil {
		return err
	}
	for _, failure := range run.Failures {
		if err := f.explain(ctx, failure, watch.extremes); err != nil {
			return err
		}
	}
	f.record(watch, run)
	if err := f.followOld(ctx); err != nil {
		return err
	}
	slices.SortStableFunc(f.evidence.Losses, func(a, b survival.Loss) int { return a.Step - b.Step })
	return nil
}

// play runs the steps under a watch, on just the pipelines that it needs.
func (f *follower) play(ctx context.Context, watch *watch) (*trace.Trace, error) {
	c := f.change.Around(schema.Names(watch.plan.Watched))
	setup := stage.FromBase(c, watch.seed, stage.Begin(&c.Source.Head))
	for _, round := range c.Rounds() {
		setup.Events = append(setup.Events, watch.exec(round...))
	}
	setup.Events, setup.Clock = append(setup.Events, watch.finish), watch.plan.Clock
	setup.Deduplicates = watch.isOld
	if !watch.isOld {
		setup.Events = append(setup.Events, watch.findEarlyExpiries)
	}
	return stage.Run(ctx, f.env.Host, setup)
}

// record takes over what a run showed of the pipelines whose steps all ran.
func (f *follower) record(watch *watch, run *trace.Trace) {
	c := f.change
	ran := func(name ddl.Name) bool { return !run.Failed(c.Steps, c.Pipelines, c.Pipelines.Of(name)) }
	for _, table := range watch.history.Tables {
		last := table.Last()
		if heldRows := table.IsSeeded() || len(last.Stored.Rows) > 0; !heldRows || !ran(table.Name) {
			continue
		}
		f.covered.Note(report.TriedRows, table.Name)
		if table.IsSeeded() {
			f.covered.Note(report.TriedRows, table.Was)
			f.evidence.Surveyed = append(f.evidence.Surveyed, table.Was)
		}
		if last.Table != nil && last.Table.Folds() {
			f.covered.Note(report.TriedMerges, table.Name)
		}
	}
	for _, loss := range watch.history.Losses() {
		if ran(loss.Table) {
			f.evidence.Losses = append(f.evidence.Losses, loss)
		}
	}
	f.evidence.Discarded = append(f.evidence.Discarded, run.Discarded...)
	f.evidence.EarlyExpiries = append(f.evidence.EarlyExpiries, watch.early...)
	f.covered.Gaps = append(f.covered.Gaps, watch.gaps...)
}

// explain records a step that is refused on the seeded rows. If it is a query, and runs without the extreme values
// among them, one of those is to blame. A column that gets a narrower type must take every value that it holds.
func (f *follower) explain(ctx context.Context, failure trace.Failure, extremes []generate.Extreme) error {
	refused, pipeline := f.change.Steps[failure.Step], f.change.PipelineOf(failure.Step)
	suspects := slices.DeleteFunc(slices.Clone(extremes), func(e generate.Extreme) bool {
		return f.change.Pipelines.Of(e.Table) != pipeline
	})
	if len(suspects) == 0 || !refused.IsWritten() || refused.Does(step.ModifiesColumn) || failure.Unreadable {
		f.evidence.Refused = append(f.evidence.Refused, failure)
		return nil
	}
	watch, run, err := f.playWith(ctx, pipeline, nil)
	if err != nil {
		return err
	}
	f.record(watch, run)
	if len(run.Failures) > 0 {
		f.evidence.Refused = append(f.evidence.Refused, run.Failures...)
		return nil
	}
	// A step can only fail on a column that it names, unless it has a *.
	named := slices.DeleteFunc(slices.Clone(suspects), func(e generate.Extreme) bool {
		return !ddl.Mentions(refused.Stmt.SQL, e.Column)
	})
	if len(named) > 0 && refused.Stmt.Body.Find("*") < 0 {
		suspects = named
	}
	found, err := f.bisect(ctx, failure, suspects)
	f.evidence.Extremes = append(f.evidence.Extremes, found)
	return err
}

// bisect finds, by halving, the one extreme value on which a step is refused.
func (f *follower) bisect(ctx context.Context, failure trace.Failure, suspects []generate.Extreme) (ExtremeFailure, error) {
	pipeline := f.change.PipelineOf(failure.Step)
	for len(suspects) > 1 {
		half := suspects[:len(suspects)/2]
		_, run, err := f.playWith(ctx, pipeline, half)
		if err != nil {
			return ExtremeFailure{}, err
		}
		if len(run.Failures) > 0 {
			suspects, failure = half, run.Failures[0]
		} else {
			suspects = suspects[len(half):]
		}
	}
	_, run, err := f.playWith(ctx, pipeline, suspects)
	if err != nil || len(run.Failures) == 0 {
		return ExtremeFailure{Failure: failure}, err
	}
	return ExtremeFailure{Failure: run.Failures[0], Extreme: suspects[0]}, nil
}

// playWith runs one pipeline's steps again, on seeds that have only these extreme values.
func (f *follower) playWith(
	ctx context.Context, pipeline scope.Pipeline, extremes []generate.Extreme,
) (*watch, *trace.Trace, error) {
	alone := f.change.Only(func(other scope.Pipeline) bool { return other == pipeline })
	watch, err := f.newWatch(ctx, alone, func(e generate.Extreme) bool { return slices.Contains(extremes, e) })
	if err != nil {
		return nil, nil, err
	}
	run, err := f.play(ctx, watch)
	return watch, run, err
}
