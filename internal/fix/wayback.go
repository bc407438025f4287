package fix

import (
	"context"
	"errors"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/plan"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/rows/trace"
	"chgate/internal/rules"
	"chgate/internal/scenario"
	"chgate/internal/sql/ddl"
)

// RollbackFailed is the rule on ways back.
const RollbackFailed = "rollback-failed"

func wayBackFaults(_ pipeline, findings []rules.Finding) []rules.Finding {
	return ofRules(findings, RollbackFailed)
}

// planWayBack replaces the down statements of each faulty pipeline by the plan from its migrated schema to the one before.
func planWayBack(ctx context.Context, d *draft) error {
	for _, way := range d.Evidence.Rollback {
		var faulty []ddl.Name
		for _, failure := range way.Refused {
			faulty = append(faulty, way.Downs[failure.Step].Object)
		}
		for _, missed := range way.Missed {
			faulty = append(faulty, missed.Name())
		}
		for _, f := range d.Solves {
			if slices.ContainsFunc(way.Downs, func(s step.Step) bool { return f.Place == s.Source.Place }) {
				faulty = append(faulty, f.Object)
			}
		}
		done := map[scope.Pipeline]bool{}
		for _, name := range faulty {
			if d.id = d.Pipelines.Of(name); done[d.id] {
				continue
			}
			done[d.id] = true
			if err := d.replan(ctx, way); err != nil {
				return err
			}
		}
	}
	d.sayf("The way back runs, and leaves the schema as it was.")
	return nil
}

func (d *draft) replan(ctx context.Context, way scenario.WayBack) error {
	isUndone := func(i int) bool {
		return slices.ContainsFunc(way.Ups, func(up step.Step) bool { return up.Source.Slot() == d.Steps[i].Source.Slot() })
	}
	undone := lists.Where(d.written(), isUndone)
	earlier := lists.Where(d.written(), func(i int) bool { return len(undone) > 0 && i < undone[0] })
	before, err := d.schemaAfter(ctx, earlier, nil)
	if err != nil {
		return err
	}
	after, err := d.schemaAfter(ctx, slices.Concat(earlier, undone), nil)
	if err != nil {
		return err
	}
	planned, obstacle := plan.Back(before, after, d.same(ctx))
	if obstacle != "" {
		return errors.New(obstacle)
	}
	if err := needsPerson(planned); err != nil {
		return err
	}
	o := overlay{whyRemoved: "The way back does not need it."}
	var accepted []step.Step
	for i, s := range way.Downs {
		if !slices.ContainsFunc(s.Objects(), func(name ddl.Name) bool { return d.Pipelines.Of(name) == d.id }) {
			continue
		}
		if o.own = append(o.own, s); !slices.ContainsFunc(way.Refused, func(f trace.Failure) bool { return f.Step == i }) {
			accepted = append(accepted, s)
		}
	}
	speller := d.newSpeller(planned)
	for _, s := range planned {
		l := speller.line(s)
		if at := slices.IndexFunc(accepted, func(own step.Step) bool { return takesAwayTheSame(s, own) }); at >= 0 {
			l.text, l.Why = accepted[at].Source.Written(), ""
			l.own = slices.IndexFunc(o.own, func(own step.Step) bool { return own.Source.Slot() == accepted[at].Source.Slot() })
		}
		if len(o.own) == 0 {
			d.addAfter(way.Downs[len(way.Downs)-1].Source, commented(l.Why, l.text))
		}
		o.lines = append(o.lines, l)
	}
	if o.corresponds = func(l line, i int) bool { return doesTheSame(l.Step, o.own[i]) }; len(o.own) > 0 {
		d.lay(o)
	}
	return nil
}

// takesAwayTheSame reports whether two steps each drop one object or column, and the same one. A statement with
// a kind that the server does not know, such as DROP MATERIALIZED VIEW, may not have been reached, and never counts.
func takesAwayTheSame(planned, own step.Step) bool {
	dropsOne := func(s step.Step) bool { return len(s.Effects) == 1 && s.Does(step.Drops, step.DropsColumn) }
	return dropsOne(planned) && dropsOne(own) && doesTheSame(planned, own) && own.Stmt.Kind != ddl.MaterializedView
}
