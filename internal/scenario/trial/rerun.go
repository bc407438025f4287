package trial

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/model/runner"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
)

// Reruns is the evidence on running an interrupted migration again.
type Reruns struct{ Files []Rerun }

// maxRowStops bounds the interruptions of one change that need seeded rows. Each costs about two runs of its pipeline.
const maxRowStops = 12

// tryReruns interrupts each new migration wherever a second run is not safe by the effects of its statements.
func (t *trial) tryReruns(ctx context.Context) error {
	budget := maxRowStops
	for _, m := range t.newMigrations() {
		if !m.whole {
			continue
		}
		rerun, err := t.rerun(ctx, m, &budget)
		if err != nil {
			return err
		}
		if rerun.Refusal != nil || rerun.Corruption != nil {
			t.Reruns.Files = append(t.Reruns.Files, rerun)
		}
	}
	return nil
}

func (t *trial) rerun(ctx context.Context, m migration, budget *int) (Rerun, error) {
	rerun := Rerun{File: m.File, Steps: m.runs}
	stops := runner.Stops(t.stepsAt(m.runs))
	// A lone statement cannot stop halfway, and its refusal is worth a notice only where guards are the custom.
	seeksRefusal := len(stops) > 0 && (len(m.runs) > 1 || t.historyGuards(m.Folder))
	from, cleanRuns := 0, map[string]outcome{}
	for n, stop := range stops {
		// The pipelines that only earlier stops are about have been tried by those.
		picked := t.pipelinesOf(m.runs[from : stop.After+1])
		from = stop.After + 1
		if !stop.RisksRows && (!seeksRefusal || rerun.Refusal != nil) {
			continue
		}
		if stop.RisksRows {
			if *budget--; *budget < 0 {
				t.noteUntriedStops(m, stops[n:])
				break
			}
		}
		t.Progress("running an interrupted migration again")
		found, err := t.interrupt(ctx, m, stop, picked, cleanRuns)
		// A refusal in another pipeline may keep the second run from getting that far.
		if err == nil && len(found.Differences) > 0 && len(t.within(picked, m.runs)) < len(m.runs) {
			found, err = t.interrupt(ctx, m, stop, t.pipelinesOf(m.runs), cleanRuns)
		}
		switch {
		case err != nil:
			return rerun, err
		case len(found.Differences) > 0:
			rerun.Corruption = &found
			return rerun, nil
		case found.Refused != nil && seeksRefusal && rerun.Refusal == nil:
			rerun.Refusal = &found
		}
	}
	return rerun, nil
}

// historyGuards reports whether the applied migrations of a folder mostly use IF EXISTS and IF NOT EXISTS.
func (t *trial) historyGuards(folder string) bool {
	// The latest statements show today's custom, and a long history is not parsed again.
	const latest = 50
	var applied []source.Statement
	for _, script := range t.Change.Scripts {
		if script.Folder == folder && !script.New {
			applied = append(applied, script.Up...)
		}
	}
	return runner.Guards(step.All(applied[max(0, len(applied)-latest):]))
}

func (t *trial) noteUntriedStops(m migration, stops []runner.Stop) {
	first := t.Steps[m.runs[stops[0].After]]
	t.Gaps = append(t.Gaps, Gap{
		Object:      first.Object,
		Consequence: fmt.Sprintf("a second run of %s was not tried for an interruption after %s, or later", m.File, first),
		Cause:       fmt.Sprintf("The change has more than %d points at which a second run could leave other rows.", maxRowStops),
		Fix:         "Spread the migrations over several changes.",
	})
}

// interrupt stops a migration, runs it again, and compares the rows with those of one clean run. It adds to the clean runs, which go by their steps.
func (t *trial) interrupt(ctx context.Context, m migration, stop runner.Stop, picked pipelines, cleanRuns map[string]outcome) (Interruption, error) {
	found := Interruption{After: m.runs[stop.After]}
	stopped := t.within(picked, slices.Concat(m.earlier, m.runs[:stop.After+1]))
	again := t.within(picked, m.runs)
	if !stop.RisksRows {
		// Only a statement that has run before can be refused for it.
		again = t.within(picked, m.runs[:stop.After+1])
	}
	play := func(first, second []int) (outcome, error) {
		return t.playTwice(ctx, m, picked, stop.RisksRows, first, second)
	}
	twice, err := play(stopped, again)
	if found.Refused = twice.refused; err != nil || twice.rows == nil {
		return found, err
	}
	clean := t.within(picked, slices.Concat(m.earlier, m.runs))
	once, known := cleanRuns[fmt.Sprint(clean)]
	if !known {
		once, err = play(clean, nil)
		cleanRuns[fmt.Sprint(clean)] = once
	}
	if err != nil || len(rowDifferences(once.rows, twice.rows, once.rows)) == 0 {
		return found, err
	}
	// What differs between two clean runs, such as a generated UUID, is not the interruption's doing.
	onceMore, err := play(clean, nil)
	found.Differences = rowDifferences(once.rows, twice.rows, onceMore.rows)
	return found, err
}

// outcome is what a migration left. Rows is nil unless they were asked for and every step ran.
type outcome struct {
	// refused is the step that the server refused in the second run.
	refused *trace.Failure
	rows    compare.Snapshot
}

// playTwice runs some steps from the base, and then others as a tool does: in order, up to the first that is refused.
func (t *trial) playTwice(ctx context.Context, m migration, picked pipelines, withRows bool, first, second []int) (outcome, error) {
	var result outcome
	scenario := t.scenario(picked)
	if withRows {
		watch := t.watchRows(picked, slices.Concat(m.earlier, m.runs), nil)
		watch.takes = func(generate.Extreme) bool { return false }
		scenario.Events, scenario.Clock = []stage.Event{watch.seed}, watch.plan.Clock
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
		if withRows {
			result.rows, err = mergedRows(ctx, s)
		}
		return err
	}
	scenario.Events = slices.Concat(scenario.Events, []stage.Event{stage.Begin(&t.Change.Head)}, t.execAll(first), []stage.Event{again})
	_, err := stage.Run(ctx, t.server, scenario)
	return result, err
}

// mergedRows reads every table that the server holds, as merges will leave it.
func mergedRows(ctx context.Context, s *stage.Stage) (compare.Snapshot, error) {
	model, err := s.Tables(ctx)
	if err != nil {
		return nil, err
	}
	readings, err := s.Readings(ctx, schema.Filter(model.Objects(), func(o *schema.Object) bool { return o.IsSink() && !o.Detached && o.Unrun == "" }))
	rows := compare.Snapshot{}
	for _, reading := range readings {
		rows[reading.Table.Name] = reading.Merged
	}
	return rows, err
}
