package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"chgate/internal/model/stream"
)

// Positions connects, returns one Position for each source in the same order, and disconnects.
// It sends only metadata and offset requests, and fails rather than leave out a partition.
func (c *Cluster) Positions(ctx context.Context, sources []stream.Subscription) ([]stream.Position, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	client, err := c.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	// Commits are read first, so that on a busy topic none lies past the end.
	commits := make(map[string]kadm.OffsetResponses)
	var names []string
	for _, s := range sources {
		names = append(names, s.Topic)
		if _, known := commits[s.Group]; !known && s.Group != "" {
			if commits[s.Group], err = client.commits(ctx, s.Group); err != nil {
				return nil, err
			}
		}
	}
	topics, err := client.topicsByName(ctx, names)
	if err != nil {
		return nil, err
	}
	positions := make([]stream.Position, len(sources))
	for i, s := range sources {
		if err := topics[s.Topic].Err(); err != nil {
			return nil, err
		}
		positions[i] = position(s, topics, commits[s.Group])
	}
	return positions, nil
}

func position(s stream.Subscription, topics map[string]Topic, commits kadm.OffsetResponses) stream.Position {
	topic, exists := topics[s.Topic]
	result := stream.Position{Subscription: s, Missing: !exists}
	for _, p := range topic.Partitions {
		result.Partitions = append(result.Partitions, stream.Offsets{
			Partition: p.ID, Start: p.Start, End: p.End, Committed: committed(commits, s.Topic, p.ID),
		})
	}
	return result
}

func committed(commits kadm.OffsetResponses, topic string, partition int32) int64 {
	if o, ok := commits.Lookup(topic, partition); ok && o.At >= 0 {
		return o.At
	}
	return stream.NoOffset
}

// commits is empty for a group that does not exist.
func (c *Client) commits(ctx context.Context, group string) (kadm.OffsetResponses, error) {
	return ask(ctx, c, fmt.Sprintf("reading the offsets of group %q", group), func(ctx context.Context) (kadm.OffsetResponses, error) {
		commits, err := c.admin.FetchOffsets(ctx, group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil, nil
		}
		return commits, cmp.Or(err, commits.Error())
	})
}
