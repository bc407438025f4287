// Package standin builds images that behave like the container sandbox's real ones, out of the
// embedded engine and the test binary. They let tests check the wiring where no image can be pulled.
package standin

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
)

// Role is what an image does when it starts.
type Role string

// The roles.
const (
	ClickHouse Role = "clickhouse"
	Redpanda   Role = "redpanda"
	// SSHD is the helper through which testcontainers forwards a port of the host.
	SSHD Role = "sshd"
	// Broken prints BrokenMessage and exits.
	Broken Role = "broken"
)

// BrokenMessage is the last line of a Broken image's log.
const BrokenMessage = "the stand-in gives up"

const roleVariable = "CHGATE_STAND_IN"

// RunIfAsked never returns inside one of the images. TestMain must call it first.
func RunIfAsked() {
	var err error
	switch Role(os.Getenv(roleVariable)) {
	case ClickHouse:
		err = runClickHouse()
	case Redpanda:
		err = runRedpanda()
	case SSHD:
		err = runSSHD()
	case Broken:
		err = errors.New(BrokenMessage)
	default:
		return
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func proxyTo(addr string) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: addr})
	// A server that dies breaks the connection: it sends no 502.
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	return proxy
}

// serve handles each connection until the listener closes.
func serve(listener net.Listener, handle func(net.Conn)) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	}
}
