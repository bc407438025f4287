package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Source is a topic as one group reads it.
type Source struct{ Topic, Group string }

// Position is how far a group has read a topic.
type Position struct {
	Source
	Missing    bool // the topic does not exist
	Partitions []Offsets
}

// Offsets is a group's place in one partition. A difference of offsets is an upper bound on
// messages, since transaction markers take offsets and compaction leaves gaps.
type Offsets struct {
	Partition int32
	Start     int64 // the oldest offset that is kept
	End       int64 // the next offset to be written
	// Committed is the next offset that the group reads, or NoOffset. Retention can leave it below Start.
	Committed int64
}

// Lag is how many of the offsets that are kept the group has not read: all, if it has committed none.
func (o Offsets) Lag() int64 { return max(0, o.End-max(o.Start, o.Committed)) }

// Positions connects, returns one Position for each source in the same order, and disconnects.
// It sends only metadata and offset requests, and fails rather than leave out a partition.
func (c *Cluster) Positions(ctx context.Context, sources []Source) ([]Position, error) {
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
	positions := make([]Position, len(sources))
	for i, s := range sources {
		if err := topics[s.Topic].Err(); err != nil {
			return nil, err
		}
		positions[i] = position(s, topics, commits[s.Group])
	}
	return positions, nil
}

func position(s Source, topics map[string]Topic, commits kadm.OffsetResponses) Position {
	topic, exists := topics[s.Topic]
	result := Position{Source: s, Missing: !exists}
	for _, p := range topic.Partitions {
		result.Partitions = append(result.Partitions, Offsets{
			Partition: p.ID, Start: p.Start, End: p.End, Committed: committed(commits, s.Topic, p.ID),
		})
	}
	return result
}

func committed(commits kadm.OffsetResponses, topic string, partition int32) int64 {
	if o, ok := commits.Lookup(topic, partition); ok && o.At >= 0 {
		return o.At
	}
	return NoOffset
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
