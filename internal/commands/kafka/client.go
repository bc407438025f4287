// Package kafka talks to a user's own Kafka cluster: it reads metadata, offsets and messages, and
// on request writes a message or a group's offsets. It never joins a group or creates a topic.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
)

// metadataAge is how long an answer about topics and leaders is reused.
const metadataAge = 100 * time.Millisecond

// Cluster is a checked way to reach some brokers. It holds no connection.
type Cluster struct {
	brokers   []string
	timeout   time.Duration
	tls       *tls.Config
	mechanism sasl.Mechanism
}

// NewCluster checks the options and reads the files that they name, without connecting.
// Any error is wrong usage.
func NewCluster(o Options) (*Cluster, error) {
	if len(o.Brokers) == 0 {
		return nil, errors.New("the broker list is empty")
	}
	c := &Cluster{brokers: o.Brokers, timeout: cmp.Or(o.Timeout, DefaultTimeout)}
	if c.timeout < 100*time.Millisecond || c.timeout > 10*time.Minute {
		return nil, fmt.Errorf("the broker timeout is %s: want 100ms to 10m", c.timeout)
	}
	var err error
	if c.tls, err = o.tlsConfig(); err != nil {
		return nil, err
	}
	if c.mechanism, err = o.mechanism(); err != nil {
		return nil, err
	}
	return c, nil
}

// Client is an open connection to a cluster.
type Client struct {
	kgo     *kgo.Client
	admin   *kadm.Client
	timeout time.Duration
	// advertised is where the cluster sends its clients, which may not be where it was reached.
	advertised []string
}

// Close ends every connection.
func (c *Client) Close() { c.kgo.Close() }

// Connect logs in to the first listed broker that answers. All are tried at once,
// so that a dead one costs nothing and a dead list costs one timeout.
func (c *Cluster) Connect(ctx context.Context) (*Client, error) {
	race, stop := context.WithTimeout(ctx, c.timeout)
	defer stop()
	clients := make(chan *Client)
	failures := make([]string, len(c.brokers))
	for i, broker := range c.brokers {
		go func() {
			client, err := c.dial(race, broker)
			if err != nil {
				failures[i] = broker + ": " + err.Error()
			}
			clients <- client
		}()
	}
	var first *Client
	for range c.brokers {
		switch client := <-clients; {
		case client == nil:
		case first == nil:
			first = client
			stop()
		default:
			client.Close()
		}
	}
	switch {
	case first != nil:
		return first, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("cannot connect to Kafka at %s", strings.Join(failures, "; "))
}

func (c *Cluster) dial(ctx context.Context, broker string) (*Client, error) {
	var last lastRequest
	opts := []kgo.Opt{
		kgo.SeedBrokers(broker),
		kgo.ClientID("chgate"),
		kgo.DisableClientMetrics(),
		kgo.WithHooks(&last),
		kgo.DialTimeout(c.timeout),
		kgo.RequestTimeoutOverhead(c.timeout),
		// Retries end before a request's deadline, so that the error names the cause and not the clock.
		kgo.RetryTimeout(c.timeout / 2),
		kgo.MetadataMinAge(metadataAge),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ProducerLinger(0),
	}
	if c.tls != nil {
		opts = append(opts, kgo.DialTLSConfig(c.tls))
	}
	if c.mechanism != nil {
		opts = append(opts, kgo.SASL(c.mechanism))
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return nil, err
	}
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	metadata, err := request.RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil {
		client.Close()
		return nil, c.explain(err, kmsg.Key(last.key.Load()))
	}
	connected := &Client{kgo: client, admin: kadm.NewClient(client), timeout: c.timeout}
	for _, b := range metadata.Brokers {
		connected.advertised = append(connected.advertised, address(b.Host, b.Port))
	}
	return connected, nil
}

// lastRequest tells how far a connection got, since a broker often refuses by hanging up.
type lastRequest struct{ key atomic.Int32 }

func (l *lastRequest) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	l.key.Store(int32(key))
}

func (c *Cluster) explain(err error, last kmsg.Key) error {
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed), hungUp && last == kmsg.SASLAuthenticate:
		return fmt.Errorf("the %s login was refused: check the user and the password", c.mechanism.Name())
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState) && c.mechanism != nil:
		return fmt.Errorf("the broker does not offer this SASL mechanism: %w", err)
	case untrusted:
		return fmt.Errorf("%w (a private authority goes in --tls-ca or CHGATE_TLS_CA)", err)
	case isNetwork && network.Timeout():
		return fmt.Errorf("no answer within %s", c.timeout)
	case hungUp && last == kmsg.Metadata && c.mechanism == nil:
		return errors.New("the broker hung up on the first request: it probably wants a SASL login")
	case hungUp && c.tls == nil:
		return errors.New("the broker hung up at once: it probably wants TLS")
	case hungUp:
		return errors.New("the broker hung up at once: it may not speak TLS on this port, or may want a client certificate")
	}
	return err
}

// ask runs one request under the timeout, and names it in the error. A partial answer comes with its error.
func ask[T any](ctx context.Context, c *Client, what string, request func(context.Context) (T, error)) (T, error) {
	limited, stop := context.WithTimeout(ctx, c.timeout)
	defer stop()
	answer, err := request(limited)
	switch {
	case err == nil:
		return answer, nil
	case ctx.Err() != nil:
		return answer, ctx.Err()
	}
	if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok {
		err = shards.Errs[0].Err
	}
	_, network := errors.AsType[net.Error](err)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", c.timeout)
	}
	if network {
		err = fmt.Errorf("%w (the brokers advertise %s, which this machine must reach)", err, strings.Join(c.advertised, ", "))
	}
	return answer, fmt.Errorf("%s: %w", what, err)
}
