package check

import (
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/internal/scenario/trial"
	"chgate/internal/sql/ddl"
)

// steps are the migrations, then the plan, and then what a declared file does to rows.
func (m *Model) steps(change *source.Change) []step.Step {
	return slices.Concat(step.All(m.Migrations), m.Plan, step.All(change.Loose))
}

// newCase cuts the model down to the pipelines that the change touches. It includes the objects that are known only by their text.
func (m *Model) newCase(change *source.Change) *rules.Pass {
	c := &rules.Pass{Source: change, Steps: m.steps(change), BaseFaults: m.BaseFaults, HeadFaults: m.HeadFaults, History: m.History}
	c.Base, c.Head, c.Diff = m.withUnapplied(change)
	linking := slices.Clone(c.Steps)
	for _, fault := range m.HeadFaults {
		linking = append(linking, fault.Step)
	}
	c.Pipelines = scope.NewPipelines(linking, c.Base, c.Head)
	touched := map[scope.Pipeline]bool{}
	for _, change := range c.Diff {
		touched[c.Pipelines.Of(change.Name())] = true
	}
	for _, s := range c.Steps {
		for _, name := range s.Objects() {
			touched[c.Pipelines.Of(name)] = true
		}
		if c.Pipelines.OfStep(s) == scope.Every {
			for _, o := range schema.Filter(c.Base.Objects(), func(o *schema.Object) bool { return s.ActsOn(o.Name) }) {
				touched[c.Pipelines.Of(o.Name)] = true
			}
		}
	}
	keep := func(o *schema.Object) bool { return touched[c.Pipelines.Of(o.Name)] }
	c.Base, c.Head = c.Base.Only(keep), c.Head.Only(keep)
	return c
}

// toRehearse leaves out of a case what the sandbox cannot run: the pipelines with a statement that the head newly gets refused.
func (m *Model) toRehearse(c *rules.Pass) trial.Input {
	refused := map[scope.Pipeline]bool{}
	for _, fault := range m.HeadFaults {
		inBase := slices.ContainsFunc(m.BaseFaults, func(old deploy.Fault) bool { return old.Statement.SQL == fault.Statement.SQL })
		if !fault.Tolerated && !inBase {
			refused[c.Pipelines.Of(fault.Object)] = true
		}
	}
	in := trial.Input{Change: c.Source, Changes: m.Changes, Steps: c.Steps, Pipelines: c.Pipelines, Still: map[scope.Pipeline]bool{}}
	for _, fault := range m.BaseFaults {
		if !fault.Tolerated && m.Base.Get(fault.Object) == nil {
			in.Unapplied = append(in.Unapplied, fault.Object)
		}
	}
	for i, s := range c.Steps {
		// A statement that names nothing, such as SYSTEM FLUSH LOGS, is only parsed, and that has been done.
		if objects := s.Objects(); len(objects) > 0 && !refused[c.Pipelines.Of(objects[0])] {
			in.Runs = append(in.Runs, i)
		}
	}
	for _, pair := range slices.Concat(rules.SharedGroups(m.Base), rules.SharedGroups(m.Head)) {
		in.Still[c.Pipelines.Of(pair[0].Name)] = true
	}
	runs := func(name ddl.Name, judged *schema.Schema) bool {
		return judged.Get(name) != nil && !refused[c.Pipelines.Of(name)]
	}
	in.Base = m.Base.Only(func(o *schema.Object) bool { return runs(o.Name, c.Base) })
	in.Head = m.Head.Only(func(o *schema.Object) bool { return runs(o.Name, c.Head) })
	in.WholeBase, in.WholeHead = m.Base, m.Head
	return in
}
