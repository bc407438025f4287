package survival

import (
	"slices"
	"strings"

	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// harm is what became of one row of the base, or of one of its values.
type harm struct {
	row    int
	column string
	kind   Kind
	home   ddl.Name
	// after is the row that shows it, with these columns.
	after   []string
	columns []compare.Column
	// before is set where the row to show is not the harmed one.
	before []string
}

// state is a base table's rows, compared with its homes after one step.
type state struct {
	table *schema.Object
	// base has each distinct row once, as merges leave it, and copies how many of each there were.
	base   compare.Table
	copies []int
	// superseded are the rows that a merge would have replaced or cancelled.
	superseded compare.Table
	sums       []bool
	// conditions are the words that pick rows, in the steps and in the TTLs.
	conditions lex.Tokens
	homes      []*home
	harms      []harm
}

// home is a table that may hold the base's rows.
type home struct {
	life    *Life
	reading Reading
	*pairing
	// isLive marks the table itself and the one in its place, which readers go on using. Any other is a backup or an archive.
	isLive, isOriginal bool
	// volatile marks an engine that a restart empties.
	volatile bool
	// verdicts has, for each column of the base, what it means that a value differs.
	verdicts []verdict
}

func (h *History) compare(life *Life, moment int) *state {
	s := newState(life.Readings[0])
	for _, act := range slices.Concat(life.Acts, life.CopiedBy) {
		s.conditions = append(s.conditions, act.Where...)
	}
	successor := h.Successor(life)
	hasSuccessor := successor != nil && successor.Last().Table != nil && (successor == life || h.isFilled(successor))
	for _, other := range h.homes(life) {
		reading := other.At(moment)
		// A table that chgate's plan keeps is there to be dropped, so it is a home only where there is no other.
		isKept := other != successor && hasSuccessor && other.Last().Table != nil && plan.IsOwn(other.Last().Table)
		if reading.Table == nil || isKept && successor.At(moment).Table != nil {
			continue
		}
		found := s.newHome(other, reading)
		found.isOriginal = other == life
		found.isLive = other == life || other == successor || !hasSuccessor && found.holdsMostColumns()
		if found.isLive && len(other.With(step.DeletesRows)) == 0 && (found.isOriginal || len(life.CopiedBy) > 0) {
			found.pairTheRest()
		}
		s.homes, s.conditions = append(s.homes, found), append(s.conditions, lex.Code(reading.Table.TTL)...)
	}
	for _, found := range s.homes {
		s.judgeColumns(found, life)
	}
	s.findHarms(h)
	return s
}

func newState(seeded Reading) *state {
	s := &state{table: seeded.Table, base: compare.Table{Columns: seeded.Merged.Columns}, sums: make([]bool, len(seeded.Merged.Columns))}
	rows := seeded.Merged
	if s.table.AddsUp() {
		for c, column := range rows.Columns {
			s.sums[c] = s.table.IsSum(column.Name, column.Type)
		}
		rows = totals(rows, seeded.Stored, s.key(), s.sums)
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

func (s *state) key() []int { return indexes(s.base, s.table.KeyColumns()) }

func (s *state) newHome(life *Life, reading Reading) *home {
	counterpart := make([]int, len(s.base.Columns))
	for c, column := range s.base.Columns {
		counterpart[c] = reading.Merged.Index(column.Name)
		for other, candidate := range reading.Merged.Columns {
			if life.Was == s.table.Name && candidate.Name != column.Name && reading.Table.FormerColumn(candidate.Name) == column.Name {
				counterpart[c] = other
			}
		}
	}
	found := &home{life: life, reading: reading}
	found.volatile = reading.Table.Engine.Name == "Memory" && reading.Table.StandIn == "" && s.table.Engine.Name != "Memory"
	found.pairing = s.pairWith(reading.Merged, counterpart)
	return found
}

// pairWith pairs the base's rows with others. A rollup may have become finer, so its rows are first added up by the base's key.
func (s *state) pairWith(rows compare.Table, counterpart []int) *pairing {
	if !s.table.AddsUp() || len(rows.Rows) == 0 {
		return pair(s.base, rows, counterpart)
	}
	var key []int
	sums := make([]bool, len(rows.Columns))
	for c, other := range counterpart {
		if other >= 0 {
			sums[other] = s.sums[c]
		}
	}
	for _, c := range s.key() {
		if counterpart[c] < 0 {
			// The key column has another name or is gone, so only the rows as they are can tell.
			return pair(s.base, rows, counterpart)
		}
		key = append(key, counterpart[c])
	}
	return pair(s.base, totals(rows, compare.Table{}, key, sums), counterpart)
}

func (h *home) holdsMostColumns() bool {
	missing := 0
	for _, other := range h.counterpart {
		if other < 0 {
			missing++
		}
	}
	return 2*missing < len(h.counterpart)
}

func (s *state) report(kind Kind, row int, in *home, after []string) *harm {
	found := harm{row: row, kind: kind, after: after}
	if in != nil {
		found.home, found.columns = in.life.Name, in.reading.Merged.Columns
	}
	s.harms = append(s.harms, found)
	return &s.harms[len(s.harms)-1]
}

// like finds the same harm in an earlier state. A value that a copy changed, and that the old table still held, is the same
// harm as its loss; any other change that lost nothing is not.
func (s *state) like(found harm, afterCopy bool) (harm, bool) {
	for _, other := range s.harms {
		sameClass := other.kind == found.kind || found.column != "" && (other.kind != ValuesChanged || afterCopy) && found.kind != ValuesChanged
		if other.row == found.row && other.column == found.column && sameClass {
			return other, true
		}
	}
	return harm{}, false
}
