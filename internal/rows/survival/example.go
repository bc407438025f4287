package survival

import (
	"slices"
	"strings"
	"time"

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
	valueAfter := func(column string) (string, bool) {
		if c := (compare.Table{Columns: found.columns}).Index(column); found.after != nil && c >= 0 {
			return found.after[c], found.after[c] != compare.Unknown
		}
		return "", false
	}
	var harmed, differing, others []int
	for c, column := range s.base.Columns {
		isHarmed := func(other harm) bool { return other.row == found.row && other.column == column.Name }
		now, isKnown := valueAfter(column.Name)
		definition, _ := s.table.Column(column.Name)
		switch {
		case row[c] == compare.Unknown:
		case slices.ContainsFunc(s.harms, isHarmed):
			harmed = append(harmed, c)
		case definition.DefaultKind == "MATERIALIZED":
		case isKnown && now != row[c]:
			differing = append(differing, c)
		default:
			others = append(others, c)
		}
	}
	key := slices.DeleteFunc(s.key(), func(c int) bool { return !slices.Contains(others, c) })
	first := func(columns []int, n int) []int { return columns[:min(n, len(columns))] }
	var shown []int
	byInterest := slices.Concat(first(harmed, 2), first(key, 1), first(s.picking(others), 2), first(differing, 2), others)
	for _, c := range byInterest {
		if len(shown) < compare.ExampleColumns && !slices.Contains(shown, c) {
			shown = append(shown, c)
		}
	}
	slices.Sort(shown)
	for _, c := range shown {
		name := s.base.Columns[c].Name
		before = append(before, compare.Cell{Column: name, Value: row[c]})
		if now, isKnown := valueAfter(name); isKnown {
			after = append(after, compare.Cell{Column: name, Value: now})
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

// countUnusual counts a row's values that are empty, negative or very long, as those at the edges of a type are.
func countUnusual(row []string) (n int) {
	for _, value := range row {
		isLowest := strings.HasPrefix(value, "-") || strings.HasPrefix(value, "1970-")
		if compare.IsEmpty(value) || isLowest || len(value) > len(time.DateTime) {
			n++
		}
	}
	return n
}
