package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

var destructiveChange = &Rule{
	Name: "destructive-change", Level: config.Error,
	Summary: "Stored rows or values are deleted",
	find: func(c *Case) []Finding {
		var findings []Finding
		for _, loss := range slices.Concat(c.Losses, c.impliedLosses()) {
			switch loss.Kind {
			case survival.RowsDeleted:
				findings = append(findings, c.rowsDeleted(loss))
			case survival.RowsExpired:
				findings = append(findings, c.expired(loss))
			case survival.RowsVolatile:
				findings = append(findings, c.volatile(loss))
			case survival.VersionsUnordered:
				findings = append(findings, c.unordered(loss))
			case survival.ValuesDeleted:
				findings = append(findings, c.valuesDeleted(loss))
			case survival.ValuesOverwritten, survival.ValuesCrossed:
				loss.Columns = slices.DeleteFunc(slices.Clone(loss.Columns), func(column string) bool { return c.losesValues(loss.Table, column) })
				if len(loss.Columns) > 0 {
					findings = append(findings, c.overwritten(loss))
				}
			}
		}
		for _, change := range c.Changes {
			if change.Before != nil && change.Before.Stores() {
				findings = append(findings, c.orphaning(change)...)
			}
		}
		return findings
	},
}

// losesValues reports whether the rule on values names a column, at no lower level. A narrower type is one cause.
func (c *Case) losesValues(table ddl.Name, column string) bool {
	return (c.level(valuesLost) == config.Error || c.Change.Policy.Rules["destructive-change"] != config.Error) &&
		slices.ContainsFunc(c.Values, func(v tally.ValueChange) bool { return v.Lost && v.Sink == table && v.Column == column })
}

func (c *Case) rowsDeleted(loss survival.Loss) Finding {
	if loss.Step == len(c.Steps) {
		return c.replacedByRefresh(loss)
	}
	f := c.atLoss(loss, "")
	isWhole := loss.Measured() && loss.Rows == loss.Seeded || !loss.Measured() && c.Head.Get(loss.Table) == nil
	f.Consequence, f.Fix = fmt.Sprintf("some stored rows of %s are deleted", loss.Table), "Check which rows go, and copy any that are still wanted."
	if isWhole {
		f.Consequence, f.Fix = fmt.Sprintf("the stored rows of %s are deleted", loss.Table), "Keep the table, or copy its rows before they go."
		f.reach = []ddl.Name{loss.Table}
	}
	if loss.Measured() {
		f.Measured = fmt.Sprintf("%d of %d seeded rows were gone, such as %s.", loss.Rows, loss.Seeded, showRow(loss.Before))
	}
	switch copies := c.writtenSteps(loss.Copies); {
	case !c.isWritten(loss.Step):
		if renamed := c.likelyTable(loss.Table); renamed != nil {
			f.Fix += fmt.Sprintf(" If it is renamed, add above %s: -- chgate:renamed-from %s", renamed.Name, loss.Table.SQL())
		}
	case slices.Contains(loss.Copies, loss.Step) && !loss.Measured():
		f.Cause = fmt.Sprintf("%s has a limit or a filter that may leave rows out, and the table is then dropped.", c.Steps[loss.Step])
		f.Fix = "Copy every row, or keep the old table."
	case len(copies) > 0 && !isWhole:
		f.Cause = fmt.Sprintf("They go with %s, and %s did not copy them.", c.Steps[loss.Step], list(copies))
	default:
		f.Cause = fmt.Sprintf("They go with %s.", c.Steps[loss.Step])
		change, changed := c.change(loss.Table)
		f.OffersPlan = isWhole && changed && change.After != nil
	}
	if isWhole {
		f.Cause = strings.TrimSpace(f.Cause + " " + c.Survey.Holds(loss.Table, ""))
	}
	return f
}

func (c *Case) replacedByRefresh(loss survival.Loss) Finding {
	f := c.atLoss(loss, "")
	f.Consequence, f.reach = fmt.Sprintf("the first refresh deletes stored rows of %s", loss.Table), []ddl.Name{loss.Table}
	f.Measured = fmt.Sprintf("after one refresh, %d of %d seeded rows were gone, such as %s.", loss.Rows, loss.Seeded, showRow(loss.Before))
	f.Cause = strings.TrimSpace("Without APPEND, a refreshable view replaces all that its table holds. " + c.Survey.Holds(loss.Table, ""))
	f.Fix = "Add APPEND, or give the view a table of its own."
	return f
}

func (c *Case) expired(loss survival.Loss) Finding {
	f := c.atLoss(loss, "TTL")
	f.Consequence, f.Fix = fmt.Sprintf("stored rows of %s that the new TTL has passed are deleted", loss.Table), "Check that nothing older is still wanted, or copy it first."
	if loss.Measured() {
		f.Measured = fmt.Sprintf("%d of %d seeded rows that the base keeps were past it.", loss.Rows, loss.Seeded)
	}
	before, after := c.Base.Get(loss.Table).TTL, ""
	if table := c.Head.Get(loss.Holder); table != nil {
		after = table.TTL
	}
	switch {
	case after == before || after == "":
		f.Cause, f.Fix = "It acts on the stored rows at once, though a later statement changes it again.", "Set only the TTL that is to stay."
	case before == "":
		f.Cause = fmt.Sprintf("The TTL %s is new.", after)
	default:
		f.Cause = fmt.Sprintf("The TTL changes from %s to %s.", before, after)
	}
	return f
}

func (c *Case) volatile(loss survival.Loss) Finding {
	f := c.atLoss(loss, "ENGINE")
	f.Consequence = fmt.Sprintf("the stored rows of %s are deleted at the next restart", loss.Table)
	f.Cause, f.Fix = fmt.Sprintf("They are left only in %s, whose engine keeps them in memory.", loss.Holder), "Give the table an engine that stores its rows, such as MergeTree."
	return f
}

func (c *Case) unordered(loss survival.Loss) Finding {
	f := c.atLoss(loss, "")
	f.Consequence = fmt.Sprintf("an older version of a row of %s can replace the latest", loss.Table)
	f.Cause = fmt.Sprintf("%s copies every version of a key, in no fixed order. With no version column, the new table keeps whichever came last.", c.Steps[loss.Step])
	f.Fix = "Read the old table with FINAL."
	return f
}

func (c *Case) valuesDeleted(loss survival.Loss) Finding {
	f := c.atLoss(loss, loss.Columns[0])
	f.Consequence, f.Fix = fmt.Sprintf("the stored values of %s are deleted", columnList(loss)), "Keep the column, or copy its values first."
	if loss.Measured() {
		f.Measured = fmt.Sprintf("%d of %d seeded rows lost their value.", loss.Rows, loss.Seeded)
	}
	if c.isWritten(loss.Step) {
		f.Cause = fmt.Sprintf("They go with %s.", c.Steps[loss.Step])
	} else if renamed := c.likelyColumn(loss.Table, loss.Columns[0]); renamed != "" {
		f.Fix += fmt.Sprintf(" If it is renamed, add above %s: -- chgate:renamed-from %s", renamed, loss.Columns[0])
	}
	f.Cause = strings.TrimSpace(f.Cause + " " + c.Survey.Holds(loss.Table, loss.Columns[0]))
	return f
}

func (c *Case) overwritten(loss survival.Loss) Finding {
	f := c.atLoss(loss, loss.Columns[0])
	f.Consequence, f.Measured = fmt.Sprintf("stored values of %s are overwritten, wrapped or cut", columnList(loss)), showChange(loss)
	f.Fix = "Keep every stored value, in a type that holds it, or put the new values in a new column."
	if c.isWritten(loss.Step) {
		f.Cause = fmt.Sprintf("They go with %s.", c.Steps[loss.Step])
	}
	switch change, _ := c.change(loss.Table); {
	case loss.Step == len(c.Steps):
		f.Cause, f.Fix = "Without APPEND, a refreshable view replaces all that its table holds.", "Add APPEND, or give the view a table of its own."
	case loss.Kind == survival.ValuesCrossed:
		f.Consequence = fmt.Sprintf("the stored rows get another column's values in %s", columnList(loss))
		f.Cause = fmt.Sprintf("%s matches columns by position, whatever their names.", c.Steps[loss.Step])
		f.Fix = "List the columns, in the same order, after both INSERT INTO and SELECT."
	case slices.ContainsFunc(change.Of(diff.ColumnTTL), func(d diff.Difference) bool { return d.Name == loss.Columns[0] }):
		f.Consequence = fmt.Sprintf("stored values of %s that the new TTL has passed are deleted", columnList(loss))
		f.Fix = "Check that nothing older is still wanted, or copy it first."
	}
	return f
}

// likelyTable is a new table with the columns of a dropped one.
func (c *Case) likelyTable(dropped ddl.Name) *schema.Object {
	for _, change := range c.Changes {
		lacks := func(column ddl.Column) bool {
			_, has := change.After.Column(column.Name)
			return !has
		}
		if change.Class == report.Create && change.After.Stores() && !slices.ContainsFunc(c.Base.Get(dropped).Columns, lacks) {
			return change.After
		}
	}
	return nil
}

// likelyColumn is a new column with the type of a dropped one.
func (c *Case) likelyColumn(table ddl.Name, dropped string) string {
	change, _ := c.change(table)
	for _, added := range change.Of(diff.ColumnAdded) {
		before, _ := change.Before.Column(dropped)
		if after, _ := change.After.Column(added.Name); after.Type == before.Type {
			return added.Name
		}
	}
	return ""
}
