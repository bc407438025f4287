package rerun

import (
	"chgate/internal/rows/compare"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
)

// Evidence has the migrations that cannot be run again after an interruption.
type Evidence struct{ Files []File }

// File is what second runs of one migration showed. Steps are given by their index.
type File struct {
	File  string
	Steps []int
	// GuardsAreCustom says that the applied migrations beside it mostly use IF EXISTS and IF NOT EXISTS.
	GuardsAreCustom bool
	// Refusal and Corruption are the first of each that an interruption brought about.
	Refusal    *Interruption
	Corruption *Interruption
}

// Interruption is a run that stopped after a step, and the run from the top that followed.
type Interruption struct {
	After int
	// Refused is set if the second run failed, and Differences if it left other rows than one clean run does.
	Refused     *trace.Failure
	Differences []RowDifference
}

// RowDifference is a table that holds other rows after an interrupted run and a second one than after one clean run.
type RowDifference struct {
	Table ddl.Name
	// The clean run is the earlier side of the Difference.
	compare.Difference
}
