package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
)

// judgeOtherNode runs the rules on the second node's evidence, and gives what they measured there.
// Whatever they only infer from the statements is the same on both nodes.
func (c *Case) judgeOtherNode() []Finding {
	node := c.OtherNode
	if node.Shown == nil {
		return nil
	}
	other := &Case{
		Change: c.Change, Whole: c.Whole, Head: node.Head, Changes: node.Changes, Steps: c.Steps,
		Pipelines: c.Pipelines, Target: c.Target, Survey: c.Survey, Evidence: *node.Shown,
	}
	other.Base = c.Base.Only(func(o *schema.Object) bool {
		return slices.ContainsFunc(node.Misses, func(m cluster.Miss) bool { return c.isInPipelineOf(m.Step, o.Name) })
	})
	harms := slices.Concat([]*Rule{applyFailed, statementIgnored, ingestionStalled, valuesLost, destructiveChange, messagesLost, messagesDuplicated},
		readerRules.causes, storedRules.causes)
	measured := slices.DeleteFunc(Judge(other), func(f Finding) bool { return f.Measured == "" || f.Inherited || !slices.Contains(harms, f.Rule) })
	return append(measured, c.leftBehind()...)
}

// leftBehind finds the tables whose name goes to a copy that missed the node. Even if the old table is kept, queries no longer see its rows.
func (c *Case) leftBehind() []Finding {
	var findings []Finding
	catalog := cluster.Of(c.Base)
	for i, s := range c.Steps {
		catalog.Follow(s)
		from, to, copies := catalog.Copied(s)
		if copies && isMissed(c.OtherNode.Misses, i) && c.nameOnOtherNode(to, i) == from && from != to {
			findings = append(findings, Finding{Rule: destructiveChange, Object: from, Consequence: fmt.Sprintf("%s is swapped for a table without its stored rows", from)})
		}
	}
	return findings
}

// nameOnOtherNode is the name that a table has there in the end, given its name at a step.
func (c *Case) nameOnOtherNode(name ddl.Name, from int) ddl.Name {
	for i := from; i < len(c.Steps); i++ {
		renames := c.Steps[i].With(step.Renames)
		if at := slices.IndexFunc(renames, func(e step.Effect) bool { return e.Object == name }); at >= 0 && !isMissed(c.OtherNode.Misses, i) {
			name = renames[at].To
		}
	}
	return name
}

func isMissed(misses []cluster.Miss, index int) bool {
	return slices.ContainsFunc(misses, func(m cluster.Miss) bool { return m.Step == index })
}

// onOtherNode adds to a rule's findings those that only the second node has. Each is put at the statement that missed the node.
func (c *Case) onOtherNode(rule *Rule, found, remote []Finding) []Finding {
	onFirst := slices.Clone(found)
	for _, f := range remote {
		onBoth := slices.ContainsFunc(onFirst, func(first Finding) bool { return first.Object == f.Object && first.Consequence == f.Consequence })
		miss, hasCause := c.missBehind(f)
		if f.Rule != rule || onBoth || !hasCause || slices.Contains(c.blamed, miss.Step) {
			continue
		}
		c.blamed = append(c.blamed, miss.Step)
		moved := c.atStep(f.Object, miss.Step)
		moved.Consequence = fmt.Sprintf("on every other %s, %s", c.OtherNode.Role, strings.TrimSuffix(f.Consequence, " once the tables hold rows"))
		moved.Cause = fmt.Sprintf("%s %s. The other node is taken for a %s, because %s.", c.Steps[miss.Step], miss.Why, c.OtherNode.Role, c.OtherNode.Why)
		moved.Measured, moved.Fix, moved.Doubtful, moved.reach = f.Measured, miss.Fix, f.Doubtful, f.reach
		found = append(found, moved)
	}
	return found
}

// missBehind is the missed step that most likely causes a finding: a copy for lost rows, or else one that names the object or its neighbours.
func (c *Case) missBehind(f Finding) (cluster.Miss, bool) {
	near := slices.Concat(c.below(f.Object), schema.Names(c.Head.Upstream(f.Object)), schema.Names(c.Base.Upstream(f.Object)))
	for _, fits := range []func(step.Step) bool{
		func(s step.Step) bool {
			return f.Rule == destructiveChange && s.Does(step.Copies) && slices.ContainsFunc(near, func(name ddl.Name) bool { return mentions(s, name) })
		},
		func(s step.Step) bool { return !s.Does(step.Copies) && slices.ContainsFunc(near, s.ActsOn) },
		func(step.Step) bool { return true },
	} {
		for _, miss := range c.OtherNode.Misses {
			if c.isInPipelineOf(miss.Step, f.Object) && fits(c.Steps[miss.Step]) {
				return miss, true
			}
		}
	}
	return cluster.Miss{}, false
}

func (c *Case) isInPipelineOf(index int, name ddl.Name) bool {
	return c.Pipelines.OfStep(c.Steps[index]) == c.Pipelines.Of(name) || c.Steps[index].ActsOn(name)
}
