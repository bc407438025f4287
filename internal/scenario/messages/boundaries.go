package messages

import (
	"context"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// valueBlind are the differences that treat every value of a row alike, so that boundary values would show nothing more.
var valueBlind = []diff.Part{
	diff.Renamed, diff.Cluster, diff.Comment, diff.TTL, diff.Setting, diff.ViewColumns, diff.Security, diff.ColumnDropped,
	diff.ColumnRenamed, diff.ColumnComment, diff.ColumnCodec, diff.ColumnStatistics, diff.ColumnTTL, diff.ColumnSettings,
}

// bearsOnValues reports whether anything changes on a client's route that may treat some values in another way.
func bearsOnValues(c *change.Change, f Feed) bool {
	var route []ddl.Name
	for _, on := range []Side{Base, Head} {
		for _, table := range f.Tables(on) {
			for _, o := range append(on.Schema(c).Downstream(table.Name), table) {
				route = append(append(route, o.Name), schema.Names(on.Schema(c).Needs(o))...)
			}
		}
	}
	for _, changed := range c.Diff {
		if changed.After == nil || !slices.Contains(route, changed.Name()) {
			continue
		}
		dependsOnValue := func(d diff.Difference) bool { return !isValueBlind(c, changed.After, d) }
		if changed.Before == nil || slices.ContainsFunc(changed.Differences, dependsOnValue) {
			return true
		}
	}
	return false
}

// isValueBlind reports whether one difference in an object of the head treats every value of a row alike.
func isValueBlind(c *change.Change, o *schema.Object, d diff.Difference) bool {
	switch d.Part {
	case diff.ColumnType:
		reads := func(view *schema.Object) bool { return view.View.MayRead(o.Name, d.Name) }
		return chtype.Parse(d.After).Holds(chtype.Parse(d.Before)) && !slices.ContainsFunc(c.Head.Next(o.Name), reads)
	case diff.ColumnAdded:
		// A column with no expression, or a constant one, reads nothing of the row.
		added, _ := o.Column(d.Name)
		return !slices.ContainsFunc(o.Columns, func(other ddl.Column) bool { return ddl.Mentions(added.Default, other.Name) })
	}
	return slices.Contains(valueBlind, d.Part)
}

// isRetyped reports whether an inlet of the head has a new type whose boundaries something may refuse.
func isRetyped(c *change.Change, table *schema.Object) bool {
	// A client's table takes all values of its own type, so only its views can fail on a new member or a null.
	maySurpriseViews := func(t *chtype.Type) bool {
		return (t.Nullable || t.Is(chtype.Enum)) && len(c.Head.Next(table.Name)) > 0
	}
	for _, changed := range c.Diff {
		if changed.Name() != table.Name {
			continue
		}
		for _, d := range changed.Of(diff.ColumnType) {
			if table.Stream != nil || slices.ContainsFunc(chtype.Parse(d.After).All(), maySurpriseViews) {
				return true
			}
		}
	}
	return false
}

// noteStrayMembers notes the members of a format schema's enums that the head refuses, and the base did not.
func (b *Builder) noteStrayMembers(o *order) {
	base := b.inBase(o)
	for _, m := range o.result.Members {
		isSame := func(old generate.Member) bool {
			return old.Name == m.Name && old.Column == o.table.FormerColumn(m.Column)
		}
		if base == nil || !slices.ContainsFunc(base.result.Members, isSame) {
			b.set.Evidence.StrayMembers = append(b.set.Evidence.StrayMembers, StrayMember{Queue: o.table.Name, Member: m})
		}
	}
}

// inserter inserts messages into one table of the head. Its error is a *refusal.Refusal if the server refuses them.
type inserter func(ctx context.Context, messages [][]byte) error

func inserterOf(s *stage.Stage, table ddl.Name, batchOf func([][]byte) stage.Batch) inserter {
	return func(ctx context.Context, messages [][]byte) error {
		const label trace.Label = "tried on the head"
		run, err := s.Aside(ctx, stage.Send(label, batchOf(messages)))
		if refused := run.Stalls[label][table]; refused != nil {
			return refused
		}
		return err
	}
}

// tryFeedOnHead tries the base's messages on each table of the head that takes them.
func (b *Builder) tryFeedOnHead(ctx context.Context, s *stage.Stage, f *draft) error {
	if !f.FromClients() {
		for _, o := range f.orders[Head] {
			bypass := func(messages [][]byte) stage.Batch {
				return stage.Batch{Inlet: stage.Bypass{Queue: o.request}, Messages: messages}
			}
			if err := b.tryOnHead(ctx, f, o.table, inserterOf(s, o.table.Name, bypass)); err != nil {
				return err
			}
		}
		return nil
	}
	if len(f.InHead) == 0 || !b.canSend(s, f.Pipeline) || f.orders[Base][0].request.OnlyOrdinary {
		return nil
	}
	table := f.InHead[0]
	if mayRefuse := len(b.set.Change.Head.Next(table.Name)) > 0 || len(f.orders[Head]) > 0; !mayRefuse {
		return nil
	}
	insert := func(messages [][]byte) stage.Batch { return f.Batch(Head, messages, OneBlock) }
	return b.tryOnHead(ctx, f, table, inserterOf(s, table.Name, insert))
}

// tryOnHead gives the base's messages to one table of the head. An odd message that it refuses joins the full batch,
// where the traffic shows what becomes of it. A value at the very edge of a type leaves the batch, and is noted.
func (b *Builder) tryOnHead(ctx context.Context, f *draft, table *schema.Object, insert inserter) error {
	c := b.set.Change
	// The base has not run a view that it could not create, so it proves nothing by accepting a value.
	unproved := slices.ContainsFunc(c.Head.Downstream(table.Name), func(o *schema.Object) bool {
		return slices.Contains(c.Unapplied, o.Name)
	})
	for _, o := range f.orders[Base] {
		isForAnotherTable := len(f.InHead) > 1 && diff.Predecessor(c.Base, c.Head, table) != o.table
		if len(o.result.Full) == 0 || o.isSampled() || isForAnotherTable {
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
		if err := b.replaceRareValues(ctx, o, table, insert, unproved); err != nil {
			return err
		}
		for _, message := range o.result.Odd {
			if err := insert(ctx, [][]byte{message}); refusal.Ignore(err) != nil {
				return err
			} else if err != nil && !unproved {
				f.Full, b.set.Revised[f.Pipeline] = append(f.Full, message), true
				break
			}
		}
	}
	return nil
}

// replaceRareValues takes the extreme values that a table of the head refuses out of an order's messages.
func (b *Builder) replaceRareValues(ctx context.Context, o *order, table *schema.Object, insert inserter, unproved bool) error {
	c, f := b.set.Change, o.feed
	route := append(schema.Names(c.Head.Downstream(table.Name)), table.Name)
	var retyped []string
	for _, changed := range c.Diff {
		if slices.Contains(route, changed.Name()) {
			for _, d := range changed.Of(diff.ColumnType) {
				retyped = append(retyped, d.Name)
			}
		}
	}
	replacements, err := o.result.ReplaceRefusedExtremes(ctx, insert, unproved)
	for _, found := range replacements {
		// A narrower column type refuses many more values than the last one, so that value is not rare.
		isNarrowed := slices.ContainsFunc(retyped, func(column string) bool {
			return column == found.Column || ddl.Mentions(found.Refusal.Message, column)
		})
		if i := indexOf(f.Full, found.Old); i >= 0 && (unproved || !isNarrowed) {
			f.Full[i], b.set.Revised[f.Pipeline] = found.New, true
			b.set.Evidence.RareValues = append(b.set.Evidence.RareValues, RareValue{
				Queue: table.Name, Clients: table.Stream == nil, Column: found.Column, Value: found.Value,
				Refusal: *found.Refusal, Unproved: unproved,
			})
		}
	}
	return err
}
