// Package parts follows what the stored parts of a table hold, as opposed to what its definition says.
// Most ALTERs change only the definition, so production's old parts differ from the sandbox's young ones.
//
// A part lacks each column, index and projection that was added after it was written, until a MATERIALIZE. It keeps
// the expiry that it was written with, until a TTL is materialized. It takes both along when it is attached to another
// table. Background merges cure some of this, but never reach a partition that gets no more rows.
package parts

import (
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Kind is a kind of thing that a part can lack, spelled as in ALTER.
type Kind string

// The kinds.
const (
	Column     Kind = "COLUMN"
	Index      Kind = "INDEX"
	Projection Kind = "PROJECTION"
)

// Element is a column, an index or a projection.
type Element struct {
	Kind Kind
	Name string
}

// SQL is the element as an ALTER names it.
func (e Element) SQL() string { return string(e.Kind) + " " + lex.Ident(e.Name) }

// Lack is an element of a table that its older parts do not store.
type Lack struct {
	Element
	// Since is the statement that added or cleared it. Step is its index, or timeline.Never if the base has it.
	Since source.Statement
	Step  int
}

// Expiry is a TTL that some parts were written under, and that their table no longer has.
type Expiry struct {
	// Column is empty for the TTL of the whole table.
	Column, TTL string
	// Step last set the table's own TTL, or brought the parts. It is timeline.Never if the base has that statement.
	Step int
}

// Parts is how the stored parts of one table differ from its definition.
type Parts struct {
	Lacks    []Lack
	Expiries []Expiry
	// Origins are the base's tables whose parts it holds: itself, and those that it took partitions from.
	Origins []*timeline.Table

	holdsRows bool
	// stored marks the elements that a new part would hold, and is false for an ALIAS column.
	stored map[Element]bool
	// ttls has the current TTL of each column, and the table's under the empty name.
	ttls map[string]string
}

// Lack finds an element that older parts do not store.
func (p *Parts) Lack(kind Kind, name string) (Lack, bool) {
	i := slices.IndexFunc(p.Lacks, func(l Lack) bool { return l.Element == Element{kind, name} })
	if i < 0 {
		return Lack{}, false
	}
	return p.Lacks[i], true
}

// Past is what the applied migrations have left of the base's tables, by name. With a nil one, every part is young.
type Past map[ddl.Name]*Parts

// Before follows the base's own statements. That parses them all, so ask only where a step can meet an old part.
func Before(c *change.Change) Past {
	steps := step.All(c.Source.Base.Statements)
	f := newFollower(timeline.Of(schema.New(nil), steps), steps, c.Source.Base.Server)
	f.isHistory = true
	for i := range steps {
		f.follow(i)
	}
	past := Past{}
	for table, parts := range f.tables {
		if table.Dropped == timeline.Never {
			past[table.Name] = parts
		}
	}
	return past
}

// After follows a change's steps. It has every table of the timeline, the dropped ones as they last were.
func After(c *change.Change, past Past) map[*timeline.Table]*Parts {
	f := newFollower(c.Timeline, c.Steps, c.Source.Head.Server)
	for _, table := range c.Timeline.Tables() {
		if table.Base == nil {
			continue
		}
		parts := f.tables[table]
		parts.holdsRows, parts.Origins = table.Base.IsMergeTree(), []*timeline.Table{table}
		if old := past[table.Was]; old != nil && parts.holdsRows {
			parts.Lacks = slices.Clone(old.Lacks)
			// An expiry that the base's own TTL lets act has done its harm already. Without a TTL it lies dormant.
			isActive := func(e Expiry) bool { return parts.ttls[e.Column] != "" }
			parts.Expiries = slices.DeleteFunc(slices.Clone(old.Expiries), isActive)
		}
	}
	for _, i := range c.Runs {
		f.follow(i)
	}
	return f.tables
}
