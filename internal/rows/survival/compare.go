package survival

import (
	"slices"
	"strings"

	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

// harm is what became of one row of the base, or of one of its values.
type harm struct {
	row    int
	column string
	kind   Kind
	holder ddl.Name
	// after is the row that shows it, with these columns.
	after   []string
	columns []compare.Column
	// before is set where the row to show is not the harmed one.
	before []string
}

// comparison is a base table's rows, compared with its candidates after one step.
type comparison struct {
	table *schema.Object
	// base has each distinct row once, as merges leave it, and copies how many of each there were.
	base   compare.Table
	copies []int
	// superseded are the rows that a merge would have replaced or cancelled.
	superseded compare.Table
	sums       []bool
	// conditions are the words that pick rows, in the steps and in the TTLs.
	conditions []string
	candidates []*candidate
	harms      []harm
}

// candidate is a table that may hold the base's rows.
type candidate struct {
	tracked *TableHistory
	reading Reading
	*compare.Pairing
	// isLive marks the table itself and the one in its place, which readers go on using. Any other is a backup or an archive.
	isLive, isOriginal bool
	// volatile marks an engine that a restart empties.
	volatile bool
	// verdicts has, for each column of the base, what it means that a value differs.
	verdicts []verdict
}

func (h *History) compareAt(tracked *TableHistory, moment int) *comparison {
	s := newComparison(tracked.Readings[0])
	for _, effect := range slices.Concat(tracked.Effects, tracked.CopiedBy) {
		s.conditions = append(s.conditions, effect.Condition.String())
	}
	successor := h.successor(tracked)
	hasSuccessor := successor != nil && !successor.isGone() && (successor == tracked || h.isFilled(successor))
	for _, other := range h.candidateTables(tracked) {
		reading := other.At(moment)
		// A table that chgate's plan keeps is there to be dropped, so it is a candidate only where there is no other.
		isKept := other != successor && hasSuccessor && !other.isGone() && plan.IsOwn(other.Last().Table)
		if reading.Table == nil || isKept && successor.At(moment).Table != nil {
			continue
		}
		found := s.newCandidate(other, reading)
		found.isOriginal = other == tracked
		found.isLive = other == tracked || other == successor || !hasSuccessor && found.holdsMostColumns()
		if found.isLive && len(other.With(step.DeletesRows)) == 0 && (found.isOriginal || len(tracked.CopiedBy) > 0) {
			found.PairTheRest()
		}
		s.candidates, s.conditions = append(s.candidates, found), append(s.conditions, reading.Table.TTL)
	}
	for _, found := range s.candidates {
		s.judgeColumns(found, tracked)
	}
	s.findHarms(h)
	return s
}

func newComparison(seeded Reading) *comparison {
	s := &comparison{table: seeded.Table, base: compare.Table{Columns: seeded.Merged.Columns}, sums: make([]bool, len(seeded.Merged.Columns))}
	rows := seeded.Merged
	if s.table.AddsUp() {
		for c, column := range rows.Columns {
			s.sums[c] = s.table.IsSum(column.Name, column.Type)
		}
		rows = rows.Totals(s.key(), s.sums, seeded.Stored)
	} else {
		s.superseded = seeded.Stored.Since(seeded.Merged)
	}
	places := map[string]int{}
	// The first harmed row is the example, so the everyday ones come first.
	for _, row := range slices.SortedStableFunc(slices.Values(rows.Rows), func(a, b []string) int { return oddness(a) - oddness(b) }) {
		i, seen := places[strings.Join(row, "\x00")]
		if !seen {
			i, s.base.Rows, s.copies = len(s.base.Rows), append(s.base.Rows, row), append(s.copies, 0)
			places[strings.Join(row, "\x00")] = i
		}
		s.copies[i]++
	}
	return s
}

func (s *comparison) key() []int { return s.base.Indexes(s.table.KeyColumns()) }

func (s *comparison) newCandidate(tracked *TableHistory, reading Reading) *candidate {
	counterparts := make([]int, len(s.base.Columns))
	for c, column := range s.base.Columns {
		counterparts[c] = reading.Merged.Index(column.Name)
		for other, now := range reading.Merged.Columns {
			if tracked.Was == s.table.Name && now.Name != column.Name && reading.Table.FormerColumn(now.Name) == column.Name {
				counterparts[c] = other
			}
		}
	}
	found := &candidate{tracked: tracked, reading: reading}
	found.volatile = reading.Table.Engine.Name == "Memory" && reading.Table.StandIn == "" && s.table.Engine.Name != "Memory"
	found.Pairing = s.pairWith(reading.Merged, counterparts)
	return found
}

// pairWith pairs the base's rows with others. A rollup may have become finer, so its rows are first added up by the base's key.
func (s *comparison) pairWith(rows compare.Table, counterparts []int) *compare.Pairing {
	if !s.table.AddsUp() || len(rows.Rows) == 0 {
		return compare.PairByValues(s.base, rows, counterparts)
	}
	var key []int
	sums := make([]bool, len(rows.Columns))
	for c, other := range counterparts {
		if other >= 0 {
			sums[other] = s.sums[c]
		}
	}
	for _, c := range s.key() {
		if counterparts[c] < 0 {
			// The key column has another name or is gone, so only the rows as they are can tell.
			return compare.PairByValues(s.base, rows, counterparts)
		}
		key = append(key, counterparts[c])
	}
	return compare.PairByValues(s.base, rows.Totals(key, sums, compare.Table{}), counterparts)
}

func (h *candidate) holdsMostColumns() bool {
	missing := 0
	for _, other := range h.Counterparts {
		if other < 0 {
			missing++
		}
	}
	return 2*missing < len(h.Counterparts)
}

func (s *comparison) report(kind Kind, row int, in *candidate, after []string) *harm {
	found := harm{row: row, kind: kind, after: after}
	if in != nil {
		found.holder, found.columns = in.tracked.Name, in.reading.Merged.Columns
	}
	s.harms = append(s.harms, found)
	return &s.harms[len(s.harms)-1]
}

// like finds the same harm in an earlier comparison. A value that a copy changed, and that the old table still held, is the same
// harm as its loss; any other change that lost nothing is not.
func (s *comparison) like(found harm, afterCopy bool) (harm, bool) {
	for _, other := range s.harms {
		sameClass := other.kind == found.kind || found.column != "" && (other.kind != ValuesChanged || afterCopy) && found.kind != ValuesChanged
		if other.row == found.row && other.column == found.column && sameClass {
			return other, true
		}
	}
	return harm{}, false
}
