package lint

import (
	"context"
	"fmt"
	"sync"

	"chgate/internal/commands/kafka"
	"chgate/internal/model/stream"
	"chgate/internal/rules"
)

// production gives the rules their view of the brokers in the list, and of no others. It is nil without a list.
func (l LiveBrokers) production(ctx context.Context) (func() *rules.Production, error) {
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
	// Offsets move, so each question is asked once: every rule and every server must see the same numbers.
	var mu sync.Mutex
	answers := map[string]func() ([]stream.Position, error){}
	positions := func(sources []stream.Subscription) ([]stream.Position, error) {
		mu.Lock()
		defer mu.Unlock()
		question := fmt.Sprintf("%q", sources)
		if answers[question] == nil {
			answers[question] = sync.OnceValues(func() ([]stream.Position, error) { return cluster.Positions(ctx, sources) })
		}
		return answers[question]()
	}
	return func() *rules.Production { return &rules.Production{Positions: positions} }, nil
}
