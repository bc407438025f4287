package trial

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/rows/survival"
	"chgate/internal/scenario/stage"
)

// seed fills the watched tables through their views, and directly where no row gets through those.
func (w *rowWatch) seed(ctx context.Context, s *stage.Stage) error {
	var inlets []*schema.Object
	for _, table := range w.plan.Watched {
		for _, inlet := range seeding.Inlets(w.plan.Base, table) {
			if !slices.Contains(inlets, inlet) {
				inlets = append(inlets, inlet)
			}
		}
	}
	if err := w.store(ctx, s, inlets); err != nil {
		return err
	}
	readings, err := s.Readings(ctx, w.plan.Watched)
	// Each table that is filled directly may fill others below it.
	for i := 0; err == nil && i < len(readings); i++ {
		if table := w.plan.Watched[i]; len(readings[i].Stored.Rows) == 0 && !slices.Contains(inlets, table) {
			if err = w.store(ctx, s, []*schema.Object{table}); err == nil {
				readings, err = s.Readings(ctx, w.plan.Watched)
			}
		}
	}
	if err != nil {
		return err
	}
	for _, reading := range readings {
		life := w.history.At(reading.Table.Name, 0)
		reading.Step = survival.Seeded
		if len(reading.Stored.Rows) <= stage.MaxFollowed {
			life.Readings = append(life.Readings, reading)
		}
	}
	// Only a copy could bring an expired row back.
	return expire(slices.DeleteFunc(readings, func(r survival.Reading) bool { return !w.plan.Copies(r.Table.Name) }))(ctx, s)
}

// store seeds tables, each pipeline beside the others.
func (w *rowWatch) store(ctx context.Context, s *stage.Stage, tables []*schema.Object) error {
	extremes := make([][]generate.Extreme, len(tables))
	var group errgroup.Group
	group.SetLimit(deploy.Workers)
	for i, table := range tables {
		pipeline := w.plan.Pipelines.Of(table.Name)
		if slices.ContainsFunc(tables[:i], func(other *schema.Object) bool { return w.plan.Pipelines.Of(other.Name) == pipeline }) {
			continue
		}
		// A view may look up another table of its pipeline, so those keep their order.
		group.Go(func() (err error) {
			for n := i; n < len(tables) && err == nil; n++ {
				if w.plan.Pipelines.Of(tables[n].Name) == pipeline {
					extremes[n], err = generate.Store(ctx, s.Server.Sandbox, w.plan.For(tables[n], w.takes))
				}
			}
			return err
		})
	}
	err := group.Wait()
	w.extremes = append(w.extremes, slices.Concat(extremes...)...)
	return err
}

// expire lets the TTLs act on the rows that these readings found past them.
func expire(readings []survival.Reading) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		for _, reading := range readings {
			if len(reading.Expired.Rows) == 0 {
				continue
			}
			if err := s.Expire(ctx, reading.Table); err != nil {
				return err
			}
		}
		return nil
	}
}
