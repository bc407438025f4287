// Package rerun interrupts each new migration and runs it again from the top, as a tool does after a failed deploy.
// It looks for a second run that is refused, or that leaves other rows than one clean run does.
package rerun

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/seeding"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/seeds"
	"chgate/internal/scenario/stage"
)

// maxRowStops bounds the interruptions of one change that need seeded rows. Each costs about two runs of its pipeline,
// and the safe rebuild of a table has about seven.
const maxRowStops = 24

// Run interrupts each new migration wherever a second run is not safe by the effects of its statements.
func Run(ctx context.Context, env stage.Env, c *change.Change) (Evidence, coverage.Coverage, error) {
	var evidence Evidence
	var covered coverage.Coverage
	budget := maxRowStops
	for _, migration := range c.NewMigrations() {
		// A recording lacks the guards that its code has, so a second run of it shows nothing.
		if _, isRecorded := migration.Recording(); isRecorded || !migration.Complete {
			continue
		}
		r := &retrial{env: env, change: c, migration: migration, budget: budget, cleanRuns: map[string]outcome{}}
		file, err := r.tryStops(ctx)
		if err != nil {
			return Evidence{}, coverage.Coverage{}, err
		}
		if file.Refusal != nil || file.Corruption != nil {
			evidence.Files = append(evidence.Files, file)
		}
		budget, covered.Gaps = r.budget, append(covered.Gaps, r.gaps...)
	}
	return evidence, covered, nil
}

// retrial is the second runs of one migration.
type retrial struct {
	env       stage.Env
	change    *change.Change
	migration change.Migration
	// budget is how many more interruptions may have seeded rows.
	budget int
	// cleanRuns are the runs with no interruption, by the list of their steps.
	cleanRuns map[string]outcome
	gaps      []coverage.Gap
}

// tryStops interrupts the migration at each of its stops, until one corrupts rows.
func (r *retrial) tryStops(ctx context.Context) (File, error) {
	c, runs := r.change, r.migration.Runs
	file, stops := File{File: r.migration.File, Steps: runs}, Stops(c.StepsAt(runs))
	file.GuardsAreCustom = historyGuards(c.Source.Scripts, r.migration.Folder)
	// A lone statement cannot stop halfway, and its refusal is worth a notice only where guards are the custom.
	seeksRefusal := len(stops) > 0 && (len(runs) > 1 || file.GuardsAreCustom)
	from := 0
	for _, stop := range stops {
		// The pipelines that only earlier stops are about have been tried by those.
		picked := c.PipelinesOf(runs[from : stop.After+1])
		from = stop.After + 1
		if !stop.RisksRows && !seeksRefusal {
			continue
		}
		if stop.RisksRows {
			if r.budget == 0 {
				r.noteUntried(stop)
				break
			}
			r.budget--
		}
		r.env.Progress("running an interrupted migration again")
		found, err := r.interrupt(ctx, stop, picked)
		// A refusal in another pipeline may keep the second run from getting that far.
		if err == nil && len(found.Differences) > 0 && len(c.Within(picked, runs)) < len(runs) {
			found, err = r.interrupt(ctx, stop, c.PipelinesOf(runs))
		}
		switch {
		case err != nil:
			return file, err
		case len(found.Differences) > 0:
			file.Corruption = &found
			return file, nil
		case found.Refused != nil && seeksRefusal:
			file.Refusal, seeksRefusal = &found, false
		}
	}
	return file, nil
}

// historyGuards reports whether the applied migrations of a folder mostly use IF EXISTS and IF NOT EXISTS.
func historyGuards(scripts []source.Script, folder string) bool {
	// The latest statements show today's custom, and a long history is not parsed again.
	const latest = 50
	var applied []source.Statement
	for _, script := range scripts {
		if script.Folder == folder && !script.New {
			applied = append(applied, script.Up...)
		}
	}
	return Guards(step.All(applied[max(0, len(applied)-latest):]))
}

func (r *retrial) noteUntried(stop Stop) {
	last := r.change.Steps[r.migration.Runs[stop.After]]
	r.gaps = append(r.gaps, coverage.Gap{
		Object:      last.Object,
		Consequence: fmt.Sprintf("a second run of %s was not tried for an interruption after %s, or later", r.migration.File, last),
		Cause:       fmt.Sprintf("The change has more than %d points at which a second run could leave other rows.", maxRowStops),
		Fix:         "Spread the migrations over several changes.",
	})
}

// interrupt stops the migration in some pipelines, runs it again, and compares the rows with those of one clean run.
func (r *retrial) interrupt(ctx context.Context, stop Stop, picked func(scope.Pipeline) bool) (Interruption, error) {
	m := r.migration
	found := Interruption{After: m.Runs[stop.After]}
	// part runs the migrations up to the end of this one.
	part := r.change.Only(picked).OnlySteps(func(i int) bool { return slices.Contains(m.Earlier, i) || slices.Contains(m.Runs, i) })
	done := m.Runs[:stop.After+1]
	stopped := part.Within(picked, slices.Concat(m.Earlier, done))
	if !stop.RisksRows {
		// Only a statement that has run before can be refused for it.
		twice, err := r.play(ctx, part, nil, stopped, part.Within(picked, done))
		found.Refused = twice.refused
		return found, err
	}

	plan, err := seeding.New(ctx, r.env.Host.Conn, part, nil)
	if err != nil {
		return found, err
	}
	twice, err := r.play(ctx, part, plan, stopped, part.Within(picked, m.Runs))
	if found.Refused = twice.refused; err != nil || twice.rows == nil {
		return found, err
	}
	clean := part.Within(picked, slices.Concat(m.Earlier, m.Runs))
	once, known := r.cleanRuns[fmt.Sprint(clean)]
	if !known {
		once, err = r.play(ctx, part, plan, clean, nil)
		r.cleanRuns[fmt.Sprint(clean)] = once
	}
	if err != nil || len(rowDifferences(once.rows, twice.rows, once.rows)) == 0 {
		return found, err
	}
	// What differs between two clean runs, such as a generated UUID, is not the interruption's doing.
	onceMore, err := r.play(ctx, part, plan, clean, nil)
	found.Differences = rowDifferences(once.rows, twice.rows, onceMore.rows)
	return found, err
}

// outcome is what a migration left.
type outcome struct {
	// refused is the step that the server refused in the second run.
	refused *trace.Failure
	// rows is nil unless the tables were seeded and every step ran.
	rows compare.Snapshot
}

// play runs some steps from the base, and then others as a tool does: in order, up to the first that is refused.
// With a plan, the tables hold its seeds.
func (r *retrial) play(ctx context.Context, c *change.Change, plan *seeding.Plan, first, second []int) (outcome, error) {
	var result outcome
	setup := stage.FromBase(c)
	if plan != nil {
		setup.Clock = plan.Clock
		setup.Events = append(setup.Events, func(ctx context.Context, s *stage.Stage) error {
			_, err := seeds.Store(ctx, s, plan, seeds.NoExtremes)
			return err
		})
	}
	again := func(ctx context.Context, s *stage.Stage) (err error) {
		if len(s.Trace.Failures) > 0 {
			return nil
		}
		for _, i := range second {
			if err := s.Play(ctx, stage.Exec(i)); err != nil {
				return err
			}
			if len(s.Trace.Failures) > 0 {
				result.refused = &s.Trace.Failures[0]
				return nil
			}
		}
		if plan != nil {
			result.rows, err = mergedRows(ctx, s)
		}
		return err
	}
	setup.Events = append(setup.Events, stage.Begin(&c.Source.Head), stage.ExecAll(first), again)
	_, err := stage.Run(ctx, r.env.Host, setup)
	return result, err
}
