// Package front is the server's side of ClickHouse's two protocols, HTTP and native, as real clients speak them.
// It checks the password, undoes compression, keeps sessions, and hands each statement to a Backend as a plain Query.
package front

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
)

// maxSize bounds one statement with its data, after decompression.
const maxSize = 256 << 20

// Backend runs a statement, and gives its result in the query's format. The server's refusal is an
// error with the server's own text, such as Exception makes.
type Backend func(context.Context, Query) ([]byte, error)

// Server answers clients from a Backend. It is also the http.Handler of the HTTP protocol.
type Server struct {
	Backend Backend
	// Password is that of every user.
	Password string
	// Database is where a client starts that names none. Empty leaves it to the backend.
	Database string
	// Version is what a native client is told, as "26.3.1.1".
	Version string

	sessions         sync.Map // of *session, by the ID that an HTTP client gave it
	admitted, denied atomic.Bool
}

// Logins reports whether any client has given the right password, and whether any has given a wrong one.
func (s *Server) Logins() (admitted, denied bool) { return s.admitted.Load(), s.denied.Load() }

func (s *Server) logIn(password string) error {
	if subtle.ConstantTimeCompare([]byte(password), []byte(s.Password)) != 1 {
		s.denied.Store(true)
		return Exception(codeAuthentication, "AUTHENTICATION_FAILED", "Authentication failed: password is incorrect")
	}
	s.admitted.Store(true)
	return nil
}

// Host is the only address that a server takes clients on.
const Host = "127.0.0.1"

// Address is the host:port of a port on loopback.
func Address(port int) string { return net.JoinHostPort(Host, strconv.Itoa(port)) }

// ListenHTTP serves HTTP on a port, or for 0 on a free one, which it gives. Stop ends every connection.
func (s *Server) ListenHTTP(ctx context.Context, wanted int) (port int, stop func(), err error) {
	return listen(ctx, "HTTP", wanted, func(ctx context.Context, listener net.Listener) {
		server := &http.Server{Handler: s, BaseContext: func(net.Listener) context.Context { return ctx }}
		defer server.Close()
		_ = server.Serve(listener) // until the listener is closed
	})
}

// ListenNative is ListenHTTP for the native protocol.
func (s *Server) ListenNative(ctx context.Context, wanted int) (port int, stop func(), err error) {
	return listen(ctx, "native", wanted, func(ctx context.Context, listener net.Listener) {
		var clients sync.WaitGroup
		defer clients.Wait()
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			clients.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				s.serveNative(ctx, conn)
			})
		}
	})
}

func listen(
	ctx context.Context, protocol string, wanted int, serve func(context.Context, net.Listener),
) (port int, stop func(), err error) {
	listener, err := net.Listen("tcp", Address(wanted))
	if err != nil {
		return 0, nil, fmt.Errorf("open the %s port: %w", protocol, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { serve(ctx, listener) })
	stop = func() {
		cancel()
		listener.Close()
		serving.Wait()
	}
	return listener.Addr().(*net.TCPAddr).Port, stop, nil
}
