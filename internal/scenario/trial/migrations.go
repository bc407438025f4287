package trial

import (
	"slices"

	"chgate/internal/model/scope"
	"chgate/internal/project/source"
	"chgate/internal/scenario/stage"
)

// migration is a new file, or a new changeset, among the steps.
type migration struct {
	source.Script
	// runs are the indexes of its steps that can be run, and earlier those of the new migrations before it.
	runs, earlier []int
	// whole says that runs lacks no step which acts on an object.
	whole bool
}

// newMigrations lists the migrations that have steps, in their order.
func (t *trial) newMigrations() []migration {
	written := map[source.Place][]int{}
	for i, s := range t.Steps {
		if s.IsWritten() && len(s.Objects()) > 0 {
			written[s.Source.Place] = append(written[s.Source.Place], i)
		}
	}
	var migrations []migration
	var earlier []int
	for _, script := range t.Change.Scripts {
		var steps []int
		for _, s := range script.Up {
			// Statements that share a line share their place.
			steps = append(steps, written[s.Place]...)
			delete(written, s.Place)
		}
		if !script.New || len(steps) == 0 {
			continue
		}
		runs := slices.DeleteFunc(slices.Clone(steps), func(i int) bool {
			return !slices.Contains(t.Runs, i) || t.failed(t.Pipelines.OfStep(t.Steps[i]))
		})
		migrations = append(migrations, migration{Script: script, runs: runs, earlier: earlier, whole: len(runs) == len(steps)})
		earlier = slices.Concat(earlier, runs)
	}
	return migrations
}

// pipelinesOf picks the pipelines of some steps. One on a whole database picks those that have an object in it.
func (t *trial) pipelinesOf(steps []int) pipelines {
	picked := map[scope.Pipeline]bool{}
	for _, i := range steps {
		pipeline := t.Pipelines.OfStep(t.Steps[i])
		picked[pipeline] = true
		for _, o := range t.Base.Objects() {
			if pipeline == scope.Every && t.Steps[i].ActsOn(o.Name) {
				picked[t.Pipelines.Of(o.Name)] = true
			}
		}
	}
	return func(pipeline scope.Pipeline) bool { return picked[pipeline] }
}

// within leaves, of some steps, those of the picked pipelines and those on whole databases.
func (t *trial) within(picked pipelines, steps []int) []int {
	return slices.DeleteFunc(slices.Clone(steps), func(i int) bool {
		pipeline := t.Pipelines.OfStep(t.Steps[i])
		return pipeline != scope.Every && !picked(pipeline)
	})
}

// execAll runs steps with nothing in between, each pipeline beside the others.
func (t *trial) execAll(steps []int) []stage.Event {
	var events []stage.Event
	for _, round := range t.Pipelines.Rounds(t.Steps, steps) {
		events = append(events, stage.Exec(round...))
	}
	return events
}
