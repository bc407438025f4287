package cluster

import (
	"slices"

	"chgate/internal/sql/ddl"
)

// The files do not describe the cluster, so what it is like has to be read from how the other objects are declared.

const unknownCluster = "<name>"

// UsualCluster is the cluster that most objects are declared on, as written, or a placeholder.
func (c *Catalog) UsualCluster() string {
	usual, counts := unknownCluster, map[string]int{}
	for _, e := range c.sorted() {
		if e.Cluster != "" {
			if counts[e.Cluster]++; counts[e.Cluster] > counts[usual] {
				usual = e.Cluster
			}
		}
	}
	return usual
}

// BelongsOnCluster reports whether a new object without ON CLUSTER stands out: most objects have
// the clause, and none of its kind and engine was deployed without it.
func (c *Catalog) BelongsOnCluster(o *ddl.Object) bool {
	isPrecedent := func(other ddl.Object) bool {
		return other.Cluster == "" && other.Kind == o.Kind && other.Engine.Name == o.Engine.Name && !c.InReplicatedDatabase(other.Name)
	}
	if slices.ContainsFunc(c.deployed, isPrecedent) {
		return false
	}
	// A server can keep functions and named collections in Keeper, so only their own kind says what is usual.
	isGlobal := o.Name.Database == ""
	lead := 0
	for _, e := range c.entries {
		switch {
		case isGlobal && e.Kind != o.Kind, !isGlobal && (e.Name.Database == "" || e.Kind == ddl.Database):
		case e.Cluster != "":
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

// ReplicatedPeers counts the replicated tables that share their nodes with a table. It is 0 unless they are the greater part.
func (c *Catalog) ReplicatedPeers(o *ddl.Object) int {
	deployed := map[ddl.Name]bool{}
	for _, other := range c.deployed {
		deployed[other.Name] = true
	}
	replicated, plain := 0, 0
	for _, e := range c.entries {
		switch {
		case e.Name == o.Name || !e.IsMergeTree() || ddl.Literal(e.Cluster) != ddl.Literal(o.Cluster):
		case e.Engine.Replicated():
			replicated++
		case deployed[e.Name]:
			plain++
		}
	}
	if replicated <= plain {
		return 0
	}
	return replicated
}
