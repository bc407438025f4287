// Package live works with a running ClickHouse server: it reads its schema, compares it with
// the declared one, and runs a rehearsed plan. The server's definitions become the base of an
// ordinary change, so the model, the diff and the planner are those of a check.
package live

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/project/source"
	"chgate/internal/sql/refusal"
	"chgate/internal/sql/secret"
)

// Server is a connection to a live server.
type Server struct {
	// Version is the server's own, as "26.3.2.3".
	Version string

	conn    clickhouse.Conn
	options *clickhouse.Options
}

// statementLimit takes the place of the client's five minutes, which a copy of a large table outlasts.
const statementLimit = 7 * 24 * time.Hour

func usagef(format string, args ...any) error {
	return &source.InputError{Cause: fmt.Sprintf(format, args...)}
}

// Connect opens a DSN as clickhouse-go reads it. A DSN that it cannot read is a *source.InputError.
func Connect(ctx context.Context, dsn string) (*Server, error) {
	const forms = "write clickhouse://USER:PASSWORD@HOST:9000 or https://USER:PASSWORD@HOST:8443, with the password percent-encoded"
	// The parser's own message would quote the password.
	address, err := url.Parse(strings.TrimSpace(dsn))
	if err != nil || address.Host == "" || !slices.Contains([]string{"clickhouse", "tcp", "http", "https"}, address.Scheme) {
		return nil, usagef("--dsn is not an address: %s", forms)
	}
	if query := address.Query(); address.Scheme == "https" && !query.Has("secure") {
		query.Set("secure", "true")
		address.RawQuery = query.Encode()
	}
	options, err := clickhouse.ParseDSN(address.String())
	if err != nil {
		return nil, usagef("--dsn: %s", secret.HideInText(err.Error()))
	}
	if options.ReadTimeout == 0 {
		options.ReadTimeout = statementLimit
	}
	if options.Protocol == clickhouse.HTTP {
		// Otherwise a late error comes inside a response that began as a success.
		options.Settings["wait_end_of_query"] = 1
	}
	s := &Server{options: options}
	if s.conn, err = clickhouse.Open(options); err != nil {
		return nil, s.failure("connect to "+address.Host, err)
	}
	if err := s.conn.QueryRow(ctx, "SELECT version()").Scan(&s.Version); err != nil {
		return nil, errors.Join(s.failure("connect to "+address.Host, err), s.Close())
	}
	return s, nil
}

// Close ends the connection.
func (s *Server) Close() error { return s.conn.Close() }

// ExecIn makes the server a step.Server.
func (s *Server) ExecIn(ctx context.Context, database, sql string) error {
	if database == "" {
		return s.conn.Exec(ctx, sql)
	}
	options := *s.options
	options.Auth.Database = database
	conn, err := clickhouse.Open(&options)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, sql), conn.Close())
}

// Release is the server's version without its patch level, as a sandbox is asked for it.
func (s *Server) Release() string {
	parts := strings.Split(s.Version, ".")
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

// failure makes an error of the client safe to print: its own text may quote the address, with the password in it.
func (s *Server) failure(doing string, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return &safeError{text: doing + ": " + secret.HideInText(refusal.Tidy(err.Error())), cause: err}
}

// safeError keeps the chain of an error whose own text must not be printed.
type safeError struct {
	text  string
	cause error
}

func (e *safeError) Error() string { return e.text }
func (e *safeError) Unwrap() error { return e.cause }

// sleep waits between two looks at the server.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// pollInterval is the time between two looks at the server.
const pollInterval = 200 * time.Millisecond

// strings runs a query of one String column.
func (s *Server) strings(ctx context.Context, query string) ([]string, error) {
	return queryRows[string](ctx, s, query)
}

// text runs a query of one String value. It is empty if the server refuses, as it does a feature that it lacks.
func (s *Server) text(ctx context.Context, query string) (string, error) {
	values, err := s.strings(ctx, query)
	if isRefusal(err) {
		return "", nil
	} else if err != nil {
		return "", s.failure("ask the server", err)
	}
	return strings.Join(values, ""), nil
}

// The codes of refusals that a real server gives and a sandbox does not.
const (
	codeTimeout      = 159
	codeThrown       = 395
	codeAccessDenied = 497
)

// codeOf is the server's error code, or 0 for an error that is not the server's answer.
func codeOf(err error) int32 {
	if refused, ok := refusal.Of(err); ok {
		return refused.Code
	}
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return exception.Code
	}
	return 0
}

// isRefusal tells the server's own answer, which includes a missing grant, from a failure to reach it.
func isRefusal(err error) bool { return codeOf(err) != 0 }

// queryRows runs a query of one column.
func queryRows[T any](ctx context.Context, s *Server, query string) ([]T, error) {
	result, err := s.conn.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var values []T
	for result.Next() {
		var value T
		if err := result.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, result.Err()
}
