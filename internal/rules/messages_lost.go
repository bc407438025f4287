package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/project/config"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
)

var messagesLost = &Rule{
	Name: "messages-lost", Level: config.Error,
	Summary:   "Between the steps of the change, a table misses messages or inserted rows that base and head would both store",
	symptomOf: []*Rule{readerBroken, groupShared, positionReset, positionAtRisk, backlogAbandoned, backlogUnreadable, ingestionStalled, destructiveChange},
	onWayBack: true,
	find: func(p *Pass) []Finding {
		trips := slices.DeleteFunc(slices.Clone(p.Evidence.Traffic.Trips), func(t tally.Trip) bool { return t.Lost == 0 || p.explained(t.Sink) })
		slices.SortStableFunc(trips, func(a, b tally.Trip) int {
			return cmp.Or(a.Gap.Opens-b.Gap.Opens, len(p.andBelow(b.Sink))-len(p.andBelow(a.Sink)))
		})
		// Gaps that touch are one cause: detaching two views, one after the other, opens one for each.
		var groups [][]tally.Trip
		for _, trip := range trips {
			i := slices.IndexFunc(groups, func(group []tally.Trip) bool {
				return slices.ContainsFunc(group, func(earlier tally.Trip) bool {
					return p.Pipelines.Of(earlier.Sink) == p.Pipelines.Of(trip.Sink) && (earlier.Gap.Closes < 0 || trip.Gap.Opens <= earlier.Gap.Closes)
				})
			})
			if i < 0 {
				i, groups = len(groups), append(groups, nil)
			}
			groups[i] = append(groups[i], trip)
		}
		findings := limitFindings(p)
		for _, group := range groups {
			findings = append(findings, lostInGaps(p, group))
		}
		return findings
	},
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
	for _, step := range p.Steps {
		if step.IsWritten() && p.Pipelines.OfStep(step) == p.Pipelines.Of(f.Object) {
			f.allowSites = append(f.allowSites, step.Source)
		}
	}
	f.Consequence = fmt.Sprintf("messages that arrive during the change never reach %s", list(sinks))
	f.Cause, f.Measured = strings.Join(causes, "\n"), strings.Join(counts, "; ")+"."
	f.Fix = "Keep the stream table from consuming while any of its routes is incomplete: change a view with MODIFY QUERY, or stop the table itself first and start it last."
	if trips[0].Clients {
		f.Consequence = fmt.Sprintf("rows that clients insert during the change never reach %s", list(sinks))
		f.Fix = "Leave no moment without a route: change a view with MODIFY QUERY, create a view before its backfill, and swap tables before the copy." + pauseHint(p)
	}
	f.aliases, f.OffersPlan = sinks, p.migrates(f.Object)
	return f
}

// newLimits are the views that the change gives a LIMIT. Rows cannot show one, since it depends on the size of production's blocks.
func newLimits(p *Pass) []diff.Change {
	return slices.DeleteFunc(slices.Clone(p.Diff), func(change diff.Change) bool {
		view := change.After
		if view == nil || view.Trigger() == (ddl.Name{}) || !view.View.Known() || !view.View.Query.CutsRows() {
			return true
		}
		return change.Before != nil && change.Before.View.Known() && slices.Equal(change.Before.View.Limit, view.View.Limit)
	})
}

func limitFindings(p *Pass) []Finding {
	var findings []Finding
	for _, change := range newLimits(p) {
		f := p.at(change.Name(), "LIMIT")
		f.Consequence = fmt.Sprintf("%s drops the rows of each block that are past its LIMIT", change.Name())
		f.Cause = "A materialized view sees one inserted block at a time, so its LIMIT counts the rows of that block and not of the table."
		f.Fix, f.reach = "Take the LIMIT out of the view, and put it in the queries that read the table.", p.andBelow(change.Name())
		findings = append(findings, f)
	}
	return findings
}
