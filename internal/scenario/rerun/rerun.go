// Package rerun interrupts each new migration and runs it again from the top, as a tool does after a failed deploy.
// It looks for a second run that is refused, or that leaves other rows than one clean run does.
package rerun

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rows/seeding"
	"chgate/internal/scenario/coverage"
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
		r := &retrial{change: c, migration: migration, budget: budget, cleanRuns: map[string]func() (outcome, error){}}
		file, err := r.tryStops(ctx, env)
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
	change    *change.Change
	migration change.Migration
	// budget is how many more interruptions may have seeded rows.
	budget int
	gaps   []coverage.Gap

	// mu guards cleanRuns and each trial's found.
	mu sync.Mutex
	// cleanRuns are the runs with no interruption, by the list of their steps.
	cleanRuns map[string]func() (outcome, error)
}

// trial is one stop of a migration, in the pipelines that it is about.
type trial struct {
	Stop
	picked func(scope.Pipeline) bool
	found  Interruption
}

func (t trial) corrupts() bool { return len(t.found.Differences) > 0 }

func (t trial) isRefused() bool { return t.found.Refused != nil }

// tryStops interrupts the migration at its stops, side by side, and gives the first refusal and the first corruption.
func (r *retrial) tryStops(ctx context.Context, env stage.Env) (File, error) {
	c, runs := r.change, r.migration.Runs
	file := File{File: r.migration.File, Steps: runs, GuardsAreCustom: historyGuards(c.Source.Scripts, r.migration.Folder)}
	// A lone statement cannot stop halfway, and its refusal is worth a notice only where guards are the custom.
	seeksRefusal := len(runs) > 1 || file.GuardsAreCustom
	trials, untried := r.trials(seeksRefusal)
	jobs := make([]stage.Job, len(trials))
	for i := range trials {
		jobs[i] = func(ctx context.Context, env stage.Env) error { return r.try(ctx, env, &trials[i], trials[:i]) }
	}
	if err := env.SideBySide(ctx, jobs...); err != nil {
		return file, err
	}
	// A trial after the first corruption may or may not have run, so it counts for nothing.
	for _, t := range trials {
		if t.RisksRows {
			r.budget--
		}
		if t.corrupts() {
			file.Corruption = &t.found
			return file, nil
		}
		if t.isRefused() && seeksRefusal && file.Refusal == nil {
			file.Refusal = &t.found
		}
	}
	if untried != nil {
		r.noteUntried(*untried)
	}
	return file, nil
}

// trials lists the stops that are worth trying, as far as the budget goes. Untried is the first one beyond that.
func (r *retrial) trials(seeksRefusal bool) (trials []trial, untried *Stop) {
	runs, from, left := r.migration.Runs, 0, r.budget
	for _, stop := range Stops(r.change.StepsAt(runs)) {
		if stop.RisksRows {
			if left--; left < 0 {
				return trials, &stop
			}
		}
		if stop.RisksRows || seeksRefusal {
			// The pipelines that only earlier stops are about have been tried by those.
			trials = append(trials, trial{Stop: stop, picked: r.change.PipelinesOf(runs[from : stop.After+1])})
		}
		from = stop.After + 1
	}
	return trials, nil
}

// try fills in what a trial finds, unless earlier ones have found all that it could.
func (r *retrial) try(ctx context.Context, env stage.Env, t *trial, earlier []trial) error {
	r.mu.Lock()
	isNeedless := slices.ContainsFunc(earlier, trial.corrupts) || !t.RisksRows && slices.ContainsFunc(earlier, trial.isRefused)
	r.mu.Unlock()
	if isNeedless {
		return nil
	}
	env.Progress("running an interrupted migration again")
	c, runs := r.change, r.migration.Runs
	found, err := r.interrupt(ctx, env.Host, t.Stop, t.picked)
	// A refusal in another pipeline may keep the second run from getting that far.
	if err == nil && len(found.Differences) > 0 && len(c.Within(t.picked, runs)) < len(runs) {
		found, err = r.interrupt(ctx, env.Host, t.Stop, c.PipelinesOf(runs))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t.found = found
	return err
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
func (r *retrial) interrupt(ctx context.Context, host *deploy.Host, stop Stop, picked func(scope.Pipeline) bool) (Interruption, error) {
	m := r.migration
	found := Interruption{After: m.Runs[stop.After]}
	// part runs the migrations up to the end of this one.
	part := r.change.Only(picked).OnlySteps(func(i int) bool { return slices.Contains(m.Earlier, i) || slices.Contains(m.Runs, i) })
	done := m.Runs[:stop.After+1]
	stopped := part.Within(picked, slices.Concat(m.Earlier, done))
	if !stop.RisksRows {
		// Only a statement that has run before can be refused for it.
		twice, err := play(ctx, host, part, nil, stopped, part.Within(picked, done))
		found.Refused = twice.refused
		return found, err
	}

	plan, err := seeding.New(ctx, host.Conn, part, nil)
	if err != nil {
		return found, err
	}
	twice, err := play(ctx, host, part, plan, stopped, part.Within(picked, m.Runs))
	if found.Refused = twice.refused; err != nil || twice.rows == nil {
		return found, err
	}
	clean := part.Within(picked, slices.Concat(m.Earlier, m.Runs))
	once := outcome{rows: twice.between}
	if once.rows == nil {
		once, err = r.cleanRun(clean, func() (outcome, error) { return play(ctx, host, part, plan, clean, nil) })
	}
	if err != nil || len(rowDifferences(once.rows, twice.rows, once.rows)) == 0 {
		return found, err
	}
	// What differs between two clean runs, such as a generated UUID, is not the interruption's doing.
	onceMore, err := play(ctx, host, part, plan, clean, nil)
	found.Differences = rowDifferences(once.rows, twice.rows, onceMore.rows)
	return found, err
}

// cleanRun gives the outcome of some steps. Only the first to ask for those has to run them.
func (r *retrial) cleanRun(steps []int, run func() (outcome, error)) (outcome, error) {
	key := fmt.Sprint(steps)
	r.mu.Lock()
	if r.cleanRuns[key] == nil {
		r.cleanRuns[key] = sync.OnceValues(run)
	}
	first := r.cleanRuns[key]
	r.mu.Unlock()
	return first()
}
