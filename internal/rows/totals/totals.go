// Package totals sets what a table holds against what it should hold, key by key and column by column.
// It needs no server: its input is readings of rows, and a layout that says which of their columns add up.
package totals

import (
	"maps"
	"math"
	"slices"

	"chgate/internal/rows/compare"
)

// Rows is the column that counts a key's rows. Every table has it.
const Rows = "count()"

// Layout says which columns make a key, and which are compared under it.
type Layout struct {
	Key      []string
	Measures []Measure
	// Tolerance is the share by which two numbers may differ, beyond the rounding of floats.
	Tolerance float64
}

// Measure is a compared column. One that does not add up is compared only where a key has a single value of it.
type Measure struct {
	Column string
	Adds   bool
}

// Only is the layout with the columns that keep accepts.
func (l Layout) Only(keep func(column string) bool) Layout {
	l.Key = slices.DeleteFunc(slices.Clone(l.Key), func(column string) bool { return !keep(column) })
	l.Measures = slices.DeleteFunc(slices.Clone(l.Measures), func(m Measure) bool { return !keep(m.Column) })
	return l
}

// Sheet is a table with one row for each key: the key's values, and then the measures.
type Sheet struct {
	layout Layout
	rows   map[string][]string
}

// Sheet adds up a table's merged rows. A value is unknown where merges picked it from unmerged rows that disagree.
func (l Layout) Sheet(merged, unmerged compare.Table) Sheet {
	columns, sums := slices.Clone(l.Key), make([]bool, len(l.Key))
	for _, m := range l.Measures {
		columns, sums = append(columns, m.Column), append(sums, m.Adds)
	}
	pick := func(t compare.Table) compare.Table {
		counted := compare.Table{Columns: append(slices.Clip(t.Columns), compare.Column{Name: Rows})}
		for _, row := range t.Rows {
			counted.Rows = append(counted.Rows, append(slices.Clip(row), "1"))
		}
		return counted.Select(counted.Indexes(columns))
	}
	picked, sheet := pick(merged), Sheet{layout: l, rows: map[string][]string{}}
	key := picked.Indexes(l.Key)
	for _, row := range picked.Totals(key, sums, pick(unmerged)).Rows {
		sheet.rows[compare.Key(row, key)] = row
	}
	return sheet
}

// value is a measure under a key. It is empty where the sheet lacks the key.
func (s Sheet) value(id string, measure int) string {
	if row, has := s.rows[id]; has {
		return row[len(s.layout.Key)+measure]
	}
	return ""
}

// IsEmpty reports whether no key has a value in any of these columns, or in any at all if none is given.
func (s Sheet) IsEmpty(columns ...string) bool {
	for i, m := range s.layout.Measures {
		for id := range s.rows {
			if (len(columns) == 0 || slices.Contains(columns, m.Column)) && !isEmpty(s.value(id, i)) {
				return false
			}
		}
	}
	return true
}

// isEmpty also holds for the average of no rows.
func isEmpty(value string) bool { return compare.IsEmpty(value) || value == "nan" }

func (l Layout) same(a, b string) bool {
	return isEmpty(a) && isEmpty(b) || compare.SameSum(a, b) || math.Abs(compare.Ratio(a, b)-1) < l.Tolerance
}

// Difference is a column in which a table does not hold what it should.
type Difference struct {
	Column string
	// Key is one that differs, with its Stored and its Right value. A value is empty where that side lacks the key.
	Key           compare.Row
	Stored, Right string
	// Of all the Keys that either side has, Over hold too much, Under too little, and Other a value that is neither.
	Keys, Over, Under, Other int
}

// Wrong counts the keys that differ.
func (d Difference) Wrong() int { return d.Over + d.Under + d.Other }

// Excuse reports whether a column may differ under a key.
type Excuse func(column string, key compare.Row) bool

// Compare lists the columns in which a sheet differs from the right one, which has the same layout. Excused may be nil.
func (s Sheet) Compare(right Sheet, excused Excuse) []Difference {
	either := maps.Clone(s.rows)
	maps.Copy(either, right.rows)
	var differences []Difference
	for i, m := range s.layout.Measures {
		d := Difference{Column: m.Column, Keys: len(either)}
		for _, id := range slices.Sorted(maps.Keys(either)) {
			stored, want, key := s.value(id, i), right.value(id, i), s.layout.keyOf(either[id])
			if s.layout.same(stored, want) || excused != nil && excused(m.Column, key) {
				continue
			}
			// A key with a value on both sides makes the clearest example.
			lacksValue := isEmpty(d.Stored) || isEmpty(d.Right)
			if d.Wrong() == 0 || lacksValue && !isEmpty(stored) && !isEmpty(want) {
				d.Key, d.Stored, d.Right = key, stored, want
			}
			switch {
			case isEmpty(stored), m.Adds && compare.Float(stored) < compare.Float(want):
				d.Under++
			case isEmpty(want), m.Adds:
				d.Over++
			default:
				d.Other++
			}
		}
		if d.Wrong() > 0 {
			differences = append(differences, d)
		}
	}
	return differences
}

func (l Layout) keyOf(row []string) compare.Row {
	key := make(compare.Row, len(l.Key))
	for i, column := range l.Key {
		key[i] = compare.Cell{Column: column, Value: row[i]}
	}
	return key
}

// Unchanged excuses what a sheet holds just as an earlier one of the same layout did. That layout may lack columns of
// the key that is asked about. A key with no value on either is excused only if evenEmpty is set.
func (s Sheet) Unchanged(earlier Sheet, evenEmpty bool) Excuse {
	return func(column string, key compare.Row) bool {
		measure := slices.IndexFunc(s.layout.Measures, func(m Measure) bool { return m.Column == column })
		if measure < 0 {
			return false
		}
		var values []string
		var places []int
		for i, cell := range key {
			if values = append(values, cell.Value); slices.Contains(s.layout.Key, cell.Column) {
				places = append(places, i)
			}
		}
		id := compare.Key(values, places)
		was := earlier.value(id, measure)
		return s.layout.same(was, s.value(id, measure)) && (evenEmpty || !isEmpty(was))
	}
}
