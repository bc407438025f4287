package change

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
)

// PipelineOf is the pipeline of a step. It is scope.Every for a step on a whole database.
func (c *Change) PipelineOf(index int) scope.Pipeline { return c.Pipelines.OfStep(c.Steps[index]) }

// PipelinesOf picks the pipelines of some steps. One on a whole database picks those that have an object in it.
func (c *Change) PipelinesOf(steps []int) func(scope.Pipeline) bool {
	picked := map[scope.Pipeline]bool{}
	for _, i := range steps {
		pipeline := c.PipelineOf(i)
		picked[pipeline] = true
		if pipeline != scope.Every {
			continue
		}
		for _, o := range c.Base.Objects() {
			if c.Steps[i].ActsOn(o.Name) {
				picked[c.Pipelines.Of(o.Name)] = true
			}
		}
	}
	return func(pipeline scope.Pipeline) bool { return picked[pipeline] }
}

// Within leaves, of some steps, those of the kept pipelines and those on whole databases.
func (c *Change) Within(keep func(scope.Pipeline) bool, steps []int) []int {
	return slices.DeleteFunc(slices.Clone(steps), func(i int) bool {
		pipeline := c.PipelineOf(i)
		return pipeline != scope.Every && !keep(pipeline)
	})
}

// Cut leaves, of a schema, the objects of the kept pipelines.
func (c *Change) Cut(side *schema.Schema, keep func(scope.Pipeline) bool) *schema.Schema {
	return side.Only(func(o *schema.Object) bool { return keep(c.Pipelines.Of(o.Name)) })
}

// Rounds groups the steps that are run, so that the pipelines take theirs together.
func (c *Change) Rounds() [][]int { return c.Pipelines.Rounds(c.Steps, c.Runs) }

// StepsAt are the steps with these indexes.
func (c *Change) StepsAt(indexes []int) []step.Step {
	steps := make([]step.Step, len(indexes))
	for n, i := range indexes {
		steps[n] = c.Steps[i]
	}
	return steps
}

// StepsIn lists the steps that are run in a pipeline, with those on whole databases.
func (c *Change) StepsIn(pipeline scope.Pipeline) []step.Step {
	return c.StepsAt(c.Within(func(other scope.Pipeline) bool { return other == pipeline }, c.Runs))
}

// SharedGroups lists the pairs of tables that split a topic between them. A table with no view reads nothing.
func SharedGroups(side *schema.Schema) [][2]*schema.Object {
	consumers := lists.Where(side.Streams(), func(o *schema.Object) bool {
		return len(side.Next(o.Name)) > 0 && !o.Detached
	})
	var pairs [][2]*schema.Object
	for i, a := range consumers {
		for _, b := range consumers[i+1:] {
			if _, shared := stream.Shared(a.Stream, b.Stream); shared {
				pairs = append(pairs, [2]*schema.Object{a, b})
			}
		}
	}
	return pairs
}

// ObjectsIn lists a pipeline's objects: those of the base, and then those of the head.
func (c *Change) ObjectsIn(pipeline scope.Pipeline) []*schema.Object {
	return lists.Where(slices.Concat(c.Base.Objects(), c.Head.Objects()), func(o *schema.Object) bool {
		return c.Pipelines.Of(o.Name) == pipeline
	})
}

// DiffIn lists what differs in a pipeline.
func (c *Change) DiffIn(pipeline scope.Pipeline) []diff.Change {
	return slices.DeleteFunc(slices.Clone(c.Diff), func(d diff.Change) bool { return c.Pipelines.Of(d.Name()) != pipeline })
}

// LeftOut are the indexes of the steps that the whole change runs, and this part does not.
func (c *Change) LeftOut() []int {
	return slices.DeleteFunc(slices.Clone(c.Whole.Runs), func(i int) bool { return slices.Contains(c.Runs, i) })
}
