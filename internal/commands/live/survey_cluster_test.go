package live

import "testing"

func TestTheShardsAreWrittenOnlyWhenSure(t *testing.T) {
	stock := clusterShape{name: "default", shards: 1, nodes: 1, isLocal: true}
	remote := clusterShape{name: "remote", shards: 2, nodes: 2}
	replicas := clusterShape{name: "replicas", shards: 1, nodes: 3, isLocal: true}
	operator := []clusterShape{
		{name: "all-replicated", shards: 1, nodes: 4, isLocal: true},
		{name: "all-sharded", shards: 4, nodes: 4, isLocal: true},
		{name: "main", shards: 2, nodes: 4, isLocal: true},
	}
	const unknown = 0
	for name, c := range map[string]struct {
		topology
		want int
	}{
		"no cluster":             {topology{}, 1},
		"replicas":               {topology{clusters: []clusterShape{stock, replicas, remote}}, 1},
		"named by a table":       {topology{clusters: operator, uses: map[string]int{"main": 1}}, 2},
		"named by the macro":     {topology{clusters: operator, byMacro: "main"}, 2},
		"named by nothing":       {topology{clusters: operator}, unknown},
		"also named with shards": {topology{clusters: operator, uses: map[string]int{"all-replicated": 5, "main": 1}}, unknown},
		"an unread macro":        {topology{clusters: []clusterShape{replicas}, uses: map[string]int{"{cluster}": 1}}, unknown},
		"no member of it":        {topology{clusters: []clusterShape{stock, remote}, uses: map[string]int{"remote": 1}}, unknown},
	} {
		chosen, _ := c.choose("")
		if c.doubt(chosen) != "" {
			chosen.shards = unknown
		}
		if chosen.shards != c.want {
			t.Errorf("%s: %d shards, want %d", name, chosen.shards, c.want)
		}
	}
}
