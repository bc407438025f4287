package check

import (
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/scenario/history"
)

// Model is both sides of a change as one server understands them.
type Model struct {
	Base, Head *schema.Schema
	// Changes lead from Base to Head.
	Changes                []diff.Change
	BaseFaults, HeadFaults []deploy.Fault
	// Migrations are the change's own steps, and Plan is what chgate adds to reach the head.
	Migrations []source.Statement
	Plan       []step.Step
	// Change is the change as this server shows it: a repaired migration is among its steps.
	Change *source.Change
	// History is the judgement of its edits, and of a declared copy of its migrations.
	History history.Verdict
}

// headApplies reports whether the server took every statement of the head.
func (m *Model) headApplies() bool {
	return !slices.ContainsFunc(m.HeadFaults, func(f deploy.Fault) bool { return !f.Tolerated })
}
