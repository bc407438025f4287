package rules

import (
	"iter"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
)

// surveyedRows are the rows that production has in one of the base's tables, wherever the steps have put them.
type surveyedRows struct {
	// origin is the base's table, by whose name the survey knows them.
	origin *schema.Object
	// bytes are on all shards, and nodeBytes on the node that has most.
	bytes, nodeBytes uint64
	partitions       uint64
	// estimated marks a copy, or what is left after some rows were deleted. Either may be smaller.
	estimated bool
}

// onePartition takes the partitions to be of one size.
func (r surveyedRows) onePartition() surveyedRows {
	if r.partitions > 1 {
		r.bytes, r.nodeBytes = r.bytes/r.partitions, r.nodeBytes/r.partitions
	}
	r.estimated, r.partitions = r.estimated || r.partitions != 1, 1
	return r
}

// surveyedSizes is where production's rows are, between two steps. A table that holds none has no entry.
type surveyedSizes map[*timeline.Table]surveyedRows

// stepsWithSizes gives each step's index, and the sizes just before it. It gives nothing without a survey.
func stepsWithSizes(p *Pass) iter.Seq2[int, surveyedSizes] {
	return func(yield func(int, surveyedSizes) bool) {
		if p.Survey == nil {
			return
		}
		sizes := surveyedSizes{}
		for _, o := range p.Base.Objects() {
			if surveyed := p.Survey.Table(o.Name); surveyed.Bytes.N > 0 && o.Stores() {
				sizes[p.Timeline.At(o.Name, 0)] = surveyedRows{
					origin: o, bytes: surveyed.Bytes.N, nodeBytes: p.Survey.NodeBytes(o.Name), partitions: surveyed.Partitions.N,
				}
			}
		}
		for i, s := range p.Steps {
			if !yield(i, sizes) {
				return
			}
			for _, e := range s.Effects {
				sizes.apply(p.Timeline, i, e)
			}
		}
	}
}

// apply adds the rows that an effect of a step copies, or takes away those that it deletes.
func (z surveyedSizes) apply(tables *timeline.Timeline, index int, e step.Effect) {
	switch e.Kind {
	case step.Copies:
		// The target is looked up after the step, since CREATE … AS SELECT makes it.
		target := tables.Storing(e.Object, index+1)
		if copied, ok := z.copied(tables, index, e); ok && target != nil {
			z.add(target, copied)
		}
	case step.Drops, step.DeletesRows:
		for _, table := range tables.Within(e.Object, index) {
			if rows, holds := z[table]; holds && e.Partial {
				rows.estimated = true
				z[table] = rows
			} else {
				delete(z, table)
			}
		}
	}
}

func (z surveyedSizes) add(table *timeline.Table, more surveyedRows) {
	rows, holds := z[table]
	if holds {
		rows.bytes, rows.nodeBytes = rows.bytes+more.bytes, rows.nodeBytes+more.nodeBytes
	} else {
		rows = more
		rows.estimated = true
	}
	z[table] = rows
}

// copied is at most what an INSERT … SELECT or the like writes. It reports false for a source with no rows,
// and for a query that aggregates or has a limit, whose result says nothing of its source's size.
func (z surveyedSizes) copied(tables *timeline.Timeline, index int, e step.Effect) (surveyedRows, bool) {
	source, ok := e.Query.RowForRowSource()
	if !ok {
		return surveyedRows{}, false
	}
	rows, holds := z[tables.Storing(source, index)]
	if holds && e.Condition.PicksPartition(rows.origin.PartitionBy) {
		rows = rows.onePartition()
	}
	return rows, holds
}
