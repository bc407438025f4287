package stored

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/parts"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/seeds"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// watch follows stored rows through one run. Its events are seed, then stage.Begin, exec for each round, and finish.
// The scenario must have the plan's Clock. Afterwards history.Losses says what became of the rows.
type watch struct {
	plan    *seeding.Plan
	history *survival.History
	// takes, if set, picks the extreme values to seed, and extremes are those that were.
	takes    func(generate.Extreme) bool
	extremes []generate.Extreme
	gaps     []coverage.Gap
	// past is what production's parts lack. With isOld, the seeded parts lack it too.
	past  parts.Past
	isOld bool
	early []EarlyExpiry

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

func (f *follower) newWatch(ctx context.Context, c *change.Change, takes func(generate.Extreme) bool) (*watch, error) {
	plan, err := seeding.New(ctx, f.env.Host.Conn, c, f.followed)
	if err != nil {
		return nil, err
	}
	w := &watch{plan: plan, takes: takes, past: f.past, pending: map[*survival.TableHistory]unread{}}
	w.history = survival.NewHistory(c.Timeline, c.Steps, c.Pipelines)
	for _, table := range w.history.Tables {
		if table.Base == nil {
			continue
		}
		if successor := diff.Successor(c.Base, c.Head, table.Base); successor != nil {
			table.SuccessorName = successor.Name
			table.Disposable = seeding.IsReplaced(c.Base, table.Was) && seeding.IsReplaced(c.Head, successor.Name)
		}
	}
	return w, nil
}

// seed stores the plan's rows, and takes each table's first reading.
func (w *watch) seed(ctx context.Context, s *stage.Stage) error {
	seeded, err := seeds.Store(ctx, s, w.plan, w.takes)
	w.extremes = seeded.Extremes
	if err == nil && w.isOld {
		seeded.Readings, err = w.age(ctx, s)
	}
	for _, reading := range seeded.Readings {
		if len(reading.Stored.Rows) <= stage.MaxFollowed {
			table := w.history.At(reading.Table.Name, 0)
			reading.Step = survival.Seeded
			table.Readings = append(table.Readings, reading)
		}
	}
	return err
}

// exec runs a round of steps. A table whose rows have changed is read before they change again, so that each loss has its step.
func (w *watch) exec(round ...int) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		var due []*survival.TableHistory
		changes := make([][]*survival.TableHistory, len(round))
		for n, i := range round {
			st := s.Setup.Steps[i]
			changes[n] = w.changedBy(i)
			due = slices.Concat(due, changes[n], w.history.Sources(i))
			for _, e := range st.Effects {
				if e.Kind == step.Drops || e.Kind == step.Detaches || e.Action == step.RemoveTTL {
					due = append(due, w.history.Targets(e, i)...)
				}
			}
		}
		read, err := w.read(ctx, s, func(table *survival.TableHistory) bool {
			return w.pending[table].changed && slices.Contains(due, table)
		})
		if err != nil {
			return err
		}
		if err := s.Expire(ctx, read); err != nil {
			return err
		}
		if err := s.Play(ctx, stage.Exec(round...)); err != nil {
			return err
		}
		for n, i := range round {
			if !s.Failed(s.Setup.Pipelines.OfStep(s.Setup.Steps[i])) {
				w.ran(i, changes[n])
			}
		}
		return nil
	}
}

// changedBy lists the tables whose rows a step may change. What it copies may go on through views to any table of the pipeline.
func (w *watch) changedBy(index int) []*survival.TableHistory {
	var tables []*survival.TableHistory
	for _, e := range w.plan.Steps[index].Effects {
		switch {
		case e.Kind == step.Copies && w.plan.PassesOn(e.Object):
			for _, table := range w.history.Tables {
				exists := table.NameAt(index) != ddl.Name{}
				if exists && w.plan.Pipelines.Of(table.Name) == w.plan.Pipelines.Of(e.Object) {
					tables = append(tables, table)
				}
			}
		case e.Kind != step.Inserts && e.ChangesRows():
			tables = append(tables, w.history.Targets(e, index)...)
		}
	}
	return tables
}

// ran notes which tables are due for a reading after a step. Changed are those whose rows it may have changed.
func (w *watch) ran(index int, changed []*survival.TableHistory) {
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
func (w *watch) finish(ctx context.Context, s *stage.Stage) error {
	all := func(*survival.TableHistory) bool { return true }
	if _, err := w.read(ctx, s, all); err != nil {
		return err
	}
	for _, view := range w.plan.Refreshed {
		table := w.history.At(view.Replaces(), w.plan.Timeline.End())
		if table == nil || !s.Holds(view.Name) || s.Failed(w.plan.Pipelines.Of(view.Name)) {
			continue
		}
		err := s.Refresh(ctx, view.Name)
		switch refused, isRefusal := refusal.Of(err); {
		case isRefusal:
			w.gaps = append(w.gaps, coverage.Gap{
				Object:      view.Name,
				Consequence: fmt.Sprintf("what a refresh of %s leaves in %s was not tried", view.Name, table.Name),
				Cause:       "The server said: " + refused.Reason(),
				Fix:         "Without APPEND a refresh replaces every row of the table. Check that none is still wanted.",
			})
		case err != nil:
			return err
		default:
			w.pending[table] = unread{step: w.history.Refreshed(table), changed: true, name: table.Name}
		}
	}
	_, err := w.read(ctx, s, all)
	return err
}

// read takes a reading of the pending tables that are due. One that the server will not read is a failure of its step.
func (w *watch) read(ctx context.Context, s *stage.Stage, isDue func(*survival.TableHistory) bool) ([]survival.Reading, error) {
	var due []*survival.TableHistory
	var names []ddl.Name
	for _, table := range w.history.Tables {
		pending, isPending := w.pending[table]
		isWatched := table.Base == nil || len(table.Readings) > 0
		if isPending && isWatched && isDue(table) && !s.Failed(w.plan.Pipelines.Of(table.Name)) {
			due, names = append(due, table), append(names, pending.name)
		}
	}
	if len(due) == 0 {
		return nil, nil
	}
	now, err := s.Tables(ctx, names...)
	if err != nil {
		return nil, err
	}
	var readable []*survival.TableHistory
	var definitions []*schema.Object
	for i, table := range due {
		if o := now.Get(names[i]); o != nil && !o.Detached && o.Stream == nil && (o.IsSink() || o.StandIn != "") {
			readable, definitions = append(readable, table), append(definitions, o)
		}
	}
	readings, err := s.Readings(ctx, definitions)
	for i, reading := range readings {
		table := readable[i]
		reading.Step = w.pending[table].step
		table.Readings = append(table.Readings, reading)
		delete(w.pending, table)
		if len(reading.Stored.Rows) > stage.MaxFollowed {
			w.giveUpOn(table)
		}
		holdsRows := table.IsSeeded() || len(table.With(step.Copies)) > 0
		followsStep := reading.Step < len(s.Setup.Steps)
		if why := reading.Merged.Unread; why != "" && holdsRows && followsStep {
			failure := trace.Failure{Step: reading.Step, Unreadable: true, Refusal: refusal.Refusal{Message: why}}
			s.Trace.Failures = append(s.Trace.Failures, failure)
		}
	}
	return readings, err
}

// giveUpOn forgets the seeds that may have gone into a table which is too large to compare.
// Their tables are then judged by their steps.
func (w *watch) giveUpOn(large *survival.TableHistory) {
	for _, table := range w.history.Tables {
		isSource := slices.ContainsFunc(table.CopiedBy, func(copied timeline.StepEffect) bool {
			return large.IsActedOn(copied.Step)
		})
		if table.IsSeeded() && (table == large || isSource) {
			table.Readings = nil
			w.gaps = append(w.gaps, coverage.Gap{
				Object: table.Was, Consequence: fmt.Sprintf("the stored rows of %s were not compared", table.Was),
				Cause: fmt.Sprintf("The steps leave more than %d rows in %s.", stage.MaxFollowed, large.Name),
				Fix:   "Check by hand that every row is kept.",
			})
		}
	}
}
