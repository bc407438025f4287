// Package seeds stores, on a stage, the rows that a change's tables hold before its steps.
// Package seeding decides which rows those are.
package seeds

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/rows/survival"
	"chgate/internal/scenario/stage"
)

// NoExtremes takes none of the values at the very edge of a type.
func NoExtremes(generate.Extreme) bool { return false }

// Stored is what a plan put into the tables.
type Stored struct {
	// Readings are those of the plan's watched tables, in its order.
	Readings []survival.Reading
	// Extremes are the values at the very edge of a type among the rows.
	Extremes []generate.Extreme
}

// Store fills a plan's watched tables through their views, and directly where no row gets through those.
// Takes, if set, picks the extreme values.
func Store(ctx context.Context, s *stage.Stage, plan *seeding.Plan, takes func(generate.Extreme) bool) (Stored, error) {
	stored := Stored{Readings: make([]survival.Reading, len(plan.Watched))}
	fill := func(tables, reached []*schema.Object) error {
		extremes, err := insert(ctx, s, plan, tables, takes)
		if err != nil {
			return err
		}
		stored.Extremes = append(stored.Extremes, extremes...)
		readings, err := s.Readings(ctx, reached)
		for _, reading := range readings {
			stored.Readings[slices.Index(plan.Watched, reading.Table)] = reading
		}
		return err
	}
	var inlets []*schema.Object
	for _, table := range plan.Watched {
		for _, inlet := range seeding.Inlets(plan.Base, table) {
			if !slices.Contains(inlets, inlet) {
				inlets = append(inlets, inlet)
			}
		}
	}
	if err := fill(inlets, plan.Watched); err != nil {
		return Stored{}, err
	}
	// Each table that is filled directly may fill others below it.
	for i, table := range plan.Watched {
		if len(stored.Readings[i].Stored.Rows) == 0 && !slices.Contains(inlets, table) {
			below := schema.Names(plan.Base.Downstream(table.Name))
			reached := lists.Where(plan.Watched, func(o *schema.Object) bool { return o == table || slices.Contains(below, o.Name) })
			if err := fill([]*schema.Object{table}, reached); err != nil {
				return Stored{}, err
			}
		}
	}
	// Only a copy could bring an expired row back.
	isNeverCopied := func(r survival.Reading) bool { return !plan.Copies(r.Table.Name) }
	return stored, s.Expire(ctx, slices.DeleteFunc(slices.Clone(stored.Readings), isNeverCopied))
}

// insert seeds tables, each pipeline beside the others.
func insert(
	ctx context.Context, s *stage.Stage, plan *seeding.Plan, tables []*schema.Object, takes func(generate.Extreme) bool,
) ([]generate.Extreme, error) {
	byPipeline := map[scope.Pipeline][]int{}
	for i, table := range tables {
		pipeline := plan.Pipelines.Of(table.Name)
		byPipeline[pipeline] = append(byPipeline[pipeline], i)
	}
	extremes := make([][]generate.Extreme, len(tables))
	var group errgroup.Group
	group.SetLimit(deploy.Workers)
	for _, indexes := range byPipeline {
		// A view may look up another table of its pipeline, so those keep their order.
		group.Go(func() (err error) {
			for _, i := range indexes {
				if extremes[i], err = generate.Store(ctx, s.Server.Sandbox, plan.For(tables[i], takes)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(extremes...), err
}
