package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
	"chgate/report"
)

// positionRisk is a lost position, with what production's offsets say of it.
type positionRisk struct {
	stream.Risk
	production string
	// unavailable, if set, says why there are no offsets for it.
	unavailable error
}

// positionRisks follows the base's positions into the head. Each of the three rules on positions reports one outcome.
func positionRisks(p *Pass) []positionRisk {
	var base, head []stream.Reader
	for _, o := range p.Base.Streams() {
		// A table that views only write to has no position.
		if idle := len(p.Base.Next(o.Name)) == 0; !idle || len(p.Base.Prev(o.Name)) == 0 {
			base = append(base, baseReader(p, o, idle))
		}
	}
	for _, o := range p.Head.Streams() {
		if len(p.Head.Next(o.Name)) > 0 || len(p.Head.Prev(o.Name)) == 0 {
			head = append(head, stream.Reader{Table: o.Stream, Sinks: schema.Names(p.Head.Sinks(o.Name)),
				Idle: len(p.Head.Next(o.Name)) == 0})
		}
	}
	var risks []positionRisk
	for _, risk := range stream.Risks(base, head) {
		if risk.Before.Idle {
			if risk.Outcome == stream.Abandoned || risk.After == nil || risk.Field == "" {
				continue
			}
			risk.Outcome = stream.AtRisk
			risk.Cause += " No view in the repository reads the table, so it may have no position to lose."
		}
		risks = append(risks, positionRisk{Risk: risk})
	}
	return risks
}

func baseReader(p *Pass, o *schema.Object, idle bool) stream.Reader {
	reader := stream.Reader{Table: o.Stream, Becomes: o.Name, Idle: idle, Paused: lastViewGoes(p, o.Name) >= 0}
	if after := diff.Successor(p.Base, p.Head, o); after != nil {
		reader.Becomes = after.Name
	}
	for _, sink := range p.Base.Sinks(o.Name) {
		if after := diff.Successor(p.Base, p.Head, sink); after != nil {
			reader.Sinks = append(reader.Sinks, after.Name)
		}
	}
	seen := false
	for _, release := range p.Evidence.Steps.Released {
		if release.Name == o.Name {
			seen = true
			reader.Paused = reader.Paused || release.Detached
			if !release.Detached {
				reader.Dropped, reader.HandedOver = true, reader.HandedOver || release.HandedOver
			}
		}
	}
	// Where the steps could not be run, the change itself says what they would have done.
	if change, ok := p.diffOf(o.Name); ok && !seen {
		reader.Dropped = change.After == nil || change.Class == report.Replace && change.Way() == stream.Recreate
	}
	return reader
}

// lastViewGoes is the step that leaves a table with no view until a later one, or -1.
func lastViewGoes(p *Pass, queue ddl.Name) int {
	attached, known := map[ddl.Name]bool{}, schema.Names(p.Base.Next(queue))
	for _, view := range known {
		attached[view] = true
	}
	for i, step := range p.Steps {
		parsed := step.Stmt
		createsView := parsed.Object != nil && parsed.Object.Trigger() == queue
		attachesView := parsed.Verb == ddl.Attach && slices.Contains(known, parsed.Name())
		switch {
		case createsView || attachesView:
			attached[parsed.Name()] = true
		case (parsed.Verb == ddl.Drop || parsed.Verb == ddl.Detach) && attached[parsed.Name()]:
			if delete(attached, parsed.Name()); len(attached) == 0 && len(p.Head.Next(queue)) > 0 {
				return i
			}
		}
	}
	return -1
}

// interruptingStep is the statement of a migration that drops or pauses a stream table, or -1.
func interruptingStep(p *Pass, queue ddl.Name) int {
	for _, release := range p.Evidence.Steps.Released {
		if release.Name == queue {
			return slices.IndexFunc(p.Steps, func(s step.Step) bool {
				return s.IsWritten() && s.Source.Place == release.By.Place
			})
		}
	}
	return lastViewGoes(p, queue)
}

// positionFindings makes one finding for each table and cause, however many topics it touches.
func positionFindings(p *Pass, outcome stream.Outcome) []Finding {
	var findings []Finding
	var causes []string
	for _, risk := range risksWithOffsets(p) {
		if risk.Outcome != outcome {
			continue
		}
		cause := risk.Before.Name.String() + risk.Cause
		if i := slices.Index(causes, cause); i >= 0 {
			findings[i].Cause += fmt.Sprintf("\nThe same holds for %s %q. %s", risk.Source.Noun, risk.Source.Name,
				risk.production)
			continue
		}
		name := risk.Before.Name
		if risk.After != nil {
			name = risk.After.Name
		}
		f := p.at(name, risk.Field)
		if step := interruptingStep(p, risk.Before.Name); risk.Field == "" && step >= 0 {
			f = p.atStep(f.Object, step)
		}
		f.aliases = append(f.aliases, risk.Before.Name)
		for _, step := range p.migrationSteps(risk.Before.Name) {
			f.allowSites = append(f.allowSites, p.Steps[step].Source)
		}
		f.Consequence, f.Fix = f.Object.String()+" "+risk.Consequence, risk.Fix
		f.Paste = risk.Command
		f.Cause = strings.TrimSpace(risk.Cause + "\n" + risk.production)
		if risk.After != nil && name != risk.Before.Becomes {
			f.Cause = fmt.Sprintf("It takes the %s over from %s. %s", risk.Source.Noun, risk.Before.Name, f.Cause)
		}
		f.reach = append(p.andBelow(name), p.andBelow(risk.Before.Name)...)
		if outcome == stream.Reset && !slices.Contains(p.Evidence.Traffic.StandIns, name) {
			f.Measured = replayCounts(p, name)
		}
		findings, causes = append(findings, f), append(causes, cause)
	}
	return findings
}

// replayCounts says what a table's sinks got twice, or never.
func replayCounts(p *Pass, queue ddl.Name) string {
	var counts []string
	for _, trip := range p.Evidence.Traffic.Trips {
		switch {
		case !slices.Contains(trip.Sources, queue) || trip.Stalled:
		case trip.Duplicated > 0:
			counts = append(counts, storedTwice(p, trip))
		case trip.Lost > 0:
			counts = append(counts, neverReached(trip))
		case trip.Backdated > 0:
			counts = append(counts, fmt.Sprintf("%s of %s came from messages that the base had already consumed",
				words.Plural(trip.Backdated, "row"), trip.Sink))
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return strings.Join(counts, "; ") + "."
}
