package change

import (
	"slices"

	"chgate/internal/model/cluster"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/sql/ddl"
)

// OnOtherNode is the change as a cluster's second node gets it, or nil if there is no such node. It has only the
// pipelines of which that node gets some steps and misses others. With every step the node is like the first, and
// with none it stays as the base has it.
func (c *Change) OnOtherNode() *Change {
	share := cluster.OtherNode(c.Base, c.Head, c.Survey.ShardCount()).Follow(c.Base, c.Steps)
	if !share.Spread() {
		return nil
	}
	missed, reached := map[scope.Pipeline]bool{}, map[scope.Pipeline]bool{}
	for _, i := range c.Runs {
		if share.Reaches(i) {
			reached[c.PipelineOf(i)] = true
		} else {
			missed[c.PipelineOf(i)] = true
		}
	}
	differs := func(pipeline scope.Pipeline) bool {
		return (missed[pipeline] || missed[scope.Every]) && reached[pipeline]
	}
	other := c.Only(differs)
	other.Node, other.Head = share, c.expectedOn(share, other.Head)
	other.Diff = slices.DeleteFunc(other.Diff, func(d diff.Change) bool {
		return d.After != nil && other.Head.Get(d.After.Name) == nil
	})
	if !slices.ContainsFunc(other.Runs, func(i int) bool { return differs(c.PipelineOf(i)) }) {
		return other.running(nil)
	}
	return other.OnlySteps(share.Reaches)
}

// expectedOn is a part of the head without the new objects that are on the first node alone. The second node is still
// held to the rest: its clients and its queries are the same as those of the first.
func (c *Change) expectedOn(share *cluster.Share, part *schema.Schema) *schema.Schema {
	expected := map[ddl.Name]bool{}
	var expect func(*schema.Object)
	expect = func(o *schema.Object) {
		if !expected[o.Name] {
			expected[o.Name] = true
			for _, need := range c.Head.Needs(o) {
				expect(need)
			}
		}
	}
	for _, o := range part.Objects() {
		if share.Has(o.Name) || c.Base.Get(o.Name) != nil {
			expect(o)
		}
	}
	return c.Head.Only(func(o *schema.Object) bool { return expected[o.Name] })
}
