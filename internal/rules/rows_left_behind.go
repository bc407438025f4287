package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/config"
	"chgate/internal/rows/survival"
	"chgate/internal/sql/ddl"
)

var rowsLeftBehind = &Rule{
	Name: "rows-left-behind", Level: config.Warning,
	Summary: "A new table takes an old one's name or readers, and lacks rows or values that stay in the old one",
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, loss := range lossesOf(p, survival.LeftBehind) {
			f := atLoss(p, loss, "")
			f.Consequence = fmt.Sprintf("readers of %s no longer see some of its stored rows", loss.Table)
			f.Cause = fmt.Sprintf("After %s they are only in %s.", p.Steps[loss.Step], loss.Holder)
			f.Fix = fmt.Sprintf("Copy them to the new table, unless they are meant to stay in %s.", loss.Holder)
			switch {
			case !loss.Measured():
				f.Consequence = fmt.Sprintf("readers of %s may no longer see some of its stored rows", loss.Table)
				f.Cause = fmt.Sprintf("The copy has a limit or a filter, and any rows that it leaves out are only in %s.",
					loss.Holder)
			case len(loss.Columns) > 0:
				f.Consequence = fmt.Sprintf("readers no longer see the stored values of %s", columnList(loss))
				f.Measured = fmt.Sprintf("%d of %d seeded rows lacked a value in the new table.", loss.Rows, loss.Seeded)
			default:
				if loss.Rows == loss.Seeded {
					f.Consequence = fmt.Sprintf("readers of %s no longer see its stored rows", loss.Table)
				}
				f.Measured = fmt.Sprintf("%d of %d seeded rows were not in the new table, such as %s.",
					loss.Rows, loss.Seeded, showRow(loss.Before))
			}
			findings = append(findings, f)
		}
		return append(findings, readersOfStaleCopies(p)...)
	},
}

// readersOfStaleCopies finds the views and dictionaries that move to a copy which nothing keeps up to date, while
// its source stays in use.
func readersOfStaleCopies(p *Pass) []Finding {
	var findings []Finding
	for _, change := range p.Diff {
		isReader := change.After != nil && (change.After.Kind == ddl.Dictionary || change.After.Kind == ddl.View)
		if change.Before == nil || !isReader {
			continue
		}
		reads := p.Head.Needs(change.After)
		for _, source := range p.Base.Needs(change.Before) {
			original := p.Timeline.At(source.Name, 0)
			staysInUse := original != nil && original.MayStore() && p.finalTable(source.Name) == original
			if !staysInUse || slices.Contains(reads, p.Head.Get(source.Name)) {
				continue
			}
			for _, table := range reads {
				if !isCopyOf(p.finalTable(table.Name), original) || len(p.Head.Feeders(table.Name)) > 0 {
					continue
				}
				f := p.at(change.Name(), "")
				f.Consequence = fmt.Sprintf("%s will not see the rows that %s gets from now on", change.Name(), source.Name)
				f.Cause = fmt.Sprintf("It moves to %s, a copy that no view keeps up to date, and %s still takes inserts.",
					table.Name, source.Name)
				f.Fix = fmt.Sprintf("Move all that writes to %s to %s before the copy, "+
					"or feed the copy with a materialized view.", source.Name, table.Name)
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// isCopyOf reports whether a table is new, and a step fills it from the source.
func isCopyOf(table, source *timeline.Table) bool {
	if table == nil || table.Base != nil || !table.MayStore() {
		return false
	}
	return slices.ContainsFunc(table.With(step.Copies), func(filled timeline.StepEffect) bool {
		return slices.ContainsFunc(source.CopiedBy, func(read timeline.StepEffect) bool { return read.Step == filled.Step })
	})
}
