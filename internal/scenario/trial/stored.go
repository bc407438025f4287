package trial

import (
	"context"
	"errors"
	"slices"

	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Stored is the evidence on the rows that tables hold before the change.
type Stored struct {
	// Surveyed are the base's tables that held rows through the steps, and Losses what the steps did to those rows.
	Surveyed []ddl.Name
	Losses   []survival.Loss
	// Extremes are the steps that fail only on a value at the very edge of its type.
	Extremes []ExtremeFailure
	// Unawaited are the steps that come before an earlier step's mutation is done.
	Unawaited []Unawaited
	Folded    []FoldedDimension
	Crowded   []Crowded
}

// tryStored seeds the tables that the steps act on, runs the steps, and looks for the rows.
func (t *trial) tryStored(ctx context.Context) error {
	course := timeline.Of(t.Base, t.Steps)
	if err := errors.Join(t.tryMutations(ctx, course), t.countPartitions(ctx, course)); err != nil {
		return err
	}
	sound := func(pipeline scope.Pipeline) bool { return !t.failed(pipeline) }
	watch := t.watchRows(sound, t.Runs, t.trafficFollows)
	if len(watch.plan.Watched) == 0 && len(t.rollups()) == 0 {
		return nil
	}
	t.Progress("following stored rows")
	run, err := t.followRows(ctx, watch, t.tryRollups)
	if err != nil {
		return err
	}
	for _, failure := range run.Failures {
		if err := t.explainFailure(ctx, watch, failure); err != nil {
			return err
		}
	}
	t.recordRows(watch, run)
	slices.SortStableFunc(t.Losses, func(a, b survival.Loss) int { return a.Step - b.Step })
	return nil
}

// trafficFollows reports whether the scenarios on traffic follow a table's rows through the steps, or will.
func (t *trial) trafficFollows(table ddl.Name) bool {
	return slices.Contains(t.Tried[table], report.TriedRows) || len(t.Base.Feeders(table)) > 0 && slices.ContainsFunc(t.feeds, func(f *feed) bool {
		return f.pipeline == t.Pipelines.Of(table) && f.channel != "" && f.hasMessages()
	})
}

// followRows runs a watch's steps between its seeding and its last reading, on just the pipelines that need it.
func (t *trial) followRows(ctx context.Context, watch *rowWatch, after ...stage.Event) (*trace.Trace, error) {
	needed := map[scope.Pipeline]bool{}
	for _, table := range watch.plan.Watched {
		needed[t.Pipelines.Of(table.Name)] = true
	}
	for _, rollup := range t.rollups() {
		pipeline := t.Pipelines.Of(rollup.table.Name)
		needed[pipeline] = needed[pipeline] || len(after) > 0 && !t.failed(pipeline)
	}
	picked := func(pipeline scope.Pipeline) bool { return needed[pipeline] }
	events := []stage.Event{watch.seed, stage.Begin(&t.Change.Head)}
	for _, round := range t.rounds(picked) {
		events = append(events, watch.exec(round...))
	}
	scenario := t.scenario(picked, slices.Concat(events, []stage.Event{watch.finish}, after)...)
	scenario.Clock = watch.plan.Clock
	return stage.Run(ctx, t.server, scenario)
}

// recordRows takes over what a run showed of the pipelines whose steps all ran.
func (t *trial) recordRows(watch *rowWatch, run *trace.Trace) {
	ran := func(name ddl.Name) bool { return !run.Failed(t.Steps, t.Pipelines, t.Pipelines.Of(name)) }
	for _, life := range watch.history.Tables {
		last := life.Last()
		if !ran(life.Name) || !life.IsSeeded() && len(last.Stored.Rows) == 0 {
			continue
		}
		names := []ddl.Name{life.Name}
		if life.IsSeeded() {
			t.Surveyed, names = append(t.Surveyed, life.Was), append(names, life.Was)
		}
		t.note(report.TriedRows, names...)
		if last.Table != nil && last.Table.Folds() {
			t.note(report.TriedMerges, life.Name)
		}
	}
	for _, loss := range watch.history.Losses() {
		if ran(loss.Table) {
			t.Losses = append(t.Losses, loss)
		}
	}
	t.Gaps = append(t.Gaps, watch.gaps...)
}

// explainFailure records a step that fails on the seeded rows. If it is a query, and runs without the
// extreme values, the value to blame is found by halving. A column that gets a narrower type has no such excuse.
func (t *trial) explainFailure(ctx context.Context, first *rowWatch, failure trace.Failure) error {
	failed := t.Steps[failure.Step]
	pipeline := t.Pipelines.OfStep(failed)
	suspects := slices.DeleteFunc(slices.Clone(first.extremes), func(e generate.Extreme) bool { return t.Pipelines.Of(e.Table) != pipeline })
	if len(suspects) == 0 || !failed.IsWritten() || failed.Does(step.ModifiesColumn) || failure.Unreadable {
		t.noteFailures(&trace.Trace{Failures: []trace.Failure{failure}})
		return nil
	}
	with := func(extremes []generate.Extreme) (*rowWatch, *trace.Trace, error) {
		watch := t.watchRows(func(other scope.Pipeline) bool { return other == pipeline }, t.Runs, t.trafficFollows)
		watch.takes = func(e generate.Extreme) bool { return slices.Contains(extremes, e) }
		run, err := t.followRows(ctx, watch)
		return watch, run, err
	}
	watch, run, err := with(nil)
	if err != nil {
		return err
	}
	t.noteFailures(run)
	t.recordRows(watch, run)
	if len(run.Failures) > 0 {
		return nil
	}
	// A step can only fail on a column that it names, unless it has a *.
	named := slices.DeleteFunc(slices.Clone(suspects), func(e generate.Extreme) bool { return !ddl.Mentions(failed.Stmt.SQL, e.Column) })
	if len(named) > 0 && failed.Stmt.Body.Find("*") < 0 {
		suspects = named
	}
	for len(suspects) > 1 {
		half := suspects[:len(suspects)/2]
		if _, run, err = with(half); err != nil {
			return err
		}
		if len(run.Failures) > 0 {
			suspects, failure = half, run.Failures[0]
		} else {
			suspects = suspects[len(half):]
		}
	}
	found := ExtremeFailure{Failure: failure}
	if _, run, err = with(suspects); err == nil && len(run.Failures) > 0 {
		found = ExtremeFailure{run.Failures[0], suspects[0]}
	}
	t.Extremes = append(t.Extremes, found)
	return err
}
