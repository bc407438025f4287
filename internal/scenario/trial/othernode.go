package trial

import (
	"context"
	"slices"

	"chgate/internal/model/cluster"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// OtherNode is the evidence on a cluster's second node. It is empty unless that node needed a run of its own.
type OtherNode struct {
	cluster.Node
	// Misses are the steps that it did not get.
	Misses []cluster.Miss
	// Head is the head without the new objects that are on the first node alone, and Changes lead to it.
	Head    *schema.Schema
	Changes []diff.Change
	// Shown is what its run showed.
	Shown *Evidence
}

// tryOtherNode runs the change again as a second node gets it, in the pipelines where that differs from the first node.
func (t *trial) tryOtherNode(ctx context.Context) error {
	share := cluster.OtherNode(t.Base, t.Head, t.Survey.ShardCount()).Follow(t.Base, t.Steps)
	if !share.Spread() {
		return nil
	}
	missed, reached := map[scope.Pipeline]bool{}, map[scope.Pipeline]bool{}
	for _, i := range t.Runs {
		if pipeline := t.Pipelines.OfStep(t.Steps[i]); share.Reaches(i) {
			reached[pipeline] = true
		} else {
			missed[pipeline] = true
		}
	}
	for name := range t.Tried {
		// Where the node gets every step, the first run stands for it.
		if pipeline := t.Pipelines.Of(name); share.Everywhere(name) && !missed[pipeline] && !missed[scope.Every] && !t.failed(pipeline) {
			t.note(report.TriedOtherNode, name)
		}
	}
	// A node that gets none of a pipeline's steps stays as the base has it, which needs no run.
	differs := func(pipeline scope.Pipeline) bool {
		return (missed[pipeline] || missed[scope.Every]) && reached[pipeline] && !t.failed(pipeline)
	}
	other := &trial{Input: t.inputOf(share, differs), server: t.server}
	if !slices.ContainsFunc(other.Runs, func(i int) bool { return differs(t.Pipelines.OfStep(t.Steps[i])) }) {
		return nil
	}
	for _, scenario := range []func(context.Context) error{other.trySteps, other.tryStored, other.tryTraffic, other.tryReaders} {
		if err := scenario(ctx); err != nil {
			return err
		}
	}
	for name := range other.Tried {
		t.note(report.TriedOtherNode, name)
	}
	t.OtherNode = OtherNode{Node: share.Node, Misses: share.Misses, Head: other.Head, Changes: other.Changes, Shown: &other.Evidence}
	return nil
}

// inputOf is the change to some pipelines as the second node gets it. That node is still held
// to the head: its clients and its queries are the same as those of the first.
func (t *trial) inputOf(share *cluster.Share, picked pipelines) Input {
	expected := map[ddl.Name]bool{}
	var expect func(*schema.Object)
	expect = func(o *schema.Object) {
		if !expected[o.Name] {
			expected[o.Name] = true
			for _, need := range t.Head.Needs(o) {
				expect(need)
			}
		}
	}
	for _, o := range t.only(t.Head, picked).Objects() {
		if share.Has(o.Name) || t.Base.Get(o.Name) != nil {
			expect(o)
		}
	}
	in := t.Input
	in.Base, in.Head = t.only(t.Base, picked), t.Head.Only(func(o *schema.Object) bool { return expected[o.Name] })
	in.Changes = slices.DeleteFunc(slices.Clone(t.Changes), func(c diff.Change) bool {
		return !picked(t.Pipelines.Of(c.Name())) || c.After != nil && !expected[c.After.Name]
	})
	in.Runs = slices.DeleteFunc(slices.Clone(t.Runs), func(i int) bool {
		pipeline := t.Pipelines.OfStep(t.Steps[i])
		return !share.Reaches(i) || pipeline != scope.Every && !picked(pipeline)
	})
	in.Progress = func(stage string) { t.Progress("as another " + string(share.Role) + ": " + stage) }
	return in
}
