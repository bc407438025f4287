package cluster

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Refusal is why a cluster refuses a statement that a single node accepts.
type Refusal struct {
	// Reason completes "the statement is refused: ".
	Reason string
	// Cause and Fix are sentences.
	Cause, Fix string
}

func (c *Catalog) refusal(s step.Step) *Refusal {
	if refusal := c.databaseRefusal(s); refusal != nil {
		return refusal
	}
	if s.Stmt.Verb != ddl.Create || s.Stmt.Object == nil || c.ignores(s.Stmt) {
		return nil
	}
	created := c.declared(s.Stmt)
	if created.registration == (registration{}) || c.IsCloud() {
		return nil
	}
	for _, check := range []func(*entry, step.Step) *Refusal{c.unknownUUID, c.collision, c.sameReplicaEverywhere} {
		if refusal := check(created, s); refusal != nil {
			return refusal
		}
	}
	return nil
}

// unknownUUID refuses a path with {uuid} where the nodes have not agreed on one.
func (c *Catalog) unknownUUID(created *entry, s step.Step) *Refusal {
	bringsUUID := s.Stmt.Tokens.At(0).Is("ATTACH") || s.Stmt.Tokens.Find("UUID") >= 0
	agreed := s.Stmt.Cluster() != "" || c.InReplicatedDatabase(created.Name) || bringsUUID
	if agreed || !strings.Contains(created.registration.znode, "{uuid}") {
		return nil
	}
	// If production took such a table before, its database or its default path is not what the files show.
	_, listed := created.Engine.Keeper()
	if len(c.deployed) == 0 && !listed && c.UsualCluster() == unknownCluster {
		// A first schema is most often a copy of what runs already.
		return nil
	}
	for _, o := range c.deployed {
		keeper, alsoListed := o.Engine.Keeper()
		needsUUID := !alsoListed && !listed || strings.Contains(keeper.Path, "{uuid}")
		isAlike := o.IsMergeTree() && o.Engine.Replicated() && o.Cluster == "" && o.Name.Database == created.Name.Database
		if isAlike && needsUUID {
			return nil
		}
	}
	refusal := &Refusal{
		Reason: "its Keeper path holds {uuid}, which the server takes only with ON CLUSTER or in a Replicated database",
		Fix:    "Add ON CLUSTER " + c.UsualCluster() + ", or give the engine a path without {uuid}.",
	}
	if !listed {
		refusal.Cause = fmt.Sprintf("%s lists no path, so it gets the server's default_replica_path, %s.",
			created.Engine.Name, lex.Quote(created.registration.path))
		refusal.Fix += " If the servers have another default, list their configuration under server-config. If the database is Replicated, declare it."
	}
	return refusal
}

// collision refuses a registration that is taken, and a second replica that differs from the first.
func (c *Catalog) collision(created *entry, s step.Step) *Refusal {
	for _, holder := range c.holders(created.registration) {
		sameReplica := c.expand(holder.registration.replica, holder.Name) == c.expand(created.registration.replica, created.Name)
		if !sameReplica && mayBeReplicas(holder, created) {
			continue
		}
		free := lex.Quote(c.freePath(created, holder.Name))
		refusal := &Refusal{
			Reason: fmt.Sprintf("its Keeper path %s belongs to %s", lex.Quote(created.registration.path), holder.Name),
			Cause:  "A table keeps its path when it is renamed or exchanged, and no second table can have it.",
			Fix:    "Give the engine a free path, such as " + free + ".",
		}
		switch {
		case c.entries[holder.Name] != holder:
			refusal.Reason = fmt.Sprintf("its Keeper path %s still belongs to the dropped %s",
				lex.Quote(created.registration.path), holder.Name)
			refusal.Cause = "A table that is dropped without SYNC stays in Keeper for eight minutes."
			refusal.Fix = fmt.Sprintf("Add SYNC to the DROP at %s:%d, or give the engine a free path, such as %s.",
				holder.droppedAt.File, holder.droppedAt.Line, free)
		case holder.Name == created.Name:
			refusal.Cause = "CREATE OR REPLACE builds the new table while the old one still has the path."
		case copiesEngine(s.Stmt):
			refusal.Cause = fmt.Sprintf("CREATE TABLE … AS copies the engine of %s with its path, in which {database} and {table} are already filled in.",
				s.Stmt.Like)
			refusal.Fix = "Add an ENGINE clause with a free path, such as " + free + "."
		case !sameReplica:
			refusal.Cause = "Tables on one path are replicas of each other, so they must have the same columns and keys."
		}
		return refusal
	}
	return nil
}

// mayBeReplicas reports whether two tables are alike, as far as their CREATE statements show.
func mayBeReplicas(a, b *entry) bool {
	sameKey := func(x, y string) bool { return slices.Equal(keyOf(x), keyOf(y)) }
	if a.Engine.Family() != b.Engine.Family() || !sameKey(a.PartitionBy, b.PartitionBy) {
		return false
	}
	if a.altered || b.altered || len(a.Columns) == 0 || len(b.Columns) == 0 {
		return true
	}
	sameName := func(x, y ddl.Column) bool { return x.Name == y.Name }
	return sameKey(a.OrderBy, b.OrderBy) && slices.EqualFunc(a.Columns, b.Columns, sameName)
}

func keyOf(key string) []string {
	parts := ddl.KeyParts(key)
	for i, part := range parts {
		parts[i] = lex.Code(part).Key()
	}
	return parts
}

// sameReplicaEverywhere refuses a statement that gives every node the same registration, which only the first can take.
func (c *Catalog) sameReplicaEverywhere(created *entry, s step.Step) *Refusal {
	if s.Stmt.Cluster() == "" || variesByNode(created.registration.replica) {
		return nil
	}
	// Where the path differs by shard, only replicas of one shard collide. The other tables show whether there are any.
	hasReplicas, takesFixedNames := false, false
	for _, o := range c.deployed {
		if keeper, listed := o.Engine.Keeper(); o.Cluster != "" && o.Engine.Replicated() {
			fixed := listed && !variesByNode(keeper.Replica)
			hasReplicas, takesFixedNames = hasReplicas || !fixed, takesFixedNames || fixed
		}
	}
	if takesFixedNames || variesByNode(created.registration.path) && !hasReplicas {
		return nil
	}
	return &Refusal{
		Reason: fmt.Sprintf("every replica would register as %s, and only the first can", lex.Quote(created.registration.replica)),
		Fix:    "Name the replica '{replica}'.",
	}
}

// databaseRefusal has what a Replicated database does not take.
func (c *Catalog) databaseRefusal(s step.Step) *Refusal {
	if !c.InReplicatedDatabase(s.Stmt.Name()) {
		return nil
	}
	switch {
	case s.DetachesUntilRestart() && !c.enabled(s, "database_replicated_always_detach_permanently"):
		return &Refusal{
			Reason: "a Replicated database takes no DETACH that is not permanent",
			Fix:    "Write DETACH … PERMANENTLY. ATTACH undoes it all the same.",
		}
	case s.Stmt.Verb == ddl.Rename && len(s.Stmt.Names) > 2:
		return &Refusal{
			Reason: "a Replicated database renames one table at a time",
			Fix:    "Write one RENAME for each table, or swap two names with EXCHANGE TABLES.",
		}
	case c.IsCloud():
		return nil
	case s.Does(step.Renames) && s.Stmt.Names[0].Database != s.Stmt.Names[1].Database:
		return &Refusal{
			Reason: "a table cannot leave a Replicated database",
			Fix:    "Create the table in the other database, and copy its rows.",
		}
	case s.Stmt.Verb == ddl.Create && s.Stmt.Object != nil && !c.ignores(s.Stmt):
		return c.creationRefusal(s)
	}
	return nil
}

func (c *Catalog) creationRefusal(s step.Step) *Refusal {
	o := s.Stmt.Object
	filled := slices.ContainsFunc(s.With(step.Copies), func(e step.Effect) bool { return e.Query.IsSet() })
	if filled && o.Engine.Replicated() && !c.enabled(s, "database_replicated_allow_heavy_create") {
		return &Refusal{
			Reason: "a Replicated database does not fill a replicated table in the statement that creates it",
			Fix:    "Create it empty, and fill it with INSERT … SELECT.",
		}
	}
	hasOwnPath := func(o ddl.Object) bool {
		keeper, listed := o.Engine.Keeper()
		return listed && o.Name.Database == s.Stmt.Name().Database && ddl.Literal(keeper.Path) != c.defaultPath()
	}
	allowed := c.enabled(s, "database_replicated_allow_replicated_engine_arguments") || slices.ContainsFunc(c.deployed, hasOwnPath)
	if hasOwnPath(*o) && !allowed {
		return &Refusal{
			Reason: "a Replicated database chooses its tables' Keeper paths itself",
			Fix:    "Write ENGINE = " + ddl.Engine{Name: o.Engine.Name, Args: o.Engine.OwnArgs()}.String() + ".",
		}
	}
	return nil
}
