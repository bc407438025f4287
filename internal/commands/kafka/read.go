package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"chgate/internal/model/stream"
)

// The limits of one Read, which holds its result in memory.
const (
	MaxMessages = 10_000
	MaxBytes    = 256 << 20
)

// Start says where reading begins.
type Start int

// The starts. Latest reads the last messages of the topic, and the others the first from there on.
const (
	Latest Start = iota
	Beginning
	AtOffset
	AtTime
)

// Selection chooses messages of one topic.
type Selection struct {
	Topic     string
	Partition *int32 // nil is all
	Start     Start
	Offset    int64     // for AtOffset, in each chosen partition
	Time      time.Time // for AtTime
	Count     int
}

// Page is the result of a Read.
type Page struct {
	// Messages is in order of time, except that each partition keeps its order of offsets.
	Messages []Message
	// Notes says what a reader might expect and will not find.
	Notes []string
	spans []span
}

// span is the offsets to read in one partition: from the first, and before the second.
type span struct {
	Partition
	from, to int64
}

var errTooLarge = fmt.Errorf("these messages take more than %d MiB: ask for fewer", MaxBytes>>20)

// Read returns up to Count committed messages, and does not wait for new ones.
func (c *Client) Read(ctx context.Context, s Selection) (Page, error) {
	topic, page, err := c.locate(ctx, s)
	if err != nil || s.Count == 0 {
		return page, err
	}
	var (
		mu   sync.Mutex
		kept []ranked
	)
	pool, ctx := errgroup.WithContext(ctx)
	pool.SetLimit(parallel)
	for _, span := range page.spans {
		pool.Go(func() error {
			cursor := &cursor{client: c, topic: topic, partition: span.ID, leader: span.Leader, emptyFrom: stream.NoOffset}
			read := cursor.first
			if s.Start == Latest {
				read = cursor.last
			}
			messages, err := read(ctx, span.from, span.to, s.Count)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if cursor.emptyFrom != stream.NoOffset {
				page.Notes = append(page.Notes, fmt.Sprintf("partition %d ends at offset %d, but the broker had nothing from %d on",
					span.ID, span.to, cursor.emptyFrom))
			}
			kept, err = merge(kept, messages, s)
			return err
		})
	}
	if err := pool.Wait(); err != nil {
		return Page{}, err
	}
	for _, r := range kept {
		page.Messages = append(page.Messages, r.Message)
	}
	return page, nil
}

// locate finds the offsets that a selection covers now.
func (c *Client) locate(ctx context.Context, s Selection) (Topic, Page, error) {
	topic, err := c.Topic(ctx, s.Topic)
	if err != nil {
		return Topic{}, Page{}, err
	}
	if s.Partition != nil {
		count := len(topic.Partitions)
		topic.Partitions = slices.DeleteFunc(topic.Partitions, func(p Partition) bool { return p.ID != *s.Partition })
		if len(topic.Partitions) == 0 {
			return Topic{}, Page{}, fmt.Errorf("topic %q has no partition %d: its last is %d", s.Topic, *s.Partition, count-1)
		}
	}
	stable, stableErr := c.listOffsets(ctx, c.admin.ListCommittedOffsets, s.Topic)
	if err := cmp.Or(c.ReadOffsets(ctx, []Topic{topic}), topic.Err()); err != nil {
		return Topic{}, Page{}, err
	}
	var timed kadm.ListedOffsets
	var timedErr error
	if s.Start == AtTime {
		// Negative times are codes to the broker.
		timed, timedErr = c.listOffsets(ctx, func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
			return c.admin.ListOffsetsAfterMilli(ctx, max(0, s.Time.UnixMilli()), topics...)
		}, s.Topic)
	}
	var page Page
	for _, p := range topic.Partitions {
		from := p.Start
		to, err := lookUp(stable, stableErr, s.Topic, p.ID)
		switch {
		case err == nil && s.Start == AtTime:
			from, err = lookUp(timed, timedErr, s.Topic, p.ID)
		case s.Start == AtOffset:
			if from = min(max(s.Offset, p.Start), p.End); from != s.Offset {
				page.Notes = append(page.Notes, fmt.Sprintf("partition %d has no offset %d: it starts at %d and ends at %d", p.ID, s.Offset, p.Start, p.End))
			}
		}
		if err != nil {
			return Topic{}, Page{}, fmt.Errorf("topic %q, partition %d: %w", s.Topic, p.ID, err)
		}
		page.spans = append(page.spans, span{p, from, to})
	}
	return topic, page, nil
}

// first returns the first count messages of a range.
func (c *cursor) first(ctx context.Context, from, to int64, count int) ([]Message, error) {
	var messages []Message
	size := 0
	err := c.scan(ctx, from, to, func(r *kgo.Record) bool {
		m := message(r)
		messages, size = append(messages, m), size+m.size()
		return len(messages) < count && size <= MaxBytes
	})
	if size > MaxBytes {
		return nil, errTooLarge
	}
	return messages, err
}

// last returns the last count messages of a range. Not every offset holds
// a message, so it steps back in windows that double until it has enough.
func (c *cursor) last(ctx context.Context, from, to int64, count int) ([]Message, error) {
	var messages []Message
	size := 0
	for width := int64(count); to > from && len(messages) < count; width *= 2 {
		start := max(from, to-width)
		var window []Message
		err := c.scan(ctx, start, to, func(r *kgo.Record) bool {
			m := message(r)
			window, size = append(window, m), size+m.size()
			if len(window)+len(messages) > count {
				window, size = window[1:], size-window[0].size()
			}
			return size <= MaxBytes
		})
		if err != nil {
			return nil, err
		}
		if size > MaxBytes {
			return nil, errTooLarge
		}
		messages, to = append(window, messages...), start
	}
	return messages, nil
}

// ranked is a message with the latest timestamp up to it in its partition. Producers' clocks can go
// backwards, and sorting by the message's own time would then break the order of offsets.
type ranked struct {
	Message
	rank time.Time
}

// merge adds one partition's messages, and keeps those that the selection still wants.
func merge(kept []ranked, messages []Message, s Selection) ([]ranked, error) {
	var rank time.Time
	for _, m := range messages {
		if m.Time.After(rank) {
			rank = m.Time
		}
		kept = append(kept, ranked{m, rank})
	}
	slices.SortFunc(kept, func(a, b ranked) int {
		return cmp.Or(a.rank.Compare(b.rank), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	if extra := len(kept) - s.Count; extra > 0 && s.Start == Latest {
		kept = slices.Delete(kept, 0, extra)
	} else if extra > 0 {
		kept = slices.Delete(kept, s.Count, len(kept))
	}
	size := 0
	for _, r := range kept {
		size += r.size()
	}
	if size > MaxBytes {
		return nil, errTooLarge
	}
	return kept, nil
}
