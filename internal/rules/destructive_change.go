package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/config"
	"chgate/internal/ddl"
	"chgate/internal/diff"
	"chgate/internal/schema"
	"chgate/internal/tally"
	"chgate/internal/trial"
	"chgate/report"
)

var destructiveChange = &Rule{
	Name: "destructive-change", Level: config.Error,
	Summary: "Stored rows or values are deleted",
	find: func(c *Case) []Finding {
		var findings []Finding
		for _, d := range c.deletions() {
			if d = c.dropsColumn(d); d.Example == nil || !c.losesValues(d.Table, d.Column) {
				findings = append(findings, c.deleted(d))
			}
		}
		for _, change := range c.Changes {
			if change.Before != nil && change.Before.Stores() {
				findings = append(findings, c.expiring(change)...)
				findings = append(findings, c.orphaning(change)...)
			}
		}
		for _, table := range c.Base.Objects() {
			findings = append(findings, c.expiringMeanwhile(table.Name)...)
		}
		return findings
	},
}

// losesValues reports whether the rule on values names a column, at no lower level. A narrower type is one cause.
func (c *Case) losesValues(table ddl.Name, column string) bool {
	return (c.level(valuesLost) == config.Error || c.Change.Policy.Rules["destructive-change"] != config.Error) &&
		slices.ContainsFunc(c.Values, func(v tally.ValueChange) bool { return v.Lost && v.Sink == table && v.Column == column })
}

// dropsColumn moves a loss of values to the statement that drops or clears the column, if a migration has one.
func (c *Case) dropsColumn(d trial.Deletion) trial.Deletion {
	for _, step := range c.migrationSteps(d.Table) {
		for _, action := range c.Steps[step].Stmt.Actions() {
			if action.At(0).Is("DROP", "CLEAR") && action.At(1).Is("COLUMN") && d.Column != "" && ddl.Mentions(action.From(2).String(), d.Column) {
				d.Step, d.Example = step, nil
				return d
			}
		}
	}
	return d
}

// deletions adds to the measured ones those that the change implies, in tables that could not be seeded or read.
func (c *Case) deletions() []trial.Deletion {
	deletions := slices.Clone(c.Deletions)
	for _, change := range c.Changes {
		if change.Before == nil || !change.Before.Stores() || slices.Contains(c.Surveyed, change.Before.Name) {
			continue
		}
		implied := trial.Deletion{Table: change.Before.Name, Step: c.lastStepOn(change.Before.Name)}
		if change.After == nil {
			deletions = append(deletions, implied)
		}
		for _, d := range change.Of(diff.ColumnDropped) {
			if column, _ := change.Before.Column(d.Name); column.Stored() {
				implied.Column = d.Name
				deletions = append(deletions, implied)
			}
		}
	}
	return deletions
}

func (c *Case) deleted(d trial.Deletion) Finding {
	f := c.atStep(d.Table, d.Step)
	planned := d.Step < 0 || !c.Steps[d.Step].IsWritten()
	if planned {
		f = c.at(d.Table, d.Column)
	}
	switch {
	case d.Example != nil:
		f.Consequence = fmt.Sprintf("stored values of %s.%s are overwritten, wrapped or cut", d.Table, d.Column)
		f.Measured = fmt.Sprintf("%s became %s.", show(d.Example.Before), show(d.Example.After))
		f.Fix = "Keep every stored value, in a type that holds it, or put the new values in a new column."
	case d.Column != "":
		f.Consequence = fmt.Sprintf("the stored values of %s.%s are deleted", d.Table, d.Column)
		f.Fix = "Keep the column, or copy its values first."
		if renamed := c.likelyColumn(d); planned && renamed != "" {
			f.Fix += fmt.Sprintf(" If it is renamed, add above %s: -- chgate:renamed-from %s", renamed, d.Column)
		}
	case d.Seeded == 0 && c.Head.Get(d.Table) != nil:
		f.Consequence = fmt.Sprintf("some stored rows of %s are deleted", d.Table)
		f.Fix = "Check which rows it matches, and copy any that are still wanted."
	default:
		f.Consequence = fmt.Sprintf("the stored rows of %s are deleted", d.Table)
		f.Fix, f.reach = "Keep the table, or copy its rows before they go.", []ddl.Name{d.Table}
		if d.Lost < d.Seeded {
			f.Consequence, f.Fix = "some"+strings.TrimPrefix(f.Consequence, "the"), "Check which rows go, and copy any that are still wanted."
		}
		if renamed := c.likelyTable(d.Table); planned && renamed != nil {
			f.Fix += fmt.Sprintf(" If it is renamed, add above %s: -- chgate:renamed-from %s", renamed.Name, d.Table.SQL())
		}
		f.OffersPlan = !planned && slices.ContainsFunc(c.Changes, func(change diff.Change) bool { return change.Name() == d.Table && change.After != nil })
	}
	if !planned {
		f.Cause = "They go with " + c.Steps[d.Step].String() + "."
	}
	if d.Lost > 0 && d.Example == nil {
		f.Measured = fmt.Sprintf("%d of %d seeded rows were gone.", d.Lost, d.Seeded)
		if d.Column != "" {
			f.Measured = fmt.Sprintf("%d of %d seeded rows lost their value.", d.Lost, d.Seeded)
		}
	}
	return f
}

// likelyTable is a new table with the columns of a dropped one.
func (c *Case) likelyTable(dropped ddl.Name) *schema.Object {
	for _, change := range c.Changes {
		if change.Class == report.Create && change.After.Stores() && !slices.ContainsFunc(c.Base.Get(dropped).Columns, func(column ddl.Column) bool {
			_, has := change.After.Column(column.Name)
			return !has
		}) {
			return change.After
		}
	}
	return nil
}

// likelyColumn is a new column with the type of a dropped one.
func (c *Case) likelyColumn(d trial.Deletion) string {
	change, _ := c.change(d.Table)
	for _, added := range change.Of(diff.ColumnAdded) {
		before, _ := change.Before.Column(d.Column)
		if after, _ := change.After.Column(added.Name); after.Type == before.Type {
			return added.Name
		}
	}
	return ""
}
