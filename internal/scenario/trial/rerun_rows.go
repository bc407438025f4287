package trial

import (
	"maps"
	"slices"

	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

// rowDifferences compares the tables that two runs left, by the columns in which a repeat of the clean one agrees with it.
func rowDifferences(once, twice, repeat compare.Snapshot) []RowDifference {
	var differences []RowDifference
	for _, name := range slices.SortedFunc(maps.Keys(once), ddl.Name.Compare) {
		clean := once[name]
		if clean.Unread != "" || len(repeat[name].Rows) != len(clean.Rows) {
			continue
		}
		if d := compare.Rows(clean.Stable(repeat[name]), twice[name]); !d.SameRows() || d.Any() && d.RowsBefore > 0 {
			differences = append(differences, RowDifference{Table: name, Difference: d})
		}
	}
	return differences
}
