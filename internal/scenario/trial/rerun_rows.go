package trial

import (
	"maps"
	"slices"

	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
)

// RowDifference is a table that holds other rows after an interrupted run and a second one than after one clean run.
type RowDifference struct {
	Table ddl.Name
	// Once and Twice count its rows after each.
	Once, Twice int
	// Missing are rows of the clean run that the other lacks, and Extra the reverse. They have only the columns that were compared.
	Missing, Extra trace.Table
}

// rowDifferences compares the tables that two runs left, by the columns in which a repeat of the clean one agrees with it.
func rowDifferences(once, twice, repeat trace.Snapshot) []RowDifference {
	var differences []RowDifference
	for _, name := range slices.SortedFunc(maps.Keys(once), ddl.Name.Compare) {
		clean, rerun, control := once[name], twice[name], repeat[name]
		if clean.Unread != "" || len(control.Rows) != len(clean.Rows) {
			continue
		}
		var stable []string
		for c, column := range clean.Columns {
			if control.Index(column.Name) == c && maps.Equal(clean.Values(c), control.Values(c)) {
				stable = append(stable, column.Name)
			}
		}
		clean, rerun = project(clean, stable), project(rerun, stable)
		d := RowDifference{Table: name, Once: len(clean.Rows), Twice: len(rerun.Rows), Missing: clean.Since(rerun), Extra: rerun.Since(clean)}
		if len(d.Missing.Rows)+len(d.Extra.Rows) > 0 {
			differences = append(differences, d)
		}
	}
	return differences
}

// project keeps those of some columns that a table has, in their order.
func project(t trace.Table, columns []string) trace.Table {
	projected := trace.Table{Rows: make([][]string, len(t.Rows))}
	for _, name := range columns {
		c := t.Index(name)
		if c < 0 {
			continue
		}
		projected.Columns = append(projected.Columns, t.Columns[c])
		for r, row := range t.Rows {
			projected.Rows[r] = append(projected.Rows[r], row[c])
		}
	}
	return projected
}
