package step

import "strings"

// Action is the command behind an effect, spelled as its first words. It tells apart commands of one Kind that the
// server runs in different ways. It is empty where the Kind says all.
type Action string

// The actions that other packages tell apart. The table in alter.go has the rest.
const (
	AddColumn      Action = "ADD COLUMN"
	AddIndex       Action = "ADD INDEX"
	CreateIndex    Action = "CREATE INDEX"
	AddProjection  Action = "ADD PROJECTION"
	AddConstraint  Action = "ADD CONSTRAINT"
	ClearColumn    Action = "CLEAR COLUMN"
	ModifyOrderBy  Action = "MODIFY ORDER BY"
	ModifyQuery    Action = "MODIFY QUERY"
	RemoveTTL      Action = "REMOVE TTL"
	MaterializeTTL Action = "MATERIALIZE TTL"
	DropPartition  Action = "DROP PARTITION"
	// AlterUpdate and AlterDelete are mutations. The lightweight UPDATE and DELETE statements have no Action.
	AlterUpdate Action = "UPDATE"
	AlterDelete Action = "DELETE"
	// SyncReplica and FlushDistributed wait for what other nodes have yet to get.
	SyncReplica      Action = "SYSTEM SYNC REPLICA"
	FlushDistributed Action = "SYSTEM FLUSH DISTRIBUTED"
	// DropSchemaCache has the server read .proto files again. It may be spelled with CLEAR.
	DropSchemaCache Action = "SYSTEM DROP FORMAT SCHEMA CACHE"
	// Check is a SELECT by which a plan waits, or stops unless something holds.
	Check Action = "CHECK"
	// Deduplicate is OPTIMIZE … DEDUPLICATE.
	Deduplicate Action = "DEDUPLICATE"
)

// verb is the action's first word.
func (a Action) verb() string {
	verb, _, _ := strings.Cut(string(a), " ")
	return verb
}

// Subject is the action's second word, such as COLUMN or INDEX.
func (a Action) Subject() string {
	_, rest, _ := strings.Cut(string(a), " ")
	return Action(rest).verb()
}

// Adds reports whether it adds a column, an index, a projection, a constraint or statistics.
func (a Action) Adds() bool { return a.verb() == "ADD" }

// Removes reports whether it is a DROP or a CLEAR of something in a table.
func (a Action) Removes() bool { return a.verb() == "DROP" || a.verb() == "CLEAR" }

// Clears reports whether it takes something out of the stored parts, and leaves it in the definition.
func (a Action) Clears() bool { return a.verb() == "CLEAR" }

// Materializes reports whether it computes a column, an index or the like for the rows that are stored.
func (a Action) Materializes() bool { return a.verb() == "MATERIALIZE" }

// Comments reports whether it sets the comment of a table or a column.
func (a Action) Comments() bool { return a.verb() == "COMMENT" || a.Subject() == "COMMENT" }

// IsMutation reports whether the ALTER returns before its work is done, unless mutations_sync is set.
func (a Action) IsMutation() bool { return a == AlterUpdate || a == AlterDelete || a.Materializes() }

// Reverses reports whether it adds the kind of thing that another action acts on, or drops it.
func (a Action) Reverses(other Action) bool {
	return (a.verb() == "ADD" || a.verb() == "DROP") && a.verb() != other.verb() && a.Subject() == other.Subject()
}

// StaysOnReplica reports whether a replicated table leaves the action out of its replication log.
func (a Action) StaysOnReplica() bool {
	switch a.Subject() {
	case "SETTING", "QUERY", "REFRESH":
		return true
	}
	return a.Comments() || a.verb() == "FREEZE" || a.verb() == "UNFREEZE"
}

// ChangesSharedDefinition reports whether an action on a table's definition changes what its replicas share.
func (a Action) ChangesSharedDefinition() bool { return !a.StaysOnReplica() && a.verb() != "CLEAR" }

// HandlesParts reports whether it attaches, detaches, drops or fetches whole parts.
func (a Action) HandlesParts() bool {
	switch a.verb() {
	case "ATTACH", "DETACH", "DROP":
		return a.Subject() == "PARTITION" || a.Subject() == "PART" || a.Subject() == "DETACHED"
	}
	return a.verb() == "FETCH"
}
