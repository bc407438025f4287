package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
	"chgate/internal/project/config"
)

var shardingChanged = &Rule{
	Name: "sharding-changed", Level: config.Warning,
	Summary: "Rows of one key will land on another shard than the stored ones",
	find: func(p *Pass) []Finding {
		if p.otherNode().Role != cluster.Shard {
			return nil
		}
		var findings []Finding
		placements := cluster.Placements(p.Base, p.Steps)
		for _, front := range p.Head.Objects() {
			stored, known := placements[front.Behind()]
			if local := p.Head.Get(front.Behind()); known && local != nil && misplacesRows(p, front, local, stored) {
				findings = append(findings, reshardedTable(p, front, local, stored))
			}
		}
		return findings
	},
}

// misplacesRows reports whether a Distributed table will send rows to other shards than those that hold their keys,
// as it did not in the base.
func misplacesRows(p *Pass, front, local *schema.Object, stored cluster.Placement) bool {
	now, _ := front.Distributed()
	if now.ShardingKey == "" || !local.Stores() || cluster.SpansShards(local.Engine) {
		return false
	}
	routesAlike := func(key, clusterName string) bool {
		return cluster.SameKey(key, now.ShardingKey) && clusterName == now.Cluster
	}
	didInBase := slices.ContainsFunc(cluster.Fronts(p.Base, local.Name), func(old *schema.Object) bool {
		then, _ := old.Distributed()
		return routesAlike(then.ShardingKey, then.Cluster)
	})
	// A new table on another cluster of the same nodes is a common way to read them.
	isNewReader := p.Base.Get(front.Name) == nil && len(p.Head.Prev(front.Name)) == 0 &&
		len(cluster.Fronts(p.Head, local.Name)) > 1
	return !routesAlike(stored.Key, stored.Cluster) && !isNewReader && (stored.CopiedAt >= 0 || !didInBase)
}

func reshardedTable(p *Pass, front, local *schema.Object, stored cluster.Placement) Finding {
	now, _ := front.Distributed()
	f := p.at(front.Name, "ENGINE")
	f.Fix = "Copy the stored rows to a new table through a Distributed table that " +
		"shards in the new way, " +
		"with SETTINGS parallel_distributed_insert_select = 0."
	switch {
	case stored.CopiedAt >= 0:
		f = p.atStep(front.Name, stored.CopiedAt)
		f.Cause = fmt.Sprintf("This copy places the stored rows by %s, and %s places new ones by %s.",
			stored.Key, front.Name, now.ShardingKey)
		if stored.Key == "" {
			f.Cause = "This copy reads every shard, and writes all the rows to the one that it runs on."
		}
		f.Fix = fmt.Sprintf("Copy into a Distributed table on the new table, with the sharding key %s.", now.ShardingKey)
	case stored.Cluster != now.Cluster:
		f.Cause = fmt.Sprintf("Its cluster changes from %s to %s, whose shards may be others.", stored.Cluster, now.Cluster)
	default:
		f.Cause = fmt.Sprintf("Its sharding key changes from %s to %s, and stored rows do not move.",
			stored.Key, now.ShardingKey)
	}
	f.Consequence = fmt.Sprintf("%s will send new rows to other shards than those that store their keys", front.Name)
	if local.IsMergeTree() && local.Engine.Family() != "MergeTree" {
		f.Cause += fmt.Sprintf(" %s merges the rows of a key only within one shard.", local.Engine.Family())
	} else {
		f.Cause += " A local join, or a query that skips shards by the key, will miss rows."
	}
	return f
}
