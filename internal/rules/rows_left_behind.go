package rules

import (
	"fmt"

	"chgate/internal/config"
	"chgate/internal/survival"
)

var rowsLeftBehind = &Rule{
	Name: "rows-left-behind", Level: config.Warning,
	Summary: "A new table takes an old one's name, and lacks rows or values that stay in the old one",
	find: func(c *Case) []Finding {
		var findings []Finding
		for _, loss := range c.lossesOf(survival.LeftBehind) {
			f := c.atLoss(loss, "")
			f.Consequence = fmt.Sprintf("readers of %s no longer see some of its stored rows", loss.Table)
			f.Cause = fmt.Sprintf("After %s they are only in %s.", c.Steps[loss.Step], loss.Home)
			f.Fix = fmt.Sprintf("Copy them to the new table, unless they are meant to stay in %s.", loss.Home)
			switch {
			case !loss.Measured():
				f.Consequence = fmt.Sprintf("readers of %s may no longer see some of its stored rows", loss.Table)
				f.Cause = fmt.Sprintf("The copy has a limit or a filter, and any rows that it leaves out are only in %s.", loss.Home)
			case len(loss.Columns) > 0:
				f.Consequence = fmt.Sprintf("readers no longer see the stored values of %s", columnList(loss))
				f.Measured = fmt.Sprintf("%d of %d seeded rows lacked a value in the new table.", loss.Rows, loss.Seeded)
			default:
				if loss.Rows == loss.Seeded {
					f.Consequence = fmt.Sprintf("readers of %s no longer see its stored rows", loss.Table)
				}
				f.Measured = fmt.Sprintf("%d of %d seeded rows were not in the new table, such as %s.", loss.Rows, loss.Seeded, showRow(loss.Before))
			}
			findings = append(findings, f)
		}
		return findings
	},
}
