package trial

import (
	"context"
	"slices"

	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// tryMutations runs a mutation in the background, as production does, where a later step drops or renames
// a column that it uses. Every other scenario waits for each mutation, so that what it reads is settled.
func (t *trial) tryMutations(ctx context.Context, course *timeline.Timeline) error {
	for _, life := range course.Tables() {
		pipeline := t.Pipelines.Of(life.Name)
		pair, found := t.unawaited(life)
		if !found || !life.MayStore() || t.failed(pipeline) || !slices.Contains(t.Runs, pair.Step) {
			continue
		}
		if t.Steps[pair.Step].Does(step.Copies) {
			t.Unawaited = append(t.Unawaited, pair)
			continue
		}
		picked := func(other scope.Pipeline) bool { return other == pipeline }
		events := []stage.Event{t.seedFew(pipeline), stage.Begin(&t.Change.Head)}
		for _, i := range slices.Concat(t.rounds(picked)...) {
			switch {
			case i == pair.Step:
				events = append(events, stage.ExecThenResume(i, t.Steps[i].Stmt.Name()))
			case i >= pair.Mutation && i < pair.Step && t.startsMutation(t.Steps[i]) && slices.ContainsFunc(life.Effects, func(e timeline.StepEffect) bool { return e.Step == i }):
				events = append(events, stage.StartMutation(i))
			case i < pair.Step:
				events = append(events, stage.Exec(i))
			}
		}
		run, err := stage.Run(ctx, t.server, t.scenario(picked, events...))
		if err != nil {
			return err
		}
		if len(run.Failures) > 0 && run.Failures[0].Step == pair.Step {
			pair.Refusal = run.Failures[0].Reason()
			t.Unawaited = append(t.Unawaited, pair)
		}
	}
	return nil
}

// seedFew gives every table of a pipeline some rows, since the mutation of an empty table is done at once.
func (t *trial) seedFew(pipeline scope.Pipeline) stage.Event {
	return func(ctx context.Context, _ *stage.Stage) error {
		for _, table := range t.Base.Objects() {
			if t.Pipelines.Of(table.Name) != pipeline || !table.IsSink() || table.Detached {
				continue
			}
			few := seeding.Into(t.Base, table, generate.Now)
			few.Ordinary = 1
			if _, err := generate.Store(ctx, t.server.Sandbox, few); err != nil {
				return err
			}
		}
		return nil
	}
}

// unawaited finds the first step that drops or renames a column which a mutation still under way names, or that copies what it changes.
func (t *trial) unawaited(life *timeline.Table) (Unawaited, bool) {
	var running []timeline.StepEffect
	acts := slices.Concat(life.CopiedBy, life.Effects)
	slices.SortStableFunc(acts, func(a, b timeline.StepEffect) int { return a.Step - b.Step })
	for _, act := range acts {
		isRead := act.Kind == step.Copies && slices.ContainsFunc(life.CopiedBy, func(copied timeline.StepEffect) bool { return copied.Step == act.Step })
		needs := func(mutation timeline.StepEffect) bool {
			if isRead {
				return readsResult(act, mutation)
			}
			return (act.Kind == step.DropsColumn || act.Kind == step.RenamesColumn) && ddl.Mentions(mutation.Words.String(), act.Column)
		}
		switch i := slices.IndexFunc(running, needs); {
		case i >= 0:
			found := Unawaited{Mutation: running[i].Step, Step: act.Step, Table: life.Was}
			if found.Table == (ddl.Name{}) {
				found.Table = life.Name
			}
			return found, true
		case t.startsMutation(t.Steps[act.Step]):
			running = append(running, act)
		case !leavesMutations(act):
			running = nil
		}
	}
	return Unawaited{}, false
}

// readsResult reports whether a query's result depends on an UPDATE or a DELETE.
func readsResult(copied, mutation timeline.StepEffect) bool {
	switch {
	case len(copied.Value) == 0 || mutation.Words.At(0).Is("MATERIALIZE"):
		return false
	case mutation.Kind == step.DeletesRows:
		return true
	}
	return ddl.Mentions(copied.Value.String(), mutation.Column) || copied.Value.HasAt(0, "SELECT", "*")
}

// leavesMutations reports whether an effect is known not to wait for the table's mutations.
func leavesMutations(act timeline.StepEffect) bool {
	switch act.Kind {
	case step.AddsColumn, step.Renames, step.Inserts:
		return true
	case step.Copies:
		return len(act.Value) > 0
	case step.Alters:
		return !act.Words.At(0).Is("DROP", "CLEAR")
	}
	return false
}

// startsMutation reports whether a step returns before the mutation that it starts is done.
func (t *trial) startsMutation(s step.Step) bool {
	isOther := func(e step.Effect) bool { return !e.Words.At(0).Is("UPDATE", "DELETE", "MATERIALIZE") }
	wait := s.Setting("mutations_sync", t.Change.Head.Server)
	return s.IsWritten() && s.Stmt.Verb == ddl.Alter && !slices.ContainsFunc(s.Effects, isOther) && (wait == "" || wait == "0")
}
