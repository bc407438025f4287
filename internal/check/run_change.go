package check

import (
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/production"
)

// toJudge is the model's change, cut down to the pipelines that it touches. It includes the objects that are known only
// by their text. Its steps are the migrations, then the plan, and then what a declared file does to rows.
func (m *Model) toJudge(survey *production.Survey) *change.Change {
	steps := slices.Concat(step.All(m.Migrations), m.Plan, step.All(m.Change.Loose))
	c := change.Change{Source: m.Change, Steps: steps, Survey: survey}
	c.Base, c.Head, c.Diff = m.withUnapplied()
	// A refused statement made no object, but still ties together those that it names.
	linking := slices.Clone(steps)
	for _, fault := range m.HeadFaults {
		linking = append(linking, fault.Step)
	}
	c.Pipelines = scope.NewPipelines(linking, c.Base, c.Head)
	whole := change.New(c)
	return whole.Only(touchedPipelines(whole))
}

// touchedPipelines picks those with an object that differs, or that a step acts on.
func touchedPipelines(c *change.Change) func(scope.Pipeline) bool {
	touched := map[scope.Pipeline]bool{}
	for _, d := range c.Diff {
		touched[c.Pipelines.Of(d.Name())] = true
	}
	for _, s := range c.StepsAt(c.Runs) {
		for _, name := range s.Objects() {
			touched[c.Pipelines.Of(name)] = true
		}
	}
	isActedOn := c.PipelinesOf(c.Runs)
	return func(pipeline scope.Pipeline) bool { return touched[pipeline] || isActedOn(pipeline) }
}

// toRehearse leaves out of a change what the sandbox cannot run: the objects that are known only by their text,
// and the pipelines with a statement that the head newly gets refused.
func (m *Model) toRehearse(judged *change.Change) *change.Change {
	refused := map[scope.Pipeline]bool{}
	for _, fault := range m.HeadFaults {
		isSame := func(old deploy.Fault) bool { return old.Statement.SQL == fault.Statement.SQL }
		if !fault.Tolerated && !slices.ContainsFunc(m.BaseFaults, isSame) {
			refused[judged.Pipelines.Of(fault.Object)] = true
		}
	}
	c := *judged.Whole
	isApplied := func(o *schema.Object) bool { return !o.Refused }
	c.Base, c.Head = schema.New(lists.Where(c.Base.Objects(), isApplied)), schema.New(lists.Where(c.Head.Objects(), isApplied))
	c.Diff = slices.DeleteFunc(slices.Clone(c.Diff), func(d diff.Change) bool { return d.Object().Refused })
	for _, fault := range m.BaseFaults {
		if !fault.Tolerated && m.Base.Get(fault.Object) == nil {
			c.Unapplied = append(c.Unapplied, fault.Object)
		}
	}
	isTouched := touchedPipelines(judged)
	pipelineRuns := func(pipeline scope.Pipeline) bool { return isTouched(pipeline) && !refused[pipeline] }
	stepRuns := func(i int) bool {
		return slices.Contains(judged.Runs, i) && !refused[c.Pipelines.Of(c.Steps[i].Objects()[0])]
	}
	return change.New(c).Only(pipelineRuns).OnlySteps(stepRuns)
}
