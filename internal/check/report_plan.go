package check

import (
	"fmt"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/rules"
	"chgate/report"
)

// shownPlan is the steps as the report has them, each with what was tried on its objects.
func (r *Rehearsal) shownPlan(steps []step.Step) []report.Step {
	var shown []report.Step
	for _, s := range steps {
		if s.Origin == step.Simulated {
			continue
		}
		line := s.Show()
		var tried []report.Trial
		for _, name := range subjects(s) {
			tried = append(tried, r.Pass.TriedOn(name)...)
		}
		if s.Origin != step.ByHand {
			line.Tried = report.TrialsOf(tried...)
		}
		if i := slices.IndexFunc(r.Gaps, func(gap rules.Finding) bool { return gap.IsAt(s) }); i >= 0 {
			line.Gap = r.Gaps[i].Consequence
		}
		shown = append(shown, line)
	}
	return shown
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
func (r *Rehearsal) withOffsetCopies() []step.Step {
	steps := slices.Clone(r.Pass.Steps)
	for _, c := range r.Model.Changes {
		resetsIt := func(f rules.Finding) bool {
			return f.Rule.Name == "position-reset" && f.Object == c.Name() && f.Allowed == ""
		}
		if !renamesGroup(c) || !slices.ContainsFunc(r.Findings, resetsIt) {
			continue
		}
		dropsIt := func(s step.Step) bool { return !s.IsWritten() && s.Object == c.Before.Name && s.Does(step.Drops) }
		if dropped := slices.IndexFunc(steps, dropsIt); dropped >= 0 {
			command := stream.CopyOffsets(c.Before.Stream.Group(), c.After.Stream.Group())
			steps = slices.Insert(steps, dropped+1, step.Manual(c.Name(), "To keep the position, run here: "+command))
		}
	}
	return steps
}

func renamesGroup(c diff.Change) bool {
	staysStream := c.Before != nil && c.After != nil && c.Before.Stream != nil && c.After.Stream != nil
	return staysStream && c.Before.Stream.Group() != c.After.Stream.Group()
}

// needsPlan names a queue for which the usual recipe, of detaching and attaching its views, would lose messages.
func (r *Rehearsal) needsPlan() string {
	for _, release := range r.Pass.Evidence.Steps.Released {
		if views := len(r.Model.Head.Next(release.Name)); views > 1 && release.By.File == "" {
			return fmt.Sprintf("%s has %d views. In another order, one of them can consume messages that the others never see.", release.Name, views)
		}
	}
	return ""
}
