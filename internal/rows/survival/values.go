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

// isFillable reports whether a value is empty, and so may be given any other. A NULL that
// only a new type takes away, with no statement that says what it becomes, has been lost.
func (h *candidate) isFillable(c int, value string) bool {
	if value != compare.Null || !h.isOriginal || h.Counterparts[c] < 0 {
		return compare.IsEmpty(value)
	}
	column := h.After.Columns[h.Counterparts[c]]
	isSet := slices.ContainsFunc(h.tracked.With(step.Overwrites), func(a timeline.StepEffect) bool { return a.Column == column.Name || a.Assigned.Mentions(column.Name) })
	return isSet || chtype.Parse(column.Type).TakesNull()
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

func (s *comparison) judge(in *candidate, c int, differing []compare.ValuePair, unchanged int, tracked *TableHistory) verdict {
	old, now := s.base.Columns[c], in.After.Columns[in.Counterparts[c]]
	before, after := compare.Bag{}, compare.Bag{}
	for _, d := range differing {
		before[d.Before]++
		after[d.After]++
	}
	every := func(holds func(compare.ValuePair) bool) bool {
		return !slices.ContainsFunc(differing, func(d compare.ValuePair) bool { return !holds(d) })
	}
	emptied := every(func(d compare.ValuePair) bool { return compare.IsEmpty(d.After) })
	flattened := emptied || len(after) == 1 && len(before) > 1
	definition, _ := in.reading.Table.Column(now.Name)
	assigned, fromItself := assignment(in.tracked, old.Name, now.Name, in.reading.Step)
	byQuery := !in.isOriginal || len(tracked.With(step.Copies)) > 0
	switch {
	case fromItself && emptied && unchanged > 0:
		// As in if(kind = 'refund', 0, amount).
		return overwritten
	case fromItself:
		return changed
	case assigned:
		return overwritten
	case s.sums[c] && every(func(d compare.ValuePair) bool { r := compare.Ratio(d.Before, d.After); return r > 1 && r < 4 }):
		return countedAgain
	case byQuery && s.takesAnother(c, differing):
		return crossed
	case s.sums[c] && old.Type == now.Type && !flattened && every(func(d compare.ValuePair) bool { return compare.Ratio(d.Before, d.After) < 1 }):
		return undercounted
	case old.Type != now.Type && compare.Damage(before, after, compare.HasDefault(&in.reading.Table.Object, now.Name)) != nil:
		return narrowed
	case definition.DefaultKind == "MATERIALIZED" && !emptied:
		return changed
	case flattened:
		return overwritten
	case old.Type == now.Type:
		return changed
	case !compare.SameFamily(old.Type, now.Type):
		return converted
	case byQuery && len(differing) > unchanged && !every(func(d compare.ValuePair) bool { return math.Abs(compare.Ratio(d.Before, d.After)-1) < 0.01 }):
		// A type spoils the odd value or rounds them all, and arithmetic moves them all.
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
	if own := in.Counterparts[c]; own >= 0 && (s.same(c, value, after[own]) || in.isFillable(c, value) || in.verdicts[c] == converted) {
		return true
	}
	for other, column := range in.After.Columns {
		found := after[other] == value || len(value) >= minEmbedded && strings.Contains(after[other], value)
		if found && !compare.IsEmpty(value) && (!slices.Contains(in.Counterparts, other) || in.isFilledFrom(column.Name, s.base.Columns[c].Name)) {
			return true
		}
	}
	return false
}

func (h *candidate) isFilledFrom(column, source string) bool {
	return column != source && slices.ContainsFunc(h.tracked.With(step.Overwrites), func(a timeline.StepEffect) bool { return a.Column == column && a.Assigned.Mentions(source) })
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
		// An empty value shows nothing, unless the column has no other to show that it is gone.
		tells := !compare.IsEmpty(value) && value != compare.Unknown || s.isBlank(c)
		if !hasColumn && !keptSomewhere && tells {
			s.report(ValuesDeleted, row, holders[0], nil).column = column.Name
		}
	}
}

func (s *comparison) isBlank(c int) bool {
	return !slices.ContainsFunc(s.base.Rows, func(row []string) bool { return !compare.IsEmpty(row[c]) && row[c] != compare.Unknown })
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

// followsAnother reports whether a MATERIALIZED value differs only since a column that it is computed from does.
func (s *comparison) followsAnother(in *candidate, row, c int) bool {
	definition, _ := s.table.Column(s.base.Columns[c].Name)
	return definition.DefaultKind == "MATERIALIZED" && slices.ContainsFunc(s.table.ColumnsIn(definition.Default), func(name string) bool {
		source := s.base.Index(name)
		return source >= 0 && in.Counterparts[source] >= 0 && s.base.Rows[row][source] != in.Partner(row)[in.Counterparts[source]]
	})
}
