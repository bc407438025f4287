package rules

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/rows/compare"
	"chgate/internal/scenario/rerun"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var rerunCorrupts = &Rule{
	Name: "rerun-corrupts", Level: config.Warning,
	Summary: "Run again after an interruption, a migration succeeds and leaves other rows than one run does",
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, file := range p.Evidence.Rerun.Files {
			if file.Corruption != nil {
				findings = append(findings, corruptedByRerun(p, file))
			}
		}
		return findings
	},
}

func corruptedByRerun(p *Pass, file rerun.File) Finding {
	var tables []ddl.Name
	for _, d := range file.Corruption.Differences {
		tables = append(tables, d.Table)
	}
	after, first := file.Corruption.After, file.Corruption.Differences[0]
	repeated := stepThatActsTwice(p, file, first.Table)
	f := p.atStep(first.Table, repeated)
	f.allowSites, f.aliases = p.statementsAt(file.Steps), tables
	f.Consequence = fmt.Sprintf("if %s is interrupted and run again, it leaves wrong rows in %s, with no error",
		file.File, words.List(tables[:min(len(tables), 3)]))
	f.Measured = fmt.Sprintf("stopped after line %d and run again, %s", p.Steps[after].Source.Line, showDifference(first))
	switch s := p.Steps[repeated]; {
	case s.Does(step.Inserts, step.Copies) && len(p.Head.Prev(s.Object)) > 0:
		// To empty the table, or to skip the keys that it has, would lose what its view has written.
		f.Fix = "Let a second run stop before this statement: create the view that feeds the table without IF NOT EXISTS, " +
			"earlier in the same file."
	case s.Does(step.Inserts, step.Copies) && p.Base.Get(s.Object) == nil:
		f.Fix = "Empty the new table before it is filled, with TRUNCATE."
	case s.Does(step.Inserts, step.Copies):
		f.Fix = "Leave out the rows that the table has: INSERT … SELECT … WHERE key NOT IN (SELECT key FROM table)."
	case s.Does(step.Overwrites):
		f.Fix = "Compute a new column from values that the file leaves as they are, " +
			"or add a condition that an updated row no longer meets."
	case s.Stmt.Verb == ddl.Exchange:
		f.Fix = "Let a second run stop before the swap: create the new table without IF NOT EXISTS, earlier in the same file."
	default:
		f.Fix = "Give the statement a file of its own, so that a second run of the others does not meet what it did."
	}
	return f
}

// stepThatActsTwice is the step that most likely harmed a table. It is the last before the stop that acts on that
// table's rows, else the last that acts on any rows, else the one that the run stopped after.
func stepThatActsTwice(p *Pass, file rerun.File, table ddl.Name) int {
	stop := file.Corruption.After
	suspects := lists.Where(file.Steps, func(i int) bool {
		return i <= stop && p.Steps[i].Does(step.Inserts, step.Copies, step.Overwrites, step.DeletesRows, step.Renames,
			step.RenamesColumn)
	})
	for _, i := range slices.Backward(suspects) {
		if p.Steps[i].ActsOn(table) {
			return i
		}
	}
	if len(suspects) > 0 {
		return suspects[len(suspects)-1]
	}
	return stop
}

func showDifference(d rerun.RowDifference) string {
	counts := fmt.Sprintf("%s had %s, where one run leaves %d.", d.Table, words.Plural(d.RowsAfter, "row"), d.RowsBefore)
	switch {
	case d.SameRows():
		return fmt.Sprintf("%s lacked %s.", d.Table, fewOf(d.MissingColumns))
	case len(d.Gone.Rows) == 0:
		return counts + " One too many: " + showFirstRow(d.Added) + "."
	case len(d.Added.Rows) == 0:
		return counts + " One that is gone: " + showFirstRow(d.Gone) + "."
	case d.RowsBefore == d.RowsAfter:
		counts = fmt.Sprintf("%d of %s in %s differed.", len(d.Added.Rows), words.Plural(d.RowsAfter, "row"), d.Table)
	}
	return fmt.Sprintf("%s One run leaves %s; two left %s.", counts, showFirstRow(differing(d.Gone, d.Added)),
		showFirstRow(differing(d.Added, d.Gone)))
}

// differing is a table's first row, with only its first column and those in which the other table's first row differs.
func differing(t, other compare.Table) compare.Table {
	row := compare.Table{Rows: make([][]string, 1)}
	for c, column := range t.Columns {
		if o := other.Index(column.Name); c == 0 || o < 0 || other.Rows[0][o] != t.Rows[0][c] {
			row.Columns, row.Rows[0] = append(row.Columns, column), append(row.Rows[0], t.Rows[0][c])
		}
	}
	return row
}
