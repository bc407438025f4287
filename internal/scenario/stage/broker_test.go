package stage

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"chgate/internal/engine/adapt"
	"chgate/internal/testkit/kafkatest"
)

func refusingBroker(t *testing.T, key kmsg.Key, answer *kerr.Error) (*kafkatest.Broker, *broker) {
	cluster := kafkatest.Start(t, kfake.NumBrokers(1))
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: answer, Count: -1})
	b, err := dialBroker(cluster.ListenAddrs()[0])
	kafkatest.Must(t, err)
	t.Cleanup(b.client.Close)
	return cluster, b
}

func sendOne(ctx context.Context, b *broker) error {
	return b.send(ctx, []string{"events"}, [][][]byte{{[]byte("1")}}, time.Unix(1e9, 0))
}

// Redpanda answers every write with BROKER_NOT_AVAILABLE when its disk is low.
func TestABrokerThatRefusesEndsTheWait(t *testing.T) {
	for name, c := range map[string]struct {
		key      kmsg.Key
		answer   *kerr.Error
		exchange func(context.Context, *broker) error
	}{
		"writes": {kmsg.Produce, kerr.BrokerNotAvailable, sendOne},
		"topics": {kmsg.CreateTopics, kerr.RequestTimedOut, func(ctx context.Context, b *broker) error {
			return b.admit(ctx, adapt.Consumer{Channels: []string{"events"}, Group: "g"})
		}},
		"offsets": {kmsg.OffsetFetch, kerr.CoordinatorLoadInProgress, func(ctx context.Context, b *broker) error {
			_, err := b.committed(ctx, "g")
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, b := refusingBroker(t, c.key, c.answer)
			b.limit = 500 * time.Millisecond
			if err := c.exchange(t.Context(), b); err == nil || !strings.HasPrefix(err.Error(), "the sandbox's broker refused") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAnInterruptEndsARefusedWrite(t *testing.T) {
	cluster, b := refusingBroker(t, kmsg.Produce, kerr.BrokerNotAvailable)
	ctx, interrupt := context.WithCancel(t.Context())
	sent := make(chan error)
	go func() { sent <- sendOne(ctx, b) }()
	kafkatest.Eventually(t, "the write is refused", func() bool { return strings.Contains(strings.Join(cluster.Requests(), " "), "Produce") })
	interrupt()
	if err := <-sent; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
