package rules

import (
	"slices"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/source"
	"chgate/internal/scenario"
	"chgate/internal/scenario/history"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// Pass is all that is known of a change on one server. Rules only read it.
type Pass struct {
	// Change has the touched pipelines, with the objects that are known only by their text, and every step, whether or not
	// it could be run. Its Source has only the statements that the change can reach.
	*change.Change
	Evidence scenario.Evidence

	// WholeBase has every statement of the base, also those that the change cannot reach.
	WholeBase *source.Side
	// BaseFaults and HeadFaults are the statements that the server refused.
	BaseFaults, HeadFaults []deploy.Fault
	// History is the judgement of the edits of applied migrations, and of a declared copy of their result.
	History history.Verdict
	Target  adapt.Target
	// Offsets is nil without --live-brokers.
	Offsets *Offsets

	// progress is set by Judge, in the copy of the Pass that it gives to each rule.
	progress progress
}

// derive is the Pass of a change that follows from this one: its share on the other node, or its way back.
func (p *Pass) derive(r *scenario.Rehearsal) *Pass {
	return &Pass{Change: r.Change, Evidence: r.Evidence, WholeBase: p.WholeBase, Target: p.Target, progress: p.progress}
}

// finalTable is the table that has a name after the last step, or nil.
func (p *Pass) finalTable(name ddl.Name) *timeline.Table {
	return p.Timeline.At(name, p.Timeline.End())
}

// diffOf finds an object's change, by its name in either side.
func (p *Pass) diffOf(name ddl.Name) (diff.Change, bool) {
	i := slices.IndexFunc(p.Diff, func(change diff.Change) bool {
		return change.Name() == name || change.Before != nil && change.Before.Name == name
	})
	if i < 0 {
		return diff.Change{}, false
	}
	return p.Diff[i], true
}

// migrationSteps are the statements of migrations that act on any of these objects.
func (p *Pass) migrationSteps(names ...ddl.Name) []int {
	var steps []int
	for i, s := range p.Steps {
		if s.IsWritten() && slices.ContainsFunc(s.Stmt.Names, func(n ddl.Name) bool { return slices.Contains(names, n) }) {
			steps = append(steps, i)
		}
	}
	return steps
}

// andBelow is an object and all that its rows reach, on either side.
func (p *Pass) andBelow(name ddl.Name) []ddl.Name {
	names := append(schema.Names(slices.Concat(p.Base.Downstream(name), p.Head.Downstream(name))), name)
	for _, o := range p.Head.Objects() {
		if slices.Contains(names, o.RenamedFrom) {
			names = append(names, o.Name)
		}
	}
	return names
}

// migrates reports whether the change's migrations act on an object's pipeline.
func (p *Pass) migrates(name ddl.Name) bool {
	return slices.ContainsFunc(p.Steps, func(s step.Step) bool { return s.IsWritten() && p.Pipelines.OfStep(s) == p.Pipelines.Of(name) })
}

// sources are the stream tables and the clients' tables whose rows reach an object of a side.
func (p *Pass) sources(side *schema.Schema, name ddl.Name) []*schema.Object {
	return append(side.Feeders(name), side.Writers(name)...)
}

// isWritten reports whether a loss's step has a line of its own. The refresh that follows the steps has none.
func (p *Pass) isWritten(index int) bool {
	return index >= 0 && index < len(p.Steps) && p.Steps[index].IsWritten()
}

func (p *Pass) writtenSteps(indexes []int) []step.Step {
	var steps []step.Step
	for _, i := range indexes {
		if p.isWritten(i) {
			steps = append(steps, p.Steps[i])
		}
	}
	return steps
}

func (p *Pass) statementsAt(steps []int) []source.Statement {
	statements := make([]source.Statement, len(steps))
	for n, i := range steps {
		statements[n] = p.Steps[i].Source
	}
	return statements
}

// newStatements are the new migrations, and the declarations that change an object.
func (p *Pass) newStatements() []source.Statement {
	statements := slices.Clone(p.Source.Migrations)
	old := map[string]bool{}
	for _, s := range p.Source.Base.Statements {
		old[s.SQL] = true
	}
	for _, s := range p.Source.Head.Statements {
		if s.Migration || s.Baseline || old[s.SQL] {
			continue
		}
		name := ddl.Parse(s.SQL, s.Database).Name()
		if p.Head.Get(name) == nil || slices.ContainsFunc(p.Diff, func(change diff.Change) bool { return change.Name() == name }) {
			statements = append(statements, s)
		}
	}
	return statements
}

func mentions(s step.Step, name ddl.Name) bool { return slices.Contains(s.Mentions(), name) }

// TriedOn lists the trials that ran on an object. A database has those of its objects,
// and a table that only the steps know has those of its pipeline.
func (p *Pass) TriedOn(name ddl.Name) []report.Trial {
	scaffold := p.Base.Get(name) == nil && p.Head.Get(name) == nil
	var tried []report.Trial
	for other, trials := range p.Evidence.Coverage.Tried {
		if other == name || name == (ddl.Name{Database: other.Database}) || scaffold && p.Pipelines.Of(other) == p.Pipelines.Of(name) {
			tried = append(tried, trials...)
		}
	}
	return report.TrialsOf(tried...).List()
}
