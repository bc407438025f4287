package tally

import (
	"cmp"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// firstStall is the first batch that a table refused in the run with the steps, or -1.
func (c *counter) firstStall(table ddl.Name) (int, *refusal.Refusal) {
	for batch := range c.Last() + 1 {
		if refused := c.refused(table, batch); refused != nil {
			return batch, refused
		}
	}
	return -1, nil
}

func (c *counter) refused(table ddl.Name, batch int) *refusal.Refusal {
	return c.Changed.Stalls[BatchLabel(batch)][table]
}

// judgeQueue finds out whether a stream table of the head stalls, or discards messages.
func (c *counter) judgeQueue(queue *schema.Object) {
	feeds := c.feedsOf(queue.Name)
	sampled := anySampled(feeds)
	// Messages that were built for another table say nothing of a table that joins it on its topic.
	sharesTopic := slices.ContainsFunc(feeds, func(f *Feed) bool { return len(f.InHead) > 1 })
	builtForAnother := !sampled && c.Base.Get(queue.Name) == nil && sharesTopic
	stuck := c.refused(queue.Name, len(c.Rounds))
	if inHead, onBacklog := c.head.stall(queue.Name); onBacklog {
		stuck = inHead
	}
	inBase, _ := c.base.stall(queue.Name)
	switch batch, passing := c.firstStall(queue.Name); {
	case inBase != nil:
		c.Unreached = append(c.Unreached, Unreached{Queue: queue.Name, Why: inBase.Reason(), Sampled: sampled})
	case stuck != nil && builtForAnother:
		c.Unreached = append(c.Unreached, Unreached{Queue: queue.Name, Why: stuck.Reason()})
	case stuck != nil:
		c.Stalls = append(c.Stalls, Stall{Queue: queue.Name, Refusal: *stuck})
	case batch > 0 && batch < len(c.Rounds):
		began := c.stepBefore(batch, queue.Name)
		c.Stalls = append(c.Stalls, Stall{Queue: queue.Name, Refusal: *passing, Passing: true, Step: began})
	}
	isPublishedTo := len(c.Head.Prev(queue.Name)) > 0
	if stuck == nil && !builtForAnother && !isPublishedTo && c.consumes(queue.Name) {
		c.countDiscards(queue.Name, feeds)
	}
}

// countDiscards finds the base's messages that a changed stream table passes over with no error.
func (c *counter) countDiscards(queue ddl.Name, feeds []*Feed) {
	parsed := c.head.added(trace.TapName(queue), Full)
	if len(parsed.Columns) == 0 {
		return
	}
	discard := Discard{Queue: queue}
	for _, f := range feeds {
		if len(f.InBase) > 0 && slices.Contains(f.InHead, queue) {
			discard.Sent += len(f.Full) - f.Broken
			discard.Lost += max(0, len(f.Full)-f.Broken-parsed.Values(0)[f.Channel])
		}
	}
	if discard.Lost > 0 {
		c.Discards = append(c.Discards, discard)
	}
}

// consumes reports whether every view below a table of the head has its target.
func (c *counter) consumes(table ddl.Name) bool {
	return !slices.ContainsFunc(c.Head.Downstream(table), func(view *schema.Object) bool {
		target := c.Head.Get(view.Target)
		return view.Target != ddl.Name{} && (target == nil || target.Detached)
	})
}

// judgeClients tells inserts that the head refuses, whoever sends them, from those that only the running clients lose.
func (c *counter) judgeClients(f *Feed) {
	for _, table := range f.InBase {
		if inBase, _ := c.base.stall(table); inBase != nil {
			c.Unreached = append(c.Unreached, Unreached{Queue: table, Why: inBase.Reason(), Sampled: f.Sampled})
			return
		}
	}
	for _, table := range f.InHead {
		inHead, onBacklog := c.head.stall(table)
		if onBacklog && len(f.InBase) > 0 && c.isRetyped(table, inHead) {
			gap := Gap{Opens: c.stepBefore(c.Last(), table), Closes: -1}
			c.Rejects = append(c.Rejects, Reject{Table: f.InBase[0], Refusal: *inHead, Retyped: true, Gap: gap})
			return
		}
		if inHead != nil {
			// A refusal of ordinary rows says more than one of boundary values.
			refused := cmp.Or(c.head.Stalls[BatchLabel(0)][table], inHead)
			c.Stalls = append(c.Stalls, Stall{Queue: table, Clients: true, Refusal: *refused})
			return
		}
	}
	for _, table := range f.InBase {
		if first, refused := c.firstStall(table); first > 0 {
			gap := Gap{Opens: c.stepBefore(first, table), Closes: c.recovery(f, table)}
			if lasting := c.refused(table, len(c.Rounds)); gap.Closes < 0 && lasting != nil {
				refused = lasting // the first may only be of a moment between two renames
			}
			c.Rejects = append(c.Rejects, Reject{Table: table, Refusal: *refused, Gap: gap})
		}
	}
}

// recovery is the step after which a table takes its old clients' inserts for good, or -1.
func (c *counter) recovery(f *Feed, table ddl.Name) int {
	closes := -1
	for batch := len(c.Rounds); batch > 0 && c.refused(table, batch) == nil; batch-- {
		if len(f.Batches[batch]) > 0 {
			closes = c.stepBefore(batch, table)
		}
	}
	return closes
}

// isRetyped reports whether a table refuses a value because its own column has another type. A client of the head sends none such.
func (c *counter) isRetyped(table ddl.Name, refused *refusal.Refusal) bool {
	isUnparsed := func(d diff.Difference) bool { return refused.UnparsedField() == d.Name }
	for _, change := range c.changesTo([]ddl.Name{table}) {
		if slices.ContainsFunc(change.Of(diff.ColumnType), isUnparsed) {
			return true
		}
	}
	return false
}
