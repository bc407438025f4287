package live

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/check"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// references lists the names that a statement may refer to, other than databases and the object that it creates.
// It errs on the side of too many, since an object that is missed would break unseen.
func (c *catalog) references(s source.Statement) []ddl.Name {
	parsed := ddl.Parse(s.SQL, s.Database)
	var names []ddl.Name
	seen := map[ddl.Name]bool{parsed.Name(): parsed.Verb == ddl.Create}
	add := func(name ddl.Name) {
		if name.Object != "" && !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	ddl.Candidates(withoutColumnNames(parsed), []string{s.Database, parsed.Name().Database}, add)
	for _, pattern := range scope.MergePatterns(parsed.Tokens) {
		for _, d := range c.sorted() {
			mayBeInDatabase := strings.Contains(s.SQL, d.Name.Database) || strings.Contains(s.SQL, "REGEXP")
			if mayBeInDatabase && scope.Matches(pattern, d.Name.Object) {
				add(d.Name)
			}
		}
	}
	return names
}

// withoutColumnNames leaves out the names in a list of columns, since a column is often called as a table is.
func withoutColumnNames(s ddl.Statement) lex.Tokens {
	isColumnName := map[lex.Token]bool{}
	for _, column := range s.Clause(ddl.ColumnList).Body.Inside(0).List() {
		isColumnName[column.At(0)] = true
	}
	return slices.DeleteFunc(slices.Clone(s.Tokens), func(t lex.Token) bool { return isColumnName[t] })
}

// usedBy is references, for an object of the server.
func (c *catalog) usedBy(d *definition) []ddl.Name {
	if d.uses == nil {
		d.uses = append([]ddl.Name{}, c.references(statementOf(d.shown))...)
	}
	return d.uses
}

// isIncluded reports whether a name is on either side of the change.
func (c *Comparison) isIncluded(name ddl.Name) bool {
	d := c.catalog.objects[name]
	return c.carried[name] || c.mentions(name) || d != nil && c.inBase(d)
}

// carry adds to both sides the undeclared objects that work with declared ones: those that they need, and those
// that read or write them in any way. The rehearsal then shows whether the plan breaks one.
func (c *Comparison) carry() {
	neededByHead := c.carryNeeds(c.Change.Head.Statements)
	c.carryNeeds(c.Change.Base.Statements)
	c.carryDependents()

	var first, last, detachedInBase, detachedInHead []source.Statement
	for _, d := range c.catalog.sorted() {
		switch {
		case d.Kind == ddl.Database && !c.mentions(d.Name):
			first = slices.Insert(first, 0, statementOf("CREATE DATABASE IF NOT EXISTS "+d.Name.SQL()))
		case neededByHead[d.Name]:
			first = append(first, serverStatement(d.shown))
		case c.carried[d.Name]:
			last = append(last, serverStatement(d.shown))
		}
		if d.detached && c.isIncluded(d.Name) {
			detachedInBase = append(detachedInBase, detach(d))
		}
		if d.detached && c.carried[d.Name] {
			detachedInHead = append(detachedInHead, detach(d))
		}
	}
	base, head := &c.Change.Base, &c.Change.Head
	base.Statements = slices.Concat(first, base.Statements, last, detachedInBase)
	head.Statements = slices.Concat(first, head.Statements, last, detachedInHead)
}

// carryNeeds carries what the statements may refer to, and what that refers to in turn. It gives the new names.
func (c *Comparison) carryNeeds(statements []source.Statement) map[ddl.Name]bool {
	var pending []ddl.Name
	for _, s := range statements {
		pending = append(pending, c.catalog.references(s)...)
	}
	added := map[ddl.Name]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		d := c.catalog.objects[pending[0]]
		if d != nil && d.Kind != ddl.NamedCollection && !c.isIncluded(d.Name) {
			c.carried[d.Name], added[d.Name] = true, true
			pending = append(pending, c.catalog.usedBy(d)...)
		}
	}
	return added
}

// carryDependents carries each object that refers to an included one, until there is no other.
func (c *Comparison) carryDependents() {
	all := c.catalog.sorted()
	for grew := true; grew; {
		grew = false
		for _, d := range all {
			if c.isIncluded(d.Name) || d.isOwn() || !d.canDepend() {
				continue
			}
			// Two queues may share a group, and nothing else.
			_, isQueue := stream.Lookup(d.Engine.Name)
			if isQueue && c.databases[d.Name.Database] || slices.ContainsFunc(c.catalog.usedBy(d), c.isIncluded) {
				c.carried[d.Name], grew = true, true
				c.carryNeeds([]source.Statement{statementOf(d.shown)})
			}
		}
	}
}

// canDepend reports whether a change to another object can break this one.
func (d *definition) canDepend() bool { return d.Kind != ddl.Database && d.Kind != ddl.NamedCollection }

// readBy lists what a carried object reads, itself or through other carried objects.
func (c *Comparison) readBy(d *definition) []ddl.Name {
	var names []ddl.Name
	for pending := []*definition{d}; len(pending) > 0; pending = pending[1:] {
		for _, name := range c.catalog.usedBy(pending[0]) {
			if name == d.Target || slices.Contains(names, name) {
				continue
			}
			if names = append(names, name); c.carried[name] {
				pending = append(pending, c.catalog.objects[name])
			}
		}
	}
	return names
}

// outsideReaders says which carried objects read something that changes.
func (c *Comparison) outsideReaders(m *check.Model) []string {
	var notes []string
	for _, d := range c.catalog.sorted() {
		if !c.carried[d.Name] {
			continue
		}
		read := c.readBy(d)
		for _, change := range m.Changes {
			if change.Before != nil && slices.Contains(read, change.Before.Name) {
				notes = append(notes, fmt.Sprintf("%s is not in the schema and reads %s, which changes (%s). "+
					"It is part of the rehearsal.", d.Name, change.Before.Name, change.Class))
			}
		}
	}
	return notes
}

// requireModelled fails if the sandbox could not create an object of the server that matters to the change.
// A plan would take it for absent.
func (c *Comparison) requireModelled(m *check.Model) error {
	for _, fault := range m.BaseFaults {
		d := c.catalog.objects[fault.Object]
		if fault.Tolerated || d == nil || c.carried[d.Name] && !c.isReachedByChange(m, d) {
			continue
		}
		return fmt.Errorf("the sandbox cannot create %s as the server has it: %s", fault.Object, fault.Message)
	}
	return nil
}

// isReachedByChange reports whether a carried object reads a changed one, or passes rows to or from one.
func (c *Comparison) isReachedByChange(m *check.Model, d *definition) bool {
	read := c.readBy(d)
	for _, change := range m.Changes {
		name := change.Name()
		if change.Before != nil {
			name = change.Before.Name
		}
		route := append(schema.Names(slices.Concat(m.Base.Downstream(name), m.Base.Upstream(name))), name)
		if slices.Contains(read, name) || slices.Contains(route, d.Trigger()) || slices.Contains(route, d.Target) {
			return true
		}
	}
	return false
}
