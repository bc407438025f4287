package rules

import (
	"cmp"
	"fmt"
	"slices"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
)

// judgeOtherNode judges the change as a cluster's second node gets it, and gives what was measured there.
// Whatever the rules only infer from the statements is the same on both nodes.
func judgeOtherNode(p *Pass) []Finding {
	node := p.OtherNode
	if node.Shown == nil {
		return nil
	}
	other := &Pass{
		Source: p.Source, WholeBase: p.WholeBase, Head: node.Head, Diff: node.Changes, Steps: p.Steps,
		Pipelines: p.Pipelines, Target: p.Target, Survey: p.Survey, Evidence: *node.Shown, progress: p.progress,
	}
	other.Base = p.Base.Only(func(o *schema.Object) bool {
		return slices.ContainsFunc(node.Misses, func(m cluster.Miss) bool { return isInPipelineOf(p, m.Step, o.Name) })
	})
	measured := where(runRules(other), func(f Finding) bool {
		return f.Rule.judgesOtherNode() && f.Measured != "" && !f.IsRemark() && f.Level != config.Off
	})
	return append(measured, swappedWithoutRows(p)...)
}

// swappedWithoutRows finds the tables whose name goes to a copy that missed the node. Even if the old table is kept, queries no longer see its rows.
func swappedWithoutRows(p *Pass) []Finding {
	var findings []Finding
	catalog := cluster.Of(p.Base)
	for i, s := range p.Steps {
		catalog.Follow(s)
		from, to, copies := catalog.Copied(s)
		if copies && isMissed(p.OtherNode.Misses, i) && nameOnOtherNode(p, to, i) == from && from != to {
			findings = append(findings, Finding{Rule: destructiveChange, Object: from, Consequence: fmt.Sprintf("%s is swapped for a table without its stored rows", from)})
		}
	}
	return findings
}

// nameOnOtherNode is the name that a table has there in the end, given its name at a step.
func nameOnOtherNode(p *Pass, name ddl.Name, from int) ddl.Name {
	for i := from; i < len(p.Steps); i++ {
		renames := p.Steps[i].With(step.Renames)
		if at := slices.IndexFunc(renames, func(e step.Effect) bool { return e.Object == name }); at >= 0 && !isMissed(p.OtherNode.Misses, i) {
			name = renames[at].To
		}
	}
	return name
}

func isMissed(misses []cluster.Miss, index int) bool {
	return slices.ContainsFunc(misses, func(m cluster.Miss) bool { return m.Step == index })
}

// onlyOnOtherNode picks the running rule's findings that the second node has and the first lacks. It moves each to
// the step that missed the node, and also returns those steps. A step is blamed only once.
func onlyOnOtherNode(p *Pass, onFirst, onSecond []Finding) (findings []Finding, blamed []int) {
	node := p.OtherNode
	for _, f := range onSecond {
		isOnBoth := slices.ContainsFunc(onFirst, func(first Finding) bool { return first.Object == f.Object && first.Consequence == f.Consequence })
		if f.Rule != p.progress.running || isOnBoth {
			continue
		}
		miss, hasCause := missThatCauses(p, f)
		if !hasCause || slices.Contains(p.progress.blamed, miss.Step) || slices.Contains(blamed, miss.Step) {
			continue
		}
		moved := p.atStep(f.Object, miss.Step)
		moved.Consequence = fmt.Sprintf("on every other %s, %s", node.Role, cmp.Or(f.otherNodeConsequence, f.Consequence))
		moved.Cause = fmt.Sprintf("%s %s. The other node is taken for a %s, because %s.", p.Steps[miss.Step], miss.Why, node.Role, node.Why)
		moved.Rule, moved.Measured, moved.Fix, moved.Doubtful, moved.reach = f.Rule, f.Measured, miss.Fix, f.Doubtful, f.reach
		findings, blamed = append(findings, moved), append(blamed, miss.Step)
	}
	return findings, blamed
}

// missThatCauses is the missed step that most likely causes a finding: a copy for lost rows, or else one that names the object or its neighbours.
func missThatCauses(p *Pass, f Finding) (cluster.Miss, bool) {
	near := slices.Concat(p.andBelow(f.Object), schema.Names(p.Head.Upstream(f.Object)), schema.Names(p.Base.Upstream(f.Object)))
	for _, fits := range []func(step.Step) bool{
		func(s step.Step) bool {
			return f.Rule == destructiveChange && s.Does(step.Copies) && slices.ContainsFunc(near, func(name ddl.Name) bool { return mentions(s, name) })
		},
		func(s step.Step) bool { return !s.Does(step.Copies) && slices.ContainsFunc(near, s.ActsOn) },
		func(step.Step) bool { return true },
	} {
		for _, miss := range p.OtherNode.Misses {
			if isInPipelineOf(p, miss.Step, f.Object) && fits(p.Steps[miss.Step]) {
				return miss, true
			}
		}
	}
	return cluster.Miss{}, false
}

func isInPipelineOf(p *Pass, index int, name ddl.Name) bool {
	return p.Pipelines.OfStep(p.Steps[index]) == p.Pipelines.Of(name) || p.Steps[index].ActsOn(name)
}
