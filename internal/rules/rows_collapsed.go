package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/rows/survival"
	"chgate/internal/scenario/rollups"
	"chgate/internal/sql/ddl"
)

var rowsCollapsed = &Rule{
	Name: "rows-collapsed", Level: config.Error,
	Summary: "Merges fold rows together that the base kept apart",
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, loss := range lossesOf(p, survival.RowsCollapsed) {
			f := atLoss(p, loss, "ORDER")
			f.Consequence = fmt.Sprintf("merges will fold together rows of %s that are apart today", loss.Table)
			f.Measured = fmt.Sprintf("%d of %d seeded rows were gone after a merge.", loss.Rows, loss.Seeded)
			if len(loss.After) > 0 {
				f.Measured += fmt.Sprintf(" %s and %s became one row.", showRow(loss.After), showRow(loss.Before))
			}
			f.Fix = "Put every column that tells two rows apart into ORDER BY, or use an engine that keeps all rows."
			if table := p.Head.Get(loss.Holder); table != nil {
				f.Cause = fmt.Sprintf("A %s keeps one row for each value of its sorting key, which is %s.",
					table.Engine.Family(), table.OrderBy)
				if f.Doubtful = isKeyedByID(p.Base.Get(loss.Table), table); f.Doubtful {
					f.Cause += " Whether two stored rows share an id is not in the repository."
				}
				// The key is the line to edit, and not the copy.
				if p.isWritten(loss.Step) && !p.Source.IsApplied(table.Origin) {
					f.Place = table.Origin.Place
				}
			}
			findings = append(findings, f)
		}
		for _, folded := range p.Evidence.Rollups.Folded {
			table := p.Head.Get(folded.Table)
			if anyAbout(findings, folded.Table) {
				continue
			}
			f := p.at(folded.Table, folded.Column)
			f.aliases = append(f.aliases, folded.View)
			f.allowSites = append(f.allowSites, editableStatements(p, p.Head.Get(folded.View).Statements())...)
			key := table.KeyColumns()
			shown := append(key[:min(len(key), 2):min(len(key), 2)], folded.Column)
			f.Consequence = fmt.Sprintf("merges will fold together rows of %s that differ in %s", folded.Table, folded.Column)
			f.Cause = fmt.Sprintf("%s groups by %s, and the table's sorting key, %s, leaves it out.",
				folded.View, folded.Column, ddl.Literal(table.OrderBy))
			f.Measured = fmt.Sprintf("%s and %s became one row, %s.", showRow(rowOf(folded.Rows, 0, shown)),
				showRow(rowOf(folded.Rows, 1, shown)), showRow(rowOf(folded.Rows, 2, shown)))
			f.Fix = fmt.Sprintf("Add %s to the end of ORDER BY. "+
				"For a new column, the ALTER that adds it can do that with MODIFY ORDER BY.", folded.Column)
			findings = append(findings, f)
		}
		for _, m := range p.Evidence.Rollups.Mismatches {
			if m.Kind != rollups.Picked || anyAbout(findings, m.Table) {
				continue
			}
			f := atMismatch(p, m)
			f.Place = p.at(m.Table, m.Column).Place
			f.Consequence = fmt.Sprintf("merges will keep only one of the partial totals in %s.%s", m.Table, m.Column)
			f.Cause = fmt.Sprintf("%s writes a total for each inserted block, and this %s does not add that column up.",
				m.View, p.Head.Get(m.Table).Engine.Family())
			f.Measured = "after two inserts, " + showKey(m.Difference, "one insert of the same rows gives") + "."
			f.Fix = "Give the column the type SimpleAggregateFunction(sum, …) in an AggregatingMergeTree, " +
				"or list it among the columns that a SummingMergeTree sums."
			findings = append(findings, f)
		}
		return findings
	},
}

// isKeyedByID reports whether a table that replaced rows before keeps their own id in its key, so that only versions meet.
// An old key that goes on after the id shows that it is not the row's.
func isKeyedByID(before, after *schema.Object) bool {
	isID := func(part string) bool { return strings.EqualFold(ddl.Literal(part), "id") }
	oldKey := ddl.KeyParts(before.OrderBy)
	idIsShared := slices.ContainsFunc(oldKey[:max(len(oldKey)-1, 0)], isID)
	staysReplacing := before.Engine.Family() == "ReplacingMergeTree" && after.Engine.Family() == before.Engine.Family()
	return staysReplacing && slices.ContainsFunc(ddl.KeyParts(after.OrderBy), isID) && !idIsShared
}
