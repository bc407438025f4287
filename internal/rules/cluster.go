package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
)

// catalog is the whole base as a cluster has it, for a rule to follow the steps from.
// The schemas hold only what the change reaches, but a Keeper path can belong to any table.
func (p *Pass) catalog() *cluster.Catalog { return p.WholeBase.Deployed.Clone() }

// otherNode is what the cluster's second node is taken for.
func (p *Pass) otherNode() cluster.Node {
	return cluster.OtherNode(p.Base, p.Head, p.Survey.ShardCount())
}

// ClusterNote says what stood for a cluster's other nodes. It is empty if the change touches no cluster.
func (p *Pass) ClusterNote() string {
	node := p.otherNode()
	share := node.Follow(p.Base, p.Steps)
	taken := fmt.Sprintf("The cluster's other node was taken for a %s, because %s. ", node.Role, node.Why)
	switch {
	case p.Evidence.OtherNode != nil:
		return taken + "It was rehearsed without the statements that do not reach it."
	case len(share.Misses) > 0:
		return taken + "Not every statement reaches it."
	case share.Spread():
		return taken + "Every statement reaches it, so one rehearsal stands for both."
	case slices.ContainsFunc(p.Head.Objects(), (*schema.Object).Clustered):
		return "No statement has ON CLUSTER, so each node is taken to be sent all of them."
	}
	return ""
}
