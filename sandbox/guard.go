package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// After any of these the server is gone, and every statement fails with the same error.
var (
	// ErrTimeout means that a statement ran past Options.StatementTimeout.
	ErrTimeout = errors.New("a statement ran too long, so ClickHouse was stopped")
	// ErrDiskFull means that the server's files grew past what LimitDisk allows.
	ErrDiskFull = errors.New("the sandbox's disk is full, so ClickHouse was stopped")
	// ErrCrashed means that the server ended by itself.
	ErrCrashed = errors.New("ClickHouse crashed")
)

// killable is the running server.
type killable interface {
	kill()
	// death waits for the server to end, and says how it did. It gives false if ctx ends first.
	death(ctx context.Context) (string, bool)
}

// deathTimeout is how long after a broken connection a server may take to be seen dead.
const deathTimeout = 10 * time.Second

// guard carries every request of Conn. It adds the current database, and turns a hang or
// a crash into an error that says so.
type guard struct {
	next   http.RoundTripper
	server killable
	limit  time.Duration
	fatal  atomic.Pointer[error]
}

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), g.limit)
	defer cancel()
	resp, err := g.exchange(req.Clone(ctx))
	switch {
	case err == nil:
		return resp, nil
	case req.Context().Err() != nil:
		return nil, req.Context().Err()
	case g.fatal.Load() != nil:
	case ctx.Err() != nil:
		// A hung statement ignores KILL QUERY, and holds locks that others would wait for.
		g.fail(fmt.Errorf("%w: the limit is %s", ErrTimeout, g.limit))
		g.server.kill()
	default:
		ctx, cancel := context.WithTimeout(req.Context(), deathTimeout)
		defer cancel()
		how, dead := g.server.death(ctx)
		if !dead {
			return nil, err
		}
		g.fail(fmt.Errorf("%w: %s", ErrCrashed, how))
	}
	return nil, *g.fatal.Load()
}

func (g *guard) fail(err error) { g.fatal.CompareAndSwap(nil, &err) }

// exchange reads the whole response, so that the time limit covers it.
func (g *guard) exchange(req *http.Request) (*http.Response, error) {
	if name, _ := req.Context().Value(databaseKey{}).(string); name != "" {
		params := req.URL.Query()
		params.Set("database", name)
		req.URL.RawQuery = params.Encode()
	}
	resp, err := g.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	whole := *resp
	whole.Body = io.NopCloser(bytes.NewReader(body))
	return &whole, nil
}
