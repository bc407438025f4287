package survival

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

func (s *state) findHarms(h *History) {
	var unordered []int
	for _, in := range s.homes {
		// Folded rows also look deleted and overwritten, and that says nothing more.
		if in.isLive && s.findCollapsed(in) {
			return
		}
	}
	for _, in := range s.homes {
		if in.isLive && !in.isOriginal {
			unordered = append(unordered, s.findUnordered(h, in)...)
		}
	}
	for row := range s.base.Rows {
		if slices.Contains(unordered, row) {
			continue
		}
		holders := slices.DeleteFunc(slices.Clone(s.homes), func(in *home) bool { return in.volatile || !s.holds(in, row) })
		if len(holders) == 0 {
			s.findMissing(row)
			continue
		}
		s.findValues(row, holders)
	}
	for _, in := range s.homes {
		if in.isLive {
			s.findDoubled(in)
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
// Which row of a key stays may differ from run to run, so all but the first are taken for lost.
func (s *state) findCollapsed(in *home) bool {
	table := &in.reading.Table.Object
	keepsKey := in.isOriginal && len(ddl.KeyParts(table.OrderBy)) >= len(ddl.KeyParts(s.table.OrderBy))
	if !table.Folds() || keepsKey {
		return false
	}
	stored := s.pairWith(in.reading.Stored, in.counterpart)
	key := indexes(in.reading.Stored, table.KeyColumns())
	groups, lost := map[string][]int{}, 0
	for row := range s.base.Rows {
		if stored.row(row) == nil {
			continue
		}
		groups[compare.Key(stored.row(row), key)] = append(groups[compare.Key(stored.row(row), key)], row)
		if in.row(row) == nil {
			lost++
		}
	}
	var alone []int
	for row := range s.base.Rows {
		if stored.row(row) == nil || lost == 0 {
			continue
		}
		switch group := groups[compare.Key(stored.row(row), key)]; {
		case group[0] != row && slices.ContainsFunc(group, func(member int) bool { return in.row(member) == nil }):
			s.report(RowsCollapsed, row, in, stored.row(group[0]))
		case len(group) == 1 && in.row(row) == nil:
			alone = append(alone, row)
		}
	}
	// A key that rounds a column folds rows which differ in it, and then no group shows which.
	for _, row := range alone {
		s.report(RowsCollapsed, row, in, nil)
	}
	return lost > 0
}

// findUnordered lists the rows with several versions that a query has copied into a Replacing or Collapsing table whose version
// column, if it has one, does not tell them apart. Which of them stays depends on the order in which the query's threads read them.
func (s *state) findUnordered(h *History, in *home) (rows []int) {
	engine := in.reading.Table.Engine
	copies := slices.DeleteFunc(in.life.With(step.Copies), func(a Act) bool { return len(a.Value) == 0 })
	if !in.reading.Table.PicksOne() || len(copies) == 0 {
		return nil
	}
	// A Collapsing table's first argument is its sign. It has two states of one key only by the seeds' doing, so those are never reported.
	version := indexes(in.reading.Stored, engine.OwnArgs()[:min(1, len(engine.OwnArgs()))])
	key := indexes(in.reading.Stored, in.reading.Table.KeyColumns())
	stored, baseKey := pairing{home: in.reading.Stored, counterpart: in.counterpart}, s.key()
	for _, old := range s.superseded.Rows {
		latest := slices.IndexFunc(s.base.Rows, func(row []string) bool { return compare.Key(row, baseKey) == compare.Key(old, baseKey) })
		if latest < 0 {
			// A key that rounds a column folds rows which differ in it. Then only the swap itself shows the pair.
			for row := range s.base.Rows {
				if is := in.row(row); is != nil && in.agree(old, is) {
					if was := stored.find(s.base.Rows[row]); was != nil && compare.Key(was, version) == compare.Key(is, version) {
						rows = append(rows, row)
					}
				}
			}
			continue
		}
		a, b, telling := stored.find(old), stored.find(s.base.Rows[latest]), slices.Concat(key, version)
		if a == nil || b == nil || compare.Key(a, telling) != compare.Key(b, telling) {
			continue
		}
		// Equal versions are the seeds' doing, and the plan's copy is not the change's.
		if rows = append(rows, latest); len(version) == 0 && h.Steps[copies[0].Step].IsWritten() {
			s.report(VersionsUnordered, latest, in, a)
		}
	}
	return rows
}

func (s *state) findRevived(in *home) {
	if in.reading.Table.Folds() {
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

func (s *state) findDoubled(in *home) {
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
	counts, canCount := in.home.Keys(columns), len(s.superseded.Rows) == 0
	// FINAL hides a state that is stored twice. But its sign counts twice, and a row that cancels it leaves the other.
	if s.table.Engine.HasSign() && in.reading.Table.Engine.HasSign() && !slices.Contains(in.counterpart, -1) {
		counts, canCount = in.reading.Stored.Keys(columns), true
		for _, old := range s.superseded.Rows {
			counts[compare.Key(s.project(old, in), columns)]--
		}
	}
	for row := range s.base.Rows {
		if after := in.row(row); after != nil {
			counts[compare.Key(after, columns)] -= s.copies[row]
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
		if grew || counts[compare.Key(after, columns)] > 0 && canCount {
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
