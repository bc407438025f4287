package stored

import (
	"time"

	"chgate/internal/model/parts"
	"chgate/internal/project/source"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
)

// Evidence is what became of the rows that tables hold before the change. Steps are given by their index.
type Evidence struct {
	// Surveyed are the base's tables that held rows through the steps, and Losses what the steps did to those rows.
	Surveyed []ddl.Name
	Losses   []survival.Loss
	// Refused are the steps that the server refused on the seeded rows.
	Refused []trace.Failure
	// Extremes are the steps that fail only on a value at the very edge of its type.
	Extremes  []ExtremeFailure
	Unawaited []Unawaited
	Crowded   []Crowded

	Recomputed    []Recomputed
	EarlyExpiries []EarlyExpiry
	// Discarded are the INSERTs of which the server took some rows for a repeat.
	Discarded []int
}

// Recomputed is a column that old parts do not store, and that they read otherwise after a step.
type Recomputed struct {
	// Table and Column are the names in the base, and Added is the applied statement since which parts lack the column.
	Table  ddl.Name
	Column string
	Added  source.Statement
	Step   int
	// Now is the column as that step leaves it.
	Now ddl.Column
	// Rows of the Seeded ones differed.
	Rows, Seeded int
	Example      compare.Example
}

// EarlyExpiry is a head's table with parts that expire before its Declared TTL says, By so much at the most.
type EarlyExpiry struct {
	Table ddl.Name
	parts.Expiry
	Declared string
	By       time.Duration
}

// ExtremeFailure is a step that the server refuses for one value. Extreme is empty if it takes several together.
type ExtremeFailure struct {
	trace.Failure
	Extreme generate.Extreme
}

// Unawaited is a step that needs the mutation of an earlier one finished, which that one does not wait for.
type Unawaited struct {
	Mutation, Step int
	// Table is the name in the base of the table that is mutated, or its last name if the steps create it.
	Table ddl.Name
	// Refusal is what the server said. It is empty for a copy, which runs and reads the rows as they were.
	Refusal string
}

// Crowded is a block of rows that falls into more partitions than the server takes at once.
type Crowded struct {
	Table ddl.Name
	Key   string
	// Copy is the step that copies such a block, or -1 for the table's everyday inserts.
	Copy int
	// The block had Rows, over this Span of time, which fell into Partitions. Limit is max_partitions_per_insert_block.
	Rows, Partitions, Limit int
	Span                    time.Duration
}
