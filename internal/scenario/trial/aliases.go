package trial

import (
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/rerun"
	"chgate/internal/scenario/steps"
	"chgate/internal/scenario/stored"
)

// The evidence types, which each scenario's package declares.
type (
	Gap             = coverage.Gap
	Ignored         = steps.Ignored
	BadSample       = messages.BadSample
	RareValue       = messages.RareValue
	StrayMember     = messages.StrayMember
	DefaultRow      = messages.DefaultRow
	ExtremeFailure  = stored.ExtremeFailure
	Unawaited       = stored.Unawaited
	FoldedDimension = stored.FoldedDimension
	Crowded         = stored.Crowded
	Rerun           = rerun.File
	Interruption    = rerun.Interruption
	RowDifference   = rerun.RowDifference
)
