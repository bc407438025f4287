package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"chgate/internal/commands/kafka"
)

type topicRow struct {
	Topic      string `json:"topic"`
	Internal   bool   `json:"internal"`
	Partitions number `json:"partitions"`
	Replicas   number `json:"replicas"`
	Messages   number `json:"messages"`
}

func (r topicRow) cells() []string {
	return []string{show(r.Topic), r.Partitions.String(), r.Replicas.String(), r.Messages.String()}
}

type partitionRow struct {
	Partition number  `json:"partition"`
	Leader    number  `json:"leader"`
	Replicas  []int32 `json:"replicas"`
	InSync    []int32 `json:"in_sync"`
	Start     number  `json:"start"`
	End       number  `json:"end"`
	Messages  number  `json:"messages"`
}

func (r partitionRow) cells() []string {
	return []string{r.Partition.String(), r.Leader.String(), ids(r.Replicas), ids(r.InSync), r.Start.String(), r.End.String(), r.Messages.String()}
}

type topicDetail struct {
	Topic      string         `json:"topic"`
	Internal   bool           `json:"internal"`
	Messages   number         `json:"messages"`
	Partitions []partitionRow `json:"partitions"`
}

func detailOfTopic(t kafka.Topic) topicDetail {
	d := topicDetail{Topic: t.Name, Internal: t.Internal, Partitions: []partitionRow{}}
	for _, p := range t.Partitions {
		messages := number(p.End - p.Start)
		if p.Err != nil {
			messages = unknown
		}
		d.Messages = d.Messages.plus(messages)
		d.Partitions = append(d.Partitions, partitionRow{
			Partition: number(p.ID), Leader: number(p.Leader),
			Replicas: append([]int32{}, p.Replicas...), InSync: append([]int32{}, p.InSync...),
			Start: number(p.Start), End: number(p.End), Messages: messages,
		})
	}
	return d
}

// readLayout reads the cluster with its offsets, and says how many internal topics it left out.
func readLayout(ctx context.Context, client *kafka.Client, out *output, all bool) (kafka.Layout, error) {
	layout, err := client.Layout(ctx)
	if err != nil {
		return layout, err
	}
	count := len(layout.Topics)
	layout.Topics = slices.DeleteFunc(layout.Topics, func(t kafka.Topic) bool { return t.Internal && !all })
	if left := count - len(layout.Topics); left > 0 {
		out.notef("%s hidden; add ALL to see every topic", counted(left, "internal topic"))
	}
	return layout, client.ReadOffsets(ctx, layout.Topics)
}

// incomplete fails a command that has shown what it could.
func incomplete(err error) error {
	if err != nil {
		return fmt.Errorf("the result is incomplete: %w", err)
	}
	return nil
}

type listTopics struct{ all bool }

func (l listTopics) run(ctx context.Context, client *kafka.Client, out *output) error {
	layout, err := readLayout(ctx, client, out, l.all)
	if err != nil {
		return err
	}
	var rows []topicRow
	for _, t := range layout.Topics {
		r := topicRow{Topic: t.Name, Internal: t.Internal, Partitions: number(len(t.Partitions)), Messages: detailOfTopic(t).Messages}
		for _, p := range t.Partitions {
			r.Replicas = max(r.Replicas, number(len(p.Replicas)))
		}
		rows, err = append(rows, r), cmp.Or(err, t.Err())
	}
	list(out, rows, "TOPIC", "PARTITIONS", "REPLICAS", "MESSAGES")
	return incomplete(err)
}

type describeTopic struct{ name string }

func (d describeTopic) run(ctx context.Context, client *kafka.Client, out *output) error {
	topic, err := client.Topic(ctx, d.name)
	if err != nil {
		return err
	}
	if err := client.ReadOffsets(ctx, []kafka.Topic{topic}); err != nil {
		return err
	}
	// Settings take a permission of their own, and the partitions are worth showing without them.
	retention, err := client.Retention(ctx, d.name)
	detail := detailOfTopic(topic)
	if out.json {
		out.object(struct {
			topicDetail
			CleanupPolicy  string `json:"cleanup_policy"`
			RetentionMs    *int64 `json:"retention_ms"`
			RetentionBytes *int64 `json:"retention_bytes"`
		}{detail, retention.CleanupPolicy, retention.Millis, retention.Bytes})
	} else {
		out.linef("Topic:           %s", show(topic.Name))
		out.linef("Messages:        %s", detail.Messages)
		out.linef("Cleanup policy:  %s", escapeHidden(cmp.Or(retention.CleanupPolicy, absent)))
		out.linef("Retention time:  %s", limit(retention.Millis, duration))
		out.linef("Retention size:  %s\n", limit(retention.Bytes, func(n int64) string { return counted(n, "byte") + " a partition" }))
		list(out, detail.Partitions, "PARTITION", "LEADER", "REPLICAS", "IN-SYNC", "START", "END", "MESSAGES")
	}
	return incomplete(cmp.Or(topic.Err(), err))
}

func limit(n *int64, format func(int64) string) string {
	switch {
	case n == nil:
		return absent
	case *n < 0:
		return "unlimited"
	}
	return format(*n)
}

func duration(millis int64) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}} {
		if length := unit.length.Milliseconds(); millis > 0 && millis%length == 0 {
			return counted(millis/length, unit.name)
		}
	}
	return strconv.FormatInt(millis, 10) + " ms"
}
