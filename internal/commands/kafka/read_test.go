package kafka

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"chgate/internal/model/stream"
	"chgate/internal/testkit/kafkatest"
)

func connect(t *testing.T, b *kafkatest.Broker) *Client {
	t.Helper()
	client, err := cluster(t, Options{Brokers: b.ListenAddrs()}).Connect(t.Context())
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func values(messages []Message) string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, string(m.Value))
	}
	return strings.Join(texts, " ")
}

func read(t *testing.T, c *Client, s Selection) string {
	t.Helper()
	s.Topic = "events"
	page, err := c.Read(t.Context(), s)
	must(t, err)
	return values(page.Messages)
}

func TestReadSelections(t *testing.T) {
	// The fourth partition stays empty.
	b := kafkatest.Start(t, kfake.SeedTopics(4, "events"))
	c := connect(t, b)
	equal(t, read(t, c, Selection{Count: 5}), "")
	b.Send(numbered(12, 3)...)
	b.Requests()

	for _, test := range []struct {
		Selection
		want string
	}{
		{Selection{Count: 4}, "8 9 10 11"},
		{Selection{Count: 100}, "0 1 2 3 4 5 6 7 8 9 10 11"},
		{Selection{Count: 4, Start: Beginning}, "0 1 2 3"},
		{Selection{Count: 2, Partition: new(int32(1))}, "7 10"},
		{Selection{Count: 2, Partition: new(int32(3))}, ""},
		{Selection{Count: 9, Start: AtOffset, Offset: 2, Partition: new(int32(0))}, "6 9"},
		{Selection{Count: 9, Start: AtOffset, Offset: 3}, "9 10 11"},
		{Selection{Count: 9, Start: AtOffset, Offset: 99}, ""},
		{Selection{Count: 3, Start: AtTime, Time: epoch.Add(5 * time.Second)}, "5 6 7"},
		{Selection{Count: 3, Start: AtTime, Time: epoch.Add(time.Hour)}, ""},
		{Selection{Count: 1, Start: AtTime, Time: time.UnixMilli(-1)}, "0"},
	} {
		if got := read(t, c, test.Selection); got != test.want {
			t.Errorf("%+v: got %q, want %q", test.Selection, got, test.want)
		}
	}
	equal(t, slices.DeleteFunc(b.Requests(), func(r string) bool { return r == "ApiVersions" || r == "Metadata" }), []string{"Fetch", "ListOffsets"})

	_, err := c.Read(t.Context(), Selection{Topic: "events", Count: 1, Partition: new(int32(4))})
	wantError(t, err, "no partition 4")
	_, err = c.Read(t.Context(), Selection{Topic: "Event", Count: 1})
	wantError(t, err, `did you mean "events"?`)
}

func TestReadKeepsAPartitionInOrderWhenClocksGoBack(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(1, "events"))
	records := numbered(4, 1)
	records[1].Timestamp = epoch.Add(time.Hour)
	b.Send(records...)
	equal(t, read(t, connect(t, b), Selection{Count: 4}), "0 1 2 3")
}

func TestReadAcrossManyFetches(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(1, "events"))
	records := numbered(40, 1)
	for _, r := range records {
		r.Key = make([]byte, fetchBytes/8)
	}
	producer := b.Client(kgo.ProducerBatchCompression(kgo.NoCompression()))
	defer producer.Close()
	must(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	page, err := connect(t, b).Read(t.Context(), Selection{Topic: "events", Count: 35})
	must(t, err)
	equal(t, len(page.Messages), 35)
	for i, m := range page.Messages {
		equal(t, string(m.Value), strconv.Itoa(i+5))
	}
}

func TestReadACompactedTopic(t *testing.T) {
	b := kafkatest.Start(t)
	must(t, b.CreateTopic("events", 1, map[string]string{"cleanup.policy": "compact", "retention.ms": "-1"}))
	for i, r := range numbered(60, 1) {
		if r.Key = []byte("same"); i < 3 {
			r.Key = r.Value
		}
		b.Send(r)
	}
	b.Compact()
	c := connect(t, b)
	all := strings.Fields(read(t, c, Selection{Count: 100, Start: Beginning}))
	if len(all) < 4 || len(all) > 5 || !slices.Equal(all[:3], []string{"0", "1", "2"}) || all[len(all)-1] != "59" {
		t.Fatalf("after compaction the topic holds %v", all)
	}
	equal(t, read(t, c, Selection{Count: len(all) - 1}), strings.Join(all[1:], " "))
}

func TestReadShowsOnlyCommittedTransactions(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(1, "events"))
	producer := b.Client(kgo.TransactionalID("writer"))
	defer producer.Close()
	records := numbered(9, 1)
	begin := func(records []*kgo.Record) {
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	}
	c := connect(t, b)
	check := func() {
		t.Helper()
		equal(t, read(t, c, Selection{Count: 2}), "1 2")
		equal(t, read(t, c, Selection{Count: 100, Start: Beginning}), "0 1 2")
	}
	begin(records[:3])
	must(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	check()
	begin(records[3:8])
	must(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
	check()
	begin(records[8:])
	check()
}

func TestReadAfterRetention(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(2, "events"))
	b.Send(numbered(10, 2)...)
	must(t, b.DeleteRecords("events", 0, 3))
	must(t, b.DeleteRecords("events", 1, 5))
	c := connect(t, b)
	page, err := c.Read(t.Context(), Selection{Topic: "events", Count: 9, Start: AtOffset, Offset: 1, Partition: new(int32(0))})
	must(t, err)
	equal(t, values(page.Messages), "6 8")
	equal(t, page.Notes, []string{"partition 0 has no offset 1: it starts at 3 and ends at 5"})
	equal(t, read(t, c, Selection{Count: 9}), "6 8")
}

// The cursor starts from what was true a moment ago: another leader, and offsets that have since gone.
func TestCursorCatchesUp(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(1, "events"))
	b.Send(numbered(5, 1)...)
	c := connect(t, b)
	topic, err := c.Topic(t.Context(), "events")
	must(t, err)
	stale := &cursor{client: c, topic: topic, leader: topic.Partitions[0].Leader, emptyFrom: stream.NoOffset}
	must(t, b.MoveTopicPartition("events", 0, (stale.leader+1)%3))
	must(t, b.DeleteRecords("events", 0, 2))

	messages, err := stale.first(t.Context(), 0, 9, 100)
	must(t, err)
	equal(t, values(messages), "2 3 4")
	equal(t, stale.emptyFrom, 5)
}

func TestReadFailsOnARefusal(t *testing.T) {
	b := kafkatest.Start(t, kfake.SeedTopics(2, "events"))
	b.Send(numbered(4, 2)...)
	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Partitions: []int32{1}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	_, err := connect(t, b).Read(t.Context(), Selection{Topic: "events", Count: 9})
	wantError(t, err, `partition 1 of topic "events" at offset 0: TOPIC_AUTHORIZATION_FAILED`)
}

func TestReadHasALimitInBytes(t *testing.T) {
	mebibyte := Message{Value: make([]byte, 1<<20)}
	_, err := merge(nil, slices.Repeat([]Message{mebibyte}, MaxBytes>>20), Selection{Count: MaxMessages})
	must(t, err)
	_, err = merge(nil, slices.Repeat([]Message{mebibyte}, MaxBytes>>20+1), Selection{Count: MaxMessages})
	wantError(t, err, "ask for fewer")
}

func TestFollow(t *testing.T) {
	for _, test := range []struct {
		name string
		Selection
		want string
	}{
		{"the latest, then new ones", Selection{Count: 2}, "1 2 3 4"},
		{"only new ones", Selection{}, "3 4"},
		{"everything", Selection{Start: Beginning}, "0 1 2 3 4"},
		{"up to a count", Selection{Start: AtOffset, Offset: 1, Count: 3}, "1 2 3"},
	} {
		t.Run(test.name, func(t *testing.T) {
			b := kafkatest.Start(t, kfake.SeedTopics(1, "events"))
			records := numbered(5, 1)
			b.Send(records[:3]...)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var seen []Message
			test.Topic = "events"
			err := connect(t, b).Follow(ctx, test.Selection, func(page Page) error {
				if records != nil {
					b.Send(records[3:]...)
					records = nil
				}
				if seen = append(seen, page.Messages...); strings.HasSuffix(values(seen), "4") {
					stop()
				}
				return nil
			})
			if !errors.Is(err, context.Canceled) {
				must(t, err)
			}
			equal(t, values(seen), test.want)
			for _, request := range b.Requests() {
				if strings.Contains(request, "Group") || request == "OffsetCommit" {
					t.Errorf("following sent %s", request)
				}
			}
		})
	}
}

func TestFollowFindsANewPartitionAndNoticesAStoppedCluster(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t, kfake.SeedTopics(1, "events"))
	client, err := cluster(t, Options{Brokers: b.ListenAddrs(), Timeout: DefaultTimeout}).Connect(t.Context())
	must(t, err)
	defer client.Close()
	got := ""
	err = client.Follow(t.Context(), Selection{Topic: "events"}, func(page Page) error {
		if got = values(page.Messages); got != "" {
			b.Close()
			return nil
		}
		admin := b.Client()
		defer admin.Close()
		_, err := kadm.NewClient(admin).CreatePartitions(t.Context(), 1, "events")
		b.Send(numbered(2, 2)[1])
		return err
	})
	equal(t, got, "1")
	wantError(t, err, `topic "events"`)
}
