package trial

import (
	"context"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/project/appquery"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/scenario/reading"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Readers is the evidence on the dependent objects and listed queries.
type Readers struct {
	// Round has those that were read, or that have a gap.
	reading.Round
	// Reached has all that the change can reach, in pipelines that could not be run too.
	Reached reading.Round
	// OtherRows are the tables whose seeded rows the steps changed. Answers that come from them cannot be compared.
	OtherRows []ddl.Name

	// glanced are the readers that the first run has read.
	glanced map[*reading.Reader]bool
}

// planReads picks what the change can reach.
func (t *trial) planReads() {
	if t.WholeBase == nil {
		return
	}
	touched := map[ddl.Name]bool{}
	for _, c := range t.Changes {
		touched[c.Name()] = true
	}
	for _, o := range slices.Concat(t.WholeBase.Objects(), t.WholeHead.Objects()) {
		for _, s := range t.Steps {
			touched[o.Name] = touched[o.Name] || s.ActsOn(o.Name)
		}
	}
	// The head's dashboards have been read without error before. The base's count as far as they can be.
	baseQueries, _ := appquery.Of(&t.Change.Base)
	headQueries, _ := appquery.Of(&t.Change.Head)
	t.Readers.Reached = reading.NewRound(t.WholeBase, t.WholeHead, baseQueries, headQueries, func(name ddl.Name) bool { return touched[name] })
}

// readable is the part of the round whose pipelines the steps take to the head.
func (t *trial) readable() reading.Round {
	stuck := map[scope.Pipeline]bool{}
	for i, s := range t.Steps {
		if pipeline := t.Pipelines.OfStep(s); len(s.Objects()) > 0 && !slices.Contains(t.Runs, i) || t.failed(pipeline) {
			stuck[pipeline] = true
		}
	}
	for _, c := range t.Changes {
		if t.Base.Get(c.Name()) == nil && t.Head.Get(c.Name()) == nil {
			stuck[t.Pipelines.Of(c.Name())] = true
		}
	}
	for _, c := range t.Remaining {
		stuck[t.Pipelines.Of(c.Name())] = true
	}
	return t.Readers.Reached.Only(func(behind []ddl.Name) bool {
		return !slices.ContainsFunc(behind, func(name ddl.Name) bool { return stuck[t.Pipelines.Of(name)] || t.failed(t.Pipelines.Of(name)) })
	})
}

// glanceAtReaders ends the first run, while the server holds the head with rows in it. For most changes every
// reader works and no query is listed, so that they need no run of their own.
func (t *trial) glanceAtReaders(ctx context.Context, s *stage.Stage) error {
	round := t.readable().Only(func(behind []ddl.Name) bool { return len(behind) > 0 && t.Head.Get(behind[0]) != nil })
	round.Queries, t.Readers.glanced = nil, map[*reading.Reader]bool{}
	for _, reader := range round.Readers {
		t.Readers.glanced[reader] = true
	}
	return round.After(ctx, s.Deployment)
}

// tryReaders reads the base and then what the steps leave, on the same seeded rows.
func (t *trial) tryReaders(ctx context.Context) error {
	round := t.readable()
	again := round
	again.Readers = slices.DeleteFunc(slices.Clone(round.Readers), func(r *reading.Reader) bool {
		return t.Readers.glanced[r] && (r.Is.Refusal == nil || r.Before == nil) && !isQueried(r, round.Queries)
	})
	if slices.ContainsFunc(again.Queries, func(u *reading.Use) bool { return u.Gap == "" }) || len(again.Readers) > 0 {
		t.Progress("reading views and queries")
		if err := t.readBeforeAndAfter(ctx, again); err != nil {
			return err
		}
	}
	t.Readers.Round = round
	for _, reader := range round.Readers {
		if reader.Is.Works() || reader.Is.Unsound {
			t.note(report.TriedReads, reader.Behind...)
		}
	}
	for _, u := range round.Queries {
		if u.Gap == "" && (u.Is.Works() || u.Is.Unsound) {
			t.note(report.TriedReads, u.Behind...)
		}
	}
	return nil
}

// isQueried reports whether a listed query reads through the reader. A dictionary must then be loaded again before the query.
func isQueried(reader *reading.Reader, queries []*reading.Use) bool {
	return reader.After.Kind == ddl.Dictionary && slices.ContainsFunc(queries, func(u *reading.Use) bool { return slices.Contains(u.Behind, reader.After.Name) })
}

func (t *trial) readBeforeAndAfter(ctx context.Context, round reading.Round) error {
	behind, needed := round.Behind(), map[scope.Pipeline]bool{}
	for _, name := range behind {
		needed[t.Pipelines.Of(name)] = true
	}
	picked := func(pipeline scope.Pipeline) bool { return needed[pipeline] }
	sinks := func(side *schema.Schema) []*schema.Object {
		return schema.Filter(side.Objects(), func(o *schema.Object) bool { return o.IsSink() && !o.Detached && slices.Contains(behind, o.Name) })
	}
	scenario := t.scenario(picked, func(ctx context.Context, s *stage.Stage) error {
		if err := t.seedForReads(ctx, s, round, sinks(t.WholeBase)); err != nil {
			return err
		}
		if err := round.Before(ctx, s.Deployment); err != nil {
			return err
		}
		const before, after = "before", "after"
		if err := s.Play(ctx, stage.Read(before, sinks(t.WholeBase)), t.allSteps(picked), stage.Read(after, sinks(t.WholeHead))); err != nil {
			return err
		}
		for _, table := range sinks(t.WholeBase) {
			now, kept := s.Trace.Readings[after][table.Name]
			if kept && !compare.Rows(s.Trace.Readings[before][table.Name].Rounded(), now.Rounded()).SameRows() {
				t.Readers.OtherRows = append(t.Readers.OtherRows, table.Name)
			}
		}
		ran := func(behind []ddl.Name) bool {
			return !slices.ContainsFunc(behind, func(name ddl.Name) bool { return s.Failed(t.Pipelines.Of(name)) })
		}
		round.Only(func(behind []ddl.Name) bool { return !ran(behind) }).GiveUp("a step is refused on the rows that were stored for it")
		return round.Only(ran).After(ctx, s.Deployment)
	})
	scenario.Start, scenario.Other = t.only(t.WholeBase, picked), t.only(t.WholeHead, picked)
	_, err := stage.Run(ctx, t.server, scenario)
	return err
}

// mostConditions bounds the queries whose literals get rows of their own in one table.
const mostConditions = 50

// seedForReads stores everyday rows, and rows for the literals that the readers and queries compare with.
func (t *trial) seedForReads(ctx context.Context, s *stage.Stage, round reading.Round, tables []*schema.Object) error {
	for _, table := range tables {
		seeds, conditions := seeding.Into(t.WholeBase, table, generate.Now), round.SQLOn(table.Name)
		// With one number for all, the tables get the same keys, and so joins find rows.
		seeds.Number, seeds.Conditions = 0, conditions[:min(len(conditions), mostConditions)]
		seeds.Takes = func(generate.Extreme) bool { return false }
		if _, err := generate.Store(ctx, s.Server.Sandbox, seeds); err != nil {
			return err
		}
	}
	return nil
}
