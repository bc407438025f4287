package check

import (
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/production"
)

// steps are the migrations, then the plan, and then what a declared file does to rows.
func (m *Model) steps() []step.Step {
	return slices.Concat(step.All(m.Migrations), m.Plan, step.All(m.Change.Loose))
}

// toJudge cuts the model down to the pipelines that the change touches. It includes the objects that are known only by their text.
func (m *Model) toJudge(survey *production.Survey) *change.Change {
	c := change.Change{Source: m.Change, Steps: m.steps(), Survey: survey}
	c.Base, c.Head, c.Diff = m.withUnapplied(m.Change)
	linking := slices.Clone(c.Steps)
	for _, fault := range m.HeadFaults {
		linking = append(linking, fault.Step)
	}
	c.Pipelines = scope.NewPipelines(linking, c.Base, c.Head)
	return change.New(c).Only(touchedPipelines(&c))
}

// touchedPipelines picks those with an object that differs, or that a step acts on.
func touchedPipelines(c *change.Change) func(scope.Pipeline) bool {
	touched := map[scope.Pipeline]bool{}
	for _, d := range c.Diff {
		touched[c.Pipelines.Of(d.Name())] = true
	}
	for _, s := range c.Steps {
		for _, name := range s.Objects() {
			touched[c.Pipelines.Of(name)] = true
		}
		if c.Pipelines.OfStep(s) != scope.Every {
			continue
		}
		for _, o := range c.Base.Objects() {
			if s.ActsOn(o.Name) {
				touched[c.Pipelines.Of(o.Name)] = true
			}
		}
	}
	return func(pipeline scope.Pipeline) bool { return touched[pipeline] }
}

// toRehearse leaves out of a change what the sandbox cannot run: the objects that are known only by their text,
// and the pipelines with a statement that the head newly gets refused.
func (m *Model) toRehearse(judged *change.Change) *change.Change {
	refused := map[scope.Pipeline]bool{}
	for _, fault := range m.HeadFaults {
		inBase := slices.ContainsFunc(m.BaseFaults, func(old deploy.Fault) bool { return old.Statement.SQL == fault.Statement.SQL })
		if !fault.Tolerated && !inBase {
			refused[judged.Pipelines.Of(fault.Object)] = true
		}
	}
	c := *judged
	c.Base, c.Head, c.Diff = m.Base, m.Head, m.Changes
	for _, fault := range m.BaseFaults {
		if !fault.Tolerated && m.Base.Get(fault.Object) == nil {
			c.Unapplied = append(c.Unapplied, fault.Object)
		}
	}
	isTouched := touchedPipelines(judged)
	canRun := func(pipeline scope.Pipeline) bool { return isTouched(pipeline) && !refused[pipeline] }
	return change.New(c).Only(canRun).OnlySteps(func(i int) bool { return !refused[c.Pipelines.Of(c.Steps[i].Objects()[0])] })
}
