// Package survival says what became of the rows that tables held before a change, and which step is to blame.
// It needs no server: its input is the timeline and readings of rows.
//
// A table's rows may end in the table itself, in the one that takes its name, or in any that a step copied into: its
// candidates. Each is read as merges and TTLs will leave it, and its rows are paired with the seeded ones by their
// values. A rollup is first added up by its old key. A row or a value that no candidate has is harm, and is blamed on
// the step since which it has been missing. A step that picks rows and picked no seed is taken to pick some in production.
package survival

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

// Kind is what became of rows, or of their values.
type Kind int

// The kinds. Those on whole rows come first.
const (
	RowsDeleted Kind = iota
	// RowsExpired are deleted by a TTL that the base did not have.
	RowsExpired
	// RowsVolatile are left only in an engine that a restart empties.
	RowsVolatile
	// RowsCollapsed are stored, and a merge then folds them into other rows.
	RowsCollapsed
	RowsDoubled
	// RowsRevived had been replaced or cancelled, and are now in a table that will never fold them.
	RowsRevived
	// VersionsUnordered are several versions of one key, copied into a table that keeps whichever came last.
	VersionsUnordered

	ValuesDeleted
	// ValuesOverwritten have given way to a default, a constant, or a wrapped or cut form of themselves.
	ValuesOverwritten
	// ValuesCrossed have given way to those of another column.
	ValuesCrossed
	// ValuesChanged are computed from their old selves, or are still stored somewhere else.
	ValuesChanged

	// LeftBehind rows, or their values, are only in a table that has given its name to a new one. That table is the Holder.
	LeftBehind
)

// Loss is one thing that one step does to the stored rows of one table.
type Loss struct {
	// Table is the table's name in the base, and Holder the final name of the table that shows the harm.
	Table, Holder ddl.Name
	Step          int
	Kind          Kind
	// Columns is empty for a loss of whole rows.
	Columns []string
	// Rows of the Seeded ones were harmed. Both are 0 where no row could show it, and the loss is inferred from the step.
	// Of deleted values, Seeded counts only the rows that had one.
	Rows, Seeded int
	// Before and After are a few columns of one harmed row. After is empty if the row is gone.
	// For RowsCollapsed they are two rows that become one.
	Before, After compare.Row
	// Copies are the steps that copied the table's rows, and Also the drops that make the harm of a copy final.
	Copies, Also []int
}

func (t *TableHistory) newLoss(kind Kind, step int, columns ...string) Loss {
	return Loss{Table: t.Was, Holder: t.Name, Step: step, Kind: kind, Columns: columns}
}

// Measured reports whether seeded rows showed the loss.
func (l Loss) Measured() bool { return l.Rows > 0 }

// Losses lists all harm to the base's tables, in the order of the steps.
func (h *History) Losses() []Loss {
	var losses []Loss
	for _, tracked := range h.Tables {
		if tracked.IsSeeded() && !tracked.Disposable {
			measured := h.measure(tracked)
			own := slices.Concat(measured, h.infer(tracked, measured))
			if len(own) == 0 {
				own = h.leftBehind(tracked)
			}
			losses = append(losses, own...)
		}
	}
	slices.SortStableFunc(losses, func(a, b Loss) int { return a.Step - b.Step })
	return losses
}

// measure finds the harm that is there after the last step, and blames each on the step since which it has been there.
func (h *History) measure(tracked *TableHistory) []Loss {
	moments := h.moments(tracked)
	comparisons := map[int]*comparison{}
	comparisonAt := func(moment int) *comparison {
		if comparisons[moment] == nil {
			comparisons[moment] = h.compareAt(tracked, moments[moment])
		}
		return comparisons[moment]
	}
	if len(moments) == 0 {
		return nil
	}
	final := comparisonAt(len(moments) - 1)
	var losses []Loss
	type rowOfLoss struct{ loss, row int }
	counted := map[rowOfLoss]bool{}
	for _, found := range final.harms {
		moment := len(moments) - 1
		for ; moment > 0; moment-- {
			earlier, ok := comparisonAt(moment-1).sameHarm(found, h.isCopy(moments[moment-1]))
			if !ok {
				break
			}
			// A column that is dropped and added again is deleted, whatever it reads as afterwards.
			if earlier.kind == ValuesDeleted {
				found = earlier
			}
		}
		loss := tracked.newLoss(found.kind, moments[moment])
		loss.Holder, loss.Seeded, loss.Copies = found.holder, len(final.base.Rows), stepsOf(tracked.CopiedBy)
		i := slices.IndexFunc(losses, func(other Loss) bool { return other.Step == loss.Step && other.Kind == loss.Kind })
		if i < 0 {
			loss.Before, loss.After = final.example(found)
			if h.isCopy(loss.Step) {
				loss.Also = stepsOf(tracked.With(step.Drops))
			}
			i, losses = len(losses), append(losses, loss)
		}
		if found.column != "" && !slices.Contains(losses[i].Columns, found.column) {
			losses[i].Columns = append(losses[i].Columns, found.column)
		}
		if !counted[rowOfLoss{i, found.row}] {
			counted[rowOfLoss{i, found.row}] = true
			losses[i].Rows++
		}
	}
	for i, loss := range losses {
		if loss.Kind == ValuesDeleted {
			losses[i].Seeded = max(loss.Rows, final.rowsWithValue(loss.Columns))
		}
	}
	return oneForEachCause(losses)
}

// oneForEachCause leaves out a step's changed values where it also loses some, and its overwritten ones where it crosses columns or deletes rows.
func oneForEachCause(losses []Loss) []Loss {
	var kept []Loss
	for _, loss := range losses {
		explainsIt := func(other Loss) bool {
			return other.Step == loss.Step && (other.Kind == ValuesCrossed || other.Kind == RowsDeleted)
		}
		isWorse := func(other Loss) bool { return other.Step == loss.Step && other.Kind != ValuesChanged }
		switch {
		case loss.Kind == ValuesChanged && slices.ContainsFunc(losses, isWorse):
		case loss.Kind == ValuesOverwritten && slices.ContainsFunc(losses, explainsIt):
		default:
			kept = append(kept, loss)
		}
	}
	return kept
}

// moments are the steps after which a table that may hold a base table's rows was read, in order.
func (h *History) moments(tracked *TableHistory) []int {
	var steps []int
	for _, other := range h.candidateTables(tracked) {
		for _, reading := range other.Readings {
			if reading.Step != Seeded {
				steps = append(steps, reading.Step)
			}
		}
	}
	slices.Sort(steps)
	return slices.Compact(steps)
}
