package survival

import (
	"slices"

	"chgate/internal/step"
	"chgate/internal/trace"
)

func (s *state) findHarms(h *History) {
	for _, in := range s.homes {
		// Folded rows also look deleted and overwritten, and that says nothing more.
		if in.isLive && !in.isOriginal && (s.findCollapsed(in) || s.findUnordered(h, in)) {
			return
		}
	}
	for row := range s.base.Rows {
		holders := slices.DeleteFunc(slices.Clone(s.homes), func(in *home) bool { return in.volatile || !s.holds(in, row) })
		if len(holders) == 0 {
			s.findMissing(row)
			continue
		}
		s.findValues(row, holders)
	}
	for _, in := range s.homes {
		if in.isLive {
			s.findDoubled(h, in)
			s.findRevived(in)
		}
	}
}

// holds reports whether a home has a row. A table that only shares a column or two with it does not.
func (s *state) holds(in *home, row int) bool {
	kept := 0
	for c := range s.base.Columns {
		if in.row(row) != nil && s.keeps(in, row, c) {
			kept++
		}
	}
	return in.row(row) != nil && (in.isLive || 2*kept >= len(s.base.Columns))
}

func (s *state) findMissing(row int) {
	for _, in := range s.homes {
		switch expired := (pairing{home: in.reading.Expired, counterpart: in.counterpart}); {
		case in.volatile && s.holds(in, row):
			s.report(RowsVolatile, row, in, nil)
			return
		case in.isLive && expired.find(s.base.Rows[row]) != nil:
			s.report(RowsExpired, row, in, nil)
			return
		}
	}
	s.report(RowsDeleted, row, nil, nil)
}

// findCollapsed looks for rows that are in a home's parts, and not in what its merges make of them.
func (s *state) findCollapsed(in *home) bool {
	if !Folds(&in.reading.Table.Object) {
		return false
	}
	stored := s.pairWith(in.reading.Stored, in.counterpart)
	key := indexes(in.reading.Stored, KeyColumns(&in.reading.Table.Object))
	for row := range s.base.Rows {
		if in.row(row) != nil || stored.row(row) == nil {
			continue
		}
		found := s.report(RowsCollapsed, row, in, nil)
		for _, winner := range in.reading.Merged.Rows {
			if trace.Key(winner, key) == trace.Key(stored.row(row), key) {
				found.after = winner
			}
		}
	}
	return len(s.harms) > 0
}

// findUnordered looks for several versions of a key that a query has copied into a Replacing table with no version column.
// Which of them stays depends on the order in which the query's threads read them.
func (s *state) findUnordered(h *History, in *home) bool {
	engine := in.reading.Table.Engine
	byQuery := slices.ContainsFunc(in.life.With(step.Copies), func(a Act) bool { return len(a.Value) > 0 && h.Steps[a.Step].IsWritten() })
	if engine.Family() != "ReplacingMergeTree" || len(engine.OwnArgs()) > 0 || !byQuery {
		return false
	}
	stored := pairing{home: in.reading.Stored, counterpart: in.counterpart}
	for _, old := range s.superseded.Rows {
		latest := slices.IndexFunc(s.base.Rows, func(row []string) bool { return trace.Key(row, s.key()) == trace.Key(old, s.key()) })
		if latest < 0 || stored.find(old) == nil || stored.find(s.base.Rows[latest]) == nil {
			continue
		}
		if bothStay := in.find(old) != nil && in.find(s.base.Rows[latest]) != nil; !bothStay {
			s.report(VersionsUnordered, latest, in, stored.find(old))
		}
	}
	return len(s.harms) > 0
}

func (s *state) findRevived(in *home) {
	if Folds(&in.reading.Table.Object) {
		return
	}
	for i, old := range s.superseded.Rows {
		isCurrent := slices.ContainsFunc(s.base.Rows, func(row []string) bool { return in.agree(row, s.project(old, in)) })
		if found := in.find(old); found != nil && !isCurrent {
			s.report(RowsRevived, len(s.base.Rows)+i, in, found).before = old
		}
	}
}

// project gives a row of the base the columns of a home.
func (s *state) project(row []string, in *home) []string {
	projected := make([]string, len(in.home.Columns))
	for c, other := range in.counterpart {
		if other >= 0 {
			projected[other] = row[c]
		}
	}
	return projected
}

func (s *state) findDoubled(h *History, in *home) {
	if in.isOriginal && isBackfilledUpToCutOff(in.life) {
		return
	}
	// A new column may be random, so it tells rows apart only where one of the base's is gone, as after an ARRAY JOIN.
	columns := in.counterpart
	if slices.Contains(columns, -1) {
		columns = make([]int, len(in.home.Columns))
		for c := range columns {
			columns[c] = c
		}
	}
	counts := in.home.Keys(columns)
	for row := range s.base.Rows {
		if after := in.row(row); after != nil {
			counts[trace.Key(after, columns)] -= s.copies[row]
		}
	}
	for row, values := range s.base.Rows {
		after := in.row(row)
		if after == nil {
			continue
		}
		grew := false
		for c, other := range in.counterpart {
			grew = grew || other >= 0 && in.verdicts[c] == countedAgain && !sameNumber(values[c], after[other])
		}
		if grew || counts[trace.Key(after, columns)] > 0 && len(s.superseded.Rows) == 0 {
			s.report(RowsDoubled, row, in, after)
		}
	}
}

// isBackfilledUpToCutOff reports whether a table only gets rows that a condition picks from other tables. In the
// sandbox its view has seen every seeded row, while in production the condition may pick those from before the view.
func isBackfilledUpToCutOff(life *Life) bool {
	copies := life.With(step.Copies)
	isWhole := func(a Act) bool { return len(a.Where) == 0 && !a.Partial || slices.Contains(life.copySteps(), a.Step) }
	return len(copies) > 0 && !slices.ContainsFunc(copies, isWhole) && len(life.With(step.DeletesRows)) == 0
}
