package main

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	wire "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"
)

// bridgeRevision is the native protocol's revision that the bridge speaks.
const bridgeRevision = 54451

// native is the DSN of a bridge from the native protocol to the server, since the embedded engine has only HTTP.
func (s *upServer) native(secure bool) string {
	listener, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp", "127.0.0.1:0")
	s.check(err)
	dsn := "clickhouse://default:any@" + listener.Addr().String()
	if secure {
		lender := httptest.NewTLSServer(nil)
		lender.Close()
		listener, dsn = tls.NewListener(listener, &tls.Config{Certificates: lender.TLS.Certificates}), dsn+"?secure=true&skip_verify=true"
	}
	s.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				// The client reports whatever goes wrong here.
				_ = s.bridge(conn)
			}()
		}
	}()
	return dsn
}

func (s *upServer) bridge(conn net.Conn) error {
	in := wire.NewReader(conn)
	var hello wire.ClientHello
	for {
		code, err := in.UVarInt()
		if err != nil {
			return err
		}
		var out wire.Buffer
		switch wire.ClientCode(code) {
		case wire.ClientCodeHello:
			err = hello.Decode(in)
			(&wire.ServerHello{Name: "ClickHouse", Major: 26, Minor: 3, Revision: bridgeRevision, Timezone: "UTC"}).EncodeAware(&out, bridgeRevision)
		case wire.ClientCodePing:
			wire.ServerCodePong.Encode(&out)
		default:
			var query wire.Query
			err = query.DecodeAware(in, bridgeRevision)
			// An empty block ends the query's external tables.
			_, codeErr := in.UVarInt()
			err = errors.Join(err, codeErr, new(wire.ClientData).DecodeAware(in, bridgeRevision), new(wire.Block).DecodeBlock(in, bridgeRevision, nil))
			err = errors.Join(err, s.answer(query, hello.Database, &out))
		}
		if err != nil {
			return err
		}
		if _, err := conn.Write(out.Buf); err != nil {
			return err
		}
	}
}

func (s *upServer) answer(query wire.Query, database string, out *wire.Buffer) error {
	parameters := url.Values{"default_format": {"Native"}}
	if database != "" {
		parameters.Set("database", database)
	}
	for _, setting := range query.Settings {
		parameters.Set(setting.Key, setting.Value)
	}
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.DSN+"/?"+parameters.Encode(), strings.NewReader(query.Body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if code, _ := strconv.Atoi(response.Header.Get("X-ClickHouse-Exception-Code")); err != nil || code != 0 {
		wire.ServerCodeException.Encode(out)
		(&wire.Exception{Code: wire.Error(code), Name: "DB::Exception", Message: string(body)}).EncodeAware(out, bridgeRevision)
		return err
	}
	for blocks := wire.NewReader(bytes.NewReader(body)); ; {
		block := proto.NewBlock()
		// A server sends one block even for no rows.
		if err := block.Decode(blocks, 0); errors.Is(err, io.EOF) && len(out.Buf) > 0 {
			break
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		wire.ServerCodeData.Encode(out)
		out.PutString("")
		if err := block.Encode(out, bridgeRevision); err != nil {
			return err
		}
	}
	wire.ServerCodeEndOfStream.Encode(out)
	return nil
}

func TestEveryKindOfDSN(t *testing.T) {
	t.Parallel()
	s := newProject(t, "schema.sql", "CREATE DATABASE shop; CREATE VIEW shop.one AS SELECT 1 AS n").up()
	for name, dsn := range map[string]string{
		"native":     s.native(false),
		"native_tls": s.native(true),
		"https":      s.through(httptest.NewTLSServer, func(_ string, send func()) { send() }) + "?skip_verify=true",
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			wantExit(t, exitPass, "pull", "--dsn", dsn, "--out", p.dir)
			wantParts(t, p.files()["shop/one.sql"], "CREATE VIEW shop.one\nAS SELECT")
			p.write("new.sql", "SET allow_suspicious_low_cardinality_types = 1; CREATE TABLE shop."+name+" (id LowCardinality(UInt8)) ENGINE = Log")
			p.want(exitFindings, "drift", "--dsn", dsn)
			p.want(exitPass, "apply", "--dsn", dsn)
			p.want(exitPass, "drift", "--dsn", dsn)
		})
	}
}

// takesLong leaves a test that runs the command many times over to `make test-all`.
func takesLong(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("takes long; see make test-all")
	}
}
