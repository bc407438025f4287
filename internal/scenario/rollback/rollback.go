// Package rollback runs the new migrations and then their down sections, on tables that hold rows of both sides.
// It compares what is left with the schema before them, and gives the way back of streams as a change to rehearse.
package rollback

import (
	"cmp"
	"context"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/stage"
	"chgate/report"
)

// Run undoes the new migrations. Where only some have a way back, those may still undo them all,
// as the files that plan --write writes do. If they do not, each unbroken run of them answers for itself.
func Run(ctx context.Context, env stage.Env, c *change.Change, feeds []messages.Feed) ([]Way, coverage.Coverage, error) {
	migrations, faults := c.NewMigrations(), source.CheckScripts(c.Source.Scripts)
	var runs [][]change.Migration
	for i, m := range migrations {
		switch {
		case !hasWayBack(m, faults):
			migrations[i].Down = nil
		case i > 0 && len(migrations[i-1].Down) > 0:
			runs[len(runs)-1] = append(runs[len(runs)-1], m)
		default:
			runs = append(runs, []change.Migration{m})
		}
	}
	if len(runs) == 0 {
		return nil, coverage.Coverage{}, nil
	}
	env.Progress("rolling back")
	whole, covered, err := newRoundTrip(c, migrations).play(ctx, env.Host, feeds)
	allHaveOne, undoesAll := len(runs[0]) == len(migrations), len(whole.Refused)+len(whole.Missed) == 0
	if err != nil || allHaveOne || undoesAll {
		return []Way{whole}, covered, err
	}
	var ways []Way
	for _, run := range runs {
		way, more, err := newRoundTrip(c, run).play(ctx, env.Host, feeds)
		if err != nil {
			return nil, coverage.Coverage{}, err
		}
		ways, covered = append(ways, way), coverage.Union(covered, more)
	}
	return ways, covered, nil
}

// hasWayBack reports whether a migration has down statements to try. One that its tool cannot send has its finding already.
func hasWayBack(m change.Migration, faults []source.ToolFault) bool {
	isUnsendable := slices.ContainsFunc(faults, func(f source.ToolFault) bool { return f.Down && f.Migration == m.File })
	acts := slices.ContainsFunc(step.All(m.Down), func(s step.Step) bool { return len(s.Effects) > 0 })
	return acts && !isUnsendable && m.DownFault == nil
}

// roundTrip is some consecutive migrations, there and back.
type roundTrip struct {
	// change has the steps of the way there, followed by the down sections.
	change *change.Change
	// earlier, ups and downs are indexes of its steps, in the order that they run.
	earlier, ups, downs []int
}

// newRoundTrip leaves out the pipelines whose way up is refused, since no server gets to their way back.
func newRoundTrip(forward *change.Change, migrations []change.Migration) roundTrip {
	var ups, downs []int
	steps := slices.Clone(forward.Steps)
	for _, m := range slices.Backward(migrations) {
		ups = slices.Concat(m.Runs, ups)
		for _, s := range step.All(m.Down) {
			downs, steps = append(downs, len(steps)), append(steps, s)
		}
	}
	// The down sections may join pipelines, and reach some that the way there does not.
	both, refused := forward.With(steps), map[scope.Pipeline]bool{}
	for _, i := range forward.LeftOut() {
		refused[both.PipelineOf(i)] = true
	}
	isTouched := both.PipelinesOf(slices.Concat(ups, downs))
	picked := func(pipeline scope.Pipeline) bool { return isTouched(pipeline) && !refused[pipeline] }
	return roundTrip{
		change:  both.Only(picked),
		earlier: both.Within(picked, migrations[0].Earlier), ups: both.Within(picked, ups), downs: both.Within(picked, downs),
	}
}

// The moments at which the schema is read.
const (
	beforeUp  trace.Label = "before the migrations"
	afterUp   trace.Label = "after the migrations"
	afterDown trace.Label = "after the way back"
)

func (r roundTrip) play(ctx context.Context, host *deploy.Host, feeds []messages.Feed) (Way, coverage.Coverage, error) {
	if len(r.downs) == 0 {
		return Way{}, coverage.Coverage{}, nil
	}
	c := r.change
	run, err := stage.Run(ctx, host, stage.FromBase(c, r.events(feeds)...))
	if err != nil {
		return Way{}, coverage.Coverage{}, err
	}
	way := Way{
		Ups: c.StepsAt(r.ups), Downs: c.StepsAt(r.downs),
		Refused: among(run.Failures, r.downs), Relaxed: among(run.Relaxed, r.downs),
	}

	ranBack := func(pipeline scope.Pipeline) bool { return !run.Failed(c.Steps, c.Pipelines, pipeline) }
	start, undone := cmp.Or(run.Schemas[beforeUp], c.Base), run.Schemas[afterDown]
	if way.Missed, err = stage.Differences(ctx, host, c.Cut(start, ranBack), c.Cut(undone, ranBack).WithoutRenames()); err != nil {
		return Way{}, coverage.Coverage{}, err
	}
	// A rebuild that plan --write wrote keeps the old rows on purpose, both ways.
	way.Missed = slices.DeleteFunc(way.Missed, func(d diff.Change) bool { return d.Before == nil && plan.IsKept(d.After) })

	if migrated := run.Schemas[afterUp]; migrated != nil {
		isRerouted := c.PipelinesOf(r.rerouting())
		picked := func(pipeline scope.Pipeline) bool { return isRerouted(pipeline) && ranBack(pipeline) }
		back := change.WayBack{
			Steps:    c.StepsAt(c.Within(picked, r.downs)),
			Migrated: c.Cut(migrated, picked).WithoutRenames(), Undone: c.Cut(undone, picked),
		}
		back.Diff, err = stage.Differences(ctx, host, back.Migrated, back.Undone)
		way.Reversed = c.Reversed(back)
	}
	return way, r.coverage(run.Failures), err
}

// events store the base's rows, go up, store the head's rows, and come back down.
func (r roundTrip) events(feeds []messages.Feed) []stage.Event {
	c := r.change
	var baseRows, headRows []stage.Batch
	for _, f := range feeds {
		if inlet := slices.Concat(f.InBase, f.InHead)[0].Name; c.Base.Get(inlet) == nil && c.Head.Get(inlet) == nil {
			continue
		}
		baseRows = append(baseRows, f.Opening(messages.OneBlock)...)
		if f.FromClients() {
			headRows = append(headRows, f.Batch(messages.Head, f.Last, messages.OneBlock))
		}
	}
	begin := stage.Begin(&c.Source.Head)
	events := []stage.Event{stage.Send(beforeUp, baseRows...), begin}
	if len(r.earlier) > 0 {
		events = append(events, stage.ExecAll(r.earlier), stage.ReadSchema(beforeUp))
	}
	events = append(events, stage.ExecAll(r.ups), stage.Send(afterUp, headRows...))
	if len(r.rerouting()) > 0 {
		events = append(events, stage.ReadSchema(afterUp))
	}
	return append(events, begin, stage.ExecAll(r.downs), stage.ReadSchema(afterDown))
}

// rerouting lists the down steps that make, drop, pause or rename something in a pipeline in which the base reads a stream.
func (r roundTrip) rerouting() []int {
	c, streamed := r.change, map[scope.Pipeline]bool{}
	for _, queue := range c.Base.Streams() {
		streamed[c.Pipelines.Of(queue.Name)] = true
	}
	return slices.DeleteFunc(slices.Clone(r.downs), func(i int) bool {
		return !streamed[c.PipelineOf(i)] || !c.Steps[i].Does(step.Creates, step.Drops, step.Detaches, step.Renames)
	})
}

// coverage has the objects of the steps both ways, in the pipelines that got as far as their way back.
func (r roundTrip) coverage(failures []trace.Failure) coverage.Coverage {
	c, stoppedEarly := r.change, map[scope.Pipeline]bool{}
	for _, f := range failures {
		if !slices.Contains(r.downs, f.Step) {
			stoppedEarly[c.PipelineOf(f.Step)] = true
		}
	}
	var covered coverage.Coverage
	for _, i := range slices.Concat(r.ups, r.downs) {
		if !stoppedEarly[c.PipelineOf(i)] {
			covered.Note(report.TriedRollback, c.Steps[i].Objects()...)
		}
	}
	return covered
}

// among keeps the failures of some steps, and numbers them by their place in that list.
func among(failures []trace.Failure, steps []int) []trace.Failure {
	var kept []trace.Failure
	for _, f := range failures {
		if f.Step = slices.Index(steps, f.Step); f.Step >= 0 {
			kept = append(kept, f)
		}
	}
	return kept
}
