package trial

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// Messages is what was learnt about single messages while the feeds were built.
type Messages struct {
	BadSamples []BadSample
	// RareValues were taken out of the traffic, so that the rest of it could be followed.
	RareValues   []RareValue
	StrayMembers []StrayMember
	// DefaultRows are the sinks that start to store a row of defaults for each message that does not parse.
	DefaultRows []DefaultRow

	// newLookups fill the look-up tables that the steps create.
	newLookups []source.Statement
	// defaultsStopped counts, for each sink that stops storing rows of defaults for broken messages, how many of those are sent.
	defaultsStopped map[ddl.Name]int
	// revised are the pipelines whose traffic changed after the base had been sent it.
	revised []scope.Pipeline
}

// valueBlind are the differences that treat every value of a row alike, so that boundary values would show nothing more.
var valueBlind = []diff.Part{diff.Renamed, diff.Cluster, diff.Comment, diff.TTL, diff.Setting, diff.ColumnDropped, diff.ColumnRenamed,
	diff.ColumnComment, diff.ColumnCodec, diff.ColumnStatistics, diff.ColumnTTL, diff.ColumnSettings, diff.ViewColumns, diff.Security}

// bearsOnValues reports whether anything changes on a client's route that may treat some values in another way.
func (t *trial) bearsOnValues(f *feed) bool {
	var route []ddl.Name
	for model, tables := range map[*schema.Schema][]*schema.Object{t.Base: f.inBase, t.Head: f.inHead} {
		for _, table := range tables {
			for _, o := range append(model.Downstream(table.Name), table) {
				route = append(append(route, o.Name), schema.Names(model.Needs(o))...)
			}
		}
	}
	return slices.ContainsFunc(t.Changes, func(c diff.Change) bool {
		switch {
		case !slices.Contains(route, c.Name()) || c.After == nil:
			return false
		case c.Before == nil:
			return true
		}
		return slices.ContainsFunc(c.Differences, func(d diff.Difference) bool {
			isRead := func(view *schema.Object) bool { return view.View.MayRead(c.Name(), d.Name) }
			if d.Part == diff.ColumnType && chtype.Parse(d.After).Holds(chtype.Parse(d.Before)) && !slices.ContainsFunc(t.Head.Next(c.Name()), isRead) {
				return false
			}
			added, _ := c.After.Column(d.Name)
			// A column with no expression, or a constant one, reads nothing of the row.
			readsRow := slices.ContainsFunc(c.After.Columns, func(other ddl.Column) bool { return ddl.Mentions(added.Default, other.Name) })
			return !slices.Contains(valueBlind, d.Part) && (d.Part != diff.ColumnAdded || readsRow)
		})
	})
}

func (t *trial) isRetyped(table *schema.Object) bool {
	for _, c := range t.Changes {
		for _, d := range c.Of(diff.ColumnType) {
			// A client's table takes all values of its own type, so only its views can fail on a new member or a null.
			types := chtype.Parse(d.After).All()
			surprises := len(t.Head.Next(table.Name)) > 0 && slices.ContainsFunc(types, func(t *chtype.Type) bool { return t.Nullable || t.Is(chtype.Enum) })
			if c.Name() == table.Name && (table.Stream != nil || surprises) {
				return true
			}
		}
	}
	return false
}

// tolerance is how many broken messages in one block a stream table gets past.
func tolerance(table *stream.Table) int {
	if mode := table.Own("handle_error_mode"); mode != "" && mode != "default" {
		return maxTolerance
	}
	n, _ := strconv.Atoi(table.Own("skip_broken_messages"))
	return n
}

const maxTolerance = 1000

// addBroken puts messages that do not parse into a feed's full batch, if every table of the side that shapes it survives them.
func (f *feed) addBroken(orders []*order) {
	var broken [][]byte
	for _, o := range orders {
		if o.errorRowRefused || o.table.Stream == nil {
			return
		}
		// What is broken for one table may be a row for another.
		if o == orders[0] {
			broken = o.result.Broken
		}
		broken = slices.DeleteFunc(slices.Clone(broken), func(m []byte) bool { return !contains(o.result.Broken, m) })
		broken = broken[:max(0, min(len(broken), tolerance(o.table.Stream)))]
	}
	if len(f.full) > 0 {
		// A consumer commits with a block of rows, so a message that gives none must not be the last.
		f.full, f.broken = slices.Concat(broken, f.full), len(broken)
	}
}

func contains(messages [][]byte, message []byte) bool {
	return slices.ContainsFunc(messages, func(m []byte) bool { return bytes.Equal(m, message) })
}

// compareOrders notes what the head does with the messages that its own stream table adds or cannot parse.
func (t *trial) compareOrders(o *order) {
	before := diff.Predecessor(t.Base, t.Head, o.table)
	var base order
	if i := slices.IndexFunc(o.feed.orders, func(other *order) bool { return other.table == before }); i >= 0 {
		base = *o.feed.orders[i]
	}
	for _, m := range o.result.Members {
		known := slices.ContainsFunc(base.result.Members, func(old generate.Member) bool {
			return old.Name == m.Name && old.Column == o.table.FormerColumn(m.Column)
		})
		if !known {
			t.StrayMembers = append(t.StrayMembers, StrayMember{Queue: o.table.Name, Member: m})
		}
	}
	if o.feed.broken == 0 || base.table == nil {
		return
	}
	if t.defaultsStopped == nil {
		t.defaultsStopped = map[ddl.Name]int{}
	}
	for _, name := range base.errorSinks {
		if !slices.Contains(o.errorSinks, name) {
			t.defaultsStopped[name] += o.feed.broken
		}
	}
	for _, name := range o.errorSinks {
		sink := t.Head.Get(name)
		earlier := diff.Predecessor(t.Base, t.Head, sink)
		wanted := slices.ContainsFunc(append(t.Head.Upstream(name), sink), func(view *schema.Object) bool {
			return view.View.MayRead(o.table.Name, "_error") && view.Trigger() == o.table.Name
		})
		if earlier != nil && slices.Contains(t.Base.Downstream(before.Name), earlier) && !slices.Contains(base.errorSinks, earlier.Name) && !wanted {
			t.DefaultRows = append(t.DefaultRows, DefaultRow{Queue: o.table.Name, Sink: name})
		}
	}
}

// tryOnHead gives the base's messages to the head, which the server holds. An odd message that the head refuses joins the
// full batch, where the traffic shows what becomes of it. A value at the very edge of a type leaves it, and is noted.
func (t *trial) tryOnHead(ctx context.Context, s *stage.Stage, f *feed, table *schema.Object, inlet func([][]byte) stage.Batch) error {
	insert := func(ctx context.Context, messages [][]byte) error {
		const label trace.Label = "tried on the head"
		run, err := aside(ctx, s, stage.Send(label, inlet(messages)))
		if refused := run.Stalls[label][table.Name]; refused != nil {
			return refused
		}
		return err
	}
	unproved := slices.ContainsFunc(t.Head.Downstream(table.Name), func(o *schema.Object) bool { return slices.Contains(t.Unapplied, o.Name) })
	for _, o := range f.orders {
		// Messages that were built for another table of the topic say nothing here.
		if len(o.result.Full) == 0 || o.isSampled() || len(f.inHead) > 1 && diff.Predecessor(t.Base, t.Head, table) != o.table {
			continue
		}
		if err := insert(ctx, slices.Concat(o.result.Full, o.result.Odd)); refusal.Ignore(err) != nil {
			return err
		} else if err == nil {
			continue
		}
		// A head that refuses an ordinary message has a plainer fault.
		if err := insert(ctx, o.result.Full[:1]); err != nil {
			return refusal.Ignore(err)
		}
		if err := t.tame(ctx, o, table, insert, unproved); err != nil {
			return err
		}
		for _, message := range o.result.Odd {
			if err := insert(ctx, [][]byte{message}); refusal.Ignore(err) != nil {
				return err
			} else if err != nil && !unproved {
				f.full, t.revised = append(f.full, message), append(t.revised, f.pipeline)
				break
			}
		}
	}
	return nil
}

func (t *trial) tame(ctx context.Context, o *order, table *schema.Object, insert func(context.Context, [][]byte) error, unproved bool) error {
	tamed, err := o.result.ReplaceRefusedExtremes(ctx, insert, unproved)
	route := append(schema.Names(t.Head.Downstream(table.Name)), table.Name)
	for _, found := range tamed {
		// A narrower column type refuses many more values than the last one.
		retyped := slices.ContainsFunc(t.Changes, func(c diff.Change) bool {
			return slices.Contains(route, c.Name()) && slices.ContainsFunc(c.Of(diff.ColumnType), func(d diff.Difference) bool {
				return d.Name == found.Column || ddl.Mentions(found.Refusal.Message, d.Name)
			})
		})
		if i := slices.IndexFunc(o.feed.full, func(m []byte) bool { return bytes.Equal(m, found.Old) }); i >= 0 && (unproved || !retyped) {
			o.feed.full[i], t.revised = found.New, append(t.revised, o.feed.pipeline)
			t.RareValues = append(t.RareValues, RareValue{
				Queue: table.Name, Clients: table.Stream == nil, Column: found.Column, Value: found.Value, Refusal: *found.Refusal, Unproved: unproved,
			})
		}
	}
	return err
}
