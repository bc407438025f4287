package rules

import (
	"slices"
	"strings"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/cluster"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/production"
	"chgate/internal/project/source"
	"chgate/internal/scenario/history"
	"chgate/internal/scenario/trial"
	"chgate/internal/sql/ddl"
)

// Case is all that is known of a change on one server.
type Case struct {
	// Change has only the statements that the change can reach, and Whole has them all.
	Change, Whole *source.Change
	// Base and Head have the touched pipelines, with the objects that are known only by their text.
	Base, Head *schema.Schema
	Changes    []diff.Change
	// BaseFaults and HeadFaults are the statements that the server refused.
	BaseFaults, HeadFaults []deploy.Fault
	// History is the judgement of the edits of applied migrations, and of a declared copy of their result.
	History history.Verdict
	// Steps are all of the change's, whether or not they could be run.
	Steps     []step.Step
	Pipelines *scope.Pipelines
	Target    adapt.Target
	trial.Evidence
	// Production is nil unless its brokers may be asked, and Survey without a production file.
	Production *Production
	Survey     *production.Survey
	// Untried is set by Judge. It has the findings of not-rehearsed, even where the policy turns that rule off.
	Untried []Finding

	// explained reports whether an earlier finding accounts for what the running rule sees in an object.
	explained func(ddl.Name) bool
	// positions keeps the result of risks.
	positions *[]positionRisk
	// deployed keeps the base for catalog, and blamed are the steps that a finding on the other node is put at.
	deployed *cluster.Catalog
	blamed   []int
}

// change finds an object's change, by its name in either side.
func (c *Case) change(name ddl.Name) (diff.Change, bool) {
	i := slices.IndexFunc(c.Changes, func(change diff.Change) bool {
		return change.Name() == name || change.Before != nil && change.Before.Name == name
	})
	if i < 0 {
		return diff.Change{}, false
	}
	return c.Changes[i], true
}

// at starts a finding on an object, at the line of one of its fields.
func (c *Case) at(name ddl.Name, field string) Finding {
	before, after := c.Base.Get(name), c.Head.Get(name)
	if after == nil && before != nil {
		after = diff.Successor(c.Base, c.Head, before)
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
	if index := c.lastStepOn(name); index >= 0 {
		return c.atStep(name, index)
	}
	return Finding{Object: name, Place: before.PlaceOf(field, nil), InBase: true}
}

// atStep starts a finding at a migration's statement. A step of chgate's own plan has no line, so its object's is used.
func (c *Case) atStep(name ddl.Name, index int) Finding {
	if index < 0 || !c.Steps[index].IsWritten() {
		return c.at(name, "")
	}
	return Finding{Object: name, Place: c.Steps[index].Source.Place, allowSites: []source.Statement{c.Steps[index].Source}}
}

// lastStepOn is the last statement of a migration that acts on an object, or -1.
func (c *Case) lastStepOn(name ddl.Name) int {
	for i, s := range slices.Backward(c.Steps) {
		if s.IsWritten() && s.ActsOn(name) {
			return i
		}
	}
	return -1
}

// leaveHistory moves a finding from an applied migration, which nobody can edit, to the new statement that most likely causes it.
func (c *Case) leaveHistory(f *Finding) {
	applied := func(s source.Statement) bool {
		return f.isIn(s) && c.Change.IsApplied(s)
	}
	if f.Inherited || slices.Contains(textual, f.Rule) || !slices.ContainsFunc(c.Change.Head.Statements, applied) {
		return
	}
	index := c.lastStepOn(f.Object)
	for i, s := range c.Steps {
		if s.IsWritten() && c.Pipelines.OfStep(s) == c.Pipelines.Of(f.Object) && (index < 0 || strings.Contains(f.Measured, c.Steps[i].Object.String())) {
			index = i
		}
	}
	if index >= 0 {
		f.Place, f.allowSites = c.Steps[index].Source.Place, append(f.allowSites, c.Steps[index].Source)
	}
}

// migrationSteps are the statements of migrations that act on any of these objects.
func (c *Case) migrationSteps(names ...ddl.Name) []int {
	var steps []int
	for i, s := range c.Steps {
		if s.IsWritten() && slices.ContainsFunc(s.Stmt.Names, func(n ddl.Name) bool { return slices.Contains(names, n) }) {
			steps = append(steps, i)
		}
	}
	return steps
}

// below is an object and all that its rows reach, on either side.
func (c *Case) below(name ddl.Name) []ddl.Name {
	names := append(schema.Names(slices.Concat(c.Base.Downstream(name), c.Head.Downstream(name))), name)
	for _, o := range c.Head.Objects() {
		if slices.Contains(names, o.RenamedFrom) {
			names = append(names, o.Name)
		}
	}
	return names
}

// culprit finds the changed object that is nearest above a sink and that match accepts.
func (c *Case) culprit(sink ddl.Name, match func(diff.Change) bool) (diff.Change, bool) {
	for _, name := range slices.Concat([]ddl.Name{sink}, schema.Names(c.Head.Upstream(sink)), schema.Names(c.Base.Upstream(sink))) {
		if change, ok := c.change(name); ok && match(change) {
			return change, true
		}
	}
	return diff.Change{}, false
}

// migrates reports whether the change's migrations act on an object's pipeline.
func (c *Case) migrates(name ddl.Name) bool {
	return slices.ContainsFunc(c.Steps, func(s step.Step) bool { return s.IsWritten() && c.Pipelines.OfStep(s) == c.Pipelines.Of(name) })
}

// sources are the stream tables and the clients' tables whose rows reach an object of a side.
func (c *Case) sources(side *schema.Schema, name ddl.Name) []*schema.Object {
	return append(side.Feeders(name), side.Writers(name)...)
}
