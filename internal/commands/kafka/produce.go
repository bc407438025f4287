package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Produce writes one message to a topic that exists, and returns it as stored. A key chooses
// the partition as it does for Kafka's Java client; a nil key is no key.
func (c *Client) Produce(ctx context.Context, topic string, key, value []byte) (Message, error) {
	if _, err := c.Topic(ctx, topic); err != nil {
		return Message{}, err
	}
	record := &kgo.Record{Topic: topic, Key: key, Value: value}
	return ask(ctx, c, fmt.Sprintf("writing to topic %q", topic), func(ctx context.Context) (Message, error) {
		// ProduceSync would outwait the deadline while its request is in flight.
		done := make(chan error, 1)
		c.kgo.Produce(ctx, record, func(_ *kgo.Record, err error) { done <- err })
		select {
		case err := <-done:
			return message(record), err
		case <-ctx.Done():
			return Message{}, fmt.Errorf("no answer within %s: the message may or may not be stored", c.timeout)
		}
	})
}
