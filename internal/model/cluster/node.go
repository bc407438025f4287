package cluster

import (
	"fmt"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
)

// Role is how a second node stands to the one that the statements are sent to.
type Role string

// The roles. A replica has the same rows in its replicated tables, and a shard has rows of its own.
const (
	Replica Role = "replica"
	Shard   Role = "shard"
)

// Node is the second node of a cluster.
type Node struct {
	Role Role
	// Why completes "it is taken for a shard, because ".
	Why string
}

// OtherNode says what the second node is taken for. Shards is production's number of them, or 0 if it is not known.
func OtherNode(base, head *schema.Schema, shards int) Node {
	switch {
	case shards == 1:
		return Node{Replica, "production has one shard"}
	case shards > 1:
		return Node{Shard, fmt.Sprintf("production has %d shards", shards)}
	case Of(base).IsCloud() || Of(head).IsCloud():
		return Node{Replica, "ClickHouse Cloud keeps all rows on every node"}
	}
	for _, o := range slices.Concat(base.Objects(), head.Objects()) {
		if front, ok := o.Distributed(); ok {
			return Node{Shard, fmt.Sprintf("the Distributed table %s stands in front of %s", o.Name, front.Local)}
		}
	}
	return Node{Replica, "no Distributed table stands in front of these tables"}
}

// sharesRows reports whether replication gives the node what the first node writes to a table.
func (n Node) sharesRows(o *ddl.Object) bool {
	return o != nil && o.IsMergeTree() && o.Engine.Replicated() && (n.Role == Replica || SpansShards(o.Engine))
}
