package console

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"chgate/internal/testkit/kafkatest"
	"chgate/sandbox"
)

// The same rename runs with and without the copy, which shows that the copy is what prevents the replay.
func TestARenamedGroupStoresNothingTwice(t *testing.T) {
	box, err := sandbox.Start(t.Context(), sandbox.Options{Kind: sandbox.Embedded, Version: "26.3", KeepRows: true})
	must(t, err)
	defer func() { must(t, box.Close()) }()
	client, err := kgo.NewClient(kgo.SeedBrokers(box.Broker.Host), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)

	for name, wantRows := range map[string]uint64{"copied": 30, "uncopied": 30 + 12} {
		t.Run(name, func(t *testing.T) {
			ctx, f := t.Context(), open(t, box.Broker.Host)
			f.ReadWrite = true
			oldGroup, newGroup := name+"-v1", name+"-v2"
			exec := func(sql string) { must(t, box.Conn.Exec(ctx, strings.ReplaceAll(sql, "@", name))) }
			createQueue := func(group string) {
				exec("CREATE TABLE @_queue (id UInt32) ENGINE = Kafka('kafka.invalid', '@', '" + group + "', 'CSV') " +
					"SETTINGS kafka_flush_interval_ms = 50, kafka_poll_timeout_ms = 20, kafka_consumer_reschedule_ms = 20")
			}
			send := func(from, to int) {
				for id := from; id < to; id++ {
					must(t, client.ProduceSync(ctx, &kgo.Record{Topic: name, Partition: int32(id % 3), Value: []byte(strconv.Itoa(id))}).FirstErr())
				}
			}
			drained := func(group string) {
				kafkatest.Eventually(t, group+" has no lag", func() bool {
					out, _, _ := f.try("DESCRIBE GROUP " + group)
					return strings.Contains(out, "Lag:      0\n") && strings.Contains(out, name+":0,1,2")
				})
			}

			_, err := admin.CreateTopic(ctx, 3, 1, nil, name)
			must(t, err)
			send(0, 12)
			createQueue(oldGroup)
			exec("CREATE TABLE @ (id UInt32) ENGINE = MergeTree ORDER BY id")
			exec("CREATE MATERIALIZED VIEW @_feed TO @ AS SELECT id FROM @_queue")
			drained(oldGroup)

			command := fmt.Sprintf("COPY OFFSETS %s %s", oldGroup, newGroup)
			_, reason := f.fail(command)
			contains(t, reason, "Drop or detach the Kafka table")
			exec("DROP TABLE @_queue SYNC")
			send(12, 21)
			if name == "copied" {
				evict(t, client, oldGroup)
				contains(t, f.run(command), "copied  2          4    -    7    copy")
			}
			createQueue(newGroup)
			send(21, 30)
			drained(newGroup)

			var rows, distinct uint64
			must(t, box.Conn.QueryRow(ctx, "SELECT count(), uniqExact(id) FROM "+name).Scan(&rows, &distinct))
			if rows != wantRows || distinct != 30 {
				t.Errorf("%d rows of %d messages, want %d of 30", rows, distinct, wantRows)
			}
		})
	}
}

// evict saves the wait for a dropped table's session to expire.
func evict(t *testing.T, client *kgo.Client, group string) {
	t.Helper()
	described, err := kadm.NewClient(client).DescribeGroups(t.Context(), group)
	must(t, err)
	for _, m := range described[group].Members {
		request := kmsg.NewPtrLeaveGroupRequest()
		request.Group, request.Members = group, []kmsg.LeaveGroupRequestMember{{MemberID: m.MemberID}}
		_, err := request.RequestWith(t.Context(), client)
		must(t, err)
	}
}
