package trial

import (
	"cmp"
	"context"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Rollback is the evidence on the way back.
type Rollback struct{ Ways []WayBack }

// WayBack is what became of some new migrations' down sections, run in reverse.
type WayBack struct {
	// Ups are the steps to undo, and Downs the statements that should, in the order that they ran.
	Ups, Downs []step.Step
	// Refused are the Downs that the server refused, and Relaxed those that it took only with its strict checks off.
	Refused, Relaxed []trace.Failure
	// Missed leads from the schema before the migrations to the one that the way back leaves.
	Missed []diff.Change
	// Streams is nil unless the way back can move a stream's position.
	Streams *Reversal
}

// The moments at which a rollback's schema is read.
const (
	beforeUp  trace.Label = "before the migrations"
	afterUp   trace.Label = "after the migrations"
	afterDown trace.Label = "after the way back"
)

// tryRollback undoes the new migrations. Where only some have a way back, those may still undo them all,
// as the files that plan --write writes do. If they do not, each unbroken run of them answers for itself.
func (t *trial) tryRollback(ctx context.Context) error {
	migrations := t.newMigrations()
	faults := source.CheckScripts(t.Change.Scripts)
	// A way back that its tool cannot send has its finding already.
	hasWayBack := func(m migration) bool {
		unsendable := slices.ContainsFunc(faults, func(f source.ToolFault) bool { return f.Down && f.Migration == m.File })
		acts := slices.ContainsFunc(step.All(m.Down), func(s step.Step) bool { return len(s.Effects) > 0 })
		return acts && !unsendable && m.DownFault == nil
	}
	var runs [][]migration
	for i, m := range migrations {
		switch {
		case !hasWayBack(m):
			migrations[i].Down = nil
		case i > 0 && len(migrations[i-1].Down) > 0:
			runs[len(runs)-1] = append(runs[len(runs)-1], m)
		default:
			runs = append(runs, []migration{m})
		}
	}
	if len(runs) == 0 {
		return nil
	}
	t.Progress("rolling back")
	whole, err := t.rollBack(ctx, migrations)
	if err != nil || len(runs[0]) == len(migrations) || len(whole.Refused)+len(whole.Missed) == 0 {
		t.Rollback.Ways = []WayBack{whole}
		return err
	}
	for _, run := range runs {
		way, err := t.rollBack(ctx, run)
		if err != nil {
			return err
		}
		t.Rollback.Ways = append(t.Rollback.Ways, way)
	}
	return nil
}

// undoing is a trial whose steps are the change's, followed by some down sections.
type undoing struct {
	*trial
	// earlier, ups and downs are indexes of steps, in the order that they run.
	earlier, ups, downs []int
	picked              pipelines
	// forward are the pipelines of the change alone, which the down sections may join.
	forward *scope.Pipelines
}

// newUndoing leaves out the pipelines whose way up is refused, since no server gets to their way back.
func (t *trial) newUndoing(migrations []migration) undoing {
	u := undoing{trial: &trial{Input: t.Input, server: t.server}, earlier: migrations[0].earlier, forward: t.Pipelines}
	u.Steps = slices.Clone(t.Steps)
	for _, m := range slices.Backward(migrations) {
		u.ups = slices.Concat(m.runs, u.ups)
		for _, s := range step.All(m.Down) {
			u.downs, u.Steps = append(u.downs, len(u.Steps)), append(u.Steps, s)
		}
	}
	u.Base, u.Pipelines = t.WholeBase, scope.NewPipelines(u.Steps, t.WholeBase, t.Head)
	refused := map[scope.Pipeline]bool{}
	for i, s := range t.Steps {
		if len(s.Objects()) > 0 && (!slices.Contains(t.Runs, i) || t.failed(t.Pipelines.OfStep(s))) {
			refused[u.Pipelines.OfStep(s)] = true
		}
	}
	touched := u.pipelinesOf(slices.Concat(u.ups, u.downs))
	u.picked = func(pipeline scope.Pipeline) bool { return touched(pipeline) && !refused[pipeline] }
	u.earlier, u.ups, u.downs = u.within(u.picked, u.earlier), u.within(u.picked, u.ups), u.within(u.picked, u.downs)
	return u
}

// rollBack runs some consecutive migrations and then their down sections, on tables that hold rows of both sides.
func (t *trial) rollBack(ctx context.Context, migrations []migration) (WayBack, error) {
	u := t.newUndoing(migrations)
	if len(u.downs) == 0 {
		return WayBack{}, nil
	}
	baseRows, headRows := t.rowsOfBothSides(u)
	events := []stage.Event{stage.Send(beforeUp, baseRows...), stage.Begin(&t.Change.Head)}
	if len(u.earlier) > 0 {
		events = append(append(events, u.execAll(u.earlier)...), stage.ReadSchema(beforeUp))
	}
	events = append(append(events, u.execAll(u.ups)...), stage.Send(afterUp, headRows...))
	if slices.ContainsFunc(u.downs, u.reroutesStream) {
		events = append(events, stage.ReadSchema(afterUp))
	}
	events = slices.Concat(events, []stage.Event{stage.Begin(&t.Change.Head)}, u.execAll(u.downs), []stage.Event{stage.ReadSchema(afterDown)})
	run, err := stage.Run(ctx, t.server, u.scenario(u.picked, events...))
	if err != nil {
		return WayBack{}, err
	}
	u.Failures = run.Failures
	way := WayBack{Ups: u.stepsAt(u.ups), Downs: u.stepsAt(u.downs), Refused: among(run.Failures, u.downs), Relaxed: among(run.Relaxed, u.downs)}
	for _, s := range slices.Concat(way.Ups, way.Downs) {
		refusedOnTheWayUp := slices.ContainsFunc(run.Failures, func(f trace.Failure) bool {
			return f.Step < len(t.Steps) && u.Pipelines.OfStep(u.Steps[f.Step]) == u.Pipelines.OfStep(s)
		})
		if !refusedOnTheWayUp {
			t.note(report.TriedRollback, s.Objects()...)
		}
	}
	undone := func(pipeline scope.Pipeline) bool { return u.picked(pipeline) && !u.failed(pipeline) }
	start := cmp.Or(run.Schemas[beforeUp], u.Base)
	if way.Missed, err = t.differences(ctx, u.only(start, undone), withoutRenames(u.only(run.Schemas[afterDown], undone))); err != nil {
		return way, err
	}
	// A rebuild that plan --write wrote keeps the old rows on purpose, both ways.
	way.Missed = slices.DeleteFunc(way.Missed, func(c diff.Change) bool { return c.Before == nil && plan.IsKept(c.After) })
	if migrated := run.Schemas[afterUp]; migrated != nil {
		way.Streams, err = u.underTraffic(ctx, migrated, run.Schemas[afterDown], undone)
	}
	return way, err
}

// rowsOfBothSides gives an ordinary batch for each inlet of the base, and what the head's clients insert.
func (t *trial) rowsOfBothSides(u undoing) (base, head []stage.Batch) {
	for _, f := range t.feeds {
		if tables := slices.Concat(f.inBase, f.inHead); len(f.ordinary) == 0 && len(f.last) == 0 || !u.picked(u.Pipelines.Of(tables[0].Name)) {
			continue
		}
		for _, inlet := range f.direct {
			// These rows are only there to be stored.
			if client, isClient := inlet.(stage.Client); isClient {
				client.RowByRow = false
				inlet = client
			}
			if len(f.ordinary) > 0 {
				base = append(base, stage.Batch{Inlet: inlet, Messages: f.ordinary[0]})
			}
		}
		if f.channel == "" {
			head = append(head, t.batch(f, newClients, f.last, false))
		}
	}
	return base, head
}

func (t *trial) stepsAt(indexes []int) []step.Step {
	steps := make([]step.Step, len(indexes))
	for n, i := range indexes {
		steps[n] = t.Steps[i]
	}
	return steps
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

// withoutRenames forgets what a schema's objects and columns were called, so that they compare by their names alone.
func withoutRenames(model *schema.Schema) *schema.Schema {
	var objects []*schema.Object
	for _, o := range model.Objects() {
		plain := *o
		plain.RenamedFrom, plain.RenamedColumns = ddl.Name{}, nil
		objects = append(objects, &plain)
	}
	return schema.New(objects)
}
