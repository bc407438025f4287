package rules

import "chgate/internal/project/config"

var valuesChanged = &Rule{
	Name: "values-changed", Level: config.Warning,
	Summary:   "The same message now stores another value in an existing column",
	symptomOf: []*Rule{groupShared, backlogUnreadable, ingestionStalled},
	find: func(c *Case) []Finding {
		return c.valueFindings(false, "%s will store other values for the same messages",
			"If that is meant, check that queries can read old and new rows together, or update the old rows.")
	},
}
