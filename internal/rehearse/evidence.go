package rehearse

import (
	"chgate/internal/adapt"
	"chgate/internal/ddl"
	"chgate/internal/diff"
	"chgate/internal/refusal"
)

// Evidence is what a rehearsal showed. Steps are given by their index, and sinks by their names in the head.
type Evidence struct {
	// Failures are the steps that the server refused. The rest of such a pipeline was not tried.
	Failures []Failure
	// Remaining is what still differs from the head once every step has run.
	Remaining []diff.Change
	Released  []adapt.Release
	// Surveyed are the base's tables that held rows through the steps, and Deletions what those lost.
	Surveyed  []ddl.Name
	Deletions []Deletion

	Trips     []Trip
	Stalls    []Stall
	Discards  []Discard
	Values    []ValueChange
	Unreached []Unreached
	// StandIns are the stream tables that a Kafka table stood in for.
	StandIns []ddl.Name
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

// Deletion is stored data that the steps destroy.
type Deletion struct {
	// Table is the name in the base. Column is empty where whole rows go.
	Table  ddl.Name
	Column string
	Step   int
	// Lost of Seeded rows were gone or damaged. Both are 0 where no seeded row was touched,
	// and the statement alone says that production's will be.
	Lost, Seeded int
	// Example is set where values were damaged and not removed.
	Example *Example
}

// Example is one value before and after.
type Example struct{ Before, After string }

// Trip counts what reached one sink while the steps ran.
type Trip struct {
	Sources                           []ddl.Name
	Sink                              ddl.Name
	Sent, Delivered, Duplicated, Lost int
	// Backdated counts the rows of a newly fed sink that come from messages which the base had consumed before any step.
	Backdated int
	// Stalled says that a source was stuck at some time. Its retries are not counted.
	Stalled bool
	// Gap is set when rows are lost.
	Gap *Gap
	// Doubled says that the head alone stores each message twice, where the base stores it once.
	Doubled bool
}

// Gap is the steps between which a sink misses messages. Closes is -1 if none closes it.
type Gap struct{ Opens, Closes int }

// Stall is a stream table that is stuck on the same messages.
type Stall struct {
	Queue ddl.Name
	// Unreadable says that it cannot parse them. Otherwise a view or a table throws.
	Unreadable bool
	Error      string
	// Passing marks a stall that began at Step and that a later step ended.
	Passing bool
	Step    int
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
	// Lost says that the new value is a default, or the old one wrapped or cut.
	Lost bool
	Example
}

// Unreached is a stream table, or one of its sinks, that no message got through to.
type Unreached struct {
	Queue, Sink ddl.Name
	// Why is the server's error, if there was one.
	Why     string
	Sampled bool
}
