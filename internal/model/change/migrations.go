package change

import (
	"slices"

	"chgate/internal/project/source"
)

// Migration is a new file, or a new changeset, among the steps.
type Migration struct {
	source.Script
	// Runs are the indexes of its steps that the change runs, and Earlier those of the new migrations before it.
	Runs, Earlier []int
	// Complete says that Runs lacks no step which acts on an object.
	Complete bool
}

// NewMigrations lists the migrations that the change adds and that have steps, in their order.
func (c *Change) NewMigrations() []Migration {
	written := map[source.Place][]int{}
	for i, s := range c.Steps {
		if s.IsWritten() && len(s.Objects()) > 0 {
			written[s.Source.Place] = append(written[s.Source.Place], i)
		}
	}
	var migrations []Migration
	var earlier []int
	for _, script := range c.Source.Scripts {
		var steps []int
		for _, s := range script.Up {
			// Statements that share a line share their place.
			steps = append(steps, written[s.Place]...)
			delete(written, s.Place)
		}
		if !script.New || len(steps) == 0 {
			continue
		}
		runs := slices.DeleteFunc(slices.Clone(steps), func(i int) bool { return !slices.Contains(c.Runs, i) })
		migrations = append(migrations, Migration{Script: script, Runs: runs, Earlier: earlier, Complete: len(runs) == len(steps)})
		earlier = slices.Concat(earlier, runs)
	}
	return migrations
}
