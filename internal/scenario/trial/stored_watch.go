package trial

import (
	"context"
	"fmt"
	"slices"
	"time"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// rowWatch follows stored rows through one run. Its events are seed, then stage.Begin, exec for each round, and finish.
// The scenario must have the plan's Clock. Afterwards history.Losses says what became of the rows.
type rowWatch struct {
	plan    *seeding.Plan
	history *survival.History
	// takes, if set, picks the extreme values to seed, and extremes are those that were.
	takes    func(generate.Extreme) bool
	extremes []generate.Extreme
	gaps     []Gap

	// pending has the tables that a step has acted on since they were last read.
	pending map[*survival.TableHistory]unread
}

// unread is the step that a table's next reading stands for, and whether it may have changed any row.
type unread struct {
	step    int
	changed bool
	// name is the one that the table has by now.
	name ddl.Name
}

// watchRows plans the seeds of some pipelines, against the steps with these indexes. Followed is seeding.Change.Followed, and may be nil.
func (t *trial) watchRows(picked pipelines, runs []int, followed func(ddl.Name) bool) *rowWatch {
	change := seeding.Change{Base: t.only(t.Base, picked), Head: t.only(t.Head, picked), Steps: t.Steps, Pipelines: t.Pipelines}
	change.Runs = slices.DeleteFunc(slices.Clone(runs), func(i int) bool {
		pipeline := t.Pipelines.OfStep(t.Steps[i])
		return pipeline != scope.Every && !picked(pipeline)
	})
	change.Refreshed = schema.Filter(change.Head.Objects(), func(view *schema.Object) bool {
		// What the base's own refresh replaces holds nothing to lose.
		return view.Unrun == "" && t.Base.Get(view.Replaces()) != nil && !isReplaced(t.Base, view.Replaces())
	})
	change.Followed = followed
	w := &rowWatch{plan: seeding.New(change, time.Now()), pending: map[*survival.TableHistory]unread{}}
	w.history = survival.NewHistory(w.plan.Timeline, t.Steps, t.Pipelines)
	for _, life := range w.history.Tables {
		if life.Base == nil {
			continue
		}
		if heir := diff.Successor(t.Base, t.Head, t.Base.Get(life.Was)); heir != nil {
			life.SuccessorName, life.Disposable = heir.Name, isReplaced(t.Base, life.Was) && isReplaced(t.Head, heir.Name)
		}
	}
	return w
}

// isReplaced reports whether a refreshable view of a side replaces all the rows of a table.
func isReplaced(side *schema.Schema, table ddl.Name) bool {
	return slices.ContainsFunc(side.Objects(), func(view *schema.Object) bool { return view.Replaces() == table })
}

// exec runs a round of steps. A table whose rows have changed is read before they change again, so that each loss has its step.
func (w *rowWatch) exec(round ...int) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		var due []*survival.TableHistory
		changes := make([][]*survival.TableHistory, len(round))
		for n, i := range round {
			st := s.Scenario.Steps[i]
			changes[n] = w.changedBy(i)
			due = slices.Concat(due, changes[n], w.history.Sources(i))
			for _, e := range st.Effects {
				if e.Kind == step.Drops || e.Kind == step.Detaches || e.Action == step.RemoveTTL {
					due = append(due, w.history.Targets(e, i)...)
				}
			}
		}
		read, err := w.read(ctx, s, func(life *survival.TableHistory) bool { return w.pending[life].changed && slices.Contains(due, life) })
		if err != nil {
			return err
		}
		if err := s.Play(ctx, expire(read), stage.Exec(round...)); err != nil {
			return err
		}
		for n, i := range round {
			if !s.Failed(s.Scenario.Pipelines.OfStep(s.Scenario.Steps[i])) {
				w.ran(i, changes[n])
			}
		}
		return nil
	}
}

// changedBy lists the tables whose rows a step may change. What it copies may go on through views to any table of the pipeline.
func (w *rowWatch) changedBy(index int) []*survival.TableHistory {
	var lives []*survival.TableHistory
	for _, e := range w.plan.Steps[index].Effects {
		switch {
		case e.Kind == step.Copies && w.plan.PassesOn(e.Object):
			for _, life := range w.history.Tables {
				exists := life.NameAt(index) != ddl.Name{}
				if exists && w.plan.Pipelines.Of(life.Name) == w.plan.Pipelines.Of(e.Object) {
					lives = append(lives, life)
				}
			}
		case e.Kind != step.Inserts && e.ChangesRows():
			lives = append(lives, w.history.Targets(e, index)...)
		}
	}
	return lives
}

// ran notes which tables are due for a reading after a step. Changed are those whose rows it may have changed.
func (w *rowWatch) ran(index int, changed []*survival.TableHistory) {
	for _, table := range w.history.Tables {
		does := func(kind step.Kind) bool {
			return slices.ContainsFunc(table.With(kind), func(e timeline.StepEffect) bool { return e.Step == index })
		}
		next := unread{step: index, name: table.NameAt(index + 1)}
		switch earlier := w.pending[table]; {
		case does(step.Drops), does(step.Detaches):
			table.Readings = append(table.Readings, survival.Reading{Step: index})
			delete(w.pending, table)
			continue
		case slices.Contains(changed, table) && next.name != (ddl.Name{}), does(step.Copies):
			next.changed = true
		case !table.IsActedOn(index):
			continue
		case earlier.changed:
			next.step, next.changed = earlier.step, true
		}
		w.pending[table] = next
	}
}

// finish reads the tables after the last step, runs the refreshable views that replace rows, and reads those again.
func (w *rowWatch) finish(ctx context.Context, s *stage.Stage) error {
	all := func(*survival.TableHistory) bool { return true }
	if _, err := w.read(ctx, s, all); err != nil {
		return err
	}
	for _, view := range w.plan.Refreshed {
		life := w.history.At(view.Replaces(), w.plan.Timeline.End())
		if life == nil || !s.Holds(view.Name) || s.Failed(w.plan.Pipelines.Of(view.Name)) {
			continue
		}
		err := s.Refresh(ctx, view.Name)
		switch refused, isRefusal := refusal.Of(err); {
		case isRefusal:
			w.gaps = append(w.gaps, Gap{
				Object: view.Name, Consequence: fmt.Sprintf("what a refresh of %s leaves in %s was not tried", view.Name, life.Name),
				Cause: "The server said: " + refused.Reason(), Fix: "Without APPEND a refresh replaces every row of the table. Check that none is still wanted.",
			})
		case err != nil:
			return err
		default:
			w.pending[life] = unread{step: w.history.Refreshed(life), changed: true, name: life.Name}
		}
	}
	_, err := w.read(ctx, s, all)
	return err
}

// read takes a reading of the pending tables that are due. One that the server will not read is a failure of its step.
func (w *rowWatch) read(ctx context.Context, s *stage.Stage, due func(*survival.TableHistory) bool) ([]survival.Reading, error) {
	lives := slices.DeleteFunc(slices.Clone(w.history.Tables), func(life *survival.TableHistory) bool {
		_, pending := w.pending[life]
		isWatched := life.Was == ddl.Name{} || len(life.Readings) > 0
		return !pending || !isWatched || !due(life) || s.Failed(w.plan.Pipelines.Of(life.Name))
	})
	if len(lives) == 0 {
		return nil, nil
	}
	var names []ddl.Name
	for _, life := range lives {
		names = append(names, w.pending[life].name)
	}
	model, err := s.Tables(ctx, names...)
	if err != nil {
		return nil, err
	}
	var tables []*schema.Object
	lives = slices.DeleteFunc(lives, func(life *survival.TableHistory) bool {
		table := model.Get(w.pending[life].name)
		return table == nil || table.Detached || !table.IsSink() && table.StandIn == "" || table.Stream != nil
	})
	for _, life := range lives {
		tables = append(tables, model.Get(w.pending[life].name))
	}
	readings, err := s.Readings(ctx, tables)
	for i, reading := range readings {
		life := lives[i]
		reading.Step = w.pending[life].step
		life.Readings = append(life.Readings, reading)
		delete(w.pending, life)
		if len(reading.Stored.Rows) > stage.MaxFollowed {
			w.giveUpOn(life)
		}
		holdsRows := life.IsSeeded() || len(life.With(step.Copies)) > 0
		if why := reading.Merged.Unread; why != "" && holdsRows && reading.Step < len(s.Scenario.Steps) {
			s.Trace.Failures = append(s.Trace.Failures, trace.Failure{Step: reading.Step, Unreadable: true, Refusal: refusal.Refusal{Message: why}})
		}
	}
	return readings, err
}

// giveUpOn forgets the seeds that may have gone into a table which is too large to compare. Their tables are then judged by their steps.
func (w *rowWatch) giveUpOn(large *survival.TableHistory) {
	for _, life := range w.history.Tables {
		isSource := slices.ContainsFunc(life.CopiedBy, func(copied timeline.StepEffect) bool { return large.IsActedOn(copied.Step) })
		if life.IsSeeded() && (life == large || isSource) {
			life.Readings = nil
			w.gaps = append(w.gaps, Gap{
				Object: life.Was, Consequence: fmt.Sprintf("the stored rows of %s were not compared", life.Was),
				Cause: fmt.Sprintf("The steps leave more than %d rows in %s.", stage.MaxFollowed, large.Name), Fix: "Check by hand that every row is kept.",
			})
		}
	}
}
