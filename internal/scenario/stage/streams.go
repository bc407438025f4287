package stage

import (
	"context"
	"errors"
	"slices"
	"time"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// Streams says how a scenario's stream tables consume.
type Streams struct {
	// Transports are the channels that are real folders or buckets. Any other is a topic.
	Transports map[string]adapt.Transport
	// OneByOne picks the tables that take one message in each block.
	OneByOne func(*stream.Table) bool
	// Stock keeps ClickHouse's own consumer settings, and lets a dropped table's session run out by itself.
	Stock bool
}

// sentAt is every message's timestamp. It is the same in every run, so that views which store it store the same.
var sentAt = time.Now()

// flow is the live consumers of one run.
type flow struct {
	*deploy.Deployment
	Streams
	broker *broker
	// chained says that some view publishes to a topic.
	chained bool

	// pending are the batches that the next delivery sends.
	pending []Batch
	// running are the tables that consume since the last step, and before has their states before the next batch.
	running []adapt.Consumer
	before  map[ddl.Name]state
	// stuck has the exception of each table that did not get through the last batch.
	stuck map[ddl.Name]*refusal.Refusal
	// skipWait marks the stuck tables that no step is left to free.
	skipWait map[ddl.Name]bool
	// shared are the groups that a step gave two members, and so made rebalance.
	shared map[string]bool
	// files counts those that have been written, which gives each its name.
	files int
	// newest is the last file of the current batch in each channel that has one.
	newest map[string]string
}

// newFlow connects to the broker, and sets the options under which stream tables consume.
func newFlow(server *deploy.Host, s Setup, opts *adapt.Options) (*flow, error) {
	b, err := dialBroker(server.Broker.Host)
	if err != nil {
		return nil, err
	}
	f := &flow{Streams: *s.Streams, broker: b, skipWait: map[ddl.Name]bool{}, shared: map[string]bool{}}
	queues := lists.Where(s.objects(), func(o *schema.Object) bool { return o.Stream != nil })
	for _, queue := range queues {
		isPublishedTo := len(s.Start.Prev(queue.Name)) > 0 || s.Other != nil && len(s.Other.Prev(queue.Name)) > 0
		f.chained = f.chained || isPublishedTo
	}
	opts.Mode, opts.Stock, opts.OneByOne = adapt.Flowing, f.Stock, f.OneByOne
	opts.Consumers, opts.Lane = len(s.Start.Streams()), groupSuffix(queues)
	opts.AsItself = func(t *stream.Table) bool {
		return len(t.Sources()) > 0 && f.Transports[adapt.Channel(t, t.Sources()[0])] != adapt.Broker
	}
	return f, nil
}

// deliver sends the pending batches, and waits until they are stored or cannot be.
func (f *flow) deliver(ctx context.Context) error {
	pending := f.pending
	f.pending, f.stuck, f.newest = nil, map[ddl.Name]*refusal.Refusal{}, map[string]string{}
	if err := f.tapFolders(ctx); err != nil {
		return err
	}
	var topics []string
	var batches [][][]byte
	for _, b := range pending {
		channel := string(b.Inlet.(Channel))
		if transport := f.Transports[channel]; transport == adapt.Broker {
			topics, batches = append(topics, channel), append(batches, b.Messages)
		} else if err := f.writeFiles(ctx, channel, transport, b.Messages); err != nil {
			return err
		}
	}
	if err := f.broker.send(ctx, topics, batches, sentAt); err != nil {
		return err
	}
	return errors.Join(f.awaitQuiet(ctx), f.awaitFiles(ctx))
}

// groupSuffix gives tables that share a group's name a group each, unless they could share a position.
// In one group, every table that starts or stops would make all the others rebalance.
func groupSuffix(queues []*schema.Object) func(*stream.Table) string {
	var topics scope.Groups[string]
	var clusters scope.Groups[ddl.Name]
	for _, a := range queues {
		for _, s := range a.Stream.Sources() {
			topics.Join(a.Stream.Sources()[0].Channel, s.Channel)
		}
		for _, b := range queues {
			if stream.SameCluster(a.Stream, b.Stream) {
				clusters.Join(a.Name, b.Name)
			}
		}
	}
	return func(t *stream.Table) string {
		i := slices.IndexFunc(queues, func(o *schema.Object) bool { return o.Name == t.Name || stream.SameCluster(o.Stream, t) })
		if sources := t.Sources(); i >= 0 && len(sources) > 0 {
			return topics.Of(sources[0].Channel) + " " + clusters.Of(queues[i].Name).String()
		}
		return ""
	}
}
