package survival

import (
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
)

// Seeded is the Step of a reading that was taken before the first step.
const Seeded = -1

// Reading is a table as one step left it.
type Reading struct {
	Step int
	// Table is nil once the table is dropped or detached.
	Table *schema.Object
	// Stored are the rows in its parts, and Merged what merges will make of them. Neither has the Expired ones, which its TTL deletes.
	Stored, Merged, Expired compare.Table
}

// Act is one effect of one step.
type Act struct {
	Step int
	step.Effect
}

// Life is one table, from the base or from its CREATE, under whatever names it takes.
type Life struct {
	// Was is its name in the base, if it was there, and Name the last that it had.
	Was, Name ddl.Name
	// Heir is the name in the head of the table that takes its place.
	Heir ddl.Name
	// Disposable marks a table that a refreshable view replaces whole, on both sides.
	Disposable bool
	// Acts are the effects on it, and CopiedBy the copies that read it.
	Acts, CopiedBy []Act
	Readings       []Reading
}

// IsSeeded reports whether the table had rows before the first step.
func (l *Life) IsSeeded() bool {
	return len(l.Readings) > 0 && l.Readings[0].Step == Seeded && len(l.Readings[0].Merged.Rows) > 0
}

// At is the last reading up to a step. Its Table is nil if the table did not exist then.
func (l *Life) At(step int) Reading {
	for _, reading := range slices.Backward(l.Readings) {
		if reading.Step <= step {
			return reading
		}
	}
	return Reading{Step: Seeded}
}

// Last is the table after the last step.
func (l *Life) Last() Reading { return l.At(afterAll) }

const afterAll = 1 << 30

// With lists the effects of these kinds on the table.
func (l *Life) With(kinds ...step.Kind) []Act {
	return slices.DeleteFunc(slices.Clone(l.Acts), func(a Act) bool { return !slices.Contains(kinds, a.Kind) })
}

func (l *Life) copySteps() []int {
	var steps []int
	for _, act := range l.CopiedBy {
		steps = append(steps, act.Step)
	}
	return steps
}

// IsActedOn reports whether a step has an effect on the table.
func (l *Life) IsActedOn(index int) bool {
	return slices.ContainsFunc(l.Acts, func(act Act) bool { return act.Step == index })
}
