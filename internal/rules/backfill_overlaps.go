package rules

import (
	"fmt"
	"slices"

	"chgate/internal/project/config"
)

var backfillOverlaps = &Rule{
	Name: "backfill-overlaps", Level: config.Warning,
	Summary:   "A new table's backfill copies rows that its view has already written",
	symptomOf: append(slices.Clip(messagesDuplicated.symptomOf), rollupMismatch),
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, trip := range duplicatingTrips(p) {
			if backfillsNewTable(p, trip) {
				f := Finding{Object: trip.Sink, Measured: storedTwice(p, trip) + "."}
				f.Consequence = fmt.Sprintf("the new table %s starts with some rows twice", trip.Sink)
				if trip.NewTotal != "" {
					f.Consequence = fmt.Sprintf("the new total %s starts with some rows counted twice", countedIn(trip))
				}
				blameCopy(p, &f, trip)
				findings = append(findings, f)
			}
		}
		return findings
	},
}
