// Package process runs the servers that the embedded engine works with: a Kafka broker and a ZooKeeper.
// It also holds the clean-ups that keep anything from outliving chgate.
package process

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// MinSessionTimeout is the shortest consumer session that a broker of the sandbox accepts.
const MinSessionTimeout = 100 * time.Millisecond

// Broker is a running Kafka broker on loopback.
type Broker struct {
	Addr string
	Stop func()
}

// StartBroker starts a broker, which may keep its data in dir. It runs inside this process,
// unless a test has put a real one in its place.
var StartBroker = func(_ context.Context, _ string) (Broker, error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(MinSessionTimeout))
	if err != nil {
		return Broker{}, fmt.Errorf("start the broker: %w", err)
	}
	return Broker{Addr: cluster.ListenAddrs()[0], Stop: cluster.Close}, nil
}
