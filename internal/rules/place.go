package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// at starts a finding on an object, at the line of one of its fields.
func (p *Pass) at(name ddl.Name, field string) Finding {
	before, after := p.Base.Get(name), p.Head.Get(name)
	if after == nil && before != nil {
		after = diff.Successor(p.Base, p.Head, before)
	}
	switch {
	case after != nil:
		f := Finding{Object: after.Name, Place: after.PlaceOf(field, before), aliases: []ddl.Name{name, after.Name}}
		if before != nil && before.Stream != nil && after.Stream != nil {
			if place, ok := after.Stream.MacroEdit(field, before.Stream); ok {
				f.Place = place
			}
		}
		return f
	case before == nil:
		return Finding{Object: name}
	}
	if index := p.lastStepOn(name); index >= 0 {
		return p.atStep(name, index)
	}
	return Finding{Object: name, Place: before.PlaceOf(field, nil), InBase: true}
}

// atStep starts a finding at a migration's statement. A step of chgate's own plan has no line, so its object's is used.
func (p *Pass) atStep(name ddl.Name, index int) Finding {
	if index < 0 || !p.Steps[index].IsWritten() {
		return p.at(name, "")
	}
	return Finding{Object: name, Place: p.Steps[index].Source.Place, allowSites: []source.Statement{p.Steps[index].Source}}
}

// lastStepOn is the last statement of a migration that acts on an object, or -1.
func (p *Pass) lastStepOn(name ddl.Name) int {
	for i, s := range slices.Backward(p.Steps) {
		if s.IsWritten() && s.ActsOn(name) {
			return i
		}
	}
	return -1
}

// moveOutOfAppliedMigration moves a finding from an applied migration, which nobody can edit, to the new statement that most likely causes it.
func moveOutOfAppliedMigration(p *Pass, f *Finding) {
	applied := func(s source.Statement) bool {
		return f.isIn(s) && p.Source.IsApplied(s)
	}
	if f.IsRemark() || f.Rule.judgesText || !slices.ContainsFunc(p.Source.Head.Statements, applied) {
		return
	}
	index := p.lastStepOn(f.Object)
	for i, s := range p.Steps {
		if s.IsWritten() && p.Pipelines.OfStep(s) == p.Pipelines.Of(f.Object) && (index < 0 || strings.Contains(f.serverError, s.Object.String())) {
			index = i
		}
	}
	if index >= 0 {
		f.Place, f.allowSites = p.Steps[index].Source.Place, append(f.allowSites, p.Steps[index].Source)
	}
}

// culprit finds the changed object that is nearest above a sink and that match accepts.
func (p *Pass) culprit(sink ddl.Name, match func(diff.Change) bool) (diff.Change, bool) {
	for _, name := range slices.Concat([]ddl.Name{sink}, schema.Names(p.Head.Upstream(sink)), schema.Names(p.Base.Upstream(sink))) {
		if change, ok := p.diffOf(name); ok && match(change) {
			return change, true
		}
	}
	return diff.Change{}, false
}

// atShape starts a finding at the change that makes a table parse otherwise. The server's error may name the column.
func atShape(p *Pass, queue ddl.Name, exception string) Finding {
	change, _ := p.diffOf(queue)
	var best diff.Difference
	bestRank := 0
	for _, d := range change.Differences {
		rank := 1
		switch {
		case (d.Part == diff.ColumnType || d.Part == diff.ColumnAdded) && ddl.Mentions(exception, d.Name):
			rank = 5
		case d.Part == diff.FormatSchema, d.Part == diff.Argument && change.After.Stream != nil && shapes(change.After.Stream, d.Name):
			rank = 4
		case d.Part == diff.ColumnType:
			rank = 3
		case d.Part != diff.Argument:
			rank = 2
		}
		if rank > bestRank {
			best, bestRank = d, rank
		}
	}
	if bestRank == 0 {
		return p.at(queue, "")
	}
	return atDifference(p, change, queue, best)
}

func shapes(t *stream.Table, setting string) bool {
	return setting == t.FormatField() || setting == t.SchemaField() || t.FormatSettings().Get(setting) != ""
}

// atDifference starts a finding at one difference of an object, and gives that as its cause.
func atDifference(p *Pass, change diff.Change, name ddl.Name, d diff.Difference) Finding {
	f := p.at(name, d.Name)
	for i, other := range change.Differences {
		if other == d && d.Part != diff.Query {
			f.Cause = differs(name, change.Details()[i])
		}
	}
	if d.Part == diff.FormatSchema && change.After.Stream.SchemaFile != "" {
		f.Place, f.Cause = change.After.Stream.SchemaEdit(change.Before.Stream), fmt.Sprintf("The format schema of %s changes.", name)
	}
	return f
}
