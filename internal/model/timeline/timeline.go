// Package timeline follows objects through CREATE, RENAME, EXCHANGE, REPLACE and DROP, those of databases too.
// It gives each object one identity under all its names, so that no other package has to track names.
package timeline

import (
	"maps"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
)

// Timeline is the life of each object, if the server accepts every step. It does not change once made.
//
// A moment is given as `before`, the index of the step that runs next: 0 is the base, and End() is after the last step.
type Timeline struct {
	steps  []step.Step
	tables []*Table
	// holders has, for each name, every table that has it at some time.
	holders map[ddl.Name][]*Table
}

// Of follows the base's objects, and those that the steps create, through the steps.
func Of(base *schema.Schema, steps []step.Step) *Timeline {
	t := &Timeline{steps: steps, holders: map[ddl.Name][]*Table{}}
	names := Names[*Table]{}
	for _, o := range base.Objects() {
		names[o.Name] = t.add(&Table{Was: o.Name, Base: o, Declared: &o.Object, Created: Never, Dropped: Never})
		t.rename(names[o.Name], o.Name, 0)
	}
	for i := range steps {
		t.follow(names, i)
	}
	return t
}

func (t *Timeline) add(table *Table) *Table {
	t.tables = append(t.tables, table)
	return table
}

// rename gives a table a name from a moment on. The empty name ends its life.
func (t *Timeline) rename(table *Table, name ddl.Name, since int) {
	table.names = append(table.names, naming{name: name, since: since})
	if name == (ddl.Name{}) {
		return
	}
	table.Name = name
	if !slices.Contains(t.holders[name], table) {
		t.holders[name] = append(t.holders[name], table)
	}
}

func (t *Timeline) follow(names Names[*Table], index int) {
	s := t.steps[index]
	events := names.Follow(s, func() *Table {
		return t.add(&Table{Declared: s.Stmt.Object, Created: index, Dropped: Never})
	})
	if s.Does(step.Creates) && len(events) == 0 {
		// IF NOT EXISTS met an object, so the statement's SELECT does not run either.
		return
	}
	for _, event := range events {
		table := event.Object
		table.Effects = append(table.Effects, StepEffect{index, event.Effect})
		t.rename(table, event.To, index+1)
		if event.Effect.Kind == step.Drops {
			table.Dropped = index
		}
	}
	for _, source := range t.Sources(index) {
		source.CopiedBy = append(source.CopiedBy, StepEffect{index, s.With(step.Copies)[0]})
	}
	for _, e := range s.Effects {
		if e.Kind == step.Creates || e.Kind == step.Drops || e.Kind == step.Renames {
			continue
		}
		// The SELECT of a CREATE fills the table that the same step makes.
		for _, table := range t.Targets(e, index+1) {
			table.Effects = append(table.Effects, StepEffect{index, e})
		}
	}
}

// End is the moment after the last step.
func (t *Timeline) End() int { return len(t.steps) }

// Tables are the base's objects in the order of their names, and then the new ones in the order of their steps.
func (t *Timeline) Tables() []*Table { return t.tables }

// At is the table that has a name just before a step, or nil.
func (t *Timeline) At(name ddl.Name, before int) *Table {
	for _, table := range slices.Backward(t.holders[name]) {
		if table.NameAt(before) == name {
			return table
		}
	}
	return nil
}

// Within is the table that has a name just before a step, and for a database all that is in it too, in the order of their names.
func (t *Timeline) Within(name ddl.Name, before int) []*Table {
	names := []ddl.Name{name}
	if name.Object == "" {
		names = slices.SortedFunc(maps.Keys(t.holders), ddl.Name.Compare)
	}
	var tables []*Table
	for _, other := range names {
		if table := t.At(other, before); table != nil && covers(name, other) {
			tables = append(tables, table)
		}
	}
	return tables
}

// Storing is the table that holds what is read from or written to a name just before a step: the one behind a
// Distributed or Buffer table, and otherwise the named one. It is nil if there is no such table.
func (t *Timeline) Storing(name ddl.Name, before int) *Table {
	table := t.At(name, before)
	if table != nil && table.IsFront() {
		return t.At(table.Declared.Behind(), before)
	}
	return table
}

// Targets are the existing tables that an effect acts on if it runs just before a step: one, or all of a database.
// An effect on rows goes through a Distributed or Buffer table to the one behind it.
func (t *Timeline) Targets(e step.Effect, before int) []*Table {
	if e.Kind == step.Creates {
		return nil
	}
	isOnDatabase := e.Object.Object == ""
	if isOnDatabase && e.Kind == step.Alters {
		// A database's comment or setting changes nothing in it.
		return nil
	}
	if !isOnDatabase && slices.Contains(step.RowKinds, e.Kind) {
		if table := t.Storing(e.Object, before); table != nil {
			return []*Table{table}
		}
	}
	return t.Within(e.Object, before)
}

// Sources are the tables whose rows a step may copy. A Distributed or Buffer table stands for the one behind it.
func (t *Timeline) Sources(index int) []*Table {
	var tables []*Table
	for _, e := range t.steps[index].With(step.Copies) {
		for _, name := range e.Sources {
			if table := t.Storing(name, index); table != nil && !slices.Contains(tables, table) {
				tables = append(tables, table)
			}
		}
	}
	return tables
}
