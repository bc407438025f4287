// Package messages builds what is sent through a change: the messages of each topic or folder, the inserts of each
// table that clients write to, and the rows that views look up. The result is a Set, which the scenarios only read.
//
// The server builds and checks every message, so it must hold the side that the messages are for. The base gives an
// inlet its messages, since those are what a backlog and running clients look like. The head adds a last batch in its
// own shape, and is then tried on the base's messages: an odd one that it refuses joins the traffic, and a value at the
// very edge of a type leaves it, so that one such value does not hide what becomes of the rest.
package messages

import (
	"context"
	"maps"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// Set is all that is sent through one change.
type Set struct {
	// Feeds are the inlets that have messages.
	Feeds []Feed
	// Change is the change with the rows that views look up among its fixtures, so that every run starts with them.
	Change *change.Change
	// NewLookups fill the look-up tables that the steps create.
	NewLookups []source.Statement
	// Revised marks the pipelines whose messages or look-up rows changed when the head's were built.
	Revised map[scope.Pipeline]bool
	// DefaultsStopped has the sinks that stop storing a row of defaults for a broken message, and how many of those are sent.
	DefaultsStopped map[ddl.Name]int

	// Stalls and Unreached are the inlets that no message got through. A stall is the change's fault.
	Stalls    []tally.Stall
	Unreached []tally.Unreached
	Evidence  Evidence
}

// Side is the base or the head. Clients of a side name its table and its columns.
type Side int

// The sides.
const (
	Base Side = iota
	Head
)

// Schema is this side of a change.
func (s Side) Schema(c *change.Change) *schema.Schema {
	if s == Head {
		return c.Head
	}
	return c.Base
}

// Files are the project's files on this side of a change.
func (s Side) Files(c *change.Change) *source.Side {
	if s == Head {
		return &c.Source.Head
	}
	return &c.Source.Base
}

func (s Side) other() Side { return Head - s }

// Builder makes a change's Set in two parts: OnBase before the steps, and OnHead after them.
type Builder struct {
	// set has all that is built so far, but for the feeds.
	set   Set
	feeds []*draft
	// skipped are the pipelines to build nothing for.
	skipped map[scope.Pipeline]bool
}

// draft is a feed while it is built, with the orders that each side made for it.
type draft struct {
	Feed
	orders [2][]*order
}

// NewBuilder starts on a change. It leaves out a pipeline in which two tables share a group, since what each of them
// gets is up to the broker.
func NewBuilder(c *change.Change) *Builder {
	b := &Builder{
		set:     Set{Change: c, Revised: map[scope.Pipeline]bool{}, DefaultsStopped: map[ddl.Name]int{}},
		skipped: map[scope.Pipeline]bool{},
	}
	for _, pair := range slices.Concat(change.SharedGroups(c.Whole.Base), change.SharedGroups(c.Whole.Head)) {
		b.skipped[c.Pipelines.Of(pair[0].Name)] = true
	}
	return b
}

// OnBase builds the base's messages. The stage must hold the base, with Null tables for its streams.
func (b *Builder) OnBase(ctx context.Context, s *stage.Stage) (Set, error) {
	return b.build(ctx, s, Base)
}

// OnHead completes the set once the steps have run on the stage. It builds nothing more for a pipeline that had a step
// refused, or that is among those which still differ from the head.
func (b *Builder) OnHead(ctx context.Context, s *stage.Stage, remaining []diff.Change) (Set, error) {
	for _, d := range remaining {
		b.skipped[b.set.Change.Pipelines.Of(d.Name())] = true
	}
	return b.build(ctx, s, Head)
}

func (b *Builder) canSend(s *stage.Stage, pipeline scope.Pipeline) bool {
	return !b.skipped[pipeline] && !s.Failed(pipeline)
}

func (b *Builder) build(ctx context.Context, s *stage.Stage, on Side) (Set, error) {
	orders := slices.Concat(b.streamOrders(s, on), b.clientOrders(s, on))
	if err := b.fill(ctx, s, on, orders); err != nil {
		return Set{}, err
	}
	for _, o := range orders {
		// One after the other, since two queues may share a sink.
		if err := o.tryBrokenMessage(ctx, s); err != nil {
			return Set{}, err
		}
		b.take(o, on)
	}
	for _, f := range b.feeds {
		if on == Base || len(f.orders[Base]) == 0 {
			f.addBroken(f.orders[on])
		} else if err := b.tryFeedOnHead(ctx, s, f); err != nil {
			return Set{}, err
		}
	}
	return b.snapshot(), nil
}

// snapshot is the set so far. What is built later does not change it.
func (b *Builder) snapshot() Set {
	set := b.set
	set.Revised, set.DefaultsStopped = maps.Clone(set.Revised), maps.Clone(set.DefaultsStopped)
	for _, f := range b.feeds {
		if len(f.Full) > 0 || f.FromClients() && len(f.Last) > 0 {
			feed := f.Feed
			feed.Full, feed.Ordinary = slices.Clone(feed.Full), slices.Clone(feed.Ordinary)
			feed.Mixes = feed.mixes(feed.mayShareBlock())
			set.Feeds = append(set.Feeds, feed)
		}
	}
	return set
}

// take adds an order's messages to its feed. Where several tables read one channel, it carries the messages of each.
func (b *Builder) take(o *order, on Side) {
	f := o.feed
	// The first side that has the inlet gives the feed its shape.
	givesShape := on == Base || len(f.orders[Base]) == 0
	f.orders[on], f.requests[on] = append(f.orders[on], o), append(f.requests[on], o.request)
	if on == Head {
		b.noteStrayMembers(o)
		b.noteDefaultRows(o)
	}
	b.keepLookups(on, o.result.Lookups)
	if !givesShape {
		b.addLastBatch(o)
		return
	}
	b.noteBadSamples(o, on)
	if o.isSampled() && f.Sampled {
		// Another table of the channel has brought the same samples.
		return
	}
	f.Sampled = f.Sampled || o.isSampled()
	if len(o.result.Full) == 0 {
		b.noteRefused(o, on)
	}
	if on == Head && f.FromClients() {
		// Nothing can be inserted into a new table until the steps have run.
		b.addLastBatch(o)
		return
	}
	f.Full = append(f.Full, o.result.Full...)
	for i, batch := range o.result.Small {
		if i == len(f.Ordinary) {
			f.Ordinary = append(f.Ordinary, nil)
		}
		f.Ordinary[i] = append(f.Ordinary[i], batch...)
	}
}

func (b *Builder) addLastBatch(o *order) {
	f := o.feed
	switch {
	case len(o.result.Small) == 0, o.isSampled() && len(f.Last) > 0:
	case isRetyped(b.set.Change, o.table):
		// Only a new type has boundaries and members that the base's messages have not tried.
		f.Last = append(f.Last, o.result.Full...)
	default:
		f.Last = append(f.Last, o.result.Small[0]...)
	}
}

// noteRefused records an inlet that no message got through. That is the change's fault if no message could have.
func (b *Builder) noteRefused(o *order, on Side) {
	refused, queue := refusal.New(0, o.result.Refused), o.table.Stream
	hasWholeFormat := queue != nil && (queue.SchemaFile != "" || queue.Get(queue.SchemaField()) == "")
	switch hasSamples := len(o.request.Samples) > 0; {
	case on == Head && hasSamples: // noteBadSamples has said it
	case on == Head && hasWholeFormat && refused.IsFormat():
		b.set.Stalls = append(b.set.Stalls, tally.Stall{Queue: o.table.Name, Refusal: *refused})
	default:
		b.set.Unreached = append(b.set.Unreached, tally.Unreached{Queue: o.table.Name, Why: refused.Reason(), Sampled: hasSamples})
	}
}
