package rules

import (
	"cmp"
	"fmt"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/project/production"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var heavyMutation = &Rule{
	Name: "heavy-mutation", Level: config.Warning,
	Summary: "By production's survey, a step rewrites or copies a large table",
	find: func(p *Pass) []Finding {
		var findings []Finding
		threshold := uint64(cmp.Or(p.Source.Policy.HeavyBytes, config.DefaultHeavyBytes))
		for i, sizes := range stepsWithSizes(p) {
			s := p.Steps[i]
			for _, e := range s.With(step.Copies) {
				if rows, ok := sizes.copied(p.Timeline, i, e); ok && rows.bytes >= threshold {
					findings = append(findings, heavyCopy(p, i, rows))
				}
			}
			w := rewriteBy(p, s, sizes[p.Timeline.At(s.Stmt.Name(), i)])
			if w.rows.bytes >= threshold && w.bytes() >= threshold/smallColumnShare {
				findings = append(findings, heavyRewrite(p, i, w))
			}
		}
		return findings
	},
}

// smallColumnShare exempts columns under a hundredth of the threshold: the files of the other columns are only
// linked into the new parts.
const smallColumnShare = 100

// rewrite is what one statement writes again. Its zero value is nothing.
type rewrite struct {
	rows surveyedRows
	// columns is empty where whole parts are written. columnBytes is 0 unless the survey has the size of each.
	columns     []string
	columnBytes uint64
	// byPartition says that the statement can be cut down to one partition, and has not been.
	byPartition bool
}

func (w rewrite) bytes() uint64 { return cmp.Or(w.columnBytes, w.rows.bytes) }

// rewriteBy says what a step writes again of the rows in its table.
func rewriteBy(p *Pass, s step.Step, rows surveyedRows) rewrite {
	var w rewrite
	wholeParts, allPartitions := false, false
	for _, e := range s.Effects {
		if rows.origin == nil || !rewritesData(p, s, e, rows.origin.Name) {
			continue
		}
		w.rows, wholeParts = rows, wholeParts || e.Column == ""
		if !slices.Contains(w.columns, e.Column) {
			w.columns = append(w.columns, e.Column)
		}
		if e.Partition == "" && !e.Condition.PicksPartition(rows.origin.PartitionBy) {
			takesInPartition := e.Kind != step.ModifiesColumn && e.Kind != step.Expires
			allPartitions, w.byPartition = true, takesInPartition && rows.origin.PartitionBy != ""
		}
	}
	if wholeParts {
		w.columns = nil
	}
	for _, column := range w.columns {
		size := p.Survey.Table(rows.origin.Name).Columns[column].Bytes
		if w.columnBytes += size.N; size.N == 0 {
			w.columnBytes = 0
			break
		}
	}
	if !allPartitions {
		w.rows, w.columnBytes = w.rows.onePartition(), w.columnBytes/max(rows.partitions, 1)
	}
	return w
}

// rewritesData reports whether an effect writes stored data again. A lightweight DELETE or UPDATE only adds a mask
// or a patch.
func rewritesData(p *Pass, s step.Step, e step.Effect, table ddl.Name) bool {
	appliesTTL := s.MaterializesTTL(p.Source.Head.Server)
	switch e.Kind {
	case step.Rewrites:
		return true
	case step.Expires:
		return appliesTTL
	case step.Merges:
		return e.Final || e.Partition != ""
	case step.DeletesRows:
		return e.Action == step.Deduplicate || e.Action == step.AlterDelete
	case step.Overwrites:
		// A plan's marker has one value, which takes next to no space.
		return s.Stmt.Verb == ddl.Alter && e.Action != step.ClearColumn && e.Column != plan.Marker
	case step.ModifiesColumn:
		return e.TTL != "" && appliesTTL || convertsColumn(p, table, e)
	}
	return false
}

// convertsColumn reports whether a MODIFY COLUMN gives the column a type that is stored in another way.
func convertsColumn(p *Pass, table ddl.Name, e step.Effect) bool {
	if e.Definition.Type == "" {
		return false
	}
	change, _ := p.diffOf(table)
	for _, d := range change.Of(diff.ColumnType) {
		if d.Name == e.Column || change.After.FormerColumn(d.Name) == e.Column {
			return !storedAlike(chtype.Parse(d.Before), chtype.Parse(d.After))
		}
	}
	return false
}

// storedAlike covers the changes of type that start no mutation: another time zone, or more members in an enum.
func storedAlike(before, after *chtype.Type) bool {
	sameShape := before.Name == after.Name && before.Scale == after.Scale &&
		before.Nullable == after.Nullable && before.LowCardinality == after.LowCardinality
	keepsMembers := !slices.ContainsFunc(before.Members, func(m chtype.Member) bool {
		return !slices.Contains(after.Members, m)
	})
	return sameShape && (before.Is(chtype.DateTime) || before.Is(chtype.Enum) && keepsMembers)
}

func heavyRewrite(p *Pass, index int, w rewrite) Finding {
	table, field := w.rows.origin.Name, ""
	if len(w.columns) > 0 {
		field = w.columns[0]
	}
	f := p.at(table, field)
	if p.Steps[index].IsWritten() {
		f = p.atStep(table, index)
	}
	f.Consequence = fmt.Sprintf("up to %s of %s are rewritten in production", production.Bytes(w.bytes()), table)
	what := "each part that it touches"
	if len(w.columns) > 0 {
		what = words.List(w.columns) + " in " + what
	}
	f.Cause = fmt.Sprintf("%s rewrites %s, on every replica. %s", p.Steps[index], what, p.Survey.Holds(table, ""))
	f.Fix = "Run it at a quiet time, and see it finish before the table's next ALTER."
	switch s := p.Steps[index]; {
	case w.byPartition:
		f.Fix = "Run it for one partition at a time, and at a quiet time."
	case s.Does(step.Expires):
		f.Fix += " With the table setting materialize_ttl_recalculate_only = 1, it only works out when each part expires."
	case s.Does(step.ModifiesColumn):
		f.Fix += " Or add a column with the new type and the old one as its DEFAULT, which rewrites nothing."
	}
	return f
}

func heavyCopy(p *Pass, index int, rows surveyedRows) Finding {
	table := rows.origin.Name
	f := p.atStep(table, index)
	f.Consequence = fmt.Sprintf("up to %s of %s are copied in production", production.Bytes(rows.bytes), table)
	f.Cause = fmt.Sprintf("%s needs up to %s of free disk on a node, and starts from nothing if it fails. %s",
		p.Steps[index], production.Bytes(rows.nodeBytes), p.Survey.Holds(table, ""))
	f.Fix = "Check the free disk and the client's timeout first, or copy one partition at a time."
	return f
}
