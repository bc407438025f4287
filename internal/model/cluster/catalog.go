package cluster

import (
	"maps"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Catalog follows statements, and knows which objects they leave and where those are registered.
type Catalog struct {
	server  source.Server
	entries timeline.Names[*entry]
	// lingering are the tables that were dropped without SYNC. Each stays in Keeper for minutes.
	lingering []*entry
	// deployed are the objects as they were before the change, which shows what production accepts.
	deployed []ddl.Object
}

// entry is an object as its CREATE declared it, under its present name.
type entry struct {
	ddl.Object
	// registration is empty for an object that is not in Keeper.
	registration registration
	// altered says that the object may no longer be as it was declared.
	altered bool
	// droppedAt is the statement that left the table lingering.
	droppedAt source.Place
}

// Deployed is the catalog of a side that has been in production for a while: the servers took
// every statement, and whatever was dropped has left Keeper.
func Deployed(side *source.Side) *Catalog {
	c := &Catalog{server: side.Server, entries: timeline.Names[*entry]{}}
	var copies []step.Step
	for _, statement := range side.Statements {
		s := step.Of(statement)
		if !statement.Migration && copiesEngine(s.Stmt) && c.entries[s.Stmt.Like] == nil {
			// Declared statements come in any order.
			copies = append(copies, s)
			continue
		}
		c.follow(s, true)
	}
	for _, s := range copies {
		c.follow(s, true)
	}
	c.deployed = c.Objects()
	return c
}

// Of is the catalog of a schema. It knows nothing of the paths that renamed tables have kept.
func Of(s *schema.Schema) *Catalog {
	c := &Catalog{entries: timeline.Names[*entry]{}}
	for _, o := range s.Objects() {
		c.entries[o.Name] = &entry{Object: o.Object}
		c.server.Cloud = c.server.Cloud || o.InCloud
	}
	return c
}

// Clone is a catalog that can follow other statements from here on.
func (c *Catalog) Clone() *Catalog {
	clone := *c
	clone.entries, clone.lingering = timeline.Names[*entry]{}, slices.Clone(c.lingering)
	for name, e := range c.entries {
		own := *e
		clone.entries[name] = &own
	}
	return &clone
}

// Objects are in the order of their names, each as its CREATE declared it.
func (c *Catalog) Objects() []ddl.Object {
	var objects []ddl.Object
	for _, e := range c.sorted() {
		objects = append(objects, e.Object)
	}
	return objects
}

// Get finds an object, or gives nil.
func (c *Catalog) Get(name ddl.Name) *ddl.Object {
	if e := c.entries[name]; e != nil {
		return &e.Object
	}
	return nil
}

func (c *Catalog) sorted() []*entry {
	return slices.SortedFunc(maps.Values(c.entries), func(a, b *entry) int { return a.Name.Compare(b.Name) })
}

// Follow applies a step, and does not judge it.
func (c *Catalog) Follow(s step.Step) {
	saysSync := slices.ContainsFunc(s.Effects, func(e step.Effect) bool { return e.Sync })
	c.follow(s, saysSync || c.enabled(s, "database_atomic_wait_for_drop_and_detach_synchronously"))
}

// Run follows one more statement, and says why a cluster would refuse it, or gives nil.
// A refused statement is followed all the same, so that one mistake gives one refusal.
func (c *Catalog) Run(s step.Step) *Refusal {
	refusal := c.refusal(s)
	c.Follow(s)
	return refusal
}

// setting is the value of a query setting: the statement's own, its session's or the default profile's.
func (c *Catalog) setting(s step.Step, name string) string { return s.Setting(name, c.server) }

func (c *Catalog) enabled(s step.Step, name string) bool {
	value := c.setting(s, name)
	return value != "" && !ddl.SameValue(value, "0")
}

// follow applies a statement. With waits, a table that it drops leaves Keeper at once.
func (c *Catalog) follow(s step.Step, waits bool) {
	if altered := c.entries[s.Stmt.Name()]; altered != nil && s.Stmt.Verb == ddl.Alter {
		altered.altered = true
	}
	// CREATE OR REPLACE may copy the table that it replaces, so the new one is worked out first.
	var created *entry
	if s.Does(step.Creates) {
		created = c.declared(s.Stmt)
	}
	for _, event := range c.entries.Follow(s, func() *entry { return created }) {
		e := event.Object
		switch event.Effect.Kind {
		case step.Renames:
			e.Name = event.To
		case step.Drops:
			if e.registration != (registration{}) && !waits && !c.dropsAtOnce(e.Name.Database) {
				e.droppedAt = s.Source.Place
				c.lingering = append(c.lingering, e)
			}
		}
	}
}

// dropsAtOnce reports whether a database removes a dropped table without an Atomic database's delay.
func (c *Catalog) dropsAtOnce(name string) bool {
	database := c.Get(ddl.Name{Database: name})
	return database != nil && database.Engine.Name == "Ordinary"
}

// ignores reports whether a CREATE meets an object of its name, and so creates nothing.
func (c *Catalog) ignores(s ddl.Statement) bool { return c.entries[s.Name()] != nil && !s.OrReplace }

func copiesEngine(s ddl.Statement) bool {
	return s.Object != nil && s.Like != ddl.Name{} && s.Object.Engine.Name == ""
}

// declared is what a CREATE makes.
func (c *Catalog) declared(s ddl.Statement) *entry {
	e := &entry{Object: *s.Object}
	if like := c.entries[s.Like]; like != nil {
		e.Columns, e.altered = like.Columns, like.altered
		if copiesEngine(s) {
			e.Engine, e.OrderBy, e.PartitionBy = like.Engine, like.OrderBy, like.PartitionBy
		}
	}
	// The server stores the path with {database} and {table} filled in, so a rename keeps it, and so does a copy.
	if keeper, listed := e.Engine.Keeper(); listed && !s.OrReplace {
		e.Engine = e.Engine.WithKeeper(ddl.KeeperArgs{Path: withName(keeper.Path, e.Name), Replica: withName(keeper.Replica, e.Name)})
	}
	e.registration = c.registrationOf(&e.Object, s)
	return e
}

// InReplicatedDatabase reports whether the object's database runs each statement on all its nodes,
// as a Replicated database does, and every database of ClickHouse Cloud.
func (c *Catalog) InReplicatedDatabase(name ddl.Name) bool {
	if name.Database == "" || name.Object == "" {
		return false
	}
	database := c.Get(ddl.Name{Database: name.Database})
	return database != nil && database.Engine.Replicated() || c.IsCloud()
}

// IsCloud reports whether cloud: says so, or any object has a Shared engine, which only ClickHouse Cloud has.
func (c *Catalog) IsCloud() bool {
	if c.server.Cloud {
		return true
	}
	for _, e := range c.entries {
		if e.Engine.Shared() {
			return true
		}
	}
	return false
}

// isString reports whether SQL text is one string literal.
func isString(sql string) bool {
	tokens := lex.Code(sql)
	return len(tokens) == 1 && tokens[0].Kind == lex.String
}
