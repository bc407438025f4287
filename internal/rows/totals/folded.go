package totals

import (
	"math"
	"slices"

	"chgate/internal/rows/compare"
)

// Folded looks for two unmerged rows that have the same key and differ in one of the dimensions. It gives that column,
// with the two rows and the one that merges make of them. The column is empty if the key keeps all values apart.
func Folded(merged, unmerged compare.Table, key, dimensions []string) (column string, rows compare.Table) {
	places := unmerged.Indexes(key)
	groups, smallest := unmerged.Groups(places), math.MaxInt
	for _, result := range merged.Rows {
		group := groups[compare.Key(result, places)]
		for _, c := range unmerged.Indexes(dimensions) {
			other := slices.IndexFunc(group, func(row []string) bool { return row[c] != group[0][c] })
			// The smallest group is the clearest example.
			if other > 0 && len(group) < smallest {
				column, smallest = unmerged.Columns[c].Name, len(group)
				rows = compare.Table{Columns: unmerged.Columns, Rows: [][]string{group[0], group[other], result}}
			}
		}
	}
	return column, rows
}
