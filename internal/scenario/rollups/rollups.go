// Package rollups holds each table that views feed to one equation: after merges, it has what those views compute from
// their sources' rows. The server works out both sides, and package totals compares them by key and column.
//
// The right side is each view's own query, run over its whole source into a twin of the table. Where the source keeps
// no rows, as a stream or a Null table does, a tap records what was sent to it. The equation is put three times:
//
//   - To a backfill (history.go). The base is seeded, the steps run, and no traffic flows, since package traffic counts
//     that. Rows may stay as an older view left them, and history may start at any moment.
//   - To merges (merges.go). The same rows, as two inserts and as one, must merge to the same totals.
//   - To refreshes (refresh.go). A second refresh on the same input must change nothing.
package rollups

import (
	"context"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/seeds"
	"chgate/internal/scenario/stage"
)

// Run puts the equation to the tables for which a change may break it.
func Run(ctx context.Context, env stage.Env, c *change.Change, set messages.Set) (Evidence, coverage.Coverage, error) {
	t := &trial{env: env, change: c, messages: set}
	if err := t.throughSteps(ctx, backfilled(c), restarted(c)); err != nil {
		return Evidence{}, coverage.Coverage{}, err
	}
	err := t.onHead(ctx, newlyMerging(c), newlyRepeating(c))
	return t.evidence, t.covered, err
}

// trial gathers what the runs show.
type trial struct {
	env      stage.Env
	change   *change.Change
	messages messages.Set

	evidence Evidence
	covered  coverage.Coverage
}

// only is the change to the pipelines of some tables.
func (t *trial) only(tables []rollup) *change.Change {
	needed := map[scope.Pipeline]bool{}
	for _, r := range tables {
		needed[t.change.Pipelines.Of(r.Name)] = true
	}
	return t.change.Only(func(pipeline scope.Pipeline) bool { return needed[pipeline] })
}

// throughSteps seeds the base, runs the steps, and compares the tables that those fill.
func (t *trial) throughSteps(ctx context.Context, histories []*history, restarts []*restart) error {
	var tables []rollup
	var inlets []*schema.Object
	for _, h := range histories {
		tables, inlets = append(tables, h.rollup), append(inlets, h.inlets...)
	}
	for _, r := range restarts {
		tables, inlets = append(tables, r.rollup), append(inlets, inletsOf(t.change.Base, r.former)...)
	}
	if len(tables) == 0 {
		return nil
	}
	t.env.Progress("comparing rollups with their views")
	c := t.only(tables)
	plan, err := seeding.New(ctx, t.env.Host.Conn, c, nil)
	if err != nil {
		return err
	}
	setup := stage.FromBase(c, func(ctx context.Context, s *stage.Stage) error {
		b := newBench(s, c.Head)
		events := []stage.Event{b.tapping(c.Base, tables, t.seedHistory(distinct(inlets), histories))}
		var checks []stage.Event
		for _, h := range histories {
			events, checks = append(events, h.readOlder), append(checks, t.check(b, h.rollup, h.compare))
		}
		for _, r := range restarts {
			events, checks = append(events, r.refreshFormer), append(checks, t.check(b, r.rollup, r.compare))
		}
		return s.Play(ctx, slices.Concat(events, []stage.Event{stage.Begin(&c.Source.Head), stage.ExecAll(c.Runs)}, checks)...)
	})
	setup.Clock = plan.Clock
	_, err = stage.Run(ctx, t.env.Host, setup)
	return err
}

// onHead seeds the head alone, and compares what its merges and its refreshes make of the rows.
func (t *trial) onHead(ctx context.Context, mergers []merger, repeaters []repeater) error {
	var tables []rollup
	var keys [][]string
	for _, m := range mergers {
		tables = append(tables, m.rollup)
		keys = append(keys, m.KeyColumns(), slices.Concat(m.KeyColumns(), m.dimensions))
	}
	for _, r := range repeaters {
		tables = append(tables, r.rollup)
	}
	if len(tables) == 0 {
		return nil
	}
	t.env.Progress("merging and refreshing rollups")
	c := t.only(tables)
	var inlets []*schema.Object
	for _, r := range tables {
		inlets = append(inlets, inletsOf(c.Head, r.views...)...)
	}
	seed := func(ctx context.Context, s *stage.Stage) error {
		for _, inlet := range distinct(inlets) {
			pairs := seeding.Into(c.Head, inlet, generate.Now)
			pairs.Keys, pairs.Takes, pairs.Givens = keys, seeds.NoExtremes, generate.GivensOf(c)
			if _, err := generate.Store(ctx, s.Server.Sandbox, pairs); err != nil {
				return err
			}
		}
		return s.Play(ctx, t.sendMatching(messages.Head, tables))
	}
	play := func(ctx context.Context, s *stage.Stage) error {
		b := newBench(s, c.Head)
		events := []stage.Event{b.tapping(c.Head, tables, seed)}
		for _, m := range mergers {
			events = append(events, t.check(b, m.rollup, m.compare))
		}
		for _, r := range repeaters {
			events = append(events, t.check(b, r.rollup, r.compare))
		}
		return s.Play(ctx, events...)
	}
	_, err := stage.Run(ctx, t.env.Host, stage.Setup{
		Start: c.Head, Side: &c.Source.Head, Pipelines: c.Pipelines, Events: []stage.Event{play},
	})
	return err
}
