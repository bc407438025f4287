package lint_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"chgate/internal/testkit/kafkatest"
	"chgate/lint"
)

// production is the cluster that a case gives to --live-brokers. It has one topic.
type production struct {
	Topic string `json:"topic"`
	// Messages and each of Groups have one number for each partition.
	Messages []int              `json:"messages"`
	Groups   map[string][]int64 `json:"groups"`
	// Down makes every broker hang up.
	Down bool `json:"down"`
}

func (p *production) start(t *testing.T) lint.LiveBrokers {
	t.Helper()
	if p == nil {
		return lint.LiveBrokers{}
	}
	broker := kafkatest.Start(t, kfake.SeedTopics(int32(len(p.Messages)), p.Topic))
	var records []*kgo.Record
	for partition, n := range p.Messages {
		for range n {
			records = append(records, &kgo.Record{Topic: p.Topic, Partition: int32(partition), Value: []byte("{}")})
		}
	}
	broker.Send(records...)
	for group, offsets := range p.Groups {
		broker.Commit(group, p.Topic, offsets...)
	}
	if p.Down {
		broker.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
			broker.KeepControl()
			return nil, errors.New("down"), true
		})
	}
	broker.Requests()
	t.Cleanup(func() {
		for _, request := range broker.Requests() {
			if !slices.Contains([]string{"ApiVersions", "Metadata", "FindCoordinator", "OffsetFetch", "ListOffsets"}, request) {
				t.Errorf("production got a %s request", request)
			}
		}
	})
	return lint.LiveBrokers{List: broker.ListenAddrs()[0]}
}
