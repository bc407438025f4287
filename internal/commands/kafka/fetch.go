package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Message is one record of a topic. A nil key or value is null, which is not the same as empty.
type Message struct {
	Partition  int32
	Offset     int64
	Time       time.Time
	Key, Value []byte
	Headers    []Header // in order; a key may repeat
}

// Header is one header of a message.
type Header struct {
	Key   string
	Value []byte
}

// message copies the record, which would otherwise keep its whole batch in memory.
func message(r *kgo.Record) Message {
	m := Message{Partition: r.Partition, Offset: r.Offset, Time: r.Timestamp.UTC(), Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
	for _, h := range r.Headers {
		m.Headers = append(m.Headers, Header{strings.Clone(h.Key), bytes.Clone(h.Value)})
	}
	return m
}

func (m Message) size() int {
	n := len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		n += len(h.Key) + len(h.Value)
	}
	return n
}

const (
	fetchBytes = 1 << 20
	// fetchAttempts lets a fetch outlast a change of leader.
	fetchAttempts = 5
)

var (
	decompressor = kgo.DefaultDecompressor()
	errThrottled = errors.New("the broker's quota holds the request back")
)

// cursor reads one partition with bare fetch requests. A consumer shows only the messages that it
// finds, so it cannot tell "not yet" from offsets that hold none: those of transaction markers,
// aborted messages and compaction. A fetch response says how far it got.
type cursor struct {
	client    *Client
	topic     Topic
	partition int32
	leader    int32
	// emptyFrom is the first offset for which the broker had nothing at all, or NoOffset.
	emptyFrom int64
}

// scan passes the committed messages from offset from, and before offset to, until visit returns false.
func (c *cursor) scan(ctx context.Context, from, to int64, visit func(*kgo.Record) bool) error {
	for from < to {
		records, next, err := c.fetchWithRetries(ctx, from)
		if err != nil {
			return err
		}
		for _, r := range records {
			if r.Offset >= to || !visit(r) {
				return nil
			}
		}
		if next <= from {
			c.emptyFrom = from
			return nil
		}
		from = next
	}
	return nil
}

func (c *cursor) fetchWithRetries(ctx context.Context, from int64) ([]*kgo.Record, int64, error) {
	for attempt := 1; ; attempt++ {
		records, next, err := c.fetch(ctx, from)
		isTransient := kerr.IsRetriable(err) || errors.Is(err, errThrottled)
		switch {
		case errors.Is(err, kerr.OffsetOutOfRange):
			// Retention may have overtaken the read.
			starts, reason := c.client.listOffsets(ctx, c.client.admin.ListStartOffsets, c.topic.Name)
			if start, _ := lookUp(starts, reason, c.topic.Name, c.partition); start > from {
				return nil, start, nil
			}
			return nil, 0, err
		case attempt == fetchAttempts || !isTransient:
			return records, next, err
		}
		select {
		case <-time.After(time.Duration(attempt) * metadataAge):
		case <-ctx.Done():
			return nil, 0, ctx.Err()
		}
		topic, err := c.client.Topic(ctx, c.topic.Name)
		if err != nil {
			return nil, 0, err
		}
		for _, p := range topic.Partitions {
			if p.ID == c.partition {
				c.leader = p.Leader
			}
		}
	}
}

// fetch returns some messages from an offset on, and the offset to fetch next.
func (c *cursor) fetch(ctx context.Context, from int64) (records []*kgo.Record, next int64, err error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = c.partition, from, fetchBytes
	topic := kmsg.NewFetchRequestTopic()
	topic.Topic, topic.TopicID, topic.Partitions = c.topic.Name, c.topic.id, []kmsg.FetchRequestTopicPartition{partition}
	request := kmsg.NewPtrFetchRequest()
	request.Topics, request.IsolationLevel = []kmsg.FetchRequestTopic{topic}, 1
	request.MinBytes, request.MaxBytes = 1, fetchBytes
	request.MaxWaitMillis = int32(min(c.client.timeout/2, time.Second).Milliseconds())

	what := fmt.Sprintf("reading partition %d of topic %q at offset %d", c.partition, c.topic.Name, from)
	records, err = ask(ctx, c.client, what, func(ctx context.Context) ([]*kgo.Record, error) {
		if c.leader < 0 {
			return nil, kerr.LeaderNotAvailable
		}
		answer, err := c.client.kgo.Broker(int(c.leader)).RetriableRequest(ctx, request)
		if err != nil {
			return nil, err
		}
		response := answer.(*kmsg.FetchResponse)
		switch {
		case response.ErrorCode != 0:
			return nil, kerr.ErrorForCode(response.ErrorCode)
		case len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1:
			// Kafka answers a fetch over quota with no topics.
			return nil, errThrottled
		}
		var fetched kgo.FetchPartition
		fetched, next = kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
			Offset: from, IsolationLevel: kgo.ReadCommitted(), Topic: c.topic.Name, Partition: c.partition,
		}, &response.Topics[0].Partitions[0], decompressor, nil)
		return fetched.Records, fetched.Err
	})
	return records, next, err
}
