package rerun

import (
	"context"

	"chgate/internal/model/change"
	"chgate/internal/rows/seeding"
	"chgate/internal/scenario/stage"
)

// Alternative runs a change, and other steps from the same base, on the same seeded rows and with no traffic.
// It gives the tables that the other steps leave with other rows.
func Alternative(ctx context.Context, env stage.Env, own, other *change.Change) ([]RowDifference, error) {
	plan, err := seeding.New(ctx, env.Host.Conn, own, nil)
	if err != nil {
		return nil, err
	}
	var once, instead outcome
	playInto := func(result *outcome, c *change.Change) stage.Job {
		return func(ctx context.Context, env stage.Env) (err error) {
			*result, err = play(ctx, env.Host, c, plan, c.Runs, nil)
			return err
		}
	}
	err = env.SideBySide(ctx, playInto(&once, own), playInto(&instead, other))
	if err != nil || len(rowDifferences(once.rows, instead.rows, once.rows)) == 0 {
		return nil, err
	}
	onceMore, err := play(ctx, env.Host, own, plan, own.Runs, nil)
	return rowDifferences(once.rows, instead.rows, onceMore.rows), err
}
