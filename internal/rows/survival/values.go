package survival

import (
	"math"
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/chtype"
)

// verdict is what it means that a column's values differ between the base and a candidate.
type verdict int

const (
	// converted values say the same in another type.
	converted verdict = iota
	changed
	overwritten
	// narrowed values did not fit their new type.
	narrowed
	crossed
	// countedAgain and undercounted are sums that have grown and shrunk.
	countedAgain
	undercounted
)

// differences lists the values of a column that differ in a candidate, and counts those that do not.
// Filling an empty value loses nothing, so those are left out.
func (s *comparison) differences(in *candidate, c int) (differing []compare.ValuePair, unchanged int) {
	for _, pair := range in.Values(c) {
		switch {
		case in.isFillable(c, pair.Before):
		case s.same(c, pair.Before, pair.After):
			unchanged++
		default:
			differing = append(differing, pair)
		}
	}
	return differing, unchanged
}

// isFillable reports whether a value is empty, and so may be given any other. A NULL is not, if a new type takes it
// away and no statement says what it becomes.
func (in *candidate) isFillable(c int, value string) bool {
	if value != compare.Null || !in.isOriginal || in.Counterparts[c] < 0 {
		return compare.IsEmpty(value)
	}
	column := in.After.Columns[in.Counterparts[c]]
	handlesIt := func(e timeline.StepEffect) bool { return e.Column == column.Name || e.Assigned.Mentions(column.Name) }
	return chtype.Parse(column.Type).TakesNull() || slices.ContainsFunc(in.tracked.With(step.Overwrites), handlesIt)
}

func (s *comparison) same(c int, before, after string) bool {
	return compare.Equal(before, after) || s.sums[c] && compare.SameSum(before, after)
}

func (s *comparison) judgeColumns(in *candidate, tracked *TableHistory) {
	in.verdicts = make([]verdict, len(s.base.Columns))
	for c := range s.base.Columns {
		if differing, unchanged := s.differences(in, c); len(differing) > 0 {
			in.verdicts[c] = s.judge(in, c, differing, unchanged, tracked)
		}
	}
}

// judge says why a column's values differ: by what the steps assign to it, and otherwise by how the values look.
func (s *comparison) judge(in *candidate, c int, differing []compare.ValuePair, unchanged int, tracked *TableHistory) verdict {
	old, now := s.base.Columns[c], in.After.Columns[in.Counterparts[c]]
	before, after := compare.Bag{}, compare.Bag{}
	for _, d := range differing {
		before[d.Before]++
		after[d.After]++
	}
	emptied, multiplied, shrunk, rounded := true, true, true, true
	for _, d := range differing {
		ratio := compare.Ratio(d.Before, d.After)
		emptied = emptied && compare.IsEmpty(d.After)
		multiplied = multiplied && ratio > 1 && ratio < 4
		shrunk = shrunk && ratio < 1
		rounded = rounded && math.Abs(ratio-1) < 0.01
	}
	flattened := emptied || len(after) == 1 && len(before) > 1
	definition, _ := in.reading.Table.Column(now.Name)
	assigned, fromItself := assignment(in.tracked, old.Name, now.Name, in.reading.Step)
	hasDefault := compare.HasDefault(&in.reading.Table.Object, now.Name)
	byQuery := !in.isOriginal || len(tracked.With(step.Copies)) > 0
	switch {
	case fromItself && emptied && unchanged > 0:
		// As in if(kind = 'refund', 0, amount).
		return overwritten
	case fromItself:
		return changed
	case assigned:
		return overwritten
	case s.sums[c] && multiplied:
		return countedAgain
	case byQuery && s.takesAnother(c, differing):
		return crossed
	case s.sums[c] && old.Type == now.Type && !flattened && shrunk:
		return undercounted
	case old.Type != now.Type && compare.Damage(before, after, hasDefault) != nil:
		return narrowed
	case definition.DefaultKind == "MATERIALIZED" && !emptied:
		return changed
	case flattened:
		return overwritten
	case old.Type == now.Type:
		return changed
	case !compare.SameFamily(old.Type, now.Type):
		return converted
	case byQuery && len(differing) > unchanged && !rounded:
		// Most values have moved by more than rounding, so the query computed them. A narrower type would spoil only a few.
		return changed
	}
	return narrowed
}

// assignment reports whether a step up to this one has set a column in place, and whether always to something computed from its old value.
func assignment(tracked *TableHistory, oldName, name string, moment int) (assigned, fromItself bool) {
	derived := []string{oldName}
	for _, effect := range tracked.With(step.Overwrites, step.RenamesColumn) {
		isOwn := effect.Column == oldName || effect.Column == name
		readsIt := slices.ContainsFunc(derived, func(column string) bool { return effect.Assigned.Mentions(column) })
		switch {
		case effect.Step > moment || effect.Action.Materializes():
		case effect.Kind == step.RenamesColumn && slices.Contains(derived, effect.Column):
			derived = append(derived, effect.NewColumn)
		case effect.Kind == step.RenamesColumn:
		case isOwn && readsIt:
			fromItself = true
		case isOwn && !onlyFillsEmpty(effect):
			assigned = true
		case readsIt:
			derived = append(derived, effect.Column)
		}
	}
	return assigned, fromItself && !assigned
}

// takesAnother reports whether most of a column's new values are what another column of the same row held.
func (s *comparison) takesAnother(c int, differing []compare.ValuePair) bool {
	for other := range s.base.Columns {
		taken := 0
		for _, d := range differing {
			if other != c && !compare.IsEmpty(d.After) && s.base.Rows[d.Row][other] == d.After {
				taken++
			}
		}
		if 2*taken > len(differing) {
			return true
		}
	}
	return false
}

// minEmbedded is the length from which a value inside a longer one, such as a map, is not there by chance.
const minEmbedded = 5

// keeps reports whether a candidate's row still has a value: in its own column, or in one that the steps added or filled.
func (s *comparison) keeps(in *candidate, row, c int) bool {
	value, after := s.base.Rows[row][c], in.Partner(row)
	if own := in.Counterparts[c]; own >= 0 {
		if s.same(c, value, after[own]) || in.isFillable(c, value) || in.verdicts[c] == converted {
			return true
		}
	}
	if compare.IsEmpty(value) {
		return false
	}
	for other, column := range in.After.Columns {
		holdsValue := after[other] == value || len(value) >= minEmbedded && strings.Contains(after[other], value)
		isAdded := !slices.Contains(in.Counterparts, other)
		if holdsValue && (isAdded || in.isFilledFrom(column.Name, s.base.Columns[c].Name)) {
			return true
		}
	}
	return false
}

func (in *candidate) isFilledFrom(column, source string) bool {
	fillsIt := func(e timeline.StepEffect) bool { return e.Column == column && e.Assigned.Mentions(source) }
	return column != source && slices.ContainsFunc(in.tracked.With(step.Overwrites), fillsIt)
}

// findValues looks for each value of a row in the candidates that have the row.
func (s *comparison) findValues(row int, holders []*candidate) {
	for c, column := range s.base.Columns {
		value := s.base.Rows[row][c]
		keptSomewhere := slices.ContainsFunc(holders, func(in *candidate) bool { return s.keeps(in, row, c) })
		hasColumn := false
		for _, in := range holders {
			own := in.Counterparts[c]
			hasColumn = hasColumn || own >= 0 && in.isLive
			if own < 0 || !in.isLive || in.isFillable(c, value) || s.same(c, value, in.Partner(row)[own]) {
				continue
			}
			if kind, harms := s.kindOf(in, row, c, keptSomewhere); harms {
				s.report(kind, row, in, in.Partner(row)).column = column.Name
			}
		}
		// An empty value counts as lost only if the column has no other that could show that it is gone.
		if !hasColumn && !keptSomewhere && (compare.IsDistinctive(value) || s.rowsWithValue([]string{column.Name}) == 0) {
			s.report(ValuesDeleted, row, holders[0], nil).column = column.Name
		}
	}
}

// rowsWithValue counts the base's rows in which one of these columns is not empty.
func (s *comparison) rowsWithValue(columns []string) int {
	hasValue := func(row []string) bool { return slices.ContainsFunc(row, compare.IsDistinctive) }
	return len(s.base.Select(s.base.Indexes(columns)).Where(hasValue).Rows)
}

func (s *comparison) kindOf(in *candidate, row, c int, keptSomewhere bool) (kind Kind, harms bool) {
	switch in.verdicts[c] {
	case converted, countedAgain:
		return 0, false
	case crossed:
		return ValuesCrossed, true
	case narrowed:
		return ValuesOverwritten, true
	case changed:
		return ValuesChanged, !s.followsAnother(in, row, c)
	}
	if keptSomewhere {
		return ValuesChanged, in.verdicts[c] != undercounted
	}
	return ValuesOverwritten, true
}

// followsAnother reports whether a MATERIALIZED value differs only because a column that it is computed from does.
func (s *comparison) followsAnother(in *candidate, row, c int) bool {
	definition, _ := s.table.Column(s.base.Columns[c].Name)
	if definition.DefaultKind != "MATERIALIZED" {
		return false
	}
	return slices.ContainsFunc(s.base.Indexes(s.table.ColumnsIn(definition.Default)), func(source int) bool {
		own := in.Counterparts[source]
		return own >= 0 && s.base.Rows[row][source] != in.Partner(row)[own]
	})
}
