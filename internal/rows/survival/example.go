package survival

import (
	"slices"
	"strings"

	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

// example shows a harmed row before and after. It has the harmed columns, the
// first of the key, and those that a condition picked the row by.
func (s *comparison) example(found harm) (before, after compare.Row) {
	row := found.before
	if row == nil {
		row = s.base.Rows[found.row]
	}
	var harmed, differing, all []int
	for c, column := range s.base.Columns {
		isHarmed := func(other harm) bool { return other.row == found.row && other.column == column.Name }
		other := compare.Table{Columns: found.columns}.Index(column.Name)
		definition, _ := s.table.Column(column.Name)
		switch {
		case row[c] == compare.Unknown:
		case slices.ContainsFunc(s.harms, isHarmed):
			harmed = append(harmed, c)
		case definition.DefaultKind == "MATERIALIZED":
		case found.after != nil && other >= 0 && !compare.Equal(row[c], found.after[other]):
			differing = append(differing, c)
		default:
			all = append(all, c)
		}
	}
	key := slices.DeleteFunc(s.key(), func(c int) bool { return !slices.Contains(all, c) })
	first := func(columns []int, n int) []int { return columns[:min(n, len(columns))] }
	var shown []int
	for _, c := range slices.Concat(first(harmed, 2), first(key, 1), first(s.picking(all), 2), first(differing, 2), all) {
		if len(shown) < compare.ExampleColumns && !slices.Contains(shown, c) {
			shown = append(shown, c)
		}
	}
	slices.Sort(shown)
	for _, c := range shown {
		name := s.base.Columns[c].Name
		before = append(before, compare.Cell{Column: name, Value: row[c]})
		if other := (compare.Table{Columns: found.columns}).Index(name); found.after != nil && other >= 0 && found.after[other] != compare.Unknown {
			after = append(after, compare.Cell{Column: name, Value: found.after[other]})
		}
	}
	return before, after
}

// picking are those of the columns that a step's condition or a TTL names.
func (s *comparison) picking(columns []int) []int {
	conditions := strings.Join(s.conditions, " ")
	isUnnamed := func(c int) bool { return !ddl.Mentions(conditions, s.base.Columns[c].Name) }
	return slices.DeleteFunc(slices.Clone(columns), isUnnamed)
}

// oddness is higher for a row with empty or very long values, as those at the edges of a type are.
func oddness(row []string) (n int) {
	const longestOrdinary = 19 // a time
	for _, value := range row {
		if compare.IsEmpty(value) || len(value) > longestOrdinary || strings.HasPrefix(value, "-") || strings.HasPrefix(value, "1970-") {
			n++
		}
	}
	return n
}
