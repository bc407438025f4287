// Package trace is what one run of a scenario showed: rows, refusals and stalls.
// It is plain data, so that whatever counts and compares needs no server.
package trace

import (
	"maps"
	"slices"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// Label names a moment in a scenario. The scenario's author chooses it.
type Label string

// Trace is the record of one run. Steps are given by their index in the scenario's list.
type Trace struct {
	Readings map[Label]compare.Snapshot
	Schemas  map[Label]*schema.Schema
	// Recalled is what tables gained in earlier runs from the batches that this one was spared.
	Recalled map[Label]compare.Snapshot
	// Stalls has, for each batch, the stream tables that were stuck on it and the tables that refused it to their clients.
	Stalls map[Label]map[ddl.Name]*refusal.Refusal
	// Resent has, for each batch, the tables that refused it and whose clients got it in under other names.
	Resent map[Label][]ddl.Name
	// Skipped are the steps on rows that the server only parsed.
	Skipped []int
	// Discarded are the INSERTs of which the server took some rows for a repeat.
	Discarded []int
	// Failures are the refused steps. The rest of such a step's pipeline was not run.
	Failures []Failure
	// Relaxed are the steps that ran only once the server's strict checks were off.
	Relaxed []Failure
	Touches []Touch
	// Released are the stream tables that a step dropped or detached.
	Released []adapt.Release
}

// New is the trace of a run in which nothing has happened yet.
func New() *Trace {
	return &Trace{
		Readings: map[Label]compare.Snapshot{},
		Schemas:  map[Label]*schema.Schema{},
		Stalls:   map[Label]map[ddl.Name]*refusal.Refusal{},
		Resent:   map[Label][]ddl.Name{},
	}
}

// Failure is a refused step.
type Failure struct {
	Step int
	refusal.Refusal
	// Unreadable says that the step ran, and that the server then refused to read the table's rows.
	Unreadable bool
}

// IsMutation reports whether the step failed on stored rows.
func (f Failure) IsMutation() bool { return f.Unreadable || f.Refusal.IsMutation() }

// Touch is a step that acts on a table of the scenario's start, under whatever name the table has by then.
type Touch struct {
	Step  int
	Table ddl.Name
}

// Failed reports whether a step of a pipeline, or one on a whole database, was refused.
func (t *Trace) Failed(steps []step.Step, pipelines *scope.Pipelines, pipeline scope.Pipeline) bool {
	return slices.ContainsFunc(t.Failures, func(f Failure) bool {
		of := pipelines.OfStep(steps[f.Step])
		return of == pipeline || of == scope.Every
	})
}

// Stalled names the tables that refused some batch.
func (t *Trace) Stalled() []ddl.Name {
	var names []ddl.Name
	for _, stalls := range t.Stalls {
		names = slices.AppendSeq(names, maps.Keys(stalls))
	}
	return names
}

// TapName is a view of chgate's own on a stream table, which shows what the table has read.
func TapName(queue ddl.Name) ddl.Name {
	return ddl.Name{Database: queue.Database, Object: queue.Object + "_chgate_tap"}
}
