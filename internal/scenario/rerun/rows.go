package rerun

import (
	"context"
	"maps"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/project/migration"
	"chgate/internal/rows/compare"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// rowDifferences compares the tables that two runs left, by the columns in which a repeat of the clean one agrees with it.
func rowDifferences(once, twice, repeat compare.Snapshot) []RowDifference {
	var differences []RowDifference
	for _, name := range slices.SortedFunc(maps.Keys(once), ddl.Name.Compare) {
		clean := once[name]
		// A second line in a tool's record of what it has run harms nobody's data.
		if migration.IsLedger(name.Object) || clean.Unread != "" || len(repeat[name].Rows) != len(clean.Rows) {
			continue
		}
		if d := compare.Rows(clean.Stable(repeat[name]), twice[name]); !d.SameRows() || d.Any() && d.RowsBefore > 0 {
			differences = append(differences, RowDifference{Table: name, Difference: d})
		}
	}
	return differences
}

// mergedRows reads every table that the server holds, as merges will leave it.
func mergedRows(ctx context.Context, s *stage.Stage) (compare.Snapshot, error) {
	model, err := s.Tables(ctx)
	if err != nil {
		return nil, err
	}
	holdsRows := func(o *schema.Object) bool { return o.IsSink() && !o.Detached && o.Unrun == "" }
	return s.MergedRows(ctx, lists.Where(model.Objects(), holdsRows))
}
