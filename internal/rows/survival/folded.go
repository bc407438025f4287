package survival

import (
	"math"
	"slices"

	"chgate/internal/rows/compare"
)

// FoldedColumn looks for two stored rows with the same key that differ in one of the columns, or that both have one of
// the totals. It gives that column, with the two rows and the one that merges make of them. The column is empty if
// the key keeps all values apart.
func FoldedColumn(r Reading, columns, totals []string) (column string, rows compare.Table) {
	key := r.Stored.Indexes(r.Table.KeyColumns())
	groups, smallest := r.Stored.Groups(key), math.MaxInt
	for _, merged := range r.Merged.Rows {
		group := groups[compare.Key(merged, key)]
		for _, c := range r.Stored.Indexes(slices.Concat(columns, totals)) {
			other := slices.IndexFunc(group, func(row []string) bool { return row[c] != group[0][c] })
			if slices.Contains(totals, r.Stored.Columns[c].Name) {
				other = len(group) - 1
			}
			// The smallest group is the clearest example.
			if other > 0 && len(group) < smallest {
				column, smallest = r.Stored.Columns[c].Name, len(group)
				rows = compare.Table{Columns: r.Stored.Columns, Rows: [][]string{group[0], group[other], merged}}
			}
		}
	}
	return column, rows
}
