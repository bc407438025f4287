package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var messagesLost = &Rule{
	Name: "messages-lost", Level: config.Error,
	Summary: "Between the steps of the change, a table misses messages or inserted rows that base and head would both store",
	symptomOf: []*Rule{
		readerBroken, groupShared, positionReset, positionAtRisk, backlogAbandoned, backlogUnreadable, ingestionStalled,
		destructiveChange,
	},
	onWayBack: true,
	find:      allOf(limitFindings, lostBetweenSteps, filesGivenUp),
}

// lostBetweenSteps makes one finding of the gaps that touch. Detaching two views, one after the other, opens a gap for each.
func lostBetweenSteps(p *Pass) []Finding {
	trips := lists.Where(p.Evidence.Traffic.Trips, func(trip tally.Trip) bool { return trip.Lost > 0 && !p.explained(trip.Sink) })
	// Of gaps that open together, the one furthest upstream leads.
	slices.SortStableFunc(trips, func(a, b tally.Trip) int {
		return cmp.Or(a.Gap.Opens-b.Gap.Opens, len(p.andBelow(b.Sink))-len(p.andBelow(a.Sink)))
	})
	var groups [][]tally.Trip
	for _, trip := range trips {
		isStillOpen := func(earlier tally.Trip) bool {
			return p.samePipeline(earlier.Sink, trip.Sink) && (earlier.Gap.Closes < 0 || trip.Gap.Opens <= earlier.Gap.Closes)
		}
		i := slices.IndexFunc(groups, func(group []tally.Trip) bool { return slices.ContainsFunc(group, isStillOpen) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], trip)
	}
	var findings []Finding
	for _, group := range groups {
		findings = append(findings, lostInGaps(p, group))
	}
	return findings
}

func lostInGaps(p *Pass, trips []tally.Trip) Finding {
	f := p.atStep(trips[0].Sink, trips[0].Gap.Opens)
	var sinks []ddl.Name
	var counts, causes []string
	for i, trip := range trips {
		sinks = append(sinks, trip.Sink)
		counts = append(counts, neverReached(trip))
		if trip.Gap.Opens < 0 || i > 0 && *trip.Gap == *trips[i-1].Gap {
			continue
		}
		cause := "The gap opens with " + p.Steps[trip.Gap.Opens].String()
		if *trips[0].Gap != *trips[len(trips)-1].Gap {
			cause = fmt.Sprintf("For %s, the gap opens with %s", trip.Sink, p.Steps[trip.Gap.Opens].String())
		}
		if trip.Gap.Closes >= 0 {
			cause += " and closes with " + p.Steps[trip.Gap.Closes].String()
		}
		causes = append(causes, cause+".")
	}
	// The order of the steps is the cause, so a line counts on any of them.
	f.allowSites = append(f.allowSites, p.statementsAt(p.migrationsIn(f.Object))...)
	f.Consequence = fmt.Sprintf("messages that arrive during the change never reach %s", words.List(sinks))
	f.Cause, f.Measured = strings.Join(causes, "\n"), strings.Join(counts, "; ")+"."
	f.Fix = "Keep the stream table from consuming while any of its routes is incomplete: change a view with MODIFY " +
		"QUERY, or stop the table itself first and start it last."
	if trips[0].Clients {
		f.Consequence = fmt.Sprintf("rows that clients insert during the change never reach %s", words.List(sinks))
		f.Fix = "Change a view in place: ALTER its target first, and then the view with MODIFY QUERY, which leaves no gap."
		copies := func(s step.Step) bool { return s.Does(step.Copies) }
		if slices.ContainsFunc(p.StepsAt(p.migrationsIn(f.Object)), copies) {
			f.Fix = markerAdvice
		}
		f.Workaround = pauseHint(p)
	}
	f.aliases = sinks
	return f
}

// filesGivenUp finds the tables on a bucket that fail for a while. A stand-in showed the failure, so the loss is inferred.
func filesGivenUp(p *Pass) []Finding {
	var findings []Finding
	for _, stall := range p.Evidence.Traffic.GivenUp {
		f := p.atStep(stall.Queue, stall.Step)
		f.Consequence = fmt.Sprintf("files that %s reads during the change are given up for good", stall.Queue)
		f.Cause = "From this step until a later one, every batch fails: " + stall.Reason() +
			"\nThe table marks a file as failed once its loading_retries are spent, and does not read it again."
		f.Fix = "Order the steps so that no view fails between them, or detach the table first and attach it last."
		f.allowSites = append(f.allowSites, p.statementsAt(p.migrationsIn(f.Object))...)
		f.reach = p.andBelow(stall.Queue)
		findings = append(findings, f)
	}
	return findings
}

func limitFindings(p *Pass) []Finding {
	var findings []Finding
	for _, change := range newLimits(p) {
		f := p.at(change.Name(), "LIMIT")
		f.Consequence = fmt.Sprintf("%s drops the rows of each block that are past its LIMIT", change.Name())
		f.Cause = "A materialized view sees one inserted block at a time, " +
			"so its LIMIT counts the rows of that block and not of the table."
		f.Fix = "Take the LIMIT out of the view, and put it in the queries that read the table."
		f.reach = p.andBelow(change.Name())
		findings = append(findings, f)
	}
	return findings
}
