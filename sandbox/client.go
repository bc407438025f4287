package sandbox

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// maxQueries run at once; more wait their turn.
const maxQueries = 32

type databaseKey struct{}

// WithDatabase makes bare names resolve in that database, for queries on a Sandbox's Conn.
// It combines with clickhouse.Context in either order.
func WithDatabase(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, databaseKey{}, name)
}

// connect fills Conn, DSN and Version.
func (s *Sandbox) connect(ctx context.Context, addr string, server killable, limit time.Duration) error {
	s.DSN = (&url.URL{Scheme: "http", User: url.UserPassword("default", s.password), Host: addr}).String()
	options, err := clickhouse.ParseDSN(s.DSN)
	if err != nil {
		return err
	}
	transport := &http.Transport{MaxIdleConnsPerHost: maxQueries, DisableCompression: true}
	s.guard = &guard{next: transport, server: server, limit: limit}
	options.TransportFunc = func(*http.Transport) (http.RoundTripper, error) { return s.guard, nil }
	options.MaxOpenConns, options.MaxIdleConns = maxQueries, maxQueries
	options.DialTimeout = 10 * time.Minute // also bounds the wait for a turn
	// Otherwise a server reports a late error inside a response that began as a success.
	options.Settings = clickhouse.Settings{"wait_end_of_query": 1}
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	s.Conn = plainConn{conn}
	s.onClose(func() error {
		transport.CloseIdleConnections()
		return s.Conn.Close()
	})
	if err := s.Conn.QueryRow(ctx, "SELECT version()").Scan(&s.Version); err != nil {
		return fmt.Errorf("ask ClickHouse for its version: %w", err)
	}
	return nil
}
