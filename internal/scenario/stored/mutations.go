package stored

import (
	"cmp"
	"context"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// findUnawaited finds the steps that come before an earlier step's mutation is done.
// Every other run waits for each mutation, so that what it reads is settled.
func findUnawaited(ctx context.Context, host *deploy.Host, c *change.Change) ([]Unawaited, error) {
	var found []Unawaited
	for _, table := range c.Timeline.Tables() {
		pair, isSuspect := firstUnawaited(c, table)
		if !isSuspect || !table.MayStore() {
			continue
		}
		// A copy is never refused: it reads the rows as they were.
		if !c.Steps[pair.Step].Does(step.Copies) {
			refused, err := tryUnawaited(ctx, host, c, table, pair)
			if err != nil {
				return nil, err
			}
			if refused == nil {
				continue
			}
			pair.Refusal = refused.Reason()
		}
		found = append(found, pair)
	}
	return found, nil
}

// tryUnawaited leaves a table's mutations in the background, as production does, and gives the later step's refusal.
func tryUnawaited(
	ctx context.Context, host *deploy.Host, c *change.Change, table *timeline.Table, pair Unawaited,
) (refused *refusal.Refusal, err error) {
	c = c.Only(func(pipeline scope.Pipeline) bool { return pipeline == c.Pipelines.Of(table.Name) })
	setup := stage.FromBase(c, seedFew, stage.Begin(&c.Source.Head))
	for _, i := range c.Runs[:slices.Index(c.Runs, pair.Step)] {
		actsOnTable := slices.ContainsFunc(table.Effects, func(e timeline.StepEffect) bool { return e.Step == i })
		if i >= pair.Mutation && actsOnTable && startsMutation(c, i) {
			setup.Events = append(setup.Events, stage.StartMutation(i))
		} else {
			setup.Events = append(setup.Events, stage.Exec(i))
		}
	}
	setup.Events = append(setup.Events, func(ctx context.Context, s *stage.Stage) (err error) {
		refused, err = s.ProbeHeldMutation(ctx, pair.Step)
		return err
	})
	_, err = stage.Run(ctx, host, setup)
	return refused, err
}

// seedFew gives every table some rows, since the mutation of an empty table is done at once.
func seedFew(ctx context.Context, s *stage.Stage) error {
	for _, table := range s.Setup.Start.Objects() {
		if !table.IsSink() || table.Detached {
			continue
		}
		few := seeding.Into(s.Setup.Start, table, generate.Now)
		few.Ordinary = 1
		if _, err := generate.Store(ctx, s.Server.Sandbox, few); err != nil {
			return err
		}
	}
	return nil
}

// firstUnawaited finds the first step that drops or renames a column which a mutation still under way names,
// or that copies what it changes.
func firstUnawaited(c *change.Change, table *timeline.Table) (Unawaited, bool) {
	effects := slices.Concat(table.CopiedBy, table.Effects)
	slices.SortStableFunc(effects, func(a, b timeline.StepEffect) int { return a.Step - b.Step })
	var underWay []timeline.StepEffect
	for _, e := range effects {
		isThisStep := func(copied timeline.StepEffect) bool { return copied.Step == e.Step }
		readsTable := e.Kind == step.Copies && slices.ContainsFunc(table.CopiedBy, isThisStep)
		isNeeded := func(mutation timeline.StepEffect) bool {
			if readsTable {
				return readsResult(e.Query, mutation.Effect)
			}
			return (e.Kind == step.DropsColumn || e.Kind == step.RenamesColumn) && mutation.Mentions(e.Column)
		}
		switch i := slices.IndexFunc(underWay, isNeeded); {
		case i >= 0:
			return Unawaited{Mutation: underWay[i].Step, Step: e.Step, Table: cmp.Or(table.Was, table.Name)}, true
		case startsMutation(c, e.Step):
			underWay = append(underWay, e)
		case !leavesMutations(e.Effect):
			underWay = nil
		}
	}
	return Unawaited{}, false
}

// readsResult reports whether a query's result depends on an UPDATE or a DELETE.
func readsResult(query step.Query, mutation step.Effect) bool {
	if !query.IsSet() || mutation.Action.Materializes() {
		return false
	}
	return mutation.Kind == step.DeletesRows || query.Mentions(mutation.Column) || query.SelectsAll()
}

// leavesMutations reports whether an effect is known not to wait for the table's mutations.
func leavesMutations(e step.Effect) bool {
	switch e.Kind {
	case step.AddsColumn, step.Renames, step.Inserts:
		return true
	case step.Copies:
		return e.Query.IsSet()
	case step.Alters:
		return !e.Action.Removes()
	}
	return false
}

// startsMutation reports whether a step returns before the mutation that it starts is done.
func startsMutation(c *change.Change, index int) bool {
	s := c.Steps[index]
	isAwaited := func(e step.Effect) bool { return !e.Action.IsMutation() }
	onlyMutates := s.Stmt.Verb == ddl.Alter && !slices.ContainsFunc(s.Effects, isAwaited)
	wait := s.Setting("mutations_sync", c.Source.Head.Server)
	return s.IsWritten() && onlyMutates && (wait == "" || wait == "0")
}
