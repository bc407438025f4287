package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
)

// catalog is the whole base as a cluster has it, for a rule to follow the steps from.
// The schemas hold only what the change reaches, but a Keeper path can belong to any table.
func (c *Case) catalog() *cluster.Catalog {
	if c.deployed == nil {
		c.deployed = cluster.Deployed(&c.Whole.Base)
	}
	return c.deployed.Clone()
}

// otherNode is what the cluster's second node is taken for.
func (c *Case) otherNode() cluster.Node {
	return cluster.OtherNode(c.Base, c.Head, c.Survey.ShardCount())
}

// clusterRefusals are the steps that the sandbox's one node takes, and that a cluster refuses.
func (c *Case) clusterRefusals() []Finding {
	var findings []Finding
	catalog := c.catalog()
	for i, s := range c.Steps {
		refusal := catalog.Run(s)
		if refusal == nil {
			refusal = c.keylessInsert(catalog, s)
		}
		if refusal != nil && s.Origin != step.Simulated {
			f := c.atStep(s.Object, i)
			f.Consequence = fmt.Sprintf("the server refuses the statement on %s: %s", s.Object, refusal.Reason)
			f.Cause, f.Fix = refusal.Cause, refusal.Fix
			findings = append(findings, f)
		}
	}
	return findings
}

// keylessInsert refuses an INSERT into a Distributed table that cannot choose a shard.
func (c *Case) keylessInsert(catalog *cluster.Catalog, s step.Step) *cluster.Refusal {
	if !s.Does(step.Inserts, step.Copies) || !catalog.CannotRoute(s) || c.otherNode().Role != cluster.Shard {
		return nil
	}
	return &cluster.Refusal{
		Reason: "a Distributed table with several shards and no sharding key takes no INSERT",
		Fix:    "Give its engine a sharding key as the fourth argument.",
	}
}

// ClusterNote says what stood for a cluster's other nodes. It is empty if the change touches no cluster.
func (c *Case) ClusterNote() string {
	node := c.otherNode()
	share := node.Follow(c.Base, c.Steps)
	taken := fmt.Sprintf("The cluster's other node was taken for a %s, because %s. ", node.Role, node.Why)
	switch {
	case c.OtherNode.Shown != nil:
		return taken + "It was rehearsed without the statements that do not reach it."
	case len(share.Misses) > 0:
		return taken + "Not every statement reaches it."
	case share.Spread():
		return taken + "Every statement reaches it, so one rehearsal stands for both."
	case slices.ContainsFunc(c.Head.Objects(), (*schema.Object).Clustered):
		return "No statement has ON CLUSTER, so each node is taken to be sent all of them."
	}
	return ""
}
