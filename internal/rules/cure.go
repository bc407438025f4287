package rules

import "chgate/internal/project/source"

// Cure is a statement that may remove a finding's fault. A rule only proposes it: it is written into the change's
// files and rehearsed, and is offered if the finding is then gone and nothing new is found.
type Cure struct {
	// SQL has no final semicolon. It names each object with its database, and has the ON CLUSTER that it needs.
	SQL string
	// Why becomes the comment above it.
	Why string
	// At is the step that it goes with, as in step.Step.Source. With none it goes after the last step of its pipeline.
	At    source.Statement
	Where Where
}

// Where places a cure beside its step.
type Where int

// Cures in one place keep their order.
const (
	After Where = iota
	Before
	Instead
)
