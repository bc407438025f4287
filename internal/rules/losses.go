package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/survival"
	"chgate/internal/words"
)

// lossesOf lists what the stored rows showed of one kind.
func lossesOf(p *Pass, kind survival.Kind) []survival.Loss {
	return lists.Where(p.Evidence.Stored.Losses, func(loss survival.Loss) bool { return loss.Kind == kind })
}

// atLoss starts a finding at the statement that does the harm, or at a field of the declared table.
// An allow line also counts on the statements that copy the table, or that make the one in its place.
func atLoss(p *Pass, loss survival.Loss, field string) Finding {
	f := p.at(loss.Table, field)
	if p.isWritten(loss.Step) {
		f = p.atStep(loss.Table, loss.Step)
	}
	for _, view := range p.Head.Objects() {
		if loss.Step == len(p.Steps) && view.Replaces() == loss.Table {
			f.Place, f.aliases = p.at(view.Name, "REFRESH").Place, append(f.aliases, view.Name)
		}
	}
	f.allowSites = append(f.allowSites, p.statementsAt(lists.Where(slices.Concat(loss.Copies, loss.Also), p.isWritten))...)
	return f
}

func columnList(loss survival.Loss) string {
	const most = 5
	var names []string
	for _, column := range loss.Columns[:min(len(loss.Columns), most)] {
		names = append(names, loss.Table.String()+"."+column)
	}
	if len(loss.Columns) > most {
		names = append(names, words.Plural(len(loss.Columns)-most, "more column"))
	}
	return words.List(names)
}

func showRow(row compare.Row) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		cells[i] = cell.Column + " = " + show(cell.Value)
	}
	return "(" + strings.Join(cells, ", ") + ")"
}

// showChange says how many rows changed, and shows one before and after. It is empty for an inferred loss.
func showChange(loss survival.Loss) string {
	if !loss.Measured() {
		return ""
	}
	return fmt.Sprintf("%d of %d seeded rows differed. %s became %s.", loss.Rows, loss.Seeded, showRow(loss.Before),
		showRow(loss.After))
}

// rowOf gives some columns of a table's row.
func rowOf(t compare.Table, row int, columns []string) compare.Row {
	var cells compare.Row
	for c, column := range t.Columns {
		if slices.Contains(columns, column.Name) {
			cells = append(cells, compare.Cell{Column: column.Name, Value: t.Rows[row][c]})
		}
	}
	return cells
}

const waitForMutation = "Add SETTINGS mutations_sync = 2 to %s, so that it waits. " +
	"On a large table, leave the rest to a later change."

// shownColumns bounds an example row.
const shownColumns = 6

func showFirstRow(t compare.Table) string {
	var cells []string
	for i, column := range t.Columns[:min(len(t.Columns), shownColumns)] {
		cells = append(cells, column.Name+" = "+show(t.Rows[0][i]))
	}
	if len(t.Columns) > shownColumns {
		cells = append(cells, "…")
	}
	return strings.Join(cells, ", ")
}
