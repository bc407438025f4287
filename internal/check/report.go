package check

import (
	"strings"

	"chgate/internal/check/version"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/report"
)

func newReport(files *source.Change) *report.Report {
	r := &report.Report{Version: report.Version, Chgate: version.String()}
	for _, layout := range files.Layouts {
		r.Layouts = append(r.Layouts, report.Layout(layout))
	}
	return r
}

// description is the part of a report that says what the change is, and what was tried. One server gives it for all.
func (r *Rehearsal) description(steps []step.Step) *report.Report {
	described := newReport(r.subject.reachable())
	described.Changes = r.withUses(r.changes())
	described.Coverage = r.coverage(described.Changes)
	described.Plan, described.WritersToStop, described.NeedsPlan = r.shownPlan(steps), writersToStop(steps), r.needsPlan()
	described.Notes = r.notes()
	return described
}

// outcome is the part of a report that each server adds.
func (r *Rehearsal) outcome() *report.Report {
	return &report.Report{Servers: []report.Server{r.Server}, Findings: r.shownFindings(), RoundTrips: r.roundTrips()}
}

func (r *Rehearsal) roundTrips() []report.RoundTrip {
	var trips []report.RoundTrip
	for _, trip := range r.Pass.Evidence.Traffic.Trips {
		if !r.shows(trip) {
			continue
		}
		var sources []string
		for _, name := range trip.Sources {
			sources = append(sources, name.String())
		}
		trips = append(trips, report.RoundTrip{
			Server: r.Server.Requested, Source: strings.Join(sources, ", "), Sink: trip.Sink.String(),
			Sent: trip.Sent, Delivered: trip.Delivered, Duplicated: trip.Duplicated, Lost: trip.Lost,
			Filtered: trip.Filtered(), Stalled: trip.Stalled, Clients: trip.Clients,
		})
	}
	return trips
}
