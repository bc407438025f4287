package survival

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
)

// leftBehind finds what a table that is set aside still holds, and the new table under its name does not.
// Nothing is deleted, but whoever reads that name no longer sees it.
func (h *History) leftBehind(tracked *TableHistory) []Loss {
	successor, renames := h.successor(tracked), tracked.With(step.Renames)
	isReplaced := successor != nil && successor.isNew() && successor.Name == tracked.Was
	isSetAside := len(renames) > 0 && !tracked.isGone() && h.steps[renames[0].Step].IsWritten()
	if !isReplaced || !isSetAside {
		return nil
	}
	// To rename a table and start an empty one under its name is how one archives.
	isArchived := len(tracked.CopiedBy) == 0 && len(successor.With(step.Renames)) == 0
	// A table that stores no rows, such as a Merge table, has no reading, and may well read the old one.
	if isArchived || successor.isGone() {
		return nil
	}
	s := h.compareAt(tracked, afterAll)
	live := s.newCandidate(successor, successor.Last())
	live.isLive = true
	live.PairTheRest(s.superseded)
	s.judgeColumns(live, tracked)
	loss := tracked.newLoss(LeftBehind, renames[0].Step)
	loss.Seeded, loss.Copies = len(s.base.Rows), stepsOf(tracked.CopiedBy)
	if s.countMissingRows(live, &loss); loss.Rows > 0 || tracked.isCopiedInPart() {
		return []Loss{loss}
	}
	if s.countMissingValues(live, &loss); loss.Rows > 0 {
		return []Loss{loss}
	}
	return nil
}

func (s *comparison) countMissingRows(in *candidate, loss *Loss) {
	for row := range s.base.Rows {
		if in.Partner(row) != nil {
			continue
		}
		if loss.Rows++; loss.Rows == 1 {
			loss.Before, _ = s.example(harm{row: row})
		}
	}
}

// countMissingValues counts the rows with a value that the candidate has no column for, and keeps in no other.
func (s *comparison) countMissingValues(in *candidate, loss *Loss) {
	for row, values := range s.base.Rows {
		lacksValue := false
		for c, column := range s.base.Columns {
			if in.Counterparts[c] >= 0 || !compare.IsDistinctive(values[c]) || s.keeps(in, row, c) {
				continue
			}
			if !slices.Contains(loss.Columns, column.Name) {
				loss.Columns = append(loss.Columns, column.Name)
			}
			lacksValue = true
		}
		if lacksValue {
			loss.Rows++
		}
	}
}
