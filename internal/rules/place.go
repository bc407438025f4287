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

// moveOutOfAppliedMigration moves a finding from an applied migration, which nobody can edit, to the new statement that
// most likely causes it: the last whose object the server's error names, else the last on the finding's object, else
// the first in its pipeline.
func moveOutOfAppliedMigration(p *Pass, f *Finding) {
	isAppliedSite := func(s source.Statement) bool { return f.isIn(s) && p.Source.IsApplied(s) }
	if f.IsRemark() || f.Rule.judgesText || !slices.ContainsFunc(p.Source.Head.Statements, isAppliedSite) {
		return
	}
	index := p.lastStepOn(f.Object)
	for _, i := range p.migrationsIn(f.Object) {
		if index < 0 || strings.Contains(f.serverError, p.Steps[i].Object.String()) {
			index = i
		}
	}
	if index >= 0 {
		f.Place, f.allowSites = p.Steps[index].Source.Place, append(f.allowSites, p.Steps[index].Source)
	}
}

// culprit finds the changed object that is nearest above a sink and that match accepts.
func (p *Pass) culprit(sink ddl.Name, match func(diff.Change) bool) (diff.Change, bool) {
	nearestFirst := slices.Concat([]ddl.Name{sink}, schema.Names(p.Head.Upstream(sink)), schema.Names(p.Base.Upstream(sink)))
	for _, name := range nearestFirst {
		if change, ok := p.diffOf(name); ok && match(change) {
			return change, true
		}
	}
	return diff.Change{}, false
}

func anyChange(diff.Change) bool { return true }

func changesView(change diff.Change) bool { return change.Object().IsMaterializedView() }

// atShape starts a finding at the difference that most likely makes a stream table parse its messages in another way.
func atShape(p *Pass, queue ddl.Name, serverError string) Finding {
	change, _ := p.diffOf(queue)
	if len(change.Differences) == 0 {
		return p.at(queue, "")
	}
	likelihood := func(d diff.Difference) int {
		isNamedColumn := (d.Part == diff.ColumnType || d.Part == diff.ColumnAdded) && ddl.Mentions(serverError, d.Name)
		isFormatSetting := d.Part == diff.Argument && change.After.Stream != nil && decidesFormat(change.After.Stream, d.Name)
		switch {
		case isNamedColumn:
			return 4
		case d.Part == diff.FormatSchema || isFormatSetting:
			return 3
		case d.Part == diff.ColumnType:
			return 2
		case d.Part != diff.Argument:
			return 1
		}
		return 0
	}
	likeliest := slices.MaxFunc(change.Differences, func(a, b diff.Difference) int { return likelihood(a) - likelihood(b) })
	return atDifference(p, change, queue, likeliest)
}

// decidesFormat reports whether a setting of a stream table bears on how it parses messages.
func decidesFormat(t *stream.Table, setting string) bool {
	return setting == t.FormatField() || setting == t.SchemaField() || t.FormatSettings().Get(setting) != ""
}

// atDifference starts a finding at one difference of an object, and gives that as its cause.
func atDifference(p *Pass, change diff.Change, name ddl.Name, d diff.Difference) Finding {
	f := p.at(name, d.Name)
	for i, other := range change.Differences {
		if other == d && d.Part != diff.Query {
			f.Cause = differs(name, change, i)
		}
	}
	if d.Part == diff.FormatSchema && change.After.Stream.SchemaFile != "" {
		f.Place = change.After.Stream.SchemaEdit(change.Before.Stream)
		f.Cause = fmt.Sprintf("The format schema of %s changes.", name)
	}
	return f
}
