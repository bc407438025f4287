package trial

import (
	"context"
	"errors"
	"slices"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// trySteps is the first scenario, and needs no broker. It runs the steps once, and checks that they reach the head.
// Since the server holds each side in turn, this is also where the messages are built, and where clients' inserts
// are counted for the pipelines that need no run of their own.
func (t *trial) trySteps(ctx context.Context) error {
	if len(t.Runs) == 0 {
		return nil
	}
	t.Progress("running the steps")
	run, err := stage.Run(ctx, t.server, t.scenario(everyPipeline, t.playSteps, t.glanceAtReaders))
	if err != nil {
		return err
	}
	t.Relaxed, t.Skipped, t.Released = run.Relaxed, run.Skipped, run.Released
	return nil
}

func (t *trial) playSteps(ctx context.Context, s *stage.Stage) error {
	if err := t.buildFeeds(ctx, s, baseSide); err != nil {
		return err
	}
	// Where batches cannot share an insert, nothing is gained by reading them together.
	grain := tally.Whole
	if slices.ContainsFunc(t.feeds, func(f *feed) bool { return t.isSimple(f.pipeline) && t.keepsBlocks(f) }) {
		grain = tally.EachBatch
	}
	traffic := t.newTraffic(t.isSimple, t.rounds(everyPipeline), grain)
	empty := stage.Empty(t.Base, &t.Change.Base)
	var err error
	if traffic.BaseAlone, err = aside(ctx, s, empty, traffic.reference(baseSide)); err != nil {
		return err
	}
	moved := schema.Filter(t.Head.Objects(), func(o *schema.Object) bool { return o.IsSink() && t.movesRows(t.Pipelines.Of(o.Name)) })
	const control, result trace.Label = "control", "result"
	err = s.Play(ctx, empty, stage.Send(control, t.controlBatches()...), traffic.underway(t.watchGuards), stage.Read(control, moved), stage.ReadSchema(result))
	if err != nil {
		return err
	}
	t.noteFailures(s.Trace)
	t.control, traffic.Changed = s.Trace.Readings[control], s.Trace
	if err := errors.Join(t.prove(ctx, s.Trace.Schemas[result]), t.buildFeeds(ctx, s, headSide)); err != nil {
		return err
	}
	traffic.update(t.isSimple)
	if len(traffic.feeds) == 0 {
		return nil
	}
	if traffic.HeadAlone, err = aside(ctx, s, stage.Empty(t.Head, &t.Change.Head), traffic.reference(headSide)); err != nil {
		return err
	}
	traffic.addLastBatch()
	if counted := tally.Count(traffic.Traffic); traffic.isConclusive(counted) {
		traffic.record(counted)
	}
	return nil
}

// aside plays events with a trace of their own.
func aside(ctx context.Context, s *stage.Stage, events ...stage.Event) (*trace.Trace, error) {
	own, outer := trace.New(), s.Trace
	s.Trace = own
	defer func() { s.Trace = outer }()
	return own, s.Play(ctx, events...)
}

// isSimple reports whether a pipeline has only clients, and steps that leave its rows where they are.
func (t *trial) isSimple(pipeline scope.Pipeline) bool {
	streams := slices.ContainsFunc(slices.Concat(t.Base.Streams(), t.Head.Streams()), func(o *schema.Object) bool { return t.Pipelines.Of(o.Name) == pipeline })
	return !streams && !t.movesRows(pipeline) && !t.failed(pipeline) && !slices.Contains(t.revised, pipeline)
}

// movesRows reports whether a pipeline's steps delete, change or copy rows, or give a table that holds some another name.
func (t *trial) movesRows(pipeline scope.Pipeline) bool {
	for _, st := range t.stepsOf(pipeline) {
		for _, e := range st.With(step.Drops, step.Renames) {
			if o := t.Base.Get(e.Object); o != nil && (o.Stores() || o.Kind == ddl.Database) {
				return true
			}
		}
		if st.Does(step.DeletesRows, step.Overwrites, step.Copies, step.DropsColumn) && !onlyDropsColumns(st, t.Head) {
			return true
		}
	}
	return false
}

// onlyDropsColumns reports whether all that a step does to rows is to take away columns that do not come back.
func onlyDropsColumns(st step.Step, head *schema.Schema) bool {
	for _, e := range st.With(step.DropsColumn) {
		if table := head.Get(e.Object); table != nil && slices.ContainsFunc(table.Columns, func(c ddl.Column) bool { return c.Name == e.Column }) {
			return false
		}
	}
	return !st.Does(step.DeletesRows, step.Overwrites, step.Copies)
}

// controlBatches are the opening batches of the pipelines whose steps move rows. Nothing else is sent to those in the first run.
func (t *trial) controlBatches() []stage.Batch {
	var batches []stage.Batch
	for _, f := range t.feeds {
		if t.movesRows(f.pipeline) && len(f.ordinary) > 0 {
			for _, inlet := range f.direct {
				batches = append(batches, stage.Batch{Inlet: inlet, Messages: f.ordinary[0]})
			}
		}
	}
	return batches
}

// prove compares the server with the head, wherever chgate's own plan did the work.
func (t *trial) prove(ctx context.Context, result *schema.Schema) (err error) {
	planned := map[scope.Pipeline]bool{}
	for _, c := range t.Changes {
		planned[t.Pipelines.Of(c.Name())] = true
	}
	for _, st := range t.Steps {
		if st.IsWritten() {
			planned[t.Pipelines.OfStep(st)] = false
		}
	}
	keep := func(o *schema.Object) bool {
		pipeline := t.Pipelines.Of(o.Name)
		return planned[pipeline] && !t.failed(pipeline) && o.Kind != ddl.Access && (!plan.IsOwn(o) || o.Comment == plan.Temporary)
	}
	t.Remaining, err = t.differences(ctx, result.Only(keep), t.Head.Only(keep))
	return err
}

// differences compares a schema that a scenario left with one of the sides.
func (t *trial) differences(ctx context.Context, result, side *schema.Schema) (remaining []diff.Change, err error) {
	same := func(a, b string) bool {
		a, b = adapt.Frozen(a, generate.Now), adapt.Frozen(b, generate.Now)
		if lex.Code(a).Key() == lex.Code(b).Key() {
			return true
		}
		equal, sameErr := t.server.Same(ctx, a, b)
		err = errors.Join(err, sameErr)
		return equal
	}
	for _, c := range diff.Compare(result, side, same) {
		// One node cannot show a cluster, a view's columns follow from its query, and a database is changed by hand.
		c.Differences = slices.DeleteFunc(c.Differences, func(d diff.Difference) bool {
			return d.Part == diff.Cluster || d.Part == diff.ViewColumns || d.Part == diff.Security
		})
		for i, d := range c.Differences {
			c.Differences[i].Before, c.Differences[i].After = adapt.Thawed(d.Before, generate.Now), adapt.Thawed(d.After, generate.Now)
		}
		if c.Object().Kind != ddl.Database && (len(c.Differences) > 0 || c.Before == nil || c.After == nil) {
			remaining = append(remaining, c)
		}
	}
	return remaining, err
}
