// Package cluster models what one server cannot show of a cluster: where replicated tables are
// registered in Keeper, and which statements reach a second node. It talks to no server.
package cluster

import (
	"cmp"
	"maps"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Catalog follows statements, and knows which objects they leave and where those are registered.
type Catalog struct {
	server  source.Server
	entries map[ddl.Name]*entry
	// lingering are the tables that were dropped without SYNC. Each stays in Keeper for minutes.
	lingering []*entry
	// deployed are the objects as they were before the change, which shows what production accepts.
	deployed []ddl.Object
}

// entry is an object as its CREATE declared it, under its present name.
type entry struct {
	ddl.Object
	// seat is empty for an object that is not in Keeper.
	seat seat
	// altered says that the object may no longer be as it was declared.
	altered bool
	// droppedAt is the statement that left the table lingering.
	droppedAt source.Place
}

// Deployed is the catalog of a side that has been in production for a while: the servers took
// every statement, and whatever was dropped has left Keeper.
func Deployed(side *source.Side) *Catalog {
	c := &Catalog{server: side.Server, entries: map[ddl.Name]*entry{}}
	var copies []ddl.Statement
	for _, s := range side.Statements {
		stmt := ddl.Parse(s.SQL, s.Database)
		if !s.Migration && copiesEngine(stmt) && c.entries[stmt.Like] == nil {
			// Declared statements come in any order.
			copies = append(copies, stmt)
			continue
		}
		c.follow(stmt, s.Place, true)
	}
	for _, stmt := range copies {
		c.follow(stmt, source.Place{}, true)
	}
	c.deployed = c.Objects()
	return c
}

// Of is the catalog of a schema. It knows nothing of the paths that renamed tables have kept.
func Of(s *schema.Schema) *Catalog {
	c := &Catalog{entries: map[ddl.Name]*entry{}}
	for _, o := range s.Objects() {
		c.entries[o.Name] = &entry{Object: o.Object}
	}
	return c
}

// Clone is a catalog that can follow other statements from here on.
func (c *Catalog) Clone() *Catalog {
	clone := *c
	clone.entries, clone.lingering = map[ddl.Name]*entry{}, slices.Clone(c.lingering)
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
	waits := s.Stmt.Body.Find("SYNC") >= 0 || s.Stmt.Body.Find("NO", "DELAY") >= 0 ||
		c.enabled(s, "database_atomic_wait_for_drop_and_detach_synchronously")
	c.follow(s.Stmt, s.Source.Place, waits)
}

// Run follows one more statement, and says why a cluster would refuse it, or gives nil.
// A refused statement is followed all the same, so that one mistake gives one refusal.
func (c *Catalog) Run(s step.Step) *Refusal {
	refusal := c.refusal(s)
	c.Follow(s)
	return refusal
}

// setting is the value of a query setting: the statement's own, its session's or the default profile's.
func (c *Catalog) setting(s step.Step, name string) string {
	own := ""
	for i, token := range s.Stmt.Tokens {
		if token.Is(name) && s.Stmt.Tokens.At(i+1).Is("=") {
			own = s.Stmt.Tokens.At(i + 2).Value()
		}
	}
	profile := ""
	for _, setting := range c.server.Settings {
		if setting.Key == name {
			profile = setting.Value
		}
	}
	return cmp.Or(own, s.Session.Settings.Get(name), profile)
}

func (c *Catalog) enabled(s step.Step, name string) bool {
	value := c.setting(s, name)
	return value != "" && !ddl.SameValue(value, "0")
}

// follow applies a statement. With waits, a table that it drops leaves Keeper at once.
func (c *Catalog) follow(s ddl.Statement, place source.Place, waits bool) {
	switch {
	case s.Verb == ddl.Create && s.Object != nil && !c.ignores(s):
		created := c.declared(s)
		c.drop(s.Name(), place, waits)
		c.entries[s.Name()] = created
	case s.Verb == ddl.Drop:
		for _, name := range s.Names {
			c.drop(name, place, waits)
		}
	case s.Verb == ddl.Rename || s.Verb == ddl.Exchange:
		for pair := range slices.Chunk(s.Names, 2) {
			c.trade(pair[0], pair[1])
		}
	case s.Verb == ddl.Alter && c.entries[s.Name()] != nil:
		c.entries[s.Name()].altered = true
	}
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
	e.seat = c.seatOf(&e.Object, s)
	return e
}

func (c *Catalog) drop(name ddl.Name, place source.Place, waits bool) {
	for _, e := range c.within(name) {
		database := c.Get(ddl.Name{Database: e.Name.Database})
		dropsAtOnce := waits || database != nil && database.Engine.Name == "Ordinary"
		if e.seat != (seat{}) && !dropsAtOnce {
			e.droppedAt = place
			c.lingering = append(c.lingering, e)
		}
		delete(c.entries, e.Name)
	}
}

// within is the object of that name, and for a database the objects in it too.
func (c *Catalog) within(name ddl.Name) []*entry {
	if name.Object == "" {
		return slices.DeleteFunc(c.sorted(), func(e *entry) bool { return e.Name.Database != name.Database })
	}
	if e := c.entries[name]; e != nil {
		return []*entry{e}
	}
	return nil
}

// trade swaps two names, of which one may be free.
func (c *Catalog) trade(a, b ddl.Name) {
	fromA, fromB := c.within(a), c.within(b)
	for _, e := range slices.Concat(fromA, fromB) {
		delete(c.entries, e.Name)
	}
	move := func(entries []*entry, to ddl.Name) {
		for _, e := range entries {
			e.Name = ddl.Name{Database: to.Database, Object: cmp.Or(to.Object, e.Name.Object)}
			c.entries[e.Name] = e
		}
	}
	move(fromA, b)
	move(fromB, a)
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

// IsCloud reports whether any object has a Shared engine, which only ClickHouse Cloud has.
func (c *Catalog) IsCloud() bool {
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
