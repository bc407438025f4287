package messages

import (
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// Evidence is what was learnt about single messages while they were built.
type Evidence struct {
	BadSamples []BadSample
	// RareValues were taken out of the traffic, so that the rest of it could be followed.
	RareValues   []RareValue
	StrayMembers []StrayMember
	// DefaultRows are the sinks that start to store a row of defaults for each message that does not parse.
	DefaultRows []DefaultRow
}

// BadSample is a sample that a table or its views refuse, and that built messages replace.
type BadSample struct {
	source.Place
	Table ddl.Name
	Why   string
}

// RareValue is a boundary value that the base accepts and the head throws on.
type RareValue struct {
	Queue         ddl.Name
	Clients       bool
	Column, Value string
	refusal.Refusal
	// Unproved says that the base accepts it only because one of its views does not apply.
	Unproved bool
}

// StrayMember is a member of an enum in the head's format schema that the head refuses.
type StrayMember struct {
	Queue ddl.Name
	generate.Member
}

// DefaultRow is a sink, and the stream table whose broken messages reach it.
type DefaultRow struct{ Queue, Sink ddl.Name }
