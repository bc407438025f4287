// Package tally counts what traffic left in each sink, against what each side alone makes of the same messages.
// It is pure: it reads traces, and talks to no server.
//
// The base alone and the head alone are the two references. What differs between them is a changed value or a filter.
// The columns that both fill alike are a row's identity. In the run with the steps, a batch may be treated as either
// side would treat it, so a sink must hold at least the rows that both references store, and at most those that one does.
package tally

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
)

// Traffic is messages that were sent through a change, and the traces of the runs that got them.
type Traffic struct {
	Base, Head *schema.Schema
	Changes    []diff.Change
	Steps      []step.Step
	Pipelines  *scope.Pipelines
	Script
	Feeds []*Feed

	// BaseAlone and HeadAlone are the references: each side with no step, read after every phase.
	BaseAlone, HeadAlone *trace.Trace
	// Changed ran the steps between the batches, and was read at Final.
	Changed *trace.Trace
	// RowsWithoutTraffic is what the steps leave of the opening batch when nothing else is sent.
	// It has only the sinks of pipelines whose steps move rows.
	RowsWithoutTraffic compare.Snapshot
}

// Feed is the messages of one inlet: a topic, a folder, or a table that clients write to.
type Feed struct {
	// Channel is the topic or folder. It is empty for clients.
	Channel string
	// InBase and InHead are the tables that take the messages on each side.
	InBase, InHead []ddl.Name
	// Full has boundary values and both sides of each filter. The references compare their values on it.
	Full [][]byte
	// Broken counts those of them that the base cannot parse either.
	Broken int
	// Batches are sent in turn: the opening one before the first step, one after each round, and a last one
	// in the head's shape. An empty one is not sent.
	Batches [][][]byte
	// Sampled says that the messages are the project's own.
	Sampled bool
}

// FromClients reports whether the messages are inserts.
func (f *Feed) FromClients() bool { return f.Channel == "" }

func (f *Feed) tables() []ddl.Name { return slices.Concat(f.InBase, f.InHead) }

// Script is the order of events that all runs share.
type Script struct {
	// Rounds are the steps that run together. Batch i follows round i, counted from 1.
	Rounds [][]int
	Phases []Phase
}

// Phase is the batches that a reference is sent before it is read again.
type Phase struct{ From, To int }

// Grain says how often the references are read. Each reading takes time.
type Grain int

// The grains.
const (
	// Whole has one phase for all that is in the base's shape. It suits steps that move no rows, and can only show that all is well.
	Whole Grain = iota
	// Ends also tells the batches before the first step and after the last from those between.
	Ends
	// EachBatch tells which step opens a gap.
	EachBatch
)

// NewScript makes the phases of some rounds.
func NewScript(rounds [][]int, grain Grain) Script {
	s := Script{Rounds: rounds}
	for batch := range s.Last() + 1 {
		joinsMiddle := grain == Ends && batch > 1 && batch < len(rounds)
		joinsFirst := grain == Whole && batch > 0 && batch < s.Last()
		if joinsMiddle || joinsFirst {
			s.Phases[len(s.Phases)-1].To = batch
		} else {
			s.Phases = append(s.Phases, Phase{batch, batch})
		}
	}
	return s
}

// Last is the number of the batch in the head's shape.
func (s Script) Last() int { return len(s.Rounds) + 1 }

// The moments at which a reference is read, in their order. The phases come before Full, so that
// what views look up is as in the run with the steps. Only the one in the head's shape follows it.
const (
	Initial trace.Label = "before any message"
	Full    trace.Label = "after the full batch"
	Again   trace.Label = "after the full batch, sent again"
	// Final is the one reading of the run with the steps.
	Final trace.Label = "after the last batch"
)

// BatchLabel is the label of a batch in the run with the steps, and of the phase that it begins in a reference.
func BatchLabel(batch int) trace.Label { return trace.Label(fmt.Sprint("batch ", batch)) }

// Count compares the run with the steps against the two references.
func Count(t Traffic) Evidence {
	c := &counter{Traffic: t, base: newReference(t.BaseAlone, t.Script), head: newReference(t.HeadAlone, t.Script)}
	for _, queue := range t.Head.Streams() {
		if !c.failed(queue.Name) {
			c.judgeQueue(queue)
		}
	}
	for _, f := range t.Feeds {
		if f.FromClients() && !c.failed(f.tables()[0]) {
			c.judgeClients(f)
		}
	}
	for _, sink := range t.Head.Objects() {
		if sink.IsSink() && !c.failed(sink.Name) {
			c.judgeSink(sink)
		}
	}
	return c.Evidence
}

type counter struct {
	Traffic
	Evidence
	base, head reference
}

func (c *counter) failed(name ddl.Name) bool {
	return c.Changed.Failed(c.Steps, c.Pipelines, c.Pipelines.Of(name))
}

// feedsOf are the feeds that any of these tables takes, on either side.
func (c *counter) feedsOf(tables ...ddl.Name) []*Feed {
	return slices.DeleteFunc(slices.Clone(c.Feeds), func(f *Feed) bool { return !lists.Overlap(tables, f.tables()) })
}

func anySampled(feeds []*Feed) bool {
	return slices.ContainsFunc(feeds, func(f *Feed) bool { return f.Sampled })
}

// stepBefore is the last step of an object's pipeline that runs before a batch, or -1.
func (c *counter) stepBefore(batch int, object ddl.Name) int {
	for _, round := range slices.Backward(c.Rounds[:min(batch, len(c.Rounds))]) {
		for _, i := range round {
			if c.Pipelines.OfStep(c.Steps[i]) == c.Pipelines.Of(object) {
				return i
			}
		}
	}
	return -1
}

// changesTo lists the changes of these objects.
func (c *counter) changesTo(names []ddl.Name) []diff.Change {
	isOther := func(change diff.Change) bool { return !slices.Contains(names, change.Name()) }
	return slices.DeleteFunc(slices.Clone(c.Changes), isOther)
}
