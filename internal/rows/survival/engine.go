package survival

import (
	"slices"

	"chgate/internal/rows/compare"
)

// FoldedColumn finds one of some columns in which two rows with the same key differ, or one of the totals that two such rows have. It gives those
// two rows and the one that merges make of them, or no column if the key keeps all values apart.
func FoldedColumn(r Reading, columns, totals []string) (column string, rows compare.Table) {
	key := r.Stored.Indexes(r.Table.KeyColumns())
	groups := map[string][][]string{}
	for _, row := range r.Stored.Rows {
		groups[compare.Key(row, key)] = append(groups[compare.Key(row, key)], row)
	}
	for _, merged := range r.Merged.Rows {
		group := groups[compare.Key(merged, key)]
		for _, c := range r.Stored.Indexes(slices.Concat(columns, totals)) {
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
