package check

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/check/version"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/report"
)

func newReport(change *source.Change) *report.Report {
	r := &report.Report{Version: report.Version, Chgate: version.String()}
	for _, layout := range change.Layouts {
		r.Layouts = append(r.Layouts, report.Layout(layout))
	}
	return r
}

func unchanged(change *source.Change, findings []rules.Finding) *report.Report {
	r := newReport(change)
	r.Findings = mergeFindings([]*run{{findings: findings}})
	r.Verdict = verdict(r.Findings, change.Policy.FailOn)
	return r
}

// merge makes one report of every server's review. Changes and plan are those of the last server that accepts the head.
func merge(change *source.Change, runs []*run) *Result {
	r := newReport(change)
	chosen := runs[len(runs)-1]
	for _, run := range runs {
		if !slices.ContainsFunc(run.HeadFaults, func(f deploy.Fault) bool { return !f.Tolerated }) {
			chosen = run
		}
		r.Servers = append(r.Servers, run.server)
		for _, trip := range run.judged.Evidence.Traffic.Trips {
			if !run.shows(trip) {
				continue
			}
			var sources []string
			for _, name := range trip.Sources {
				sources = append(sources, name.String())
			}
			r.RoundTrips = append(r.RoundTrips, report.RoundTrip{
				Server: run.server.Requested, Source: strings.Join(sources, ", "), Sink: trip.Sink.String(),
				Sent: trip.Sent, Delivered: trip.Delivered, Duplicated: trip.Duplicated, Lost: trip.Lost,
				Filtered: trip.Filtered(), Stalled: trip.Stalled, Clients: trip.Clients,
			})
		}
	}
	r.Changes, r.Notes, r.NeedsPlan = chosen.withUses(chosen.changes()), chosen.notes(), chosen.needsPlan()
	steps := chosen.withOffsetCopies()
	r.Plan, r.Coverage, r.WritersToStop = chosen.shownPlan(steps), chosen.coverage(r.Changes), writersToStop(steps)
	r.Findings = mergeFindings(runs)
	r.Edges = chosen.edges(r.Findings)
	r.Verdict = verdict(r.Findings, change.Policy.FailOn)
	return &Result{Report: r, Model: chosen.Model, Steps: steps}
}

func writersToStop(steps []step.Step) []string {
	var tables []string
	for _, s := range steps {
		for _, name := range s.Stops {
			tables = append(tables, name.String())
		}
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// withOffsetCopies is the plan with the cure for each renamed group in its place. The rehearsal
// leaves those steps out, to show what happens without them.
func (r *run) withOffsetCopies() []step.Step {
	steps := slices.Clone(r.judged.Steps)
	for _, c := range r.Changes {
		resets := slices.ContainsFunc(r.findings, func(f rules.Finding) bool {
			return f.Rule.Name == "position-reset" && f.Object == c.Name() && f.Allowed == ""
		})
		if !resets || c.Before == nil || c.After == nil || c.Before.Stream == nil || c.After.Stream == nil || c.Before.Stream.Group() == c.After.Stream.Group() {
			continue
		}
		dropped := slices.IndexFunc(steps, func(s step.Step) bool { return !s.IsWritten() && s.Object == c.Before.Name && s.Does(step.Drops) })
		if command := stream.CopyOffsets(c.Before.Stream.Group(), c.After.Stream.Group()); dropped >= 0 {
			steps = slices.Insert(steps, dropped+1, step.Manual(c.Name(), "To keep the position, run here: "+command))
		}
	}
	return steps
}

func (r *run) notes() []string {
	notes := sampleNotes(r.judged.Evidence.Messages.BadSamples)
	for _, o := range r.judged.Head.Objects() {
		switch {
		case slices.Contains(r.judged.Evidence.Traffic.StandIns, o.Name):
			notes = append(notes, fmt.Sprintf("%s: a Kafka table in the same format stands in for %s, so its position is judged by rule.", o.Name, o.Engine.Name))
		case o.StandIn != "":
			notes = append(notes, fmt.Sprintf("%s: %s.", o.Name, o.StandIn))
		}
		if o.Stream != nil && r.judged.Target.Format(o.Stream) != o.Stream.Format() {
			notes = append(notes, fmt.Sprintf("%s: JSONEachRow stands in for %s, which this server lacks.", o.Name, o.Stream.Format()))
		}
	}
	if note := r.judged.ClusterNote(); note != "" {
		notes = append(notes, note)
	}
	return append(notes, r.judged.Survey.Notes(r.judged.Source.Production.Path, r.judged.Source.Date)...)
}

// needsPlan names a queue for which the usual recipe, of detaching and attaching its views, would lose messages.
func (r *run) needsPlan() string {
	for _, release := range r.judged.Evidence.Steps.Released {
		if views := len(r.Head.Next(release.Name)); views > 1 && release.By.File == "" {
			return fmt.Sprintf("%s has %d views. In another order, one of them can consume messages that the others never see.", release.Name, views)
		}
	}
	return ""
}

func verdict(findings []report.Finding, failOn config.Level) report.Verdict {
	for _, f := range findings {
		if f.Allowed == "" && failOn != config.Never && (f.Severity == report.Error || f.Severity == report.Warning && failOn == config.Warning) {
			return report.Fail
		}
	}
	return report.Pass
}
