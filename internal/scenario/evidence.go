package scenario

import (
	"chgate/internal/model/change"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/indexes"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/readers"
	"chgate/internal/scenario/rerun"
	"chgate/internal/scenario/rights"
	"chgate/internal/scenario/rollback"
	"chgate/internal/scenario/rollups"
	"chgate/internal/scenario/steps"
	"chgate/internal/scenario/stored"
	"chgate/internal/scenario/traffic"
)

// Evidence is what the scenarios showed of one change. It is finished data: nothing in it needs a server.
type Evidence struct {
	// Coverage is the union of the scenarios' own.
	Coverage coverage.Coverage
	// Failures are the steps that the server refused in any scenario, at most one for each pipeline.
	Failures []trace.Failure

	Steps    steps.Evidence
	Messages messages.Evidence
	Stored   stored.Evidence
	Indexes  indexes.Evidence
	Traffic  traffic.Evidence
	Rollups  rollups.Evidence
	Readers  readers.Evidence
	Rights   rights.Evidence
	Rerun    rerun.Evidence
	Rollback []WayBack
	// OtherNode is nil unless a cluster's second node needed a run of its own. Its change has the Node.
	OtherNode *Rehearsal

	// first is what the scenarios started from, which another way back can start from too.
	first steps.Outcome
}

// Rehearsal is a change that follows from another, and what the same scenarios showed of it.
type Rehearsal struct {
	Change   *change.Change
	Evidence Evidence
}

// WayBack is one way back. Streams is the rehearsal of its Reversed, and is nil where that is.
type WayBack struct {
	rollback.Way
	Streams *Rehearsal
}
