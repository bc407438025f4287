package compare

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// ExampleColumns is how many columns of a row an example shows.
const ExampleColumns = 4

// Difference is how two tables differ, whatever the order of their rows.
type Difference struct {
	// MissingColumns are those that only the earlier table has. One that only the later has is no difference.
	MissingColumns        []string
	RowsBefore, RowsAfter int
	// Gone are the rows that only the earlier table has, and Added the reverse. Both have the shared columns alone.
	Gone, Added Table
}

// Rows compares two tables in the columns that they share by name.
func Rows(before, after Table) Difference {
	d := Difference{RowsBefore: len(before.Rows), RowsAfter: len(after.Rows)}
	var inBefore, inAfter []int
	for c, other := range Counterparts(before, after) {
		if other < 0 {
			d.MissingColumns = append(d.MissingColumns, before.Columns[c].Name)
		} else {
			inBefore, inAfter = append(inBefore, c), append(inAfter, other)
		}
	}
	before, after = before.Select(inBefore), after.Select(inAfter)
	d.Gone, d.Added = before.Since(after), after.Since(before)
	return d
}

// Counterparts has, for each column of the earlier table, the place of the later one's column of that name, or -1.
func Counterparts(before, after Table) []int {
	places := make([]int, len(before.Columns))
	for c, column := range before.Columns {
		places[c] = after.Index(column.Name)
		// The answer to a query may have two columns of one name.
		if c < len(after.Columns) && after.Columns[c].Name == column.Name {
			places[c] = c
		}
	}
	return places
}

// SameRows reports whether the tables agree in the columns that both have.
func (d Difference) SameRows() bool { return len(d.Gone.Rows) == 0 && len(d.Added.Rows) == 0 }

// Any reports whether a row differs or a column is missing.
func (d Difference) Any() bool { return !d.SameRows() || len(d.MissingColumns) > 0 }

// Example is a row that is gone and the added row that is most like it, in the columns in which those two differ.
// Either may be empty. It does not depend on the order of the rows.
func (d Difference) Example() (before, after Row) {
	var gone, added []string
	if len(d.Gone.Rows) > 0 {
		gone = slices.MinFunc(d.Gone.Rows, Order)
	}
	if len(d.Added.Rows) > 0 {
		added = slices.MinFunc(d.Added.Rows, func(a, b []string) int {
			return cmp.Or(equalCells(gone, b)-equalCells(gone, a), Order(a, b))
		})
	}
	differing := func(row, other []string) (cells Row) {
		for c, value := range row {
			if (other == nil || value != other[c]) && len(cells) < ExampleColumns {
				cells = append(cells, Cell{Column: d.Gone.Columns[c].Name, Value: value})
			}
		}
		return cells
	}
	return differing(gone, added), differing(added, gone)
}

func equalCells(row, other []string) (n int) {
	for c, value := range row {
		if value == other[c] {
			n++
		}
	}
	return n
}

// Varies reports whether a column holds other values in a repeat of the same run, as one with a random default does.
// A repeat with another number of rows shows nothing.
func Varies(first, repeat Table, column int) bool {
	isComparable := len(first.Rows) == len(repeat.Rows) && column < min(len(first.Columns), len(repeat.Columns))
	return isComparable && !maps.Equal(first.Values(column), repeat.Values(column))
}

// Stable is the table without the columns that vary in a repeat of the same run, or that the repeat lacks.
func (t Table) Stable(repeat Table) Table {
	var stable []int
	for c, other := range Counterparts(t, repeat) {
		if other == c && !Varies(t, repeat, c) {
			stable = append(stable, c)
		}
	}
	return t.Select(stable)
}

var (
	longFraction = regexp.MustCompile(`^-?\d+\.\d{6,}$`)
	zeroFraction = regexp.MustCompile(`^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|-?\d+)\.0+$`)
)

// Rounded drops what a wider type or another order of summing changes: trailing zeros, and a float's last digits.
func (t Table) Rounded() Table {
	rows := make([][]string, len(t.Rows))
	for i, row := range t.Rows {
		for _, value := range row {
			if number, err := strconv.ParseFloat(value, 64); err == nil && longFraction.MatchString(value) {
				value = strconv.FormatFloat(number, 'g', 12, 64)
			}
			rows[i] = append(rows[i], zeroFraction.ReplaceAllString(value, "$1"))
		}
	}
	return Table{Columns: t.Columns, Rows: rows}
}
