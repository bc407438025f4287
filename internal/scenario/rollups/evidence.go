package rollups

import (
	"chgate/internal/rows/compare"
	"chgate/internal/rows/totals"
	"chgate/internal/sql/ddl"
)

// Evidence is where the equation failed, and where it held. Tables and views have their names in the head.
type Evidence struct {
	Mismatches []Mismatch
	Folded     []FoldedDimension
	// Balanced are the backfilled tables whose history is right.
	Balanced []ddl.Name
}

// Kind is the way in which a table fails its definition.
type Kind int

// The kinds. Those of a backfill come first.
const (
	// Excess is history that is counted again, or that the view leaves out.
	Excess Kind = iota
	// Hole is history that is missing after its start.
	Hole
	// NothingCopied is a backfill that leaves a table or a column empty.
	NothingCopied
	// OtherValues are history that the backfill computes in another way.
	OtherValues
	// CutOff is rows that arrive after the backfill, and before the time from which the view takes them.
	CutOff

	// AddedUp is a result of each insert that merges add up, though it is no total.
	AddedUp
	// Picked is a result of each insert of which merges keep only one.
	Picked
	// PilesUp is rows that every refresh stores once more.
	PilesUp
	// AppendedAgain is rows that a view appends when it is created, though the view before it has appended them.
	AppendedAgain
)

// Doubt is a fact outside the repository, or outside the rehearsal's rows, on which a mismatch rests.
type Doubt int

// The doubts.
const (
	Certain Doubt = iota
	// EndsAtDate is a backfill that is right up to a date. It may be deployed on that day, or be one of several.
	EndsAtDate
	// ViewIsYounger says that the view came after its source, so the backfill may pick only rows that it never saw.
	ViewIsYounger
	// ReadsOtherRows says that the backfill depends on a table or a filter that the view does not.
	ReadsOtherRows
)

// Mismatch is a table that does not hold what its views compute.
type Mismatch struct {
	Table, View ddl.Name
	Kind        Kind
	Doubt       Doubt
	// Steps are the indexes of the backfills, or of the step that creates the view anew.
	Steps []int
	// CutOff is the time from which the view takes rows, if the equation was put without it.
	CutOff string
	totals.Difference
}

// FoldedDimension is a column that a view groups by, and of which its target's merges keep one row's value.
type FoldedDimension struct {
	Table, View ddl.Name
	Column      string
	// Rows are two that the view wrote, and then the one that a merge makes of them.
	Rows compare.Table
}
