package rules

import (
	"fmt"
	"slices"

	"chgate/internal/config"
	"chgate/internal/source"
)

var migrationOutOfOrder = &Rule{
	Name: "migration-out-of-order", Level: config.Error,
	Summary: "A new migration sorts before one that the base has, or repeats its version",
	find: func(c *Case) []Finding {
		var findings []Finding
		for _, m := range c.Change.Misordered {
			// A squash stands where the files that it replaces stood.
			if c.Squashed && slices.ContainsFunc(c.Change.Edited, func(e source.Edit) bool { return e.Removed }) {
				break
			}
			f := Finding{
				Place:       source.Place{File: m.File, Line: 1},
				Consequence: fmt.Sprintf("a server that has run %s may never run %s", m.Other, m.File),
				Cause:       "The new migration sorts before one that is deployed.",
				Fix:         "Give it a version after the last migration's.",
			}
			if m.Repeats {
				f.Cause = "The two have the same version."
			}
			for _, s := range slices.Backward(c.Change.Migrations) {
				if s.File == m.File {
					f.Place, f.allowSites = s.Place, append(f.allowSites, s)
				}
			}
			findings = append(findings, f)
		}
		return findings
	},
}
