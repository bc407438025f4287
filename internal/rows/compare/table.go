// Package compare holds rows as text, and tells two sets of them apart: as a whole, row by row, and value by value.
// It needs no server and knows no scenario, so traffic, stored rows, queries and reruns are all compared by it.
package compare

import (
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
)

const (
	// Null is how NULL reads.
	Null = `\N`
	// NoMember is how a number reads that its enum has no member for. A cast
	// between enums keeps such a number with no error, and every later SELECT throws.
	NoMember = "(no member of its enum)"
)

// Column is a stored column, with its type in the server's spelling.
type Column struct{ Name, Type string }

// Table is a table's rows, as text that does not depend on the width of a type. An aggregate's state reads as its result.
type Table struct {
	Columns []Column
	Rows    [][]string
	// Unread is the error of a table that the server would not read back.
	Unread string
}

// Snapshot is some tables at one moment.
type Snapshot map[ddl.Name]Table

// Index is a column's place in the rows, or -1.
func (t Table) Index(column string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == column })
}

// Values counts the values of one column.
func (t Table) Values(column int) Bag { return t.Keys([]int{column}) }

// Keys counts the rows by what they hold in these columns.
func (t Table) Keys(columns []int) Bag {
	counts := Bag{}
	for _, row := range t.Rows {
		counts[Key(row, columns)]++
	}
	return counts
}

// Key is what a row holds in these columns, as one text.
func Key(row []string, columns []int) string { return wholeKey(pick(row, columns)) }

// SameIn reports whether two rows of one table agree in these columns.
func SameIn(a, b []string, columns []int) bool { return Key(a, columns) == Key(b, columns) }

func wholeKey(row []string) string { return strings.Join(row, "\x00") }

// Where is the table with only the rows that keep accepts.
func (t Table) Where(keep func(row []string) bool) Table {
	t.Rows = slices.DeleteFunc(slices.Clone(t.Rows), func(row []string) bool { return !keep(row) })
	return t
}

// Since is the rows that an earlier reading of the same table does not have.
func (t Table) Since(earlier Table) Table {
	old := Bag{}
	for _, row := range earlier.Rows {
		old[wholeKey(row)]++
	}
	return t.Where(func(row []string) bool {
		key := wholeKey(row)
		old[key]--
		return old[key] < 0
	})
}

// Bag counts equal values, or equal rows.
type Bag map[string]int

// Size is the number of values, with their repeats.
func (b Bag) Size() int { return b.Common(b) }

// Common counts the values that both bags have.
func (b Bag) Common(other Bag) int {
	n := 0
	for value, count := range b {
		n += min(count, other[value])
	}
	return n
}

// Beyond lists, in order, the values that the bag has more of than the other.
func (b Bag) Beyond(other Bag) []string {
	var values []string
	for value, count := range b {
		if count > other[value] {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// Indexes are the places of those of the columns that the table has.
func (t Table) Indexes(columns []string) []int {
	var places []int
	for _, name := range columns {
		if c := t.Index(name); c >= 0 {
			places = append(places, c)
		}
	}
	return places
}

// Select is the table with only the columns at these places, in this order.
func (t Table) Select(columns []int) Table {
	selected := Table{Columns: pick(t.Columns, columns)}
	for _, row := range t.Rows {
		selected.Rows = append(selected.Rows, pick(row, columns))
	}
	return selected
}

func pick[T any](items []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = items[place]
	}
	return picked
}

// Groups sorts the rows by what they hold in these columns.
func (t Table) Groups(columns []int) map[string][][]string {
	groups := map[string][][]string{}
	for _, row := range t.Rows {
		groups[Key(row, columns)] = append(groups[Key(row, columns)], row)
	}
	return groups
}

// Distinct is the table with each row once, where it first occurs, and how many of each there were.
func (t Table) Distinct() (distinct Table, counts []int) {
	distinct.Columns = t.Columns
	places := map[string]int{}
	for _, row := range t.Rows {
		place, seen := places[wholeKey(row)]
		if !seen {
			place = len(distinct.Rows)
			places[wholeKey(row)], distinct.Rows, counts = place, append(distinct.Rows, row), append(counts, 0)
		}
		counts[place]++
	}
	return distinct, counts
}

// ParseTSV reads TabSeparatedWithNames. Values keep that format's escapes.
func ParseTSV(text string) Table {
	var t Table
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		switch {
		case t.Columns == nil:
			for _, name := range fields {
				t.Columns = append(t.Columns, Column{Name: name})
			}
		case len(fields) == len(t.Columns): // a blank line stands before the totals
			t.Rows = append(t.Rows, fields)
		}
	}
	return t
}
