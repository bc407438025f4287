package rules

import (
	"slices"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/cluster"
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

	WholeBase WholeBase
	// BaseFaults and HeadFaults are the statements that the server refused.
	BaseFaults, HeadFaults []deploy.Fault
	// History is the judgement of the edits of applied migrations, and of a declared copy of their result.
	History history.Verdict
	Target  adapt.Target
	// Offsets is nil without --live-brokers.
	Offsets *Offsets
	// TooOld is set once the other servers of a check have shown that this one is.
	TooOld *TooOld

	// progress is set by Judge, in the copy of the Pass that it gives to each rule.
	progress progress
}

// WholeBase has every statement of the base, also those that the change cannot reach.
type WholeBase struct {
	*source.Side
	// Deployed is the base as a cluster has it.
	Deployed *cluster.Catalog
}

// NewWholeBase parses every statement.
func NewWholeBase(base *source.Side) WholeBase { return WholeBase{base, cluster.Deployed(base)} }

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

// migrationSteps are the statements of migrations that name any of these objects.
func (p *Pass) migrationSteps(names ...ddl.Name) []int {
	var steps []int
	for i, s := range p.Steps {
		if s.IsWritten() && lists.Overlap(s.Stmt.Names, names) {
			steps = append(steps, i)
		}
	}
	return steps
}

// hasColumn reports whether an object has a column of this name.
func hasColumn(o *schema.Object, name string) bool {
	_, has := o.Column(name)
	return has
}

// anyHasColumn reports whether one of these objects has a column of this name.
func anyHasColumn(objects []*schema.Object, name string) bool {
	return slices.ContainsFunc(objects, func(o *schema.Object) bool { return hasColumn(o, name) })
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

// flowsInto reports whether the rows of one object reach another, on either side. An object reaches itself.
func (p *Pass) flowsInto(from, to ddl.Name) bool { return slices.Contains(p.andBelow(from), to) }

// isAbove reports whether the rows of one object reach a different one.
func (p *Pass) isAbove(from, to ddl.Name) bool { return from != to && p.flowsInto(from, to) }

func (p *Pass) samePipeline(a, b ddl.Name) bool { return p.Pipelines.Of(a) == p.Pipelines.Of(b) }

// migrationsIn are the statements of migrations that act on an object's pipeline.
func (p *Pass) migrationsIn(name ddl.Name) []int {
	var steps []int
	for i, s := range p.Steps {
		if s.IsWritten() && p.PipelineOf(i) == p.Pipelines.Of(name) {
			steps = append(steps, i)
		}
	}
	return steps
}

// migrates reports whether the change's migrations act on an object's pipeline.
func (p *Pass) migrates(name ddl.Name) bool { return len(p.migrationsIn(name)) > 0 }

// sources are the stream tables and the clients' tables whose rows reach an object of a side.
func (p *Pass) sources(side *schema.Schema, name ddl.Name) []*schema.Object {
	return append(side.Feeders(name), side.Writers(name)...)
}

// isWritten reports whether an index is that of a step with a line of its own. Evidence has -1 for no step, and one
// past the last for the refresh that follows the steps.
func (p *Pass) isWritten(index int) bool {
	return index >= 0 && index < len(p.Steps) && p.Steps[index].IsWritten()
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
		isChanged := slices.ContainsFunc(p.Diff, func(change diff.Change) bool { return change.Name() == name })
		if p.Head.Get(name) == nil || isChanged {
			statements = append(statements, s)
		}
	}
	return statements
}

func mentions(s step.Step, name ddl.Name) bool { return slices.Contains(s.Mentions(), name) }

// TriedOn lists the trials that ran on an object. A database has those of its objects,
// and a table that only the steps know has those of its pipeline.
func (p *Pass) TriedOn(name ddl.Name) []report.Trial {
	isScratch := p.Base.Get(name) == nil && p.Head.Get(name) == nil
	var tried []report.Trial
	for other, trials := range p.Evidence.Coverage.Tried {
		isItsDatabase := name == ddl.Name{Database: other.Database}
		if other == name || isItsDatabase || isScratch && p.samePipeline(other, name) {
			tried = append(tried, trials...)
		}
	}
	return report.TrialsOf(tried...).List()
}
