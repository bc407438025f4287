package cluster

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
)

// Race is an ALTER that returns before every replica has made it, and the next ALTER of its table, by their indexes.
// A replica that is still behind refuses the second.
type Race struct{ First, Second int }

// Races follows the steps, and lists each ALTER that the next one may overtake.
func (c *Catalog) Races(steps []step.Step) []Race {
	var races []Race
	pending := map[*entry]int{}
	for i, s := range steps {
		table := c.entries[s.Stmt.Name()]
		if table != nil && c.altersThroughKeeper(s, table) {
			if first, waiting := pending[table]; waiting {
				races = append(races, Race{First: first, Second: i})
			}
			pending[table] = i
			if c.setting(s, "alter_sync") == "2" || c.setting(s, "replication_alter_partitions_sync") == "2" {
				delete(pending, table)
			}
		}
		if s.Is(step.SyncReplica) && s.Stmt.Cluster() != "" {
			for _, name := range s.Mentions() {
				delete(pending, c.entries[name])
			}
		}
		c.Follow(s)
	}
	return races
}

// altersThroughKeeper reports whether a step changes the definition that a table's replicas share.
// A Replicated database waits for each of its nodes by itself.
func (c *Catalog) altersThroughKeeper(s step.Step, table *entry) bool {
	waitsItself := c.InReplicatedDatabase(table.Name) && !c.IsCloud()
	if s.Stmt.Verb != ddl.Alter || !table.IsMergeTree() || !table.Engine.Replicated() || waitsItself {
		return false
	}
	onDefinition := s.With(step.Alters, step.AddsColumn, step.ModifiesColumn, step.RenamesColumn, step.DropsColumn, step.Expires)
	return slices.ContainsFunc(onDefinition, func(e step.Effect) bool { return e.Action.ChangesSharedDefinition() })
}
