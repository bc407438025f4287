package trial

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/tally"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// feed is the messages that were built for one inlet.
type feed struct {
	// channel is the topic or folder, and is empty for clients.
	channel  string
	pipeline scope.Pipeline
	// inBase and inHead are the tables that take the messages. Clients have at most one on each side.
	inBase, inHead []*schema.Object
	// direct are the ways to get the base's messages in with no broker.
	direct []stage.Inlet

	// full and ordinary are in the base's shape, or in the head's for a channel that the base does not read.
	// There is an ordinary batch for the opening, and one for each round.
	full     [][]byte
	ordinary [][][]byte
	// last is in the head's shape.
	last    [][]byte
	sampled bool
	// broken counts the messages at the start of full that do not parse.
	broken int
	// orders are the base's, and headOrders the head's.
	orders, headOrders []*order
	// counted says that a scenario has judged the feed.
	counted bool
}

func (f *feed) hasMessages() bool { return len(f.full) > 0 || f.channel == "" && len(f.last) > 0 }

// order is the request for one table's messages, and its result.
type order struct {
	feed    *feed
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

// serialStride keeps the serial numbers of one pipeline's orders apart.
const serialStride = 2000

// buildFeeds makes the messages for one side, which the server holds with Null tables for its streams.
func (t *trial) buildFeeds(ctx context.Context, s *stage.Stage, on side) error {
	orders := slices.Concat(t.streamOrders(s, on), t.clientOrders(on))
	rounds, byPipeline := len(t.rounds(everyPipeline)), map[scope.Pipeline][]*order{}
	for _, o := range orders {
		t.complete(o, on)
		byPipeline[o.feed.pipeline] = append(byPipeline[o.feed.pipeline], o)
	}
	var group errgroup.Group
	group.SetLimit(deploy.Workers)
	for _, list := range byPipeline {
		// One pipeline's orders take turns, since a view may join the rows that an earlier one left.
		group.Go(func() (err error) {
			for i, o := range list {
				first, batches := serialStride*i+pick(on, 0, serialStride/2), rounds+1
				if on == headSide && (len(o.feed.inBase) > 0 || o.feed.channel == "") {
					batches = 1
				}
				if o.result, err = generate.Build(ctx, t.server.Sandbox, o.request, first, batches); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, o := range orders {
		// One after the other, since two queues may share a sink.
		if table := o.table.Stream; table != nil && table.Own("handle_error_mode") == "stream" && len(o.result.Full) > 0 {
			sinks, refused, err := generate.InsertErrorRow(ctx, t.server.Sandbox, o.request)
			if err != nil {
				return err
			}
			o.errorSinks, o.errorRowRefused = sinks, refused != nil
		}
		t.take(o, on)
	}
	for _, f := range t.feeds {
		own := slices.DeleteFunc(slices.Clone(orders), func(o *order) bool { return o.feed != f })
		if on == baseSide || len(f.orders) == 0 {
			f.addBroken(own)
		} else if err := t.tryFeedOnHead(ctx, s, f, own); err != nil {
			return err
		}
	}
	return nil
}

// complete fills in what all requests for messages have alike.
func (t *trial) complete(o *order, on side) {
	r := &o.request
	r.Table, r.Schema, r.OtherSchema = &o.table.Object, pick(on, t.Base, t.Head), pick(on, t.Head, t.Base)
	r.Filled, r.OnlyOrdinary = t.filled(on), o.table.Stream == nil && pick(on, !t.bearsOnValues(o.feed), !t.isRetyped(o.table))
	if on == headSide {
		r.Filled = append(r.Filled, t.writtenBySteps()...)
	}
	if on == headSide && len(o.feed.orders) > 0 {
		r.Backlog = &o.feed.orders[0].result
		return
	}
	r.WantsBroken = o.table.Stream != nil && tolerance(o.table.Stream) > 0
	// Only a view, a column's type or a stream table's settings can start to refuse a null.
	r.WantsOdd = on == baseSide && !r.OnlyOrdinary && slices.ContainsFunc(t.Changes, func(c diff.Change) bool {
		bears := c.Object().Kind == ddl.MaterializedView || c.Object().Stream != nil || c.Has(diff.ColumnType)
		return bears && t.Pipelines.Of(c.Name()) == o.feed.pipeline
	})
}

// tryFeedOnHead tries the base's messages on each table of the head that takes them.
func (t *trial) tryFeedOnHead(ctx context.Context, s *stage.Stage, f *feed, orders []*order) error {
	if f.channel == "" {
		if len(f.inHead) == 0 || len(t.Head.Next(f.inHead[0].Name)) == 0 && len(orders) == 0 || !t.canSend(f.pipeline, headSide) || f.orders[0].request.OnlyOrdinary {
			return nil
		}
		return t.tryOnHead(ctx, s, f, f.inHead[0], func(messages [][]byte) stage.Batch {
			batch := t.batch(f, newClients, messages, false)
			client := batch.Inlet.(stage.Client)
			client.RowByRow = false
			batch.Inlet = client
			return batch
		})
	}
	for _, o := range orders {
		err := t.tryOnHead(ctx, s, f, o.table, func(messages [][]byte) stage.Batch {
			return stage.Batch{Inlet: stage.Bypass{Queue: o.request}, Messages: messages}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// canSend reports whether the server holds a side of a pipeline as it should be.
func (t *trial) canSend(pipeline scope.Pipeline, on side) bool {
	incomplete := slices.ContainsFunc(t.Remaining, func(c diff.Change) bool { return t.Pipelines.Of(c.Name()) == pipeline })
	return !t.Still[pipeline] && !t.failed(pipeline) && (on == baseSide || !incomplete)
}

func (t *trial) streamOrders(s *stage.Stage, on side) []*order {
	var orders []*order
	model := pick(on, t.Base, t.Head)
	for _, queue := range model.Streams() {
		pipeline := t.Pipelines.Of(queue.Name)
		if len(model.Next(queue.Name)) == 0 || queue.Stream.Unresolved || queue.Detached || !t.canSend(pipeline, on) {
			continue
		}
		for _, from := range queue.Stream.Sources() {
			delimiter := queue.Stream.Args.Without(func(name string) bool { return name != "kafka_row_delimiter" })
			o := &order{feed: t.channelFeed(adapt.Channel(queue.Stream, from), pipeline), table: queue}
			o.request = generate.Queue{Topic: o.feed.channel, Format: t.server.Target.Format(queue.Stream), Settings: append(s.FormatSettings(queue.Stream), delimiter...)}
			if o.request.Format == queue.Stream.Format() {
				o.request.Samples, o.places = t.samples(on, from.Name, queue.Name.String(), queue.Name.Object)
			}
			orders = append(orders, o)
		}
	}
	return orders
}

// channelFeed finds the feed of a topic or folder, or starts it.
func (t *trial) channelFeed(channel string, pipeline scope.Pipeline) *feed {
	if i := slices.IndexFunc(t.feeds, func(f *feed) bool { return f.channel == channel }); i >= 0 {
		return t.feeds[i]
	}
	reads := func(queue *schema.Object) bool {
		return slices.ContainsFunc(queue.Stream.Sources(), func(s stream.Source) bool { return adapt.Channel(queue.Stream, s) == channel })
	}
	consumes := func(queue *schema.Object) bool { return reads(queue) && len(t.Base.Next(queue.Name)) > 0 }
	f := &feed{channel: channel, pipeline: pipeline, inBase: schema.Filter(t.Base.Streams(), consumes), inHead: schema.Filter(t.Head.Streams(), reads)}
	t.feeds = append(t.feeds, f)
	return f
}

// take adds an order's messages to its feed. Where several tables read one channel, it carries the messages of each.
func (t *trial) take(o *order, on side) {
	f, built, sampled := o.feed, o.result, o.isSampled()
	// The first side that has the inlet gives the feed its shape.
	givesShape := on == baseSide || len(f.direct) == 0
	if on == baseSide {
		f.direct, f.orders = append(f.direct, t.directInlet(o)), append(f.orders, o)
	} else {
		f.headOrders = append(f.headOrders, o)
		t.compareOrders(o)
	}
	t.keepLookups(on, built.Lookups)
	if givesShape {
		t.noteBadSamples(o, on)
	}
	if givesShape && sampled && f.sampled {
		return
	}
	f.sampled = f.sampled || givesShape && sampled
	if len(built.Full) == 0 && givesShape {
		t.noteRefused(o, on)
	}
	if givesShape && (f.channel != "" || on == baseSide) {
		f.full = append(f.full, built.Full...)
		for i, batch := range built.Small {
			if i == len(f.ordinary) {
				f.ordinary = append(f.ordinary, nil)
			}
			f.ordinary[i] = append(f.ordinary[i], batch...)
		}
		return
	}
	// Only a new type has boundaries and members that the base's messages have not tried.
	switch {
	case len(built.Small) == 0, sampled && len(f.last) > 0:
	case t.isRetyped(o.table):
		f.last = append(f.last, built.Full...)
	default:
		f.last = append(f.last, built.Small[0]...)
	}
}

func (t *trial) directInlet(o *order) stage.Inlet {
	if o.feed.channel != "" {
		return stage.Bypass{Queue: o.request}
	}
	return t.batch(o.feed, oldClients, nil, true).Inlet
}

// noteRefused records an inlet that no message got through. That is the change's fault if no message could have.
func (t *trial) noteRefused(o *order, on side) {
	refused, queue := refusal.New(0, o.result.Refused), o.table.Stream
	badFormat := queue != nil && (queue.SchemaFile != "" || queue.Get(queue.SchemaField()) == "") && refused.IsFormat()
	switch sampled := len(o.request.Samples) > 0; {
	case on == headSide && sampled: // noteBadSamples has said it
	case on == headSide && badFormat:
		t.Stalls = append(t.Stalls, tally.Stall{Queue: o.table.Name, Refusal: *refused})
	default:
		t.Unreached = append(t.Unreached, tally.Unreached{Queue: o.table.Name, Why: refused.Reason(), Sampled: sampled})
	}
}
