package rehearse

import (
	"context"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/adapt"
	"chgate/internal/ddl"
	"chgate/internal/deploy"
	"chgate/internal/diff"
	"chgate/internal/probe"
	"chgate/internal/refusal"
	"chgate/internal/schema"
	"chgate/internal/source"
	"chgate/internal/stream"
)

// feed is the messages of one topic or folder.
type feed struct {
	channel  string
	pipeline ddl.Name
	// full is sent before the first step, and small[i] after round i. They are in the
	// base's shape, or in the head's where the base does not read the channel.
	full  [][]byte
	small [][][]byte
	// last is sent at the end, in the head's shape.
	last    [][]byte
	sampled bool
	inBase  bool
}

// order is one table's messages for one channel.
type order struct {
	queue   *schema.Object
	request probe.Queue
	first   int
	result  probe.Batches
}

// serialStride keeps the serial numbers of one pipeline's orders apart.
const serialStride = 2000

// buildFeeds makes the messages for one side, which the server holds with Null tables for its streams.
func (r *rehearsal) buildFeeds(ctx context.Context, d *deploy.Deployment, side, other *schema.Schema) error {
	orders := r.orders(d, side, other)
	var group errgroup.Group
	group.SetLimit(deploy.Workers)
	for _, o := range orders {
		small := len(r.lockstep(func(ddl.Name) bool { return true }))
		if f := r.feed(o.request.Topic); f != nil && f.inBase {
			small = 1
		}
		group.Go(func() (err error) {
			o.result, err = probe.Build(ctx, r.server.Sandbox, o.request, o.first, max(small, 1))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, o := range orders {
		r.take(o, side == r.Base)
	}
	return nil
}

func (r *rehearsal) orders(d *deploy.Deployment, side, other *schema.Schema) []*order {
	var orders []*order
	made := map[ddl.Name]int{}
	for _, queue := range side.Streams() {
		pipeline := r.Pipelines.Of(queue.Name)
		if len(side.Next(queue.Name)) == 0 || queue.Stream.Unresolved || queue.Detached || r.Still[pipeline] || r.failed(pipeline) ||
			slices.ContainsFunc(r.Remaining, func(c diff.Change) bool { return r.Pipelines.Of(c.Name()) == pipeline }) && side == r.Head {
			continue
		}
		for _, s := range queue.Stream.Sources() {
			o := &order{queue: queue, first: serialStride * made[pipeline], request: probe.Queue{
				Table: &queue.Object, Topic: adapt.Channel(queue.Stream, s), Format: r.server.Target.Format(queue.Stream), Settings: d.FormatSettings(queue.Stream),
				Schema: side, OtherSchema: other, Samples: r.samples(queue, s, side),
			}}
			if delimiter := queue.Stream.Args.Without(func(name string) bool { return name != "kafka_row_delimiter" }); len(delimiter) > 0 {
				o.request.Settings = append(o.request.Settings, delimiter...)
			}
			if side == r.Head {
				o.first += serialStride / 2
			}
			made[pipeline]++
			orders = append(orders, o)
		}
	}
	return orders
}

// samples are the project's messages for a source. The base's stand for the backlog; a change may bring the first ones.
func (r *rehearsal) samples(queue *schema.Object, s stream.Source, side *schema.Schema) [][]byte {
	if r.server.Target.Format(queue.Stream) != queue.Stream.Format() {
		return nil
	}
	sides := []*source.Side{r.BaseSide, r.HeadSide}
	if side == r.Head {
		slices.Reverse(sides)
	}
	for _, from := range sides {
		var messages [][]byte
		for _, sample := range from.Samples {
			if sample.For == s.Name || sample.For == queue.Name.String() || sample.For == queue.Name.Object {
				messages = append(messages, sample.Messages...)
			}
		}
		if len(messages) > 0 {
			return messages
		}
	}
	return nil
}

func (r *rehearsal) feed(channel string) *feed {
	if i := slices.IndexFunc(r.feeds, func(f *feed) bool { return f.channel == channel }); i >= 0 {
		return r.feeds[i]
	}
	return nil
}

// unusableFormat matches the errors that no message could avoid.
var unusableFormat = regexp.MustCompile(`(?i)UNKNOWN_FORMAT|Unknown format|CANNOT_PARSE_(PROTOBUF|CAPN_PROTO)_SCHEMA|Cannot parse .*(\.proto|CapnProto schema)|NO_COLUMNS_SERIALIZED`)

// take adds an order's messages to its channel. Where several tables read one, it carries the messages of each.
func (r *rehearsal) take(o *order, inBase bool) {
	f, sampled := r.feed(o.request.Topic), len(o.request.Samples) > 0
	if f == nil {
		f = &feed{channel: o.request.Topic, pipeline: r.Pipelines.Of(o.queue.Name), sampled: sampled, inBase: inBase}
		r.feeds = append(r.feeds, f)
	} else if sampled && f.sampled && (inBase || !f.inBase) {
		return
	}
	built, t := o.result, o.queue.Stream
	if why := refusal.Tidy(built.Refused); len(built.Full) == 0 && inBase == f.inBase {
		schemaAtHand := t.SchemaFile != "" || t.Get(t.SchemaField()) == ""
		if !inBase && (sampled || schemaAtHand && unusableFormat.MatchString(built.Refused)) {
			r.Stalls = append(r.Stalls, Stall{Queue: o.queue.Name, Error: why})
		} else {
			r.Unreached = append(r.Unreached, Unreached{Queue: o.queue.Name, Why: why, Sampled: sampled})
		}
	}
	if inBase != f.inBase {
		// Only a new type has boundaries and members that the base's messages have not tried.
		retyped := slices.ContainsFunc(r.Changes, func(c diff.Change) bool { return c.Name() == o.queue.Name && c.Has(diff.ColumnType) })
		switch {
		case len(built.Small) == 0, sampled && len(f.last) > 0:
		case retyped:
			f.last = append(f.last, built.Full...)
		default:
			f.last = append(f.last, built.Small[0]...)
		}
		return
	}
	f.full = append(f.full, built.Full...)
	for i, batch := range built.Small {
		if i == len(f.small) {
			f.small = append(f.small, nil)
		}
		f.small[i] = append(f.small[i], batch...)
	}
}
