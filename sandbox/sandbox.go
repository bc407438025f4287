// Package sandbox starts a throw-away ClickHouse with a Kafka broker beside it.
// It runs them in containers or embedded, and both look the same to the caller.
package sandbox

import (
	"sync"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Kind chooses the implementation.
type Kind string

// The kinds. Auto takes containers when a Docker daemon answers.
const (
	Auto       Kind = "auto"
	Containers Kind = "containers"
	Embedded   Kind = "embedded"
)

// Cluster is the name of the cluster that every sandbox has, whose one node is the server
// itself. The macros {cluster}, {shard} and {replica} are defined to match.
const Cluster = "chgate"

// Images names the container images, for a private mirror. Empty fields take the defaults.
type Images struct {
	// ClickHouse is a name without a tag: the requested version is the tag.
	ClickHouse string
	Redpanda   string
}

// Options describes one server and its broker.
type Options struct {
	Kind    Kind
	Version string // as "26.3"
	Images  Images
	// OffsetReset is the server's auto_offset_reset for Kafka. Empty leaves ClickHouse's default.
	OffsetReset string
	// KeepRows stops merges, TTL deletion and insert deduplication, so that every
	// stored row can be counted. Mutations still run, and a statement waits for its own.
	// The server then also shows secrets in the definitions that it stores.
	KeepRows bool
	// ObjectStore asks for an S3 server and a Keeper, which S3Queue needs.
	ObjectStore bool
	// Interactive suits the server to a person: a stream table that sets no pace of its own stores
	// messages within a second, and the successor of a dropped Kafka table waits 3 s for its group, not 30.
	Interactive bool
	// StatementTimeout bounds each statement on Conn. Zero means two minutes.
	StatementTimeout time.Duration
	// Progress, if set, is told of slow work, such as a download.
	Progress func(stage string)

	users           []User
	withoutLandlock bool // for tests of what holds on other systems
}

// Endpoint is one service under its two addresses.
type Endpoint struct {
	Host   string // as this process reaches it
	Server string // as ClickHouse reaches it
}

// Sandbox is a running server and its broker.
type Sandbox struct {
	Kind    Kind   // Containers or Embedded
	Version string // the server's own, as "26.5.1.1"
	// Requested is Options.Version. An embedded server may be newer, and then has that version's defaults.
	Requested string
	// Conn is safe for concurrent use, and runs queries side by side. What the server
	// refuses is a *clickhouse.Exception, found with errors.As; any other error means
	// that the statement could not be tried. See ErrTimeout, ErrDiskFull and ErrCrashed.
	Conn driver.Conn
	DSN  string
	// Broker is host:port. Every Kafka table goes there, whatever it declares.
	// A recent server in a container refuses to create one that declares another.
	Broker Endpoint
	// Registry is the schema registry's URL.
	Registry Endpoint
	// S3 is the URL of an empty bucket that takes unsigned requests. It is empty
	// unless ObjectStore was asked for and a Keeper could be had.
	S3 Endpoint
	// UserFiles is the server's folder for FileLog tables, as the server sees it.
	UserFiles string

	options     Options
	password    string
	interactive bool
	guard       *guard
	files       fileStore
	closers     []func() error
	closeOnce   sync.Once
}
