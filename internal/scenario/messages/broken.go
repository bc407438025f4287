package messages

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/rows/generate"
	"chgate/internal/scenario/stage"
)

// maxTolerance stands for a table that gets past any number of broken messages.
const maxTolerance = 1000

// Tolerance is how many messages that do not parse a stream table gets past in one block.
func Tolerance(table *stream.Table) int {
	if mode := table.Own("handle_error_mode"); mode != "" && mode != "default" {
		return maxTolerance
	}
	n, _ := strconv.Atoi(table.Own("skip_broken_messages"))
	return n
}

// tryBrokenMessage finds out what the views do with the row that a table in stream mode makes of a broken message.
func (o *order) tryBrokenMessage(ctx context.Context, s *stage.Stage) error {
	if table := o.table.Stream; table == nil || table.Own("handle_error_mode") != "stream" || len(o.result.Full) == 0 {
		return nil
	}
	sinks, refused, err := generate.InsertErrorRow(ctx, s.Server.Sandbox, o.request)
	o.errorSinks, o.errorRowRefused = sinks, refused != nil
	return err
}

// addBroken puts messages that do not parse into the full batch, if the table of every order survives them.
func (f *draft) addBroken(orders []*order) {
	if len(orders) == 0 || len(f.Full) == 0 {
		return
	}
	broken := slices.Clone(orders[0].result.Broken)
	for _, o := range orders {
		if o.errorRowRefused || o.table.Stream == nil {
			return
		}
		// What is broken for one table may be a row for another.
		broken = slices.DeleteFunc(broken, func(message []byte) bool { return indexOf(o.result.Broken, message) < 0 })
		broken = broken[:max(0, min(len(broken), Tolerance(o.table.Stream)))]
	}
	// A consumer commits with a block of rows, so a message that gives none must not be the last.
	f.Full, f.Broken = slices.Concat(broken, f.Full), len(broken)
}

func indexOf(messages [][]byte, message []byte) int {
	return slices.IndexFunc(messages, func(other []byte) bool { return bytes.Equal(other, message) })
}

// inBase is the order of the table that a head's order continues, or nil.
func (b *Builder) inBase(o *order) *order {
	before := diff.Predecessor(b.set.Change.Base, b.set.Change.Head, o.table)
	for _, other := range o.feed.orders[Base] {
		if other.table == before {
			return other
		}
	}
	return nil
}

// noteDefaultRows compares the sinks that store a row for a broken message, in the base and in the head.
func (b *Builder) noteDefaultRows(o *order) {
	c, base := b.set.Change, b.inBase(o)
	if o.feed.Broken == 0 || base == nil {
		return
	}
	for _, name := range base.errorSinks {
		if !slices.Contains(o.errorSinks, name) {
			b.set.DefaultsStopped[name] += o.feed.Broken
		}
	}
	readsError := func(view *schema.Object) bool {
		return view.View.MayRead(o.table.Name, "_error") && view.Trigger() == o.table.Name
	}
	for _, name := range o.errorSinks {
		sink := c.Head.Get(name)
		earlier := diff.Predecessor(c.Base, c.Head, sink)
		wasFed := earlier != nil && slices.Contains(c.Base.Downstream(base.table.Name), earlier)
		isWanted := slices.ContainsFunc(append(c.Head.Upstream(name), sink), readsError)
		if wasFed && !slices.Contains(base.errorSinks, earlier.Name) && !isWanted {
			b.set.Evidence.DefaultRows = append(b.set.Evidence.DefaultRows, DefaultRow{Queue: o.table.Name, Sink: name})
		}
	}
}
