package survival

import (
	"math"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

// Seeded is the Step of a reading that was taken before the first step.
const Seeded = -1

// afterAll is a moment after every step, and after the refresh that may follow them.
const afterAll = math.MaxInt

// Reading is a table as one step left it.
type Reading struct {
	Step int
	// Table is nil once the table is dropped or detached.
	Table *schema.Object
	// Stored are the rows in its parts, and Merged what merges will make of them.
	// Neither has the Expired ones, which its TTL deletes.
	Stored, Merged, Expired compare.Table
}

// CounterpartsOf has, for each column of the table as the base had it, its place in the reading, or -1. It follows renames.
func (r Reading) CounterpartsOf(base compare.Table) []int {
	counterparts := compare.Counterparts(base, r.Merged)
	for place, column := range r.Merged.Columns {
		former := r.Table.FormerColumn(column.Name)
		if c := base.Index(former); former != column.Name && c >= 0 {
			counterparts[c] = place
		}
	}
	return counterparts
}

// TableHistory is a table of the timeline, with the readings that a run took of it.
type TableHistory struct {
	timeline.Table
	// SuccessorName is the name in the head of the table that takes its place.
	SuccessorName ddl.Name
	// Disposable marks a table that a refreshable view replaces whole, on both sides.
	Disposable bool
	Readings   []Reading
}

// IsSeeded reports whether the table had rows before the first step.
func (t *TableHistory) IsSeeded() bool {
	return len(t.Readings) > 0 && t.Readings[0].Step == Seeded && len(t.Readings[0].Merged.Rows) > 0
}

// At is the last reading up to a step. Its Table is nil if the table did not exist then.
func (t *TableHistory) At(step int) Reading {
	for _, reading := range slices.Backward(t.Readings) {
		if reading.Step <= step {
			return reading
		}
	}
	return Reading{Step: Seeded}
}

// Last is the table after the last step.
func (t *TableHistory) Last() Reading { return t.At(afterAll) }

// IsActedOn reports whether a step has an effect on the table.
func (t *TableHistory) IsActedOn(index int) bool { return slices.Contains(stepsOf(t.Effects), index) }

func (t *TableHistory) isNew() bool { return t.Base == nil }

func (t *TableHistory) isGone() bool { return t.Last().Table == nil }

func stepsOf(effects []timeline.StepEffect) []int {
	var steps []int
	for _, effect := range effects {
		steps = append(steps, effect.Step)
	}
	return steps
}

// History is the readings of one run. The timeline says what each step does to which table.
type History struct {
	// Tables are those of the timeline that can hold rows.
	Tables []*TableHistory

	steps     []step.Step
	timeline  *timeline.Timeline
	pipelines *scope.Pipelines
	byTable   map[*timeline.Table]*TableHistory
}

// NewHistory starts a history with no readings. Pipelines, if set, says between which tables no rows can move.
func NewHistory(line *timeline.Timeline, steps []step.Step, pipelines *scope.Pipelines) *History {
	h := &History{steps: steps, timeline: line, pipelines: pipelines, byTable: map[*timeline.Table]*TableHistory{}}
	for _, table := range line.Tables() {
		if table.MayStore() {
			h.byTable[table] = &TableHistory{Table: *table, SuccessorName: table.Was}
			h.Tables = append(h.Tables, h.byTable[table])
		}
	}
	return h
}

// Of is the history of a table of the timeline. It is nil if the table holds no rows.
func (h *History) Of(table *timeline.Table) *TableHistory { return h.byTable[table] }

// At is the table that has a name just before a step. It is nil if there is none, or if it holds no rows.
func (h *History) At(name ddl.Name, before int) *TableHistory {
	return h.byTable[h.timeline.At(name, before)]
}

// Targets are the tables with rows that an effect of a step acts on.
func (h *History) Targets(e step.Effect, index int) []*TableHistory {
	return h.storing(h.timeline.Targets(e, index))
}

// Sources are the tables with rows that a step copies from.
func (h *History) Sources(index int) []*TableHistory { return h.storing(h.timeline.Sources(index)) }

func (h *History) storing(tables []*timeline.Table) []*TableHistory {
	var histories []*TableHistory
	for _, table := range tables {
		if tracked := h.byTable[table]; tracked != nil {
			histories = append(histories, tracked)
		}
	}
	return histories
}

// Refreshed notes that a refreshable view has replaced a table's rows after the last step.
// It gives the Step that stands for the refresh, which is one past the steps.
func (h *History) Refreshed(tracked *TableHistory) int {
	deletion := timeline.StepEffect{Step: len(h.steps), Effect: step.Effect{Kind: step.DeletesRows, Object: tracked.Name}}
	// The timeline's own list must stay as it is.
	tracked.Effects = append(slices.Clip(tracked.Effects), deletion)
	return deletion.Step
}

// successor is the table that stands in a base table's place after the steps: often itself, and nil if there is none.
func (h *History) successor(tracked *TableHistory) *TableHistory {
	if named := h.At(tracked.SuccessorName, h.timeline.End()); named != nil {
		return named
	}
	if tracked.Dropped == timeline.Never {
		return tracked
	}
	return nil
}

// candidateTables are those that may hold a base table's rows: itself, and each of its pipeline that a step has put
// rows into. Any other has the same values by chance, or because one view feeds both.
func (h *History) candidateTables(tracked *TableHistory) []*TableHistory {
	candidates, successor := []*TableHistory{tracked}, h.successor(tracked)
	for _, other := range h.Tables {
		mayHaveMoved := len(tracked.CopiedBy) > 0 || other.isNew() && tracked.isGone()
		samePipeline := h.pipelines == nil || h.pipelines.Of(other.Name) == h.pipelines.Of(tracked.Name)
		mayHold := other == successor || mayHaveMoved && samePipeline
		if other != tracked && mayHold && h.isFilled(other) {
			candidates = append(candidates, other)
		}
	}
	return candidates
}

// isFilled reports whether the steps put rows into a table, directly or through its views.
func (h *History) isFilled(tracked *TableHistory) bool {
	showsNewRows := func(r Reading) bool {
		if r.Step == Seeded || len(r.Stored.Rows) == 0 {
			return false
		}
		before := tracked.At(r.Step - 1).Stored
		// A step that adds or retypes a column makes every row differ, and brings none.
		hasOtherRows := slices.Equal(before.Columns, r.Stored.Columns) && len(r.Stored.Since(before).Rows) > 0
		return tracked.isNew() || h.isCopy(r.Step) && (hasOtherRows || len(r.Stored.Rows) > len(before.Rows))
	}
	return len(tracked.With(step.Copies)) > 0 || slices.ContainsFunc(tracked.Readings, showsNewRows)
}

func (h *History) isCopy(index int) bool {
	return index < len(h.steps) && h.steps[index].Does(step.Copies)
}
