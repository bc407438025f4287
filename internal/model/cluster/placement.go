package cluster

import (
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/sql/ddl"
)

// Placement is how a table's stored rows came to their shards.
type Placement struct {
	// Key and Cluster are those of the Distributed table that the rows went through. Both are empty for rows that were gathered on one shard.
	Key, Cluster string
	// CopiedAt is the index of the step that put the rows there, or -1 if they are where the base had them.
	CopiedAt int
}

// Placements follows the base's rows through the steps. It leaves out a table that has no rows left, and one whose rows were placed at random.
func Placements(base *schema.Schema, steps []step.Step) map[ddl.Name]Placement {
	placed := timeline.Names[Placement]{}
	for _, o := range base.Objects() {
		if front, ok := o.Distributed(); ok && placesByValue(front.ShardingKey) {
			placed[front.Local] = Placement{Key: front.ShardingKey, Cluster: front.Cluster, CopiedAt: -1}
		}
	}
	catalog := Of(base)
	for i, s := range steps {
		placed.Follow(s, nil)
		for _, e := range s.With(step.DeletesRows) {
			if !e.Partial {
				delete(placed, e.Object)
			}
		}
		catalog.Follow(s)
		catalog.place(s, i, placed)
	}
	return placed
}

// place notes where a copy puts its rows.
func (c *Catalog) place(s step.Step, index int, placed map[ddl.Name]Placement) {
	from, to, copies := c.Copied(s)
	if !copies {
		return
	}
	readsAll := isDistributed(c.Sources(s)[0])
	writer, routes := c.Get(s.Stmt.Name()).Distributed()
	_, hasRows := placed[to]
	was, known := placed[from]
	staysOnShard := !readsAll && !routes || routes && c.runsOnEachShard(s)
	switch {
	case hasRows || !known:
	case staysOnShard:
		placed[to] = was
	case routes:
		placed[to] = Placement{Key: writer.ShardingKey, Cluster: writer.Cluster, CopiedAt: index}
	default:
		placed[to] = Placement{CopiedAt: index}
	}
}
