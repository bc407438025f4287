// Package kafkatest starts in-process Kafka clusters on loopback for tests. It seeds them,
// and counts the connections and requests that the code under test makes.
package kafkatest

import (
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Broker is a cluster that lives as long as its test.
type Broker struct {
	*kfake.Cluster
	// Accepted counts every connection so far, and Open those that are not yet closed.
	Accepted, Open atomic.Int64

	t     testing.TB
	login []kgo.Opt

	mu       sync.Mutex
	requests map[string]bool
}

// Start starts a cluster of three brokers that takes plain text and no login.
func Start(t testing.TB, opts ...kfake.Opt) *Broker {
	t.Helper()
	return start(t, nil, opts)
}

func start(t testing.TB, login []kgo.Opt, opts []kfake.Opt) *Broker {
	t.Helper()
	b := &Broker{t: t, login: login, requests: make(map[string]bool)}
	listen := func(network, address string) (net.Listener, error) {
		l, err := net.Listen(network, address)
		return listener{l, b}, err
	}
	var err error
	b.Cluster, err = kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(3), kfake.ListenFn(listen)}, opts...)...)
	Must(t, err)
	t.Cleanup(b.Close)
	b.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.requests[kmsg.NameForKey(req.Key())] = true
		return nil, nil, false
	})
	return b
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until the condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Requests names the kinds of request received since the last call, sorted.
func (b *Broker) Requests() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer clear(b.requests)
	return slices.Sorted(maps.Keys(b.requests))
}

// Client returns a client that produces to the partition that a record names. The caller closes it.
func (b *Broker) Client(opts ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client, err := kgo.NewClient(slices.Concat(b.login, opts, []kgo.Opt{
		kgo.SeedBrokers(b.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableClientMetrics(),
	})...)
	Must(b.t, err)
	return client
}

// Send stores the records.
func (b *Broker) Send(records ...*kgo.Record) {
	b.t.Helper()
	client := b.Client()
	defer client.Close()
	Must(b.t, client.ProduceSync(b.t.Context(), records...).FirstErr())
}

// Commit sets a group's offsets, for partitions 0, 1 and so on.
func (b *Broker) Commit(group, topic string, offsets ...int64) {
	b.t.Helper()
	client := b.Client()
	defer client.Close()
	var commits kadm.Offsets
	for partition, offset := range offsets {
		commits.AddOffset(topic, int32(partition), offset, -1)
	}
	Must(b.t, kadm.NewClient(client).CommitAllOffsets(b.t.Context(), group, commits))
}

// Join adds a member that commits nothing to a group. Closing the client makes it leave.
func (b *Broker) Join(group, topic string, opts ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client := b.Client(append(opts, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.ClientID("reader"))...)
	b.t.Cleanup(client.Close)
	_, err := b.WaitGroupStable(b.t.Context(), group, 1)
	Must(b.t, err)
	return client
}

type listener struct {
	net.Listener
	broker *Broker
}

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.broker.Accepted.Add(1)
	l.broker.Open.Add(1)
	return &conn{Conn: c, broker: l.broker}, nil
}

type conn struct {
	net.Conn
	broker *Broker
	closed sync.Once
}

func (c *conn) Close() error {
	c.closed.Do(func() { c.broker.Open.Add(-1) })
	return c.Conn.Close()
}
