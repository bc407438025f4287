package rerun

import (
	"context"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/seeding"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/seeds"
	"chgate/internal/scenario/stage"
)

// outcome is what a migration left.
type outcome struct {
	// refused is the step that the server refused in the second run.
	refused *trace.Failure
	// rows is nil unless the tables were seeded and every step ran.
	rows compare.Snapshot
	// between is the rows before a second run that only repeats steps: the first was then a clean one.
	between compare.Snapshot
}

// play runs some steps from the base, and then others as a tool does: in order, up to the first that is refused.
// With a plan, the tables hold its seeds.
func play(ctx context.Context, host *deploy.Host, c *change.Change, plan *seeding.Plan, first, second []int) (outcome, error) {
	var result outcome
	setup := stage.FromBase(c)
	if plan != nil {
		setup.Clock = plan.Clock
		setup.Events = append(setup.Events, func(ctx context.Context, s *stage.Stage) error {
			_, err := seeds.Store(ctx, s, plan, seeds.NoExtremes)
			return err
		})
	}
	again := func(ctx context.Context, s *stage.Stage) (err error) {
		if len(s.Trace.Failures) > 0 {
			return nil
		}
		isNew := func(i int) bool { return !slices.Contains(first, i) }
		if plan != nil && len(second) > 0 && !slices.ContainsFunc(second, isNew) {
			if result.between, err = mergedRows(ctx, s); err != nil {
				return err
			}
		}
		for _, i := range second {
			if err := s.Play(ctx, stage.Exec(i)); err != nil {
				return err
			}
			if len(s.Trace.Failures) > 0 {
				result.refused = &s.Trace.Failures[0]
				return nil
			}
		}
		if plan != nil {
			result.rows, err = mergedRows(ctx, s)
		}
		return err
	}
	setup.Events = append(setup.Events, stage.Begin(&c.Source.Head), stage.ExecAll(first), again)
	_, err := stage.Run(ctx, host, setup)
	return result, err
}
