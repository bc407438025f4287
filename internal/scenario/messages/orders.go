package messages

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// order is the request for one table's messages, and its result.
type order struct {
	feed    *draft
	table   *schema.Object
	request generate.Queue
	result  generate.Batches
	// places are those of the request's samples.
	places []source.Place
	// errorSinks store a row for a message that does not parse, and errorRowRefused says that a view throws on one.
	errorSinks      []ddl.Name
	errorRowRefused bool
}

// isSampled reports whether any of the project's own messages got through.
func (o *order) isSampled() bool { return len(o.request.Samples) > 0 && !o.result.FromSchema }

// streamOrders asks for the messages of each topic or folder that a table of a side consumes.
func (b *Builder) streamOrders(s *stage.Stage, on Side) []*order {
	c := b.set.Change
	var orders []*order
	for _, queue := range on.Schema(c).Streams() {
		pipeline := c.Pipelines.Of(queue.Name)
		consumes := len(on.Schema(c).Next(queue.Name)) > 0 && !queue.Stream.Unresolved && !queue.Detached
		if !consumes || !b.canSend(s, pipeline) {
			continue
		}
		delimiter := queue.Stream.Args.Without(func(name string) bool { return name != "kafka_row_delimiter" })
		for _, from := range queue.Stream.Sources() {
			o := &order{feed: b.channelFeed(adapt.Channel(queue.Stream, from), pipeline), table: queue}
			o.request = generate.Queue{
				Topic: o.feed.Channel, Format: s.Server.Target.Format(queue.Stream),
				Settings: append(s.FormatSettings(queue.Stream), delimiter...),
			}
			if o.request.Format == queue.Stream.Format() {
				o.request.Samples, o.places = samples(c, on, from.Name, queue.Name.String(), queue.Name.Object)
			}
			orders = append(orders, o)
		}
	}
	return orders
}

// channelFeed finds the feed of a topic or folder, or starts it.
func (b *Builder) channelFeed(channel string, pipeline scope.Pipeline) *draft {
	if i := slices.IndexFunc(b.feeds, func(f *draft) bool { return f.Channel == channel }); i >= 0 {
		return b.feeds[i]
	}
	c := b.set.Change
	reads := func(queue *schema.Object) bool {
		isChannel := func(s stream.Source) bool { return adapt.Channel(queue.Stream, s) == channel }
		return slices.ContainsFunc(queue.Stream.Sources(), isChannel)
	}
	consumes := func(queue *schema.Object) bool { return reads(queue) && len(c.Base.Next(queue.Name)) > 0 }
	return b.start(Feed{
		Channel: channel, Pipeline: pipeline,
		InBase: lists.Where(c.Base.Streams(), consumes), InHead: lists.Where(c.Head.Streams(), reads),
	})
}

func (b *Builder) start(feed Feed) *draft {
	if i := slices.IndexFunc(b.feeds, func(f *draft) bool { return f.Pipeline == feed.Pipeline }); i >= 0 {
		feed.Views = b.feeds[i].Views
	} else {
		feed.Views = viewsOf(b.set.Change, feed.Pipeline)
	}
	feed.separators = separatorsOf(b.set.Change, feed)
	f := &draft{Feed: feed}
	b.feeds = append(b.feeds, f)
	return f
}

// clientOrders asks for the rows of each table that clients write to, where a step can bear on them.
func (b *Builder) clientOrders(s *stage.Stage, on Side) []*order {
	c := b.set.Change
	var orders []*order
	add := func(f *draft, table *schema.Object) {
		o := &order{feed: f, table: table, request: generate.Queue{Format: "JSONEachRow"}}
		o.request.Samples, o.places = samples(c, on, table.Name.String(), table.Name.Object)
		orders = append(orders, o)
	}
	for _, f := range b.feeds {
		if on == Head && f.FromClients() && len(f.InHead) > 0 && b.canSend(s, f.Pipeline) && needsHeadShape(c, f.InHead[0]) {
			add(f, f.InHead[0])
		}
	}
	for _, table := range on.Schema(c).Inlets() {
		feed := Feed{Pipeline: c.Pipelines.Of(table.Name)}
		if !b.canSend(s, feed.Pipeline) || !hasClients(c, table, on) {
			continue
		}
		inHead := table
		if on == Base {
			feed.InBase, inHead = []*schema.Object{table}, diff.Successor(c.Base, c.Head, table)
		}
		if on == Head || inHead != nil && inHead.TakesInserts() {
			feed.InHead = []*schema.Object{inHead}
		}
		affects := func(st step.Step) bool { return feed.IsAffectedBy(c, st) }
		if slices.ContainsFunc(c.StepsIn(feed.Pipeline), affects) {
			add(b.start(feed), table)
		}
	}
	return orders
}

// hasClients reports whether an inlet of a side starts a feed. A table that has just lost its view has not gained clients.
func hasClients(c *change.Change, table *schema.Object, on Side) bool {
	if plan.IsOwn(table) || table.Detached {
		return false
	}
	if on == Base {
		return !c.Survey.NeverInserted(table.Name)
	}
	before := diff.Predecessor(c.Base, c.Head, table)
	return before == nil || !before.TakesInserts()
}

// needsHeadShape reports whether the head's clients can send a table something that the base's cannot.
func needsHeadShape(c *change.Change, table *schema.Object) bool {
	reshapes := func(d diff.Change) bool {
		return d.After == table && d.Has(diff.ColumnAdded, diff.ColumnType, diff.ColumnRenamed, diff.ColumnDropped, diff.Renamed)
	}
	return slices.ContainsFunc(c.Diff, reshapes) || hasNewLookup(c, table)
}

// serialStride keeps the serial numbers of one pipeline's orders apart. The head's start halfway.
const serialStride = 2000

// fill has the server build the orders' messages, each pipeline beside the others.
func (b *Builder) fill(ctx context.Context, s *stage.Stage, on Side, orders []*order) error {
	rounds, byPipeline := len(b.set.Change.Rounds()), map[scope.Pipeline][]*order{}
	for _, o := range orders {
		o.complete(b.set.Change, on)
		byPipeline[o.feed.Pipeline] = append(byPipeline[o.feed.Pipeline], o)
	}
	var group errgroup.Group
	group.SetLimit(deploy.Workers)
	for _, list := range byPipeline {
		// One pipeline's orders take turns, since a view may join the rows that an earlier one left.
		group.Go(func() (err error) {
			for i, o := range list {
				first, batches := serialStride*i, rounds+1
				if on == Head {
					first += serialStride / 2
				}
				if onlyLast := on == Head && (len(o.feed.InBase) > 0 || o.feed.FromClients()); onlyLast {
					batches = 1
				}
				if o.result, err = generate.Build(ctx, s.Server.Sandbox, o.request, first, batches); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// complete fills in what all requests for messages have alike.
func (o *order) complete(c *change.Change, on Side) {
	r := &o.request
	r.Givens = generate.GivensOf(c)
	r.Table, r.Schema, r.OtherSchema, r.Filled = &o.table.Object, on.Schema(c), on.other().Schema(c), Filled(c, on)
	if on == Base {
		r.OnlyOrdinary = o.table.Stream == nil && !bearsOnValues(c, o.feed.Feed)
		// Only a view, a column's type or a stream table's settings can start to refuse a null.
		r.WantsOdd = !r.OnlyOrdinary && slices.ContainsFunc(c.DiffIn(o.feed.Pipeline), func(d diff.Change) bool {
			return d.Object().Kind == ddl.MaterializedView || d.Object().Stream != nil || d.Has(diff.ColumnType)
		})
	} else {
		r.OnlyOrdinary = o.table.Stream == nil && !isRetyped(c, o.table)
		r.Filled = append(r.Filled, writtenBySteps(c)...)
	}
	if ofBase := o.feed.orders[Base]; on == Head && len(ofBase) > 0 {
		r.Backlog = &ofBase[0].result
	} else {
		r.WantsBroken = o.table.Stream != nil && Tolerance(o.table.Stream) > 0
	}
}
