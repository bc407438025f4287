package rules

import (
	"fmt"

	"chgate/internal/model/diff"
	"chgate/internal/project/config"
	"chgate/internal/rows/tally"
)

var backfillOverlaps = &Rule{
	Name: "backfill-overlaps", Level: config.Warning,
	Summary:   "A new table's backfill copies rows that its view has already written",
	symptomOf: messagesDuplicated.symptomOf,
	find: func(c *Case) []Finding {
		var findings []Finding
		for _, trip := range c.duplicatingTrips() {
			if c.backfillsNewTable(trip) {
				f := Finding{Object: trip.Sink, Measured: c.storedTwice(trip) + "."}
				f.Consequence = fmt.Sprintf("the new table %s starts with some rows twice", trip.Sink)
				c.blameCopy(&f, trip)
				findings = append(findings, f)
			}
		}
		return findings
	},
}

// backfillsNewTable reports whether the copies are in a table that can simply be filled again.
func (c *Case) backfillsNewTable(trip tally.Trip) bool {
	return diff.Predecessor(c.Base, c.Head, c.Head.Get(trip.Sink)) == nil && c.blameCopy(&Finding{Object: trip.Sink}, trip)
}
