package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"chgate/internal/model/stream"
)

// Layout is a cluster's brokers and topics.
type Layout struct {
	ID      string
	Brokers []Broker
	Topics  []Topic // by name
}

// Broker is one node, at the address that it advertises.
type Broker struct {
	ID      int32
	Address string
}

// Topic is a topic and its partitions, in order.
type Topic struct {
	Name       string
	Internal   bool
	Partitions []Partition
	id         kadm.TopicID
}

// Partition is where one partition lives and what it holds.
type Partition struct {
	ID       int32
	Leader   int32 // -1 when there is none
	Replicas []int32
	InSync   []int32
	// Start is the oldest offset that is kept, and End is the next to be written.
	// Both are NoOffset when Err says why they could not be read.
	Start, End int64
	Err        error
}

// Err is the first reason why a partition's offsets could not be read.
func (t Topic) Err() error {
	for _, p := range t.Partitions {
		if p.Err != nil {
			return fmt.Errorf("topic %q, partition %d: %w", t.Name, p.ID, p.Err)
		}
	}
	return nil
}

func address(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// Layout reads the named topics, or all of them, without their offsets. A topic that does not exist is left out.
func (c *Client) Layout(ctx context.Context, names ...string) (Layout, error) {
	what := "reading metadata"
	if len(names) == 1 {
		what = fmt.Sprintf("reading the metadata of topic %q", names[0])
	}
	metadata, err := ask(ctx, c, what, func(ctx context.Context) (kadm.Metadata, error) {
		return c.admin.Metadata(ctx, names...)
	})
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{ID: metadata.Cluster}
	for _, b := range metadata.Brokers {
		layout.Brokers = append(layout.Brokers, Broker{ID: b.NodeID, Address: address(b.Host, b.Port)})
	}
	for _, detail := range metadata.Topics.Sorted() {
		if errors.Is(detail.Err, kerr.UnknownTopicOrPartition) || errors.Is(detail.Err, kerr.InvalidTopicException) {
			continue
		}
		if detail.Err != nil {
			return Layout{}, fmt.Errorf("topic %q: %w", detail.Topic, detail.Err)
		}
		// Brokers flag only their own topics; registries and connectors mark theirs with an underscore.
		topic := Topic{Name: detail.Topic, Internal: detail.IsInternal || strings.HasPrefix(detail.Topic, "_"), id: detail.ID}
		for _, p := range detail.Partitions.Sorted() {
			topic.Partitions = append(topic.Partitions, Partition{
				ID: p.Partition, Leader: p.Leader, Replicas: p.Replicas, InSync: p.ISR, Start: stream.NoOffset, End: stream.NoOffset,
			})
		}
		layout.Topics = append(layout.Topics, topic)
	}
	return layout, nil
}

// ReadOffsets fills in the topics' start and end offsets. A partition that does not answer
// gets its own Err, so that a sick cluster can still be looked at.
func (c *Client) ReadOffsets(ctx context.Context, topics []Topic) error {
	if len(topics) == 0 {
		return nil
	}
	names := make([]string, len(topics))
	for i, t := range topics {
		names[i] = t.Name
	}
	starts, startErr := c.listOffsets(ctx, c.admin.ListStartOffsets, names...)
	ends, endErr := c.listOffsets(ctx, c.admin.ListEndOffsets, names...)
	for _, t := range topics {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			start, err1 := lookUp(starts, startErr, t.Name, p.ID)
			end, err2 := lookUp(ends, endErr, t.Name, p.ID)
			if p.Err = cmp.Or(err1, err2); p.Err == nil {
				p.Start, p.End = start, end
			}
		}
	}
	return ctx.Err()
}

type offsetLister func(context.Context, ...string) (kadm.ListedOffsets, error)

func (c *Client) listOffsets(ctx context.Context, list offsetLister, topics ...string) (kadm.ListedOffsets, error) {
	return ask(ctx, c, "listing offsets", func(ctx context.Context) (kadm.ListedOffsets, error) {
		return list(ctx, topics...)
	})
}

// lookUp takes one partition from an answer that may be partial, for the reason given.
func lookUp(listed kadm.ListedOffsets, reason error, topic string, partition int32) (int64, error) {
	o, ok := listed.Lookup(topic, partition)
	if !ok || o.Err != nil || o.Offset < 0 {
		return stream.NoOffset, cmp.Or(o.Err, reason, errors.New("the broker gave no offset"))
	}
	return o.Offset, nil
}

// topicsByName reads those of the topics that exist, with their offsets.
func (c *Client) topicsByName(ctx context.Context, names []string) (map[string]Topic, error) {
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	if len(names) == 0 {
		return nil, nil
	}
	layout, err := c.Layout(ctx, names...)
	if err != nil {
		return nil, err
	}
	topics := make(map[string]Topic)
	err = c.ReadOffsets(ctx, layout.Topics)
	for _, t := range layout.Topics {
		topics[t.Name] = t
	}
	return topics, err
}

// Topic reads one topic, without its offsets. If there is none, the error suggests a similar name.
func (c *Client) Topic(ctx context.Context, name string) (Topic, error) {
	layout, err := c.Layout(ctx, name)
	if err != nil {
		return Topic{}, err
	}
	if len(layout.Topics) == 1 {
		return layout.Topics[0], nil
	}
	others, _ := c.TopicNames(ctx)
	for _, other := range others {
		if levenshtein.ComputeDistance(strings.ToLower(other), strings.ToLower(name)) <= 1 {
			return Topic{}, fmt.Errorf("there is no topic %q; did you mean %q?", name, other)
		}
	}
	return Topic{}, fmt.Errorf("there is no topic %q", name)
}

// TopicNames lists every topic, sorted.
func (c *Client) TopicNames(ctx context.Context) ([]string, error) {
	layout, err := c.Layout(ctx)
	var names []string
	for _, t := range layout.Topics {
		names = append(names, t.Name)
	}
	return names, err
}
