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
	r := &retrial{env: env}
	once, err := r.play(ctx, own, plan, own.Runs, nil)
	if err != nil {
		return nil, err
	}
	instead, err := r.play(ctx, other, plan, other.Runs, nil)
	if err != nil || len(rowDifferences(once.rows, instead.rows, once.rows)) == 0 {
		return nil, err
	}
	onceMore, err := r.play(ctx, own, plan, own.Runs, nil)
	return rowDifferences(once.rows, instead.rows, onceMore.rows), err
}
