// Package readers reads the views, dictionaries and listed queries that a change can reach, on the base and after the
// steps, with the same rows stored both times. It also knows what reads what, so that nothing else is run.
package readers

import (
	"context"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/project/appquery"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/seeds"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Early has the answers that readers gave at the end of the first run of the steps. With the zero value, Run reads them all.
type Early map[ddl.Name]Answer

// Glance reads a change's readers once, on a stage that holds the head with rows in it. For most changes every reader
// works and no query is listed, so that they need no run of their own. Remaining is as for Run.
func Glance(ctx context.Context, s *stage.Stage, c *change.Change, remaining []diff.Change) (Early, error) {
	onStage := func(behind []ddl.Name) bool { return len(behind) > 0 && c.Head.Get(behind[0]) != nil }
	round := newRound(c.Whole, nil).only(isReadable(c, remaining)).only(onStage)
	err := round.askHead(ctx, s.Deployment)
	early := Early{}
	for _, reader := range round.Readers {
		early[reader.After.Name] = reader.Is
	}
	return early, err
}

// Run reads what a change can reach, in the pipelines that it does not touch too.
// Remaining is what still differs from the head after the steps: nothing that reads it is tried.
func Run(
	ctx context.Context, env stage.Env, c *change.Change, remaining []diff.Change, early Early,
) (Evidence, coverage.Coverage, error) {
	// The head's dashboards have been read without error before. The base's count as far as they can be.
	baseQueries, _ := appquery.Of(&c.Source.Base)
	headQueries, _ := appquery.Of(&c.Source.Head)
	evidence := Evidence{Reached: newRound(c.Whole, pair(baseQueries, headQueries))}
	evidence.Round = evidence.Reached.only(isReadable(c, remaining))

	open := evidence.Round
	open.Readers = nil
	for _, reader := range evidence.Readers {
		answer, glanced := early[reader.After.Name]
		// Only the base's answer tells whether a refusal is the change's doing.
		needsBase := answer.Refusal != nil && reader.Before != nil
		if glanced && !needsBase && !isQueried(reader, open.Queries) {
			reader.Is = answer
		} else {
			open.Readers = append(open.Readers, reader)
		}
	}
	if len(open.Readers) > 0 || slices.ContainsFunc(open.Queries, func(u *Use) bool { return u.Gap == "" }) {
		env.Progress("reading views and queries")
		var err error
		if evidence.OtherRows, err = readBeforeAndAfter(ctx, env, c, open); err != nil {
			return Evidence{}, coverage.Coverage{}, err
		}
	}
	return evidence, evidence.coverage(), nil
}

// coverage has all that is behind a statement which the server took, or refused whatever the rows.
func (r Round) coverage() coverage.Coverage {
	var covered coverage.Coverage
	for _, reader := range r.Readers {
		if reader.Is.Works() || reader.Is.Unsound {
			covered.Note(report.TriedReads, reader.Behind...)
		}
	}
	for _, u := range r.Queries {
		if u.Gap == "" && (u.Is.Works() || u.Is.Unsound) {
			covered.Note(report.TriedReads, u.Behind...)
		}
	}
	return covered
}

// isReadable gives the test of whether the steps take all of some objects to the head.
func isReadable(c *change.Change, remaining []diff.Change) func([]ddl.Name) bool {
	stuck := map[scope.Pipeline]bool{}
	for _, i := range c.LeftOut() {
		stuck[c.PipelineOf(i)] = true
	}
	for _, d := range c.Whole.Diff {
		if isLeftOut := c.Base.Get(d.Name()) == nil && c.Head.Get(d.Name()) == nil; isLeftOut {
			stuck[c.Pipelines.Of(d.Name())] = true
		}
	}
	for _, d := range remaining {
		stuck[c.Pipelines.Of(d.Name())] = true
	}
	return func(names []ddl.Name) bool {
		return !slices.ContainsFunc(names, func(name ddl.Name) bool { return stuck[c.Pipelines.Of(name)] })
	}
}

// isQueried reports whether a listed query reads through a dictionary, which must then be loaded again before the query.
func isQueried(reader *Reader, queries []*Use) bool {
	reads := func(u *Use) bool { return slices.Contains(u.Behind, reader.After.Name) }
	return reader.After.Kind == ddl.Dictionary && slices.ContainsFunc(queries, reads)
}

// readBeforeAndAfter fills in a round's answers, and names the tables whose seeded rows the steps changed.
func readBeforeAndAfter(ctx context.Context, env stage.Env, c *change.Change, round Round) (otherRows []ddl.Name, err error) {
	behind, needed := round.behind(), map[scope.Pipeline]bool{}
	for _, name := range behind {
		needed[c.Pipelines.Of(name)] = true
	}
	isNeeded := func(pipeline scope.Pipeline) bool { return needed[pipeline] }
	isRead := func(o *schema.Object) bool { return o.IsSink() && !o.Detached && slices.Contains(behind, o.Name) }
	baseTables, headTables := lists.Where(c.Whole.Base.Objects(), isRead), lists.Where(c.Whole.Head.Objects(), isRead)

	const before, after trace.Label = "before the steps", "after the steps"
	seed := func(ctx context.Context, s *stage.Stage) error {
		return round.seed(ctx, s, baseTables, generate.GivensOf(c))
	}
	askBase := func(ctx context.Context, s *stage.Stage) error { return round.askBase(ctx, s.Deployment) }
	askHead := func(ctx context.Context, s *stage.Stage) error {
		failed := func(names []ddl.Name) bool {
			return slices.ContainsFunc(names, func(name ddl.Name) bool { return s.Failed(c.Pipelines.Of(name)) })
		}
		round.only(failed).giveUp("a step is refused on the rows that were stored for it")
		return round.only(func(names []ddl.Name) bool { return !failed(names) }).askHead(ctx, s.Deployment)
	}
	setup := stage.FromBase(c, seed, askBase, stage.Read(before, baseTables),
		stage.Begin(&c.Source.Head), stage.ExecAll(c.Within(isNeeded, c.Runs)), stage.Read(after, headTables), askHead)
	setup.Start, setup.Other = c.Cut(c.Whole.Base, isNeeded), c.Cut(c.Whole.Head, isNeeded)
	run, err := stage.Run(ctx, env.Host, setup)
	if err != nil {
		return nil, err
	}
	for _, table := range baseTables {
		now, kept := run.Readings[after][table.Name]
		if kept && !compare.Rows(run.Readings[before][table.Name].Rounded(), now.Rounded()).SameRows() {
			otherRows = append(otherRows, table.Name)
		}
	}
	return otherRows, nil
}

// mostConditions bounds the queries whose literals get rows of their own in one table.
const mostConditions = 50

// seed stores everyday rows, and rows for the literals that the readers and queries compare with.
func (r Round) seed(ctx context.Context, s *stage.Stage, tables []*schema.Object, givens []generate.Given) error {
	for _, table := range tables {
		rows, conditions := seeding.Into(r.base, table, generate.Now), r.selectsOn(table.Name)
		// With one number for all, the tables get the same keys, and so joins find rows.
		rows.Number, rows.Conditions = 0, conditions[:min(len(conditions), mostConditions)]
		rows.Takes, rows.Givens = seeds.NoExtremes, givens
		if _, err := generate.Store(ctx, s.Server.Sandbox, rows); err != nil {
			return err
		}
	}
	return nil
}
