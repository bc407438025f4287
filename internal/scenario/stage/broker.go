package stage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"chgate/internal/engine/adapt"
)

// broker is one run's use of the sandbox's broker. Each topic has one partition, so that order is total.
type broker struct {
	address string
	client  *kgo.Client
	admin   *kadm.Client
	// limit bounds each exchange. The client would retry for ever where the broker refuses to store.
	limit time.Duration

	mu sync.Mutex
	// groups are, for each topic, the groups that have read it in this run.
	groups map[string][]string
}

// brokerPatience is longer than the client retries, so that an error names the broker's answer if there was one.
const brokerPatience = time.Minute

func dialBroker(address string) (*broker, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(address),
		kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0), kgo.ManualFlushing(),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics(),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
		// A broker that has just started takes seconds to elect its leaders and coordinators.
		kgo.UnknownTopicRetries(3000), kgo.RequestRetries(3000), kgo.RetryTimeout(brokerPatience/2),
		kgo.RecordRetries(1000))
	if err != nil {
		return nil, err
	}
	return &broker{
		address: address, client: client, admin: kadm.NewClient(client), limit: brokerPatience, groups: map[string][]string{},
	}, nil
}

// bounded gives a context for one exchange, and a function to defer that ends it and words its error.
func (b *broker) bounded(ctx context.Context, err *error) (context.Context, func()) {
	limited, cancel := context.WithTimeout(ctx, b.limit)
	return limited, func() {
		if *err != nil && ctx.Err() == nil && limited.Err() != nil {
			*err = fmt.Errorf("the sandbox's broker refused or did not answer for %s: %w", b.limit, *err)
		}
		cancel()
	}
}

// deleteTopics lets the next run start at offset 0. This run is over by then, and its client closed.
func (b *broker) deleteTopics(ctx context.Context) (err error) {
	if len(b.groups) == 0 {
		return nil
	}
	again, err := dialBroker(b.address)
	if err != nil {
		return err
	}
	defer again.client.Close()
	ctx, done := b.bounded(ctx, &err)
	defer done()
	deleted, err := again.admin.DeleteTopics(ctx, slices.Collect(maps.Keys(b.groups))...)
	return errors.Join(err, deleted.Error())
}

// ensure creates a topic. The caller holds the lock.
func (b *broker) ensure(ctx context.Context, topic string) error {
	if _, exists := b.groups[topic]; exists {
		return nil
	}
	b.groups[topic] = nil
	return poll(ctx, "create the topic "+topic, func() (bool, error) {
		_, err := b.admin.CreateTopic(ctx, 1, 1, nil, topic)
		if errors.Is(err, kerr.TopicAlreadyExists) {
			// The last run's topic is still being deleted.
			return false, nil
		}
		return true, err
	})
}

// admit prepares for a new table. Where its group has no offset and would not start at 0, the
// offset is set beforehand, since a consumer's own look-up would race with the next batch.
func (b *broker) admit(ctx context.Context, c adapt.Consumer) (err error) {
	ctx, done := b.bounded(ctx, &err)
	defer done()
	if c.Transport != adapt.Broker {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	start := kadm.Offsets{}
	for _, topic := range c.Channels {
		if err := b.ensure(ctx, topic); err != nil {
			return err
		}
		earlier := b.groups[topic]
		if slices.Contains(earlier, c.Group) {
			continue
		}
		b.groups[topic] = append(earlier, c.Group)
		var at offsets
		var err error
		switch {
		case slices.Contains(c.FromEnd, topic):
			at, err = b.ends(ctx, topic)
		case c.StandIn && len(earlier) > 0:
			// A stand-in goes on where the last table stopped: the real engine's position is judged by rule.
			var committed map[string]offsets
			committed, err = b.committed(ctx, earlier[len(earlier)-1])
			at = committed[earlier[len(earlier)-1]]
		}
		if err != nil {
			return err
		}
		if at[topic] > 0 {
			start.AddOffset(topic, 0, at[topic], -1)
		}
	}
	if len(start) == 0 {
		return nil
	}
	// A group with a live member takes no offsets from outside, and then reads a new topic from its start.
	_, err = b.admin.CommitOffsets(ctx, c.Group, start)
	return err
}

func (b *broker) send(ctx context.Context, topics []string, batches [][][]byte, at time.Time) (err error) {
	ctx, done := b.bounded(ctx, &err)
	defer done()
	var first kgo.FirstErrPromise
	for i, topic := range topics {
		b.mu.Lock()
		err := b.ensure(ctx, topic)
		b.mu.Unlock()
		if err != nil {
			return err
		}
		for _, message := range batches[i] {
			b.client.Produce(ctx, &kgo.Record{Topic: topic, Value: message, Timestamp: at}, first.Promise())
		}
	}
	// After an interrupt the promises may never be kept, so they are awaited only once all is flushed.
	if err = b.client.Flush(ctx); err == nil {
		err = first.Err()
	}
	if err != nil {
		return fmt.Errorf("send messages: %w", err)
	}
	return nil
}

func (b *broker) ends(ctx context.Context, topics ...string) (_ offsets, err error) {
	ctx, done := b.bounded(ctx, &err)
	defer done()
	listed, err := b.admin.ListEndOffsets(ctx, topics...)
	ends := offsets{}
	listed.Each(func(o kadm.ListedOffset) { ends[o.Topic] = o.Offset })
	return ends, errors.Join(err, listed.Error())
}

// offsets are one for each topic.
type offsets map[string]int64

// committed are the offsets of each group.
func (b *broker) committed(ctx context.Context, groups ...string) (_ map[string]offsets, err error) {
	ctx, done := b.bounded(ctx, &err)
	defer done()
	all := map[string]offsets{}
	slices.Sort(groups)
	for group, response := range b.admin.FetchManyOffsets(ctx, slices.Compact(groups)...) {
		if response.Err != nil && !errors.Is(response.Err, kerr.GroupIDNotFound) {
			return nil, response.Err
		}
		all[group] = offsets{}
		response.Fetched.Each(func(o kadm.OffsetResponse) { all[group][o.Topic] = o.At })
	}
	return all, nil
}

// evict removes the members that keep rejects. A dropped table does not leave its
// group, and its successor would wait for the session to expire.
func (b *broker) evict(ctx context.Context, keep func(group, client string) bool) (err error) {
	ctx, done := b.bounded(ctx, &err)
	defer done()
	var groups []string
	b.mu.Lock()
	for _, list := range b.groups {
		groups = append(groups, list...)
	}
	b.mu.Unlock()
	if slices.Sort(groups); len(groups) == 0 {
		return nil
	}
	described, err := b.admin.DescribeGroups(ctx, slices.Compact(groups)...)
	if err != nil {
		return err
	}
	for _, group := range described {
		for _, member := range group.Members {
			if keep(group.Group, member.ClientID) {
				continue
			}
			// Older brokers take one member in the request itself, and newer ones a list.
			request := kmsg.NewPtrLeaveGroupRequest()
			request.Group, request.MemberID = group.Group, member.MemberID
			request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: member.MemberID}}
			if _, err := request.RequestWith(ctx, b.client); err != nil {
				return err
			}
		}
	}
	return nil
}
