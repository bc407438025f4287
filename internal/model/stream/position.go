package stream

import (
	"slices"

	"chgate/internal/sql/ddl"
)

// Outcome is what becomes of a position.
type Outcome int

// The outcomes.
const (
	// Reset: the source is read from another position, so it replays or skips.
	Reset Outcome = iota
	// AtRisk: that may happen, depending on facts outside the repository.
	AtRisk
	// Abandoned: unread messages are left behind.
	Abandoned
)

// Reader is a stream table on one side of a change.
type Reader struct {
	*Table
	// Sinks are the tables that it feeds, under their names in the head.
	Sinks []ddl.Name
	// Idle marks a table with no view, which reads nothing.
	Idle bool

	// The rest is set for the base's readers.

	// Becomes is the table's name in the head.
	Becomes ddl.Name
	// Dropped marks a table that a step drops, and HandedOver one whose Keeper another
	// table held at that moment.
	Dropped, HandedOver bool
	// Paused marks a table that a step detaches, or leaves with no view for a while.
	Paused bool
}

// Move is what a change does to one source of one table.
type Move struct {
	Source Source
	Before Reader
	// After is the table that reads the source from then on, or nil.
	After *Reader
	// Successor is the head's table under Before's name, whatever it reads, or nil.
	Successor *Reader
	// Covered marks a source that another of the base's tables goes on reading.
	Covered bool
}

// Risk is a position that a change loses, or may lose.
type Risk struct {
	Move
	Outcome Outcome
	// Field is the argument to look at. It is empty when the replacement itself is the cause.
	Field string
	// Consequence follows the table's name in a sentence.
	Consequence, Cause, Fix string
	// Command is the one that Fix ends with, if any.
	Command string
	// Restart says what a Kafka table in a new group does, in words that follow "will" or "may".
	Restart string
}

// Risks follows every position of the base into the head.
func Risks(base, head []Reader) []Risk {
	var risks []Risk
	for _, before := range base {
		for _, source := range before.Sources() {
			move := follow(before, source, base, head)
			if risk := before.Engine.risk(move); risk != nil {
				risk.Move = move
				risks = append(risks, *risk)
			}
		}
	}
	return risks
}

// The scores of a table that may take a source over. keepsReading is added to one of the others, and outweighs them.
const (
	anyReader = iota + 1
	sameSinks
	sameGroup
	sameTable
	keepsReading
)

// follow finds who takes a source over: the same table; else one that did not read it
// before, best if it has the same group or feeds the same sinks. A table that has lost
// its views comes after any that has some.
func follow(before Reader, source Source, base, head []Reader) Move {
	move := Move{Source: source, Before: before}
	best := 0
	for i := range head {
		after := &head[i]
		if after.Name == before.Becomes {
			move.Successor = after
		}
		if !after.reads(before.Engine, source) {
			continue
		}
		readItBefore := func(r Reader) bool { return r.Becomes == after.Name && !r.Idle && r.reads(before.Engine, source) }
		score := anyReader
		switch {
		case after.Name == before.Becomes:
			score = sameTable
		case after.Engine.Name() == Kafka && after.Group() == before.Group():
			score = sameGroup
		case slices.ContainsFunc(base, readItBefore):
			move.Covered = true
			continue
		case slices.ContainsFunc(after.Sinks, func(n ddl.Name) bool { return slices.Contains(before.Sinks, n) }):
			score = sameSinks
		}
		if !after.Idle || before.Idle {
			score += keepsReading
		}
		if score > best {
			move.After, best = after, score
		}
	}
	return move
}

func (t *Table) reads(engine Engine, source Source) bool {
	return t.Engine == engine && slices.ContainsFunc(t.Sources(), func(s Source) bool { return engine.overlap(source, s) })
}

// replaced reports whether the table that reads from now on is another than the one that did.
func (m Move) replaced() bool { return m.Before.Dropped || m.After.Name != m.Before.Becomes }
