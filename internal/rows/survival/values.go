package survival

import (
	"math"
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/chtype"
)

// verdict is what it means that a column's values differ between the base and a home.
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

// difference is one row's value before and after.
type difference struct {
	row           int
	before, after string
}

// differences lists the values of a column that differ in a home. Filling an empty value loses nothing, so those are left out.
func (s *state) differences(in *home, c int) (differing []difference, unchanged int) {
	for row, values := range s.base.Rows {
		switch after := in.row(row); {
		case after == nil || in.counterpart[c] < 0 || in.isFillable(c, values[c]):
		case s.same(c, values[c], after[in.counterpart[c]]):
			unchanged++
		default:
			differing = append(differing, difference{row, values[c], after[in.counterpart[c]]})
		}
	}
	return differing, unchanged
}

// isFillable reports whether a value is empty, and so may be given any other. A NULL that
// only a new type takes away, with no statement that says what it becomes, has been lost.
func (h *home) isFillable(c int, value string) bool {
	if value != compare.Null || !h.isOriginal || h.counterpart[c] < 0 {
		return compare.IsEmpty(value)
	}
	column := h.home.Columns[h.counterpart[c]]
	isSet := slices.ContainsFunc(h.life.With(step.Overwrites), func(a Act) bool { return a.Column == column.Name || a.Value.Mentions(column.Name) })
	return isSet || chtype.Parse(column.Type).TakesNull()
}

func (s *state) same(c int, before, after string) bool {
	return equal(before, after) || s.sums[c] && sameNumber(before, after)
}

// sameNumber allows for the rounding of floats that are added in another order.
func sameNumber(before, after string) bool {
	return equal(before, after) || math.Abs(ratio(before, after)-1) < 1e-6
}

func (s *state) judgeColumns(in *home, life *Life) {
	in.verdicts = make([]verdict, len(s.base.Columns))
	for c := range s.base.Columns {
		if differing, unchanged := s.differences(in, c); len(differing) > 0 {
			in.verdicts[c] = s.judge(in, c, differing, unchanged, life)
		}
	}
}

func (s *state) judge(in *home, c int, differing []difference, unchanged int, life *Life) verdict {
	old, now := s.base.Columns[c], in.home.Columns[in.counterpart[c]]
	before, after := compare.Bag{}, compare.Bag{}
	for _, d := range differing {
		before[d.before]++
		after[d.after]++
	}
	every := func(holds func(difference) bool) bool {
		return !slices.ContainsFunc(differing, func(d difference) bool { return !holds(d) })
	}
	emptied := every(func(d difference) bool { return compare.IsEmpty(d.after) })
	flattened := emptied || len(after) == 1 && len(before) > 1
	definition, _ := in.reading.Table.Column(now.Name)
	assigned, fromItself := assignment(in.life, old.Name, now.Name, in.reading.Step)
	byQuery := !in.isOriginal || len(life.With(step.Copies)) > 0
	switch {
	case fromItself && emptied && unchanged > 0:
		// As in if(kind = 'refund', 0, amount).
		return overwritten
	case fromItself:
		return changed
	case assigned:
		return overwritten
	case s.sums[c] && every(func(d difference) bool { r := ratio(d.before, d.after); return r > 1 && r < 4 }):
		return countedAgain
	case byQuery && s.takesAnother(c, differing):
		return crossed
	case s.sums[c] && old.Type == now.Type && !flattened && every(func(d difference) bool { return ratio(d.before, d.after) < 1 }):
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
	case byQuery && len(differing) > unchanged && !every(func(d difference) bool { return math.Abs(ratio(d.before, d.after)-1) < 0.01 }):
		// A type spoils the odd value or rounds them all, and arithmetic moves them all.
		return changed
	}
	return narrowed
}

// assignment reports whether a step up to this one has set a column in place, and whether always to something computed from its old value.
func assignment(life *Life, oldName, name string, moment int) (assigned, fromItself bool) {
	derived := []string{oldName}
	for _, act := range life.With(step.Overwrites, step.RenamesColumn) {
		isOwn := act.Column == oldName || act.Column == name
		readsIt := slices.ContainsFunc(derived, func(column string) bool { return act.Value.Mentions(column) })
		switch {
		case act.Step > moment || act.Words.At(0).Is("MATERIALIZE"):
		case act.Kind == step.RenamesColumn && slices.Contains(derived, act.Column):
			derived = append(derived, act.NewColumn)
		case act.Kind == step.RenamesColumn:
		case isOwn && readsIt:
			fromItself = true
		case isOwn && !isFill(act):
			assigned = true
		case readsIt:
			derived = append(derived, act.Column)
		}
	}
	return assigned, fromItself && !assigned
}

// takesAnother reports whether most of a column's new values are what another column of the same row held.
func (s *state) takesAnother(c int, differing []difference) bool {
	for other := range s.base.Columns {
		taken := 0
		for _, d := range differing {
			if other != c && !compare.IsEmpty(d.after) && s.base.Rows[d.row][other] == d.after {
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

// keeps reports whether a home's row still has a value: in its own column, or in one that the steps added or filled.
func (s *state) keeps(in *home, row, c int) bool {
	value, after := s.base.Rows[row][c], in.row(row)
	if own := in.counterpart[c]; own >= 0 && (s.same(c, value, after[own]) || in.isFillable(c, value) || in.verdicts[c] == converted) {
		return true
	}
	for other, column := range in.home.Columns {
		found := after[other] == value || len(value) >= minEmbedded && strings.Contains(after[other], value)
		if found && !compare.IsEmpty(value) && (!slices.Contains(in.counterpart, other) || in.isFilledFrom(column.Name, s.base.Columns[c].Name)) {
			return true
		}
	}
	return false
}

func (h *home) isFilledFrom(column, source string) bool {
	return column != source && slices.ContainsFunc(h.life.With(step.Overwrites), func(a Act) bool { return a.Column == column && a.Value.Mentions(source) })
}

// findValues looks for each value of a row in the homes that have the row.
func (s *state) findValues(row int, holders []*home) {
	for c, column := range s.base.Columns {
		value := s.base.Rows[row][c]
		keptSomewhere := slices.ContainsFunc(holders, func(in *home) bool { return s.keeps(in, row, c) })
		hasColumn := false
		for _, in := range holders {
			own := in.counterpart[c]
			hasColumn = hasColumn || own >= 0 && in.isLive
			if own < 0 || !in.isLive || in.isFillable(c, value) || s.same(c, value, in.row(row)[own]) {
				continue
			}
			if kind, harms := s.kindOf(in, row, c, keptSomewhere); harms {
				s.report(kind, row, in, in.row(row)).column = column.Name
			}
		}
		// An empty value shows nothing, unless the column has no other to show that it is gone.
		tells := !compare.IsEmpty(value) && value != unknown || s.isBlank(c)
		if !hasColumn && !keptSomewhere && tells {
			s.report(ValuesDeleted, row, holders[0], nil).column = column.Name
		}
	}
}

func (s *state) isBlank(c int) bool {
	return !slices.ContainsFunc(s.base.Rows, func(row []string) bool { return !compare.IsEmpty(row[c]) && row[c] != unknown })
}

func (s *state) kindOf(in *home, row, c int, keptSomewhere bool) (kind Kind, harms bool) {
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
func (s *state) followsAnother(in *home, row, c int) bool {
	definition, _ := s.table.Column(s.base.Columns[c].Name)
	return definition.DefaultKind == "MATERIALIZED" && slices.ContainsFunc(s.table.ColumnsIn(definition.Default), func(name string) bool {
		source := s.base.Index(name)
		return source >= 0 && in.counterpart[source] >= 0 && s.base.Rows[row][source] != in.row(row)[in.counterpart[source]]
	})
}
