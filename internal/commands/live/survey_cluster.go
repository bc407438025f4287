package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// clusterShape is one of the clusters in a server's remote_servers.
type clusterShape struct {
	name          string
	shards, nodes int
	// isLocal says that the node which answers the DSN belongs to it.
	isLocal bool
}

// topology is what one node shows of the clusters, and of the schema's use of them.
type topology struct {
	clusters []clusterShape
	// uses counts the Distributed tables by their cluster's name, with macros expanded.
	uses map[string]int
	// byMacro is the value of the macro {cluster}, if the server has one.
	byMacro string
}

// findCluster chooses the nodes to ask, and learns the shard of each. Named is the value of --cluster.
func (n *nodes) findCluster(ctx context.Context, named string) error {
	t, err := n.readTopology(ctx)
	if err != nil {
		return err
	}
	if t == nil {
		n.cluster = named
	} else {
		chosen, found := t.choose(named)
		if !found && named != "" {
			return usagef("--cluster: the server has no cluster %q", named)
		}
		if chosen.nodes > 1 {
			n.cluster = chosen.name
		}
		if doubt := t.doubt(chosen); doubt != "" && named == "" {
			n.lacks(doubt + ", so the number of shards is unknown. Name the cluster with --cluster.")
		} else {
			n.shards = chosen.shards
		}
	}
	if n.cluster == "" {
		return nil
	}
	members, err := n.ask(ctx, "The shards", "shard_num", "system.clusters WHERE is_local AND cluster = "+lex.Quote(n.cluster))
	n.shardOf = map[string]string{}
	for _, member := range members.rows {
		n.shardOf[member.node] = member.values[0]
	}
	return err
}

// readTopology gives nil if the server refuses to list its clusters.
func (n *nodes) readTopology(ctx context.Context) (*topology, error) {
	clusters, err := n.askHere(ctx, "The clusters", "cluster, uniqExact(shard_num), uniqExact(host_address, port), max(is_local)",
		"system.clusters GROUP BY cluster ORDER BY cluster")
	if err != nil || clusters.refused != nil {
		return nil, err
	}
	t := &topology{uses: map[string]int{}}
	for _, r := range clusters.rows {
		t.clusters = append(t.clusters, clusterShape{
			name: r.values[0], shards: int(number(r.values[1])), nodes: int(number(r.values[2])), isLocal: r.values[3] == "1",
		})
	}
	// A macro that cannot be read stays in the cluster's name, and doubt reports that.
	macros, err := n.run(ctx, textQuery("macro, substitution", "system.macros")+n.limits.clause())
	if err != nil {
		return nil, err
	}
	var replacements []string
	for _, r := range macros.rows {
		replacements = append(replacements, "{"+r.values[0]+"}", r.values[1])
	}
	expander := strings.NewReplacer(replacements...)
	// A macro's value may hold macros. ClickHouse follows ten levels.
	expand := func(text string) string {
		for range 10 {
			text = expander.Replace(text)
		}
		return text
	}
	t.byMacro = expand("{cluster}")
	tables, err := n.askHere(ctx, "The Distributed tables", "engine_full", "system.tables WHERE engine = 'Distributed' AND "+ownDatabases)
	for _, r := range tables.rows {
		cluster := lex.Code(r.values[0]).At(2) // Distributed, a bracket, and then the cluster
		t.uses[expand(cluster.Value())]++
	}
	return t, err
}

// choose takes the named cluster. Without a name it takes, of this node's clusters, the one that most
// Distributed tables name, then the one that {cluster} names, and then the largest.
// If there is none, the result is this node alone.
func (t *topology) choose(named string) (chosen clusterShape, found bool) {
	candidates := slices.DeleteFunc(slices.Clone(t.clusters), func(c clusterShape) bool {
		if named != "" {
			return c.name != named
		}
		return !c.isLocal
	})
	if len(candidates) == 0 {
		return clusterShape{shards: 1, nodes: 1}, false
	}
	macroRank := map[string]int{t.byMacro: 1}
	return slices.MaxFunc(candidates, func(a, b clusterShape) int {
		return cmp.Or(t.uses[a.name]-t.uses[b.name], macroRank[a.name]-macroRank[b.name], a.nodes-b.nodes, a.shards-b.shards)
	}), true
}

// doubt says why the chosen cluster's number of shards may not be production's, or is empty.
// A wrong 1 does most harm: checks then take every statement on a replicated table to reach all nodes.
func (t *topology) doubt(chosen clusterShape) string {
	isNamed := t.uses[chosen.name] > 0 || chosen.name == t.byMacro
	unlisted := maps.Clone(t.uses)
	for _, other := range t.clusters {
		delete(unlisted, other.name)
		if chosen.shards == 1 && other.shards > 1 && t.uses[other.name] > 0 {
			return fmt.Sprintf("A Distributed table names the cluster %s, which has %d shards and was not read", other.name, other.shards)
		}
		// Operators add clusters that arrange the same nodes in other ways, such as all-replicated.
		isRearranged := other.isLocal && other.nodes == chosen.nodes && other.shards != chosen.shards
		if isRearranged && chosen.nodes > 1 && !isNamed {
			return fmt.Sprintf("The clusters %s and %s differ in their shards, and no table names either", chosen.name, other.name)
		}
	}
	if chosen.shards == 1 && len(unlisted) > 0 {
		return "A Distributed table names a cluster that the server does not list, or a macro that could not be read"
	}
	if chosen.name == "" && len(t.uses) > 0 {
		return "The server has Distributed tables and belongs to none of its clusters"
	}
	return ""
}
