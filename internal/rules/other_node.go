package rules

import (
	"cmp"
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
)

// judgeOtherNode judges the change as a cluster's second node gets it, and gives what was measured there.
// Whatever the rules only infer from the statements is the same on both nodes.
func judgeOtherNode(p *Pass) []Finding {
	if p.Evidence.OtherNode == nil {
		return nil
	}
	measured := lists.Where(runRules(p.derive(p.Evidence.OtherNode)), func(f Finding) bool {
		return f.Rule.judgesOtherNode() && f.Measured != "" && !f.IsRemark() && f.Level != config.Off
	})
	return append(measured, swappedWithoutRows(p)...)
}

// swappedWithoutRows finds the tables whose name goes to a copy that missed the second node.
// Even if the old table is kept, queries there no longer see its rows.
func swappedWithoutRows(p *Pass) []Finding {
	var findings []Finding
	other, catalog := p.Evidence.OtherNode.Change, cluster.Of(p.Base)
	for i, s := range p.Steps {
		catalog.Follow(s)
		from, to, copies := catalog.Copied(s)
		if !copies || from == to || other.Node.Reaches(i) {
			continue
		}
		if empty := other.Timeline.At(to, i); empty != nil && empty.Name == from {
			consequence := fmt.Sprintf("%s is swapped for a table without its stored rows", from)
			findings = append(findings, Finding{Rule: destructiveChange, Object: from, Consequence: consequence})
		}
	}
	return findings
}

// onlyOnOtherNode picks the running rule's findings that the second node has and the first lacks. It moves each to
// the step that missed the node, and also returns those steps. A step is blamed only once.
func onlyOnOtherNode(p *Pass, onFirst, onSecond []Finding) (findings []Finding, blamed []int) {
	for _, f := range onSecond {
		isOnBoth := slices.ContainsFunc(onFirst, func(first Finding) bool {
			return first.Object == f.Object && first.Consequence == f.Consequence
		})
		if f.Rule != p.progress.running || isOnBoth {
			continue
		}
		miss, hasCause := missThatCauses(p, f)
		if !hasCause || slices.Contains(p.progress.blamed, miss.Step) || slices.Contains(blamed, miss.Step) {
			continue
		}
		moved, node := p.atStep(f.Object, miss.Step), p.Evidence.OtherNode.Change.Node
		moved.Consequence = fmt.Sprintf("on every other %s, %s", node.Role, cmp.Or(f.otherNodeConsequence, f.Consequence))
		moved.Cause = fmt.Sprintf("%s %s. The other node is taken for a %s, because %s.",
			p.Steps[miss.Step], miss.Why, node.Role, node.Why)
		moved.Rule, moved.Measured, moved.Fix, moved.Doubtful, moved.reach = f.Rule, f.Measured, miss.Fix, f.Doubtful, f.reach
		findings, blamed = append(findings, moved), append(blamed, miss.Step)
	}
	return findings, blamed
}

// missThatCauses is the missed step that most likely causes a finding: a copy for lost rows, else a step on the
// object or on what its rows pass through, else the first in its pipeline.
func missThatCauses(p *Pass, f Finding) (cluster.Miss, bool) {
	near := slices.Concat(p.andBelow(f.Object), schema.Names(p.Head.Upstream(f.Object)),
		schema.Names(p.Base.Upstream(f.Object)))
	copiesLostRows := func(s step.Step) bool {
		return f.Rule == destructiveChange && s.Does(step.Copies) && lists.Overlap(near, s.Mentions())
	}
	actsNearby := func(s step.Step) bool { return !s.Does(step.Copies) && slices.ContainsFunc(near, s.ActsOn) }
	misses := lists.Where(p.Evidence.OtherNode.Change.Node.Misses, func(miss cluster.Miss) bool {
		return p.PipelineOf(miss.Step) == p.Pipelines.Of(f.Object) || p.Steps[miss.Step].ActsOn(f.Object)
	})
	for _, fits := range []func(step.Step) bool{copiesLostRows, actsNearby, func(step.Step) bool { return true }} {
		for _, miss := range misses {
			if fits(p.Steps[miss.Step]) {
				return miss, true
			}
		}
	}
	return cluster.Miss{}, false
}
