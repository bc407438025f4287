package steps

import (
	"chgate/internal/engine/adapt"
	"chgate/internal/model/diff"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// Evidence is what one plain run of the steps showed. Steps are given by their index.
type Evidence struct {
	// Relaxed are the steps that ran only with the strict checks off, and Skipped those that the server only parsed.
	Relaxed []trace.Failure
	Skipped []int
	// Remaining is what still differs from the head once every step of chgate's own plan has run.
	Remaining []diff.Change
	// Released are the stream tables that a step dropped or detached.
	Released []adapt.Release
	Ignored  []Ignored
	// Discarded are the INSERTs of which the server took some rows for a repeat.
	Discarded []int
	// Unloadable are the tables that would stop the next start. Nothing more is tried in their pipelines.
	Unloadable []Unloadable
}

// Unloadable is a table that the server refuses to load after the steps. Needs are what it looks up and the change alters.
type Unloadable struct {
	Table ddl.Name
	Needs []ddl.Name
	// Loads marks one that does load, and whose ALIAS columns then cannot be read.
	Loads bool
	refusal.Refusal
}

// Ignored is a statement whose IF NOT EXISTS meets another definition, so that it changes nothing.
type Ignored struct {
	Step int
	// Change leads from what exists to what the statement declares.
	diff.Change
}
