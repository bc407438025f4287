package timeline

import (
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
)

// Never stands in the place of a step's index where no step does the thing.
const Never = -1

// Table is one object, from the base or its CREATE to its DROP, under whatever names it takes.
// Views, dictionaries and databases are followed too. Two pointers are equal if they are the same object.
type Table struct {
	// Was is its name in the base, and is empty for a new table. Name is the last name that it had.
	Was, Name ddl.Name
	// Base is the table in the base, or nil.
	Base *schema.Object
	// Declared is the table as the base has it or as its CREATE spells it, before any ALTER or RENAME.
	Declared *ddl.Object
	// Created and Dropped are the indexes of those steps, or Never.
	Created, Dropped int
	// Effects are what the steps do to it, and CopiedBy the copies that read it, both in order.
	Effects, CopiedBy []StepEffect

	names []naming
}

// StepEffect is one effect of the step with this index.
type StepEffect struct {
	Step int
	step.Effect
}

// naming is a name that a table has from a moment on.
type naming struct {
	name  ddl.Name
	since int
}

// NameAt is the table's name just before a step. It is empty if the table does not exist then.
func (t *Table) NameAt(before int) ddl.Name {
	for _, n := range slices.Backward(t.names) {
		if n.since <= before {
			return n.name
		}
	}
	return ddl.Name{}
}

// With lists the effects of these kinds on the table.
func (t *Table) With(kinds ...step.Kind) []StepEffect {
	return slices.DeleteFunc(slices.Clone(t.Effects), func(e StepEffect) bool { return !slices.Contains(kinds, e.Kind) })
}

// IsFront reports whether it is a Distributed or Buffer table, which passes its rows to another.
func (t *Table) IsFront() bool { return t.Declared.Behind() != ddl.Name{} }

// MayStore reports whether the table can hold rows. A CREATE may take its engine from another table or from the
// server's default, so every new table counts, unless it is a front.
func (t *Table) MayStore() bool {
	if t.Base != nil {
		return t.Base.Stores() && !t.Base.Detached
	}
	ownsStorage := t.Declared.Kind == ddl.MaterializedView && t.Declared.Target == ddl.Name{}
	return (t.Declared.Kind == ddl.Table || ownsStorage) && !t.IsFront()
}

// FirstUse is the first step that acts on the table or copies from it, or Never.
func (t *Table) FirstUse() int {
	uses := slices.Concat(t.Effects, t.CopiedBy)
	if len(uses) == 0 {
		return Never
	}
	return slices.MinFunc(uses, func(a, b StepEffect) int { return a.Step - b.Step }).Step
}
