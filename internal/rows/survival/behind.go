package survival

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

// leftBehind finds what a table that is set aside still holds, and the new table under its name does not.
// Nothing is deleted, but whoever reads that name no longer sees it.
func (h *History) leftBehind(tracked *TableHistory) []Loss {
	successor, renames := h.successor(tracked), tracked.With(step.Renames)
	isReplaced := successor != nil && successor != tracked && successor.Was == ddl.Name{} && successor.Name == tracked.Was
	if !isReplaced || len(renames) == 0 || tracked.isGone() || !h.steps[renames[0].Step].IsWritten() {
		return nil
	}
	// To rename a table and start an empty one under its name is how one archives.
	isArchived := len(tracked.CopiedBy) == 0 && len(successor.With(step.Renames)) == 0
	// A table that stores no rows, such as a Merge table, has no reading, and may well read the old one.
	reading := successor.Last()
	if isArchived || reading.Table == nil {
		return nil
	}
	s := h.compareAt(tracked, afterAll)
	live := s.newCandidate(successor, reading)
	live.isLive = true
	live.PairTheRest()
	s.judgeColumns(live, tracked)
	loss := Loss{Table: tracked.Was, Holder: tracked.Name, Step: renames[0].Step, Kind: LeftBehind, Seeded: len(s.base.Rows), Copies: stepsOf(tracked.CopiedBy)}
	for row := range s.base.Rows {
		if live.Partner(row) != nil {
			continue
		}
		if loss.Rows++; loss.Rows == 1 {
			loss.Before, _ = s.example(harm{row: row})
		}
	}
	if loss.Rows > 0 {
		return []Loss{loss}
	}
	if len(tracked.CopiedBy) == 1 && leavesRowsOut(tracked.Readings[0], tracked.CopiedBy[0]) {
		return []Loss{loss}
	}
	for row, values := range s.base.Rows {
		counted := false
		for c, column := range s.base.Columns {
			if live.Counterparts[c] >= 0 || live.isFillable(c, values[c]) || values[c] == compare.Unknown || s.keeps(live, row, c) {
				continue
			}
			if !slices.Contains(loss.Columns, column.Name) {
				loss.Columns = append(loss.Columns, column.Name)
			}
			counted = true
		}
		if counted {
			loss.Rows++
		}
	}
	if loss.Rows == 0 {
		return nil
	}
	return []Loss{loss}
}
