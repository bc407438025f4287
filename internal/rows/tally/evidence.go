package tally

import (
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
	"chgate/internal/sql/refusal"
)

// Evidence is what traffic showed. Steps are given by their index, and sinks by their names in the head.
type Evidence struct {
	Trips     []Trip
	Stalls    []Stall
	Rejects   []Reject
	Discards  []Discard
	Values    []ValueChange
	Filters   []Filter
	Unreached []Unreached
}

// Add appends what other traffic showed.
func (e *Evidence) Add(other Evidence) {
	e.Trips = append(e.Trips, other.Trips...)
	e.Stalls = append(e.Stalls, other.Stalls...)
	e.Rejects = append(e.Rejects, other.Rejects...)
	e.Discards = append(e.Discards, other.Discards...)
	e.Values = append(e.Values, other.Values...)
	e.Filters = append(e.Filters, other.Filters...)
	e.Unreached = append(e.Unreached, other.Unreached...)
}

// Trip counts what reached one sink while the steps ran. Sent counts messages, and the rest rows.
type Trip struct {
	// Sources are stream tables, or tables that clients write to. Clients says that all are the latter.
	Sources                           []ddl.Name
	Clients                           bool
	Sink                              ddl.Name
	Sent, Delivered, Duplicated, Lost int
	// Backdated counts the rows of a newly fed sink that come from messages which the base had consumed before any step.
	Backdated int
	// HeldRows says that the sink had rows before the first step, which were counted after the last.
	HeldRows bool
	// Stalled says that a source was stuck at some time. Its retries are not counted.
	Stalled bool
	// Refused says that some inserts failed. They do not count as sent.
	Refused bool
	// NewTotal, if set, is the only column that lost or doubled them. The change adds it, and backfills it.
	NewTotal string
	// LosesAll says that only the rows from before the first step were delivered.
	LosesAll bool
	// Gap is set when rows are lost.
	Gap *Gap
	// Doubled says that the head alone stores each message twice, where the base stores it once.
	Doubled bool
}

// Filtered counts the messages that views leave out on purpose, or that came before the sink had a view.
func (t Trip) Filtered() int { return max(0, t.Sent-t.Delivered-t.Lost) }

// Gap is the steps between which a sink misses messages. Closes is -1 if none closes it.
type Gap struct{ Opens, Closes int }

// Stall is a stream table that is stuck on the same messages, or a table that refuses its clients' rows after the change.
type Stall struct {
	Queue   ddl.Name
	Clients bool
	refusal.Refusal
	// Passing marks a stream's stall that began at Step and that a later step ended.
	Passing bool
	Step    int
}

// Reject is a running client's insert that is refused, though a client of the head's schema succeeds.
type Reject struct {
	// Table is the name that the client uses.
	Table ddl.Name
	refusal.Refusal
	// Retyped says that the names are still there, and that a value no longer fits its column.
	Retyped bool
	// Gap begins with the step after which inserts fail. Where a step closes it, they succeed again.
	Gap
}

// Discard is a stream table that drops the base's messages with no error.
type Discard struct {
	Queue      ddl.Name
	Lost, Sent int
}

// ValueChange is a column in which the head stores something else for the same message.
type ValueChange struct {
	Sink   ddl.Name
	Column string
	// Lost says that the new value is a default, another column's, or the old one wrapped or cut, or that it Folds.
	Lost bool
	// Folds says that the column is in the key of a table that keeps one row of each key, and that rows which it
	// kept apart now have the same value.
	Folds bool
	compare.Example
}

// Filter is a sink that the head gives fewer rows of the same messages.
type Filter struct {
	Sink ddl.Name
	// Before and After count the rows that each side stores.
	Before, After int
	// Example is a row that the head leaves out. With a Sample there may be none.
	Example compare.Table
	// Sample is set if the head's views keep fewer rows by chance. The counts then say little.
	Sample *query.Sample
	// LeavesNone says that the sink gets no rows at all.
	LeavesNone bool
}

// Unreached is an inlet, or one of its sinks, that no message got through to.
type Unreached struct {
	Queue, Sink ddl.Name
	// Why is the server's error, if there was one.
	Why     string
	Sampled bool
}
