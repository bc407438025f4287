package survival

import (
	"slices"

	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

// comparison is a base table's rows, set against the tables that may hold them after one step.
type comparison struct {
	table *schema.Object
	// base has each distinct row once, as merges leave it, and copies says how many of each there were.
	base   compare.Table
	copies []int
	// superseded are the rows that a merge would have replaced or cancelled.
	superseded compare.Table
	// sums marks the columns that merges add up.
	sums []bool
	// conditions are the SQL that picks rows, in the steps and in the TTLs.
	conditions []string
	candidates []*candidate
	harms      []harm
}

// candidate is a table that may hold the base's rows. Its Pairing says which of its rows each of those has become.
type candidate struct {
	*compare.Pairing
	tracked *TableHistory
	reading Reading
	// isLive marks the table itself and the one in its place, which readers go on using.
	// Any other is a backup or an archive.
	isLive bool
	// isOriginal marks the base's table itself.
	isOriginal bool
	// isVolatile marks an engine that a restart empties.
	isVolatile bool
	// verdicts says, for each column of the base, what it means that a value differs.
	verdicts []verdict
}

// harm is what became of one row of the base, or of one of its values.
type harm struct {
	row    int
	column string
	kind   Kind
	// holder is the table that shows the harm, after is the row in it, and columns are that row's.
	holder  ddl.Name
	after   []string
	columns []compare.Column
	// before is set where the example's row is not the harmed one.
	before []string
}

// compareAt finds the harm that a table's rows show after a step.
func (h *History) compareAt(tracked *TableHistory, moment int) *comparison {
	s := newComparison(tracked.Readings[0])
	for _, effect := range slices.Concat(tracked.Effects, tracked.CopiedBy) {
		s.conditions = append(s.conditions, effect.Condition.String())
	}
	successor := h.successor(tracked)
	hasSuccessor := successor != nil && !successor.isGone() && (successor == tracked || h.isFilled(successor))
	for _, other := range h.candidateTables(tracked) {
		reading := other.At(moment)
		// chgate's plan keeps an old table only to be dropped later, so it counts only while there is no successor.
		isPlanBackup := other != successor && !other.isGone() && plan.IsOwn(other.Last().Table)
		if reading.Table == nil || isPlanBackup && hasSuccessor && successor.At(moment).Table != nil {
			continue
		}
		found := s.newCandidate(other, reading)
		found.isOriginal = other == tracked
		found.isLive = found.isOriginal || other == successor || !hasSuccessor && found.hasMostColumns()
		shouldHoldAll := len(other.With(step.DeletesRows)) == 0 && (found.isOriginal || len(tracked.CopiedBy) > 0)
		if found.isLive && shouldHoldAll {
			found.PairTheRest(s.superseded)
		}
		s.judgeColumns(found, tracked)
		s.candidates, s.conditions = append(s.candidates, found), append(s.conditions, reading.Table.TTL)
	}
	s.findHarms(h)
	return s
}

func newComparison(seeded Reading) *comparison {
	rows := seeded.Merged
	s := &comparison{table: seeded.Table, base: compare.Table{Columns: rows.Columns}, sums: make([]bool, len(rows.Columns))}
	if s.table.AddsUp() {
		for c, column := range rows.Columns {
			s.sums[c] = s.table.IsSum(column.Name, column.Type)
		}
		rows = rows.Totals(s.key(), s.sums, seeded.Stored)
	} else {
		s.superseded = seeded.Stored.Since(seeded.Merged)
	}
	// The first harmed row becomes the example, so the everyday ones come first.
	everydayFirst := func(a, b []string) int { return countUnusual(a) - countUnusual(b) }
	rows.Rows = slices.SortedStableFunc(slices.Values(rows.Rows), everydayFirst)
	s.base, s.copies = rows.Distinct()
	return s
}

func (s *comparison) key() []int { return s.base.Indexes(s.table.KeyColumns()) }

func (s *comparison) newCandidate(tracked *TableHistory, reading Reading) *candidate {
	counterparts := compare.Counterparts(s.base, reading.Merged)
	if tracked.Was == s.table.Name {
		counterparts = reading.CounterpartsOf(s.base)
	}
	isMemory := reading.Table.Engine.Name == "Memory" && reading.Table.StandIn == ""
	return &candidate{
		Pairing: s.pairWith(reading.Merged, counterparts), tracked: tracked, reading: reading,
		isVolatile: isMemory && s.table.Engine.Name != "Memory",
	}
}

// pairWith pairs the base's rows with others. A rollup may have become finer, so its rows are first added up by the
// base's key. If a column of that key is gone or has another name, they are paired as they are.
func (s *comparison) pairWith(rows compare.Table, counterparts []int) *compare.Pairing {
	var key []int
	for _, c := range s.key() {
		key = append(key, counterparts[c])
	}
	if s.table.AddsUp() && !slices.Contains(key, -1) {
		sums := make([]bool, len(rows.Columns))
		for c, other := range counterparts {
			if other >= 0 {
				sums[other] = s.sums[c]
			}
		}
		rows = rows.Totals(key, sums, compare.Table{})
	}
	return compare.PairByValues(s.base, rows, counterparts)
}

func (in *candidate) hasMostColumns() bool {
	missing := 0
	for _, other := range in.Counterparts {
		if other < 0 {
			missing++
		}
	}
	return 2*missing < len(in.Counterparts)
}

func (s *comparison) report(kind Kind, row int, in *candidate, after []string) *harm {
	found := harm{row: row, kind: kind, after: after}
	if in != nil {
		found.holder, found.columns = in.tracked.Name, in.reading.Merged.Columns
	}
	s.harms = append(s.harms, found)
	return &s.harms[len(s.harms)-1]
}

// sameHarm finds a later harm in this earlier comparison, whose step may have been a copy.
// A value that is lost later was already harmed if it was lost in another way, or if a copy changed it.
func (s *comparison) sameHarm(later harm, isCopy bool) (harm, bool) {
	isLostValue := later.column != "" && later.kind != ValuesChanged
	for _, earlier := range s.harms {
		beganTheLoss := isLostValue && (earlier.kind != ValuesChanged || isCopy)
		if earlier.row == later.row && earlier.column == later.column && (earlier.kind == later.kind || beganTheLoss) {
			return earlier, true
		}
	}
	return harm{}, false
}
