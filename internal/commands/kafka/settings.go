package kafka

import (
	"context"
	"fmt"
	"strconv"
)

// Retention is how long a topic keeps its messages. A field is empty or nil when the broker does not tell.
type Retention struct {
	CleanupPolicy string // delete, compact or both
	Millis, Bytes *int64 // -1 is no limit
}

// Retention reads a topic's settings, with the broker's defaults filled in.
func (c *Client) Retention(ctx context.Context, topic string) (Retention, error) {
	return ask(ctx, c, fmt.Sprintf("reading the settings of topic %q", topic), func(ctx context.Context) (Retention, error) {
		var r Retention
		described, err := c.admin.DescribeTopicConfigs(ctx, topic)
		if err != nil {
			return r, err
		}
		resource, err := described.On(topic, nil)
		if err != nil {
			return r, err
		}
		for _, config := range resource.Configs {
			switch n, err := strconv.ParseInt(config.MaybeValue(), 10, 64); {
			case config.Key == "cleanup.policy":
				r.CleanupPolicy = config.MaybeValue()
			case config.Key == "retention.ms" && err == nil:
				r.Millis = &n
			case config.Key == "retention.bytes" && err == nil:
				r.Bytes = &n
			}
		}
		return r, resource.Err
	})
}
