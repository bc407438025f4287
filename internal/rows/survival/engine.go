package survival

import (
	"math/big"
	"slices"
	"strings"

	"chgate/internal/rows/compare"
	"chgate/internal/sql/chtype"
)

// unknown stands for a value that depends on the order in which rows are merged. It equals every other.
const unknown = "\x00unknown"

// totals gives one row for each value of the key columns. It adds up the sums. Any other column is unknown
// where the key has several rows, in the table or in its parts, unless all agree on a value that is no aggregate.
func totals(t, parts compare.Table, key []int, sums []bool) compare.Table {
	inParts := map[string][][]string{}
	for _, row := range parts.Rows {
		inParts[compare.Key(row, key)] = append(inParts[compare.Key(row, key)], row)
	}
	isAggregate := make([]bool, len(t.Columns))
	for c, column := range t.Columns {
		isAggregate[c] = chtype.Parse(column.Type).Function.Name != ""
	}
	result, places := compare.Table{Columns: t.Columns}, map[string]int{}
	for _, row := range t.Rows {
		id := compare.Key(row, key)
		place, seen := places[id]
		if !seen {
			place, places[id], result.Rows = len(result.Rows), len(result.Rows), append(result.Rows, slices.Clone(row))
		}
		total := result.Rows[place]
		for c, value := range row {
			disagrees := slices.ContainsFunc(inParts[id], func(other []string) bool { return other[c] != value })
			switch {
			case sums[c] && seen:
				total[c] = add(total[c], value)
			case !sums[c] && (disagrees || seen && (isAggregate[c] || total[c] != value)):
				total[c] = unknown
			}
		}
	}
	return result
}

func add(a, b string) string {
	x, y := number(a), number(b)
	switch {
	case a == compare.Null:
		return b
	case b == compare.Null:
		return a
	case x == nil || y == nil:
		return unknown
	}
	if x.Add(x, y).IsInt() {
		return x.Num().String()
	}
	return strings.TrimRight(x.FloatString(18), "0")
}

func number(value string) *big.Rat {
	n, _ := new(big.Rat).SetString(value)
	return n
}

// ratio is after divided by before, or 0 if that is no number.
func ratio(before, after string) float64 {
	x, y := number(before), number(after)
	if x == nil || y == nil || x.Sign() == 0 {
		return 0
	}
	r, _ := y.Quo(y, x).Float64()
	return r
}

// FoldedColumn finds one of some columns in which two rows with the same key differ, or one of the totals that two such rows have. It gives those
// two rows and the one that merges make of them, or no column if the key keeps all values apart.
func FoldedColumn(r Reading, columns, totals []string) (column string, rows compare.Table) {
	key := indexes(r.Stored, r.Table.KeyColumns())
	groups := map[string][][]string{}
	for _, row := range r.Stored.Rows {
		groups[compare.Key(row, key)] = append(groups[compare.Key(row, key)], row)
	}
	for _, merged := range r.Merged.Rows {
		group := groups[compare.Key(merged, key)]
		for _, c := range indexes(r.Stored, slices.Concat(columns, totals)) {
			other := slices.IndexFunc(group, func(row []string) bool { return row[c] != group[0][c] })
			if slices.Contains(totals, r.Stored.Columns[c].Name) {
				other = len(group) - 1
			}
			// The smallest group is the clearest example.
			if other > 0 && (column == "" || len(group) < len(groups[compare.Key(rows.Rows[0], key)])) {
				column, rows = r.Stored.Columns[c].Name, compare.Table{Columns: r.Stored.Columns, Rows: [][]string{group[0], group[other], merged}}
			}
		}
	}
	return column, rows
}

// indexes are the places of those of the columns that the table has.
func indexes(t compare.Table, columns []string) []int {
	var places []int
	for _, name := range columns {
		if c := t.Index(name); c >= 0 {
			places = append(places, c)
		}
	}
	return places
}
