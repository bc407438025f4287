// Package realparts lets a test run the embedded sandbox on other builds of ClickHouse and on Apache Kafka.
// Importing it is enough: the environment then chooses the parts, as the Makefile's targets do.
package realparts

import (
	"context"
	"os"

	"chgate/internal/engine/chdb"
	"chgate/internal/engine/process"
	"chgate/internal/testkit/apachekafka"
)

// pythonVariable names a virtual environment that holds one of chDB's Python builds. They have the
// versions of ClickHouse for which no library is published.
const pythonVariable = "CHGATE_TEST_CHDB"

func init() {
	chdb.ServeTestBuild(startPython)
	chdb.TestBuild = func() string { return os.Getenv(pythonVariable) }
	if apachekafka.Asked() {
		process.StartBroker = startApacheKafka
	}
}

func startApacheKafka(ctx context.Context, dir string) (process.Broker, error) {
	broker, err := apachekafka.Start(ctx, dir)
	if err != nil {
		return process.Broker{}, err
	}
	return process.Broker{Addr: broker.Addr, Stop: broker.Kill}, nil
}
