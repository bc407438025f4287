package rules

import (
	"fmt"
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/rows/tally"
)

var clientsBreak = &Rule{
	Name: "clients-break", Level: config.Warning,
	Summary:   "A running client loses a name that it uses",
	symptomOf: []*Rule{ingestionStalled, destructiveChange},
	find: func(c *Case) []Finding {
		var findings []Finding
		for _, reject := range c.Rejects {
			if !reject.Retyped || !c.Change.Policy.WritersPaused {
				findings = append(findings, c.rejected(reject))
			}
		}
		return findings
	},
}

func (c *Case) rejected(reject tally.Reject) Finding {
	f := c.atStep(reject.Table, reject.Opens)
	f.Measured = reject.Reason()
	if reject.Closes >= 0 {
		f.Consequence = fmt.Sprintf("inserts into %s fail while the change runs", reject.Table)
		f.Cause = fmt.Sprintf("They fail from %s until %s.", c.Steps[reject.Opens], c.Steps[reject.Closes])
		f.Fix = "Make the change in one statement, such as EXCHANGE TABLES or CREATE OR REPLACE, or check that the clients retry." + c.pauseHint()
		return f
	}
	f.Cause = "Clients of the release before go on writing until they are deployed again."
	if reject.Retyped {
		f.Consequence = fmt.Sprintf("%s refuses values that running clients may still insert", reject.Table)
		f.Fix = "Deploy clients that send only what the new type takes, and then change it." + c.pauseHint()
		return f
	}
	f.Cause = sentences(f.Cause, c.oldQueriesOn(reject.Table))
	f.Consequence = fmt.Sprintf("running clients can no longer insert into %s", reject.Table)
	before := c.Base.Get(reject.Table)
	if after := c.Head.Get(reject.Table); after != nil && after.TakesInserts() {
		gone := slices.DeleteFunc(before.InputColumns(), func(name string) bool { return slices.Contains(after.InputColumns(), name) })
		if len(gone) > 0 {
			f.Consequence = fmt.Sprintf("running clients that name %s can no longer insert into %s", list(gone), reject.Table)
		}
	}
	f.Fix = "Deploy clients that do without the old name first, and take it away in a later change." + c.pauseHint()
	return f
}

// pauseHint ends the fix of a finding that stopped clients would not have.
func (c *Case) pauseHint() string {
	return fmt.Sprintf(" If clients are stopped while the steps run, merge this into %s first: writers: paused", c.Change.ConfigFile)
}
