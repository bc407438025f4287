package rollback

import (
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/step"
	"chgate/internal/rows/trace"
)

// Way is what became of some new migrations' down sections, run in reverse.
type Way struct {
	// Ups are the steps to undo, and Downs the statements that should, in the order that they ran.
	Ups, Downs []step.Step
	// Refused are the Downs that the server refused, and Relaxed those that it took only with its strict checks off.
	Refused, Relaxed []trace.Failure
	// Missed leads from the schema before the migrations to the one that the way back leaves.
	Missed []diff.Change
	// Reversed is the way back of the pipelines in which it can move a stream's position. It is nil if there are none.
	Reversed *change.Change
}
