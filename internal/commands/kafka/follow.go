package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// topicCheck is how often Follow looks at the topic again.
const topicCheck = 2 * time.Second

// Follow passes messages to show as they arrive, until the context ends or show fails.
// From Latest it first shows what Read would. From any other start it shows everything
// from there on, and stops after Count messages unless that is zero.
// The first call of show, which may have no messages, comes once the start is fixed.
func (c *Client) Follow(ctx context.Context, s Selection, show func(Page) error) error {
	limit := 0
	if s.Start != Latest {
		limit, s.Count = s.Count, 0
	}
	page, err := c.Read(ctx, s)
	if err != nil {
		return err
	}
	if err := show(page); err != nil {
		return err
	}
	offsets := make(map[int32]kgo.Offset)
	for _, span := range page.spans {
		if s.Start == Latest {
			span.from = span.to
		}
		offsets[span.ID] = kgo.NewOffset().At(span.from)
	}
	c.kgo.AddConsumePartitions(map[string]map[int32]kgo.Offset{s.Topic: offsets})

	known, checked := len(offsets), time.Now()
	for shown := 0; limit == 0 || shown < limit; {
		messages, err := c.poll(ctx, limit-shown)
		if err != nil {
			return err
		}
		if len(messages) > 0 {
			if err := show(Page{Messages: messages}); err != nil {
				return err
			}
			shown += len(messages)
		}
		if time.Since(checked) < topicCheck {
			continue
		}
		// A consumer retries in silence for ever, so the topic has to prove that it is still there.
		checked = time.Now()
		topic, err := c.Topic(ctx, s.Topic)
		if err != nil {
			return err
		}
		for ; s.Partition == nil && known < len(topic.Partitions); known++ {
			c.kgo.AddConsumePartitions(map[string]map[int32]kgo.Offset{s.Topic: {int32(known): kgo.NewOffset().AtStart()}})
		}
	}
	return nil
}

// poll waits a while for messages, and takes up to limit of them if that is positive.
func (c *Client) poll(ctx context.Context, limit int) ([]Message, error) {
	waiting, stop := context.WithTimeout(ctx, topicCheck)
	defer stop()
	fetches := c.kgo.PollRecords(waiting, limit)
	for _, failure := range fetches.Errors() {
		if waiting.Err() == nil || !errors.Is(failure.Err, waiting.Err()) {
			return nil, fmt.Errorf("reading partition %d of topic %q: %w", failure.Partition, failure.Topic, failure.Err)
		}
	}
	var messages []Message
	fetches.EachRecord(func(r *kgo.Record) { messages = append(messages, message(r)) })
	return messages, ctx.Err()
}
