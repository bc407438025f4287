package survival

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

func (s *comparison) findHarms(h *History) {
	var unordered []int
	for _, in := range s.candidates {
		// Folded rows also look deleted and overwritten, and that says nothing more.
		if in.isLive && s.findCollapsed(in) {
			return
		}
	}
	for _, in := range s.candidates {
		if in.isLive && !in.isOriginal {
			unordered = append(unordered, s.findUnordered(h, in)...)
		}
	}
	for row := range s.base.Rows {
		if slices.Contains(unordered, row) {
			continue
		}
		lacksRow := func(in *candidate) bool { return in.isVolatile || !s.holds(in, row) }
		holders := slices.DeleteFunc(slices.Clone(s.candidates), lacksRow)
		if len(holders) == 0 {
			s.findMissing(row)
			continue
		}
		s.findValues(row, holders)
	}
	for _, in := range s.candidates {
		if in.isLive {
			s.findDoubled(in)
			s.findRevived(in)
		}
	}
}

// holds reports whether a candidate has a row. A backup that only shares a column or two with it does not.
func (s *comparison) holds(in *candidate, row int) bool {
	if in.Partner(row) == nil {
		return false
	}
	kept := 0
	for c := range s.base.Columns {
		if s.keeps(in, row, c) {
			kept++
		}
	}
	return in.isLive || 2*kept >= len(s.base.Columns)
}

// findMissing says why no candidate holds a row.
func (s *comparison) findMissing(row int) {
	for _, in := range s.candidates {
		switch {
		case in.isVolatile && s.holds(in, row):
			s.report(RowsVolatile, row, in, nil)
			return
		case in.isLive && in.FindIn(in.reading.Expired, s.base.Rows[row]) != nil:
			s.report(RowsExpired, row, in, nil)
			return
		}
	}
	s.report(RowsDeleted, row, nil, nil)
}

// findCollapsed looks for rows that are in a candidate's parts, and not in what its merges make of them.
// Which row of a key stays may differ from run to run, so all but the first are taken for lost.
func (s *comparison) findCollapsed(in *candidate) bool {
	table := &in.reading.Table.Object
	keepsKey := in.isOriginal && len(ddl.KeyParts(table.OrderBy)) >= len(ddl.KeyParts(s.table.OrderBy))
	if !table.Folds() || keepsKey {
		return false
	}
	stored := s.pairWith(in.reading.Stored, in.Counterparts)
	key := in.reading.Stored.Indexes(table.KeyColumns())
	groups, lost := map[string][]int{}, 0
	for row := range s.base.Rows {
		if stored.Partner(row) == nil {
			continue
		}
		groups[compare.Key(stored.Partner(row), key)] = append(groups[compare.Key(stored.Partner(row), key)], row)
		if in.Partner(row) == nil {
			lost++
		}
	}
	var alone []int
	for row := range s.base.Rows {
		if stored.Partner(row) == nil || lost == 0 {
			continue
		}
		switch group := groups[compare.Key(stored.Partner(row), key)]; {
		case group[0] != row && slices.ContainsFunc(group, func(member int) bool { return in.Partner(member) == nil }):
			s.report(RowsCollapsed, row, in, stored.Partner(group[0]))
		case len(group) == 1 && in.Partner(row) == nil:
			alone = append(alone, row)
		}
	}
	// A key that rounds a column folds rows which differ in it, and then no group shows which.
	for _, row := range alone {
		s.report(RowsCollapsed, row, in, nil)
	}
	return lost > 0
}

// findUnordered lists the rows with several versions that a query has copied into a Replacing or Collapsing table that
// cannot tell those apart. Which version stays then depends on the order in which the query's threads read them.
func (s *comparison) findUnordered(h *History, in *candidate) (rows []int) {
	table, stored := in.reading.Table, in.reading.Stored
	copies := slices.DeleteFunc(in.tracked.With(step.Copies), func(e timeline.StepEffect) bool { return !e.Query.IsSet() })
	if !table.PicksOne() || len(copies) == 0 {
		return nil
	}
	// The engine's first argument is the version column, or the sign of a Collapsing table.
	args := table.Engine.OwnArgs()
	version := stored.Indexes(args[:min(1, len(args))])
	keyAndVersion := slices.Concat(stored.Indexes(table.KeyColumns()), version)
	baseKey := s.key()
	for _, old := range s.superseded.Rows {
		hasItsKey := func(row []string) bool { return compare.SameIn(row, old, baseKey) }
		latest := slices.IndexFunc(s.base.Rows, hasItsKey)
		if latest < 0 {
			rows = append(rows, s.replacedBy(in, old, version)...)
			continue
		}
		oldCopy, latestCopy := in.FindIn(stored, old), in.FindIn(stored, s.base.Rows[latest])
		if oldCopy == nil || latestCopy == nil || !compare.SameIn(oldCopy, latestCopy, keyAndVersion) {
			continue
		}
		rows = append(rows, latest)
		// Report only if there is no version column and a migration made the copy. Ties come from chgate's own seeds.
		if len(version) == 0 && h.steps[copies[0].Step].IsWritten() {
			s.report(VersionsUnordered, latest, in, oldCopy)
		}
	}
	return rows
}

// replacedBy lists the base's rows whose place a superseded row of the same version has taken in a candidate.
// That is the only way to match the two where a key rounds a column, since they then differ in that column.
func (s *comparison) replacedBy(in *candidate, superseded []string, version []int) (rows []int) {
	for row, values := range s.base.Rows {
		merged := in.Partner(row)
		if merged == nil || !in.Agree(superseded, merged) {
			continue
		}
		if copied := in.FindIn(in.reading.Stored, values); copied != nil && compare.SameIn(copied, merged, version) {
			rows = append(rows, row)
		}
	}
	return rows
}

// findRevived looks for replaced or cancelled rows in a table whose merges will never take them out.
func (s *comparison) findRevived(in *candidate) {
	if in.reading.Table.Folds() {
		return
	}
	for i, old := range s.superseded.Rows {
		isCurrent := slices.ContainsFunc(s.base.Rows, func(row []string) bool { return in.Agree(row, in.Project(old)) })
		if found := in.FindIn(in.After, old); found != nil && !isCurrent {
			s.report(RowsRevived, len(s.base.Rows)+i, in, found).before = old
		}
	}
}

// findDoubled looks for rows that a candidate holds more often than the base did, and for sums that have grown.
func (s *comparison) findDoubled(in *candidate) {
	if in.isOriginal && isBackfilledInPart(in.tracked) {
		return
	}
	// A new column may be random, so it tells rows apart only where one of the base's is gone, as after an ARRAY JOIN.
	columns := in.Counterparts
	if slices.Contains(columns, -1) {
		columns = make([]int, len(in.After.Columns))
		for c := range columns {
			columns[c] = c
		}
	}
	counts, canCount := in.After.Keys(columns), len(s.superseded.Rows) == 0
	// FINAL hides a comparison that is stored twice. But its sign counts twice, and a row that cancels it leaves the other.
	if s.table.Engine.HasSign() && in.reading.Table.Engine.HasSign() && !slices.Contains(in.Counterparts, -1) {
		counts, canCount = in.reading.Stored.Keys(columns), true
		for _, old := range s.superseded.Rows {
			counts[compare.Key(in.Project(old), columns)]--
		}
	}
	for row := range s.base.Rows {
		if after := in.Partner(row); after != nil {
			counts[compare.Key(after, columns)] -= s.copies[row]
		}
	}
	for row, values := range s.base.Rows {
		after := in.Partner(row)
		if after == nil {
			continue
		}
		grew := false
		for c, other := range in.Counterparts {
			if in.verdicts[c] == countedAgain && !compare.SameSum(values[c], after[other]) {
				grew = true
			}
		}
		isRepeated := canCount && counts[compare.Key(after, columns)] > 0
		if grew || isRepeated {
			s.report(RowsDoubled, row, in, after)
		}
	}
}

// isBackfilledInPart reports whether a table only gets rows that a condition picks from other tables. Its totals may
// then rightly grow, and only its views' definition says by how much: that is for the scenario on rollups.
func isBackfilledInPart(tracked *TableHistory) bool {
	copies := tracked.With(step.Copies)
	isWhole := func(e timeline.StepEffect) bool {
		readsItself := slices.Contains(stepsOf(tracked.CopiedBy), e.Step)
		return readsItself || !e.Condition.IsSet() && !e.Partial
	}
	return len(copies) > 0 && !slices.ContainsFunc(copies, isWhole) && len(tracked.With(step.DeletesRows)) == 0
}
