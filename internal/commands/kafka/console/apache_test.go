package console

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"chgate/internal/testkit/apachekafka"
	"chgate/internal/testkit/kafkatest"
)

// varying is what two runs do not share: addresses, which Java writes after a slash, and the IDs of members.
var varying = regexp.MustCompile(`/?127\.0\.0\.1(:\d+)? *|/?reader-[-\w]+ *| {2,}`)

// transcriptOf fills a broker, runs every command on it, and gives each command with its results and its error.
func transcriptOf(t *testing.T, addr string) []string {
	connect := func(opts ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(addr), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
		must(t, err)
		t.Cleanup(client.Close)
		return client
	}
	client := connect()
	admin := kadm.NewClient(client)
	_, eventsErr := admin.CreateTopic(t.Context(), 2, 1, map[string]*string{"retention.ms": new("172800000000")}, "events")
	_, ledgerErr := admin.CreateTopic(t.Context(), 1, 1, nil, "ledger")
	var committed kadm.Offsets
	committed.AddOffset("events", 0, 1, -1)
	must(t, errors.Join(eventsErr, ledgerErr, client.ProduceSync(t.Context(), shopRecords()...).FirstErr(), admin.CommitAllOffsets(t.Context(), "ingest", committed)))

	f := open(t, addr)
	f.ReadWrite = true
	connect(kgo.ConsumerGroup("live"), kgo.ConsumeTopics("events"), kgo.DisableAutoCommit(), kgo.ClientID("reader"))
	kafkatest.Eventually(t, "the member has its partitions", func() bool {
		out, _, _ := f.try("DESCRIBE GROUP live")
		return strings.Contains(out, "events:0,1")
	})
	var transcript []string
	for _, line := range []string{
		"LIST TOPICS", "LIST GROUPS", "TREE", "DESCRIBE events", "DESCRIBE event", "DESCRIBE GROUP ingest", "DESCRIBE GROUP live", "DESCRIBE GROUP none",
		"CONSUME events", "CONSUME events 2", "CONSUME events 2 FROM-BEGINNING", "CONSUME events OFFSET 1 PARTITION 0 EXPAND",
		"CONSUME events SINCE 2026-03-01T10:00:02Z", "CONSUME events SINCE 2099-01-01", "CONSUME events OFFSET 99", "CONSUME ledger",
		"CONSUME events 1 FROM-BEGINNING PARTITION 1 FOLLOW",
		"COPY OFFSETS ingest next DRY-RUN", "DESCRIBE GROUP next", "COPY OFFSETS ingest next", "DESCRIBE GROUP next", "COPY OFFSETS ingest next",
		"COPY OFFSETS ingest live", "COPY OFFSETS none other", "PRODUCE ledger k v", "PRODUCE ledgers v", "LIST TOPICS",
	} {
		out, _, err := f.try(line)
		if err != nil {
			out += err.Error()
		}
		transcript = append(transcript, line+"\n"+varying.ReplaceAllString(out, " "))
	}
	return transcript
}

// The other tests pin what the console prints on kfake. This one shows that Apache Kafka makes it print the same.
func TestApacheKafkaAnswersAsTheFakeDoes(t *testing.T) {
	if !apachekafka.Asked() {
		t.Skip("see the Makefile's target test-broker")
	}
	apache, err := apachekafka.Start(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(apache.Kill)
	fake := kafkatest.Start(t, kfake.NumBrokers(1), kfake.ClusterID(apachekafka.ClusterID))
	want := transcriptOf(t, fake.ListenAddrs()[0])
	for i, got := range transcriptOf(t, apache.Addr) {
		equal(t, got, want[i])
	}
}
