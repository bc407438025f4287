package rules

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/tally"
)

var messagesDuplicated = &Rule{
	Name: "messages-duplicated", Level: config.Error,
	Summary:   "A table stores messages twice, though no position is lost",
	symptomOf: []*Rule{groupShared, positionReset, positionAtRisk, backlogAbandoned, backlogUnreadable, ingestionStalled},
	find:      allOf(trafficStoredTwice, storedRowsDoubled),
}

// trafficStoredTwice finds the sinks that get messages or inserted rows twice, during the change or from then on.
func trafficStoredTwice(p *Pass) []Finding {
	findings := republishingSteps(p)
	for _, trip := range duplicatingTrips(p) {
		if backfillsNewTable(p, trip) {
			continue
		}
		f := p.at(trip.Sink, "")
		if steps := p.migrationSteps(append(schema.Names(p.Head.Upstream(trip.Sink)), trip.Sink)...); len(steps) > 0 {
			f = p.atStep(trip.Sink, steps[0])
		}
		if change, ok := p.culprit(trip.Sink, func(change diff.Change) bool { return change.Before == nil }); ok {
			f.Place = change.After.Place()
		}
		if hasSecondRoute(p, trip) {
			f.Consequence = fmt.Sprintf("%s will store every %s twice", trip.Sink, noun(trip))
			f.Measured = "the head stores two rows wherever the base stores one" + fateOfCopies(p, trip.Sink) + "."
			f.Fix = "Remove one of the two routes to the table, or give each a filter that excludes the other's rows."
		} else {
			f.Consequence = fmt.Sprintf("%s stores some %ss twice during the change", trip.Sink, noun(trip))
			f.Measured = storedTwice(p, trip) + "."
			f.Fix = "Change a view with MODIFY QUERY, or stop the stream table while two routes to the table exist."
			if trip.Clients {
				f.Fix = "Change a view with MODIFY QUERY, so that two routes to the table never exist."
				f.Workaround = pauseHint(p)
			}
			blameCopy(p, &f, trip)
			blameSameShards(p, &f)
		}
		findings = append(findings, f)
	}
	return findings
}

// republishedSinks are the sinks of a stream table that a step copies back into that table.
func republishedSinks(p *Pass, s step.Step) []*schema.Object {
	if queue := p.Head.Get(s.Object); queue == nil || queue.Stream == nil || !s.Does(step.Copies) {
		return nil
	}
	return lists.Where(p.Head.Sinks(s.Object), func(sink *schema.Object) bool { return mentions(s, sink.Name) })
}

// republishingSteps are judged from the statement: the sandbox never inserts into a stream table.
func republishingSteps(p *Pass) []Finding {
	var findings []Finding
	for i, s := range p.Steps {
		for _, sink := range republishedSinks(p, s) {
			f := p.atStep(sink.Name, i)
			f.Consequence = fmt.Sprintf("%s will store its own rows a second time", sink.Name)
			f.Cause = fmt.Sprintf("An INSERT into %s publishes the rows, and the table then consumes them.", s.Object)
			f.Fix = "Insert into the table that is to get the rows, and not into the stream table."
			findings = append(findings, f)
		}
	}
	return findings
}

// blameSameShards explains a finding on doubled rows, if a step copies its table into itself by way of a Distributed table.
func blameSameShards(p *Pass, f *Finding) {
	catalog := p.catalog()
	for i, s := range p.Steps {
		catalog.Follow(s)
		if from, local, copies := catalog.Copied(s); copies && from == local && local == f.Object {
			read, written := catalog.Sources(s)[0].Name, s.Stmt.Name()
			if read == written {
				continue
			}
			at := p.atStep(local, i)
			f.Place, f.allowSites = at.Place, append(f.allowSites, at.allowSites...)
			f.Consequence = fmt.Sprintf("%s will store its rows a second time", local)
			f.Cause = fmt.Sprintf("%s and %s both stand for %s, so the copy writes to the table that it reads.",
				read, written, local)
			f.Fix = "A Distributed table holds no rows, so a new one needs no copy. " +
				"To move rows between shards, copy them to a new local table."
		}
	}
}

func storedRowsDoubled(p *Pass) []Finding {
	var findings []Finding
	for _, loss := range lossesOf(p, survival.RowsDoubled) {
		isCounted := slices.ContainsFunc(duplicatingTrips(p), func(trip tally.Trip) bool {
			return trip.Sink == loss.Holder && !backfillsNewTable(p, trip)
		})
		repeatsAbove := slices.ContainsFunc(lossesOf(p, survival.RowsDoubled), func(above survival.Loss) bool {
			return above.Step == loss.Step && p.isAbove(above.Table, loss.Table)
		})
		// A rollup may grow to what its views compute.
		if isCounted || repeatsAbove || slices.Contains(p.Evidence.Rollups.Balanced, loss.Holder) {
			continue
		}
		f := atLoss(p, loss, "")
		f.Consequence = fmt.Sprintf("stored rows of %s are stored twice", loss.Table)
		f.Measured = fmt.Sprintf("%d of %d seeded rows were there again, such as %s.",
			loss.Rows, loss.Seeded, showRow(loss.Before))
		if !slices.Equal(loss.Before, loss.After) {
			f.Consequence, f.Measured = fmt.Sprintf("stored rows of %s are counted twice", loss.Table), showChange(loss)
		}
		f.Fix = "Copy each row once. Let no two conditions overlap. A view reads every INSERT into its source, " +
			"so put old rows back with ATTACH PARTITION … FROM, which no view sees."
		if p.isWritten(loss.Step) {
			f.Cause = fmt.Sprintf("%s brings rows that the table already has.", p.Steps[loss.Step])
		}
		findings = append(findings, f)
	}
	for _, loss := range lossesOf(p, survival.RowsRevived) {
		f := atLoss(p, loss, "ENGINE")
		f.Consequence = fmt.Sprintf("rows of %s that were replaced or cancelled come back for good", loss.Table)
		f.Cause = "The copy takes the rows that no merge has removed yet, and the new table's engine never will."
		f.Measured, f.Fix = fmt.Sprintf("%s was there again.", showRow(loss.Before)), "Read the old table with FINAL."
		// Report only a copy that a migration makes. The author cannot change how chgate's own plan copies.
		if p.isWritten(loss.Step) {
			findings = append(findings, f)
		}
	}
	return findings
}
