// Package change is a schema change as a plain value: its two sides, what differs, and the steps between them.
// A part of a change, its share on another node, its way back and a proposed fix are each another Change.
package change

import (
	"slices"

	"chgate/internal/model/cluster"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/production"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Change is what the scenarios rehearse and the rules judge. Nothing writes to one that New has returned.
type Change struct {
	Base, Head *schema.Schema
	// Diff leads from Base to Head.
	Diff []diff.Change
	// Steps are all of the change's, so that an index means the same step in every part of it.
	Steps []step.Step
	// Pipelines groups the objects that bear on each other.
	Pipelines *scope.Pipelines
	// Source is the project's files: the policy, the migrations, the samples and the server's configuration.
	Source *source.Change
	// Survey is nil without a production file.
	Survey *production.Survey
	// Unapplied are the objects of the base that the server refuses.
	Unapplied []ddl.Name

	// Runs are the indexes of the steps that this change runs, in order.
	Runs []int
	// Timeline follows the base's objects through those steps.
	Timeline *timeline.Timeline
	// Whole is the change that this one is a part of, or else itself. It has the untouched pipelines too.
	Whole *Change
	// Node says which statements a cluster's second node gets. It is nil unless the change is that node's.
	Node *cluster.Share
}

// New completes a change: it works out Runs, Timeline and Whole, and Pipelines unless those are given.
func New(c Change) *Change {
	if c.Pipelines == nil {
		c.Pipelines = scope.NewPipelines(c.Steps, c.Base, c.Head)
	}
	var runs []int
	for i, s := range c.Steps {
		// A statement that names nothing, such as SYSTEM FLUSH LOGS, is only parsed.
		if len(s.Objects()) > 0 {
			runs = append(runs, i)
		}
	}
	whole := c.running(runs)
	whole.Whole = whole
	return whole
}

// running is a copy of the change that runs these steps.
func (c *Change) running(runs []int) *Change {
	next := *c
	// A blank step keeps the indexes of the others, and does nothing.
	followed := make([]step.Step, len(c.Steps))
	for _, i := range runs {
		followed[i] = c.Steps[i]
	}
	next.Runs, next.Timeline = runs, timeline.Of(c.Base, followed)
	return &next
}

// Only is the change to some of its pipelines. Steps on whole databases stay, since they bear on all.
func (c *Change) Only(keep func(scope.Pipeline) bool) *Change {
	part := *c
	part.Base, part.Head = c.Cut(c.Base, keep), c.Cut(c.Head, keep)
	part.Diff = slices.DeleteFunc(slices.Clone(c.Diff), func(d diff.Change) bool { return !keep(c.Pipelines.Of(d.Name())) })
	return part.running(c.Within(keep, c.Runs))
}

// Around is the change to just the pipelines of some objects.
func (c *Change) Around(objects []ddl.Name) *Change {
	kept := map[scope.Pipeline]bool{}
	for _, name := range objects {
		kept[c.Pipelines.Of(name)] = true
	}
	return c.Only(func(pipeline scope.Pipeline) bool { return kept[pipeline] })
}

// OnlySteps is the change with some of its steps left out.
func (c *Change) OnlySteps(keep func(index int) bool) *Change {
	return c.running(slices.DeleteFunc(slices.Clone(c.Runs), func(i int) bool { return !keep(i) }))
}

// With is the same change by other steps. It grows by the pipelines that only the new steps act on.
func (c *Change) With(steps []step.Step) *Change {
	other := *c.Whole
	other.Steps, other.Pipelines, other.Source = steps, nil, c.Source
	whole := New(other)

	kept := map[scope.Pipeline]bool{}
	for _, o := range slices.Concat(c.Base.Objects(), c.Head.Objects()) {
		kept[whole.Pipelines.Of(o.Name)] = true
	}
	isActedOn := whole.PipelinesOf(whole.Runs)
	return whole.Only(func(pipeline scope.Pipeline) bool { return kept[pipeline] || isActedOn(pipeline) })
}

// WayBack is some down statements, and the schemas that the server had before and after them.
type WayBack struct {
	Steps            []step.Step
	Migrated, Undone *schema.Schema
	// Diff leads from Migrated to Undone.
	Diff []diff.Change
}

// Reversed is a way back as a change of its own. It ends where the statements really lead, which need not be the base.
func (c *Change) Reversed(way WayBack) *Change {
	// A rollback leaves the server's configuration as the head has it.
	files := &source.Change{Base: c.Source.Head, Head: c.Source.Head, Policy: c.Source.Policy}
	return New(Change{
		Base: way.Migrated, Head: way.Undone, Diff: way.Diff, Steps: way.Steps, Pipelines: c.Pipelines, Source: files,
	})
}

// WithFixtures is the change with other INSERTs that fill each side's tables before any step.
func (c *Change) WithFixtures(base, head []source.Statement) *Change {
	next, files := *c, *c.Source
	files.Base.Fixtures, files.Head.Fixtures = base, head
	next.Source = &files
	return &next
}
