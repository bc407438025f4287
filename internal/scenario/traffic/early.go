package traffic

import (
	"context"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Most pipelines of a large change have only clients, and steps that leave their rows where they are. The first run of
// the steps holds the base and then the head anyway, so it counts those on its way, which spares them three runs.

// Early is what the first run of the steps showed of traffic. With the zero value, Run counts every pipeline.
type Early struct {
	// rowsWithoutTraffic is what the steps leave of one batch when nothing else is sent, in the pipelines where they move rows.
	rowsWithoutTraffic compare.Snapshot
	// done marks the pipelines that have been counted.
	done    map[scope.Pipeline]bool
	counted tally.Evidence
	covered coverage.Coverage
}

// Follows reports whether traffic follows the rows of a base's table through the steps, in the first run or in Run.
func (e Early) Follows(set messages.Set, table ddl.Name) bool {
	c := set.Change
	feedsPipeline := func(f messages.Feed) bool { return !f.FromClients() && f.Pipeline == c.Pipelines.Of(table) }
	isStreamedTo := len(c.Base.Feeders(table)) > 0 && slices.ContainsFunc(set.Feeds, feedsPipeline)
	return isStreamedTo || e.covered.Has(report.TriedRows, table)
}

// FirstRun is the first run of the steps, between its last step and its count.
type FirstRun struct {
	env  stage.Env
	sent *traffic
}

// RunSteps runs all of a change's steps through exec, with the base's inserts between them wherever that is enough.
// The stage must hold the base.
func RunSteps(
	ctx context.Context, env stage.Env, s *stage.Stage, set messages.Set, exec func(round ...int) stage.Event,
) (FirstRun, error) {
	c := set.Change
	t := newTraffic(env, c, set, func(f messages.Feed) bool { return isSimple(c, f.Pipeline) })
	// Batches are read together where they can share an insert, and no step is likely to lose one, which must then be found.
	grain := tally.Whole
	mayLoseOne := func(st step.Step) bool {
		return st.Does(step.Drops, step.Detaches, step.Renames, step.DropsColumn, step.RenamesColumn)
	}
	if slices.ContainsFunc(t.feeds, keepsBlocks) || slices.ContainsFunc(t.change.StepsAt(t.change.Runs), mayLoseOne) {
		grain = tally.EachBatch
	}
	t.layOut(tally.NewScript(c.Rounds(), grain))

	var opening []stage.Batch
	for _, f := range set.Feeds {
		if movesRows(c, f.Pipeline) {
			opening = append(opening, f.Opening(f.OrdinaryBlocks())...)
		}
	}
	movedTo := lists.Where(c.Head.Objects(), func(o *schema.Object) bool {
		return o.IsSink() && movesRows(c, c.Pipelines.Of(o.Name))
	})

	const withoutTraffic trace.Label = "without traffic"
	empty := stage.Empty(c.Base, &c.Source.Base)
	baseAlone := func(ctx context.Context, s *stage.Stage) (err error) {
		if t.BaseAlone = trace.New(); len(t.feeds) > 0 {
			t.BaseAlone, err = s.Aside(ctx, empty, t.reference(messages.Base))
		}
		return err
	}
	err := s.Play(ctx, stage.Without(t.bystanders,
		baseAlone, empty, stage.Send(withoutTraffic, opening...), t.underway(exec), stage.Read(withoutTraffic, movedTo)))
	t.Changed, t.RowsWithoutTraffic = s.Trace, s.Trace.Readings[withoutTraffic]
	return FirstRun{env, t}, err
}

// Count finishes the run, once the set has the head's messages too. A result that is in doubt is left to Run.
func (r FirstRun) Count(ctx context.Context, s *stage.Stage, set messages.Set) (Early, error) {
	c, early := set.Change, Early{rowsWithoutTraffic: r.sent.RowsWithoutTraffic}
	t := newTraffic(r.env, c, set, func(f messages.Feed) bool {
		return isSimple(c, f.Pipeline) && !s.Failed(f.Pipeline) && !set.Revised[f.Pipeline]
	})
	if len(t.feeds) == 0 {
		return early, nil
	}
	t.layOut(r.sent.Script)
	t.BaseAlone, t.Changed = r.sent.BaseAlone, r.sent.Changed
	var err error
	headAlone := stage.Without(t.bystanders, t.reference(messages.Head))
	if t.HeadAlone, err = s.Aside(ctx, stage.Empty(c.Head, &c.Source.Head), headAlone); err != nil {
		return early, err
	}
	t.addLastBatch()
	if counted := tally.Count(t.Traffic); t.isConclusive(counted) {
		early.counted, early.covered = t.conclude(counted)
		early.done = map[scope.Pipeline]bool{}
		for _, f := range t.feeds {
			early.done[f.Pipeline] = true
		}
	}
	return early, nil
}

// isSimple reports whether a pipeline has only clients, and steps that leave its rows where they are.
func isSimple(c *change.Change, pipeline scope.Pipeline) bool {
	hasStream := slices.ContainsFunc(c.ObjectsIn(pipeline), func(o *schema.Object) bool { return o.Stream != nil })
	return !hasStream && !movesRows(c, pipeline)
}

// addLastBatch completes a run whose clients' last batch was built after it. The head's reference
// has sent that batch through the very tables that the steps left.
func (t *traffic) addLastBatch() {
	final, last := t.Changed.Readings[tally.Final], tally.BatchLabel(t.Last())
	t.Changed.Stalls[last] = t.HeadAlone.Stalls[last]
	for name, added := range tally.Gains(t.HeadAlone, t.Script, last, schema.Names(t.sinks(messages.Head))) {
		if len(added.Columns) == 0 && added.Unread == "" {
			continue // there was no last batch
		}
		added.Rows = slices.Concat(added.Rows, final[name].Rows)
		added.Unread += final[name].Unread
		final[name] = added
	}
}
