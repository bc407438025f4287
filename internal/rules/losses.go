package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/survival"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// lossesOf lists what the stored rows showed of one kind.
func (c *Case) lossesOf(kind survival.Kind) []survival.Loss {
	return slices.DeleteFunc(slices.Clone(c.Losses), func(loss survival.Loss) bool { return loss.Kind != kind })
}

// impliedLosses judges the tables that could not be seeded or run by their steps, and by how their definitions differ.
func (c *Case) impliedLosses() []survival.Loss {
	var losses []survival.Loss
	course := survival.Course(c.Base, c.Steps)
	for _, life := range course.Lives {
		table := c.Base.Get(life.Was)
		if table == nil {
			continue
		}
		if slices.Contains(c.Surveyed, life.Was) {
			losses = append(losses, c.unseenExpiry(table, life)...)
			continue
		}
		own := course.Implied(life, &table.Object)
		add := func(kind survival.Kind, columns ...string) {
			isKnown := func(loss survival.Loss) bool { return loss.Kind == kind && slices.Equal(loss.Columns, columns) }
			if !slices.ContainsFunc(own, isKnown) {
				own = append(own, survival.Loss{Table: life.Was, Holder: life.Name, Step: c.lastStepOn(life.Was), Kind: kind, Columns: columns})
			}
		}
		change, changed := c.change(life.Was)
		if changed && change.After == nil {
			add(survival.RowsDeleted)
		}
		for _, d := range change.Of(diff.ColumnDropped) {
			if column, _ := table.Column(d.Name); column.Stored() {
				add(survival.ValuesDeleted, d.Name)
			}
		}
		for _, d := range change.Of(diff.TTL) {
			if deletes(d.After) && (!deletes(d.Before) || generate.Retention(d.After) < generate.Retention(d.Before)) {
				add(survival.RowsExpired)
			}
		}
		losses = append(losses, own...)
	}
	return losses
}

func deletes(ttl string) bool { return ddl.Expired(ttl, "now()") != "" }

// unseenExpiry judges a new TTL that no seeded row was past. It still deletes rows that the base keeps if the base has none,
// if it goes by a column that the seeds could not fill, or if it has a shorter rule for rows that no seed was among.
func (c *Case) unseenExpiry(before *schema.Object, life *survival.Life) []survival.Loss {
	after, set := c.Head.Get(life.Name), life.With(step.Expires)
	isMeasured := slices.ContainsFunc(c.lossesOf(survival.RowsExpired), func(loss survival.Loss) bool { return loss.Table == life.Was })
	if after == nil || len(set) == 0 || isMeasured || !deletes(after.TTL) || len(life.With(step.Drops)) > 0 {
		return nil
	}
	isNew := func(name string) bool {
		_, had := before.Column(after.FormerColumn(name))
		return !had
	}
	deletesUnseen := func(rule lex.Tokens) bool {
		where := rule.Find("WHERE")
		switch {
		case !deletes(rule.String()) || strings.Contains(before.TTL, rule.String()):
			return false
		case where < 0:
			return slices.ContainsFunc(after.ColumnsIn(rule.String()), isNew)
		}
		return !strings.Contains(before.TTL, rule[where:].String()) && generate.Retention(rule[:where].String()) < generate.Retention(before.TTL)
	}
	if deletes(before.TTL) && !slices.ContainsFunc(lex.Code(after.TTL).List(), deletesUnseen) {
		return nil
	}
	return []survival.Loss{{Table: life.Was, Holder: life.Name, Step: set[len(set)-1].Step, Kind: survival.RowsExpired}}
}

// isWritten reports whether a loss's step has a line of its own. The refresh that follows the steps has none.
func (c *Case) isWritten(index int) bool {
	return index >= 0 && index < len(c.Steps) && c.Steps[index].IsWritten()
}

func (c *Case) writtenSteps(indexes []int) []step.Step {
	var steps []step.Step
	for _, i := range indexes {
		if c.isWritten(i) {
			steps = append(steps, c.Steps[i])
		}
	}
	return steps
}

// atLoss starts a finding at the statement that does the harm, or at a field of the declared table.
// An allow line also counts on the statements that copy the table, or that make the one in its place.
func (c *Case) atLoss(loss survival.Loss, field string) Finding {
	f := c.at(loss.Table, field)
	if c.isWritten(loss.Step) {
		f = c.atStep(loss.Table, loss.Step)
	}
	for _, view := range c.Head.Objects() {
		if loss.Step == len(c.Steps) && view.Replaces() == loss.Table {
			f.Place, f.aliases = c.at(view.Name, "REFRESH").Place, append(f.aliases, view.Name)
		}
	}
	for _, copied := range c.writtenSteps(loss.Copies) {
		f.allowSites = append(f.allowSites, copied.Source)
	}
	for _, i := range loss.Also {
		if c.isWritten(i) {
			f.allowSites = append(f.allowSites, c.Steps[i].Source)
		}
	}
	return f
}

func columnList(loss survival.Loss) string {
	const most = 5
	var names []string
	for _, column := range loss.Columns[:min(len(loss.Columns), most)] {
		names = append(names, loss.Table.String()+"."+column)
	}
	if len(loss.Columns) > most {
		names = append(names, plural(len(loss.Columns)-most, "more column"))
	}
	return list(names)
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
	return fmt.Sprintf("%d of %d seeded rows differed. %s became %s.", loss.Rows, loss.Seeded, showRow(loss.Before), showRow(loss.After))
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
