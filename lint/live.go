package lint

import (
	"context"
	"fmt"
	"sync"

	"chgate/internal/commands/kafka"
	"chgate/internal/model/stream"
)

// positions looks offsets up on the brokers in the list, and on no others. It is nil without a list.
func (l LiveBrokers) positions(ctx context.Context) (func([]stream.Subscription) ([]stream.Position, error), error) {
	if l.List == "" {
		return nil, nil
	}
	brokers, err := kafka.ParseBrokers(l.List)
	if err != nil {
		return nil, err
	}
	options, err := kafka.OptionsFromEnvironment(brokers)
	if err != nil {
		return nil, err
	}
	cluster, err := kafka.NewCluster(options)
	if err != nil {
		return nil, err
	}
	// Offsets move, so each question is asked once: every server and every variant must see the same numbers.
	var mu sync.Mutex
	answers := map[string]func() ([]stream.Position, error){}
	return func(sources []stream.Subscription) ([]stream.Position, error) {
		mu.Lock()
		defer mu.Unlock()
		question := fmt.Sprintf("%q", sources)
		if answers[question] == nil {
			answers[question] = sync.OnceValues(func() ([]stream.Position, error) { return cluster.Positions(ctx, sources) })
		}
		return answers[question]()
	}, nil
}
