package rules

import (
	"fmt"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
)

// keylessTables are the Distributed tables that rows will be written to, and that cannot choose a shard for them.
// The sandbox's cluster has one shard, where that needs no key.
func (c *Case) keylessTables() []Finding {
	node := c.otherNode()
	if node.Role != cluster.Shard || c.catalog().PicksAnyShard() {
		return nil
	}
	var findings []Finding
	for _, o := range c.Head.Objects() {
		if !isKeyless(o) || !c.losesItsWay(o) {
			continue
		}
		f := c.at(o.Name, "ENGINE")
		f.Consequence = fmt.Sprintf("%s will refuse every insert, because it has no sharding key", o.Name)
		f.Cause = fmt.Sprintf("With several shards, a Distributed table needs a key to choose one (STORAGE_REQUIRES_PARAMETER). "+
			"The cluster is taken to have several, because %s.", node.Why)
		f.Fix = "Give its engine a sharding key as the fourth argument. If production has one shard, say so with chgate survey."
		f.reach = c.below(o.Name)
		findings = append(findings, f)
	}
	return findings
}

func isKeyless(o *schema.Object) bool {
	front, ok := o.Distributed()
	return ok && front.ShardingKey == ""
}

// losesItsWay reports whether the change takes a table's sharding key away, or is the first to have a view write to a table without one.
func (c *Case) losesItsWay(o *schema.Object) bool {
	for _, old := range c.Base.Objects() {
		// Production takes such inserts already, so its cluster has one shard.
		if isKeyless(old) && len(c.Base.Prev(old.Name)) > 0 {
			return false
		}
	}
	hadKey := false
	if before := c.Base.Get(o.Name); before != nil {
		front, _ := before.Distributed()
		hadKey = front.ShardingKey != ""
	}
	return hadKey || len(c.Head.Prev(o.Name)) > 0
}
