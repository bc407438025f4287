// Package apachekafka runs a throw-away Apache Kafka broker on loopback. Tests put it in the place
// of the in-process one, to show that no verdict depends on that one's habits.
package apachekafka

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"chgate/internal/engine/process"
)

// Variable names the folder of Kafka's jars.
const Variable = "CHGATE_TEST_KAFKA"

// ClusterID is the same for every broker.
const ClusterID = "Y2hnYXRlLXRlc3QtYnJvaw"

// Asked reports whether Variable is set.
func Asked() bool { return os.Getenv(Variable) != "" }

// Broker is a running broker.
type Broker struct {
	*process.Java
	Addr string
}

// Test messages have a fixed date, so nothing may expire.
const properties = `process.roles=broker,controller
node.id=0
controller.quorum.voters=0@127.0.0.1:%[2]d
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:%[1]d,CONTROLLER://127.0.0.1:%[2]d
log.dirs=data
log.retention.ms=-1
log.index.size.max.bytes=4096
log.cleaner.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=100
auto.create.topics.enable=false
`

// Start keeps the data in dir, and returns when the broker can coordinate a group.
func Start(ctx context.Context, dir string) (*Broker, error) {
	ports, err := process.FreePorts(2)
	if err != nil {
		return nil, err
	}
	b := &Broker{Addr: fmt.Sprint("127.0.0.1:", ports[0])}
	client, err := kadm.NewOptClient(kgo.SeedBrokers(b.Addr), kgo.RequestRetries(0))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	b.Java, err = process.StartJava(ctx, process.JavaProgram{
		Name: "Kafka", Dir: dir,
		Files: map[string]string{
			"server.properties":    fmt.Sprintf(properties, ports[0], ports[1]),
			"data/meta.properties": "version=1\nnode.id=0\ncluster.id=" + ClusterID + "\n",
		},
		Args: []string{"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", filepath.Join(os.Getenv(Variable), "*"), "kafka.Kafka", "server.properties"},
		Ready: func() bool {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, err := client.FetchOffsets(ctx, "chgate-ready")
			return err == nil
		},
	})
	return b, err
}
