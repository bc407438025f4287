package front

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ClickHouse/ch-go/proto"
)

const password = "pw"

// talk gives a server what a native client sends, and returns its answer.
func talk(t *testing.T, backend Backend, sent []byte) []byte {
	var answer bytes.Buffer
	server := &Server{Backend: backend, Password: password}
	server.serveNative(t.Context(), struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(sent), &answer})
	return answer.Bytes()
}

func hello(revision int) *proto.Buffer {
	var b proto.Buffer
	proto.ClientHello{ProtocolVersion: revision, Password: password}.Encode(&b)
	if proto.FeatureAddendum.In(revision) {
		b.PutString("")
	}
	return &b
}

// conversation is a login, a query and its blocks.
func conversation(revision int, sql string, blocks ...block) []byte {
	b := hello(revision)
	proto.Query{
		Body: sql, Info: proto.ClientInfo{Query: proto.ClientQueryInitial, Interface: proto.InterfaceTCP},
		Settings: []proto.Setting{{Key: "max_threads", Value: "1"}}, Parameters: []proto.Parameter{{Key: "n", Value: "'1'"}},
	}.EncodeAware(b, revision)
	for _, data := range append([]block{{}}, blocks...) {
		proto.ClientCodeData.Encode(b)
		b.PutString("")
		data.encode(b, revision)
	}
	return b.Buf
}

func oneValue(typeName, data string) block {
	return block{rows: 1, columns: []column{{name: "n", typeName: typeName, data: []byte(data)}}}
}

// oneColumn has a table of one column, and no rows.
func oneColumn(_ context.Context, q Query) ([]byte, error) {
	if q.Format == "JSONEachRow" {
		return []byte(`{"name":"n","type":"String","default_type":""}` + "\n"), nil
	}
	return nil, nil
}

const word = "\x00\x00\x00\x00\x00\x00\x00"

// FuzzNative holds that no bytes crash or hang the front, and that the rows which it passes on are whole blocks.
func FuzzNative(f *testing.F) {
	for _, revision := range []int{54213, 54429, newestRevision} {
		f.Add(conversation(revision, "SELECT {n:UInt8} FORMAT JSON"))
		f.Add(conversation(revision, "SET a = 1, b = DEFAULT"))
		for typeName, data := range map[string]string{
			"Nullable(String)":        "\x00\x01a",
			"Map(UInt8, Tuple(Int8))": "\x01" + word + "ab",
			"LowCardinality(String)":  "\x01" + word + "\x00" + word + "\x01" + word + "\x01a" + "\x01" + word + "\x00",
			"Dynamic":                 "\x03" + word + "\x01\x05UInt8\x00\x07",
			"JSON(a UInt8)":           "\x00" + word + "\x00\x00\x07\x00" + word,
		} {
			f.Add(conversation(revision, "INSERT INTO db.t (n) VALUES", oneValue(typeName, data), block{}))
		}
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		talk(t, func(ctx context.Context, q Query) ([]byte, error) {
			// Rows that came inside the query's text are the client's own business.
			if insert, ok := q.Insert(q.Code()); ok && !bytes.Contains(sent, []byte(q.SQL)) && insert.Format() == "Native" {
				if blocks, err := readBlocks([]byte(insert.Data)); err != nil || len(blocks) == 0 {
					t.Errorf("passed on %q, which is %d blocks: %v", insert.Data, len(blocks), err)
				}
			}
			return oneColumn(ctx, q)
		}, sent)
	})
}

// FuzzHTTP holds that no request crashes the front, and that none reaches the backend without the password.
func FuzzHTTP(f *testing.F) {
	framed, _ := frames([]byte("SELECT 1"))
	f.Add("password=pw&decompress=1&compress=1", "", framed)
	f.Add("password=pw&session_id=a&query=SET+a+%3D+1", "gzip", []byte{0x1f, 0x8b})
	f.Add("password=other&param_n=1", "lz4", []byte("INSERT INTO t FORMAT CSV\n1"))
	f.Fuzz(func(t *testing.T, params, encoding string, body []byte) {
		req := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
		req.URL.RawQuery = params
		req.Header.Set("Content-Encoding", encoding)
		server := &Server{Password: password, Backend: func(context.Context, Query) ([]byte, error) {
			if req.URL.Query().Get("password") != password {
				t.Error("the backend was reached without the password")
			}
			return body, nil
		}}
		server.ServeHTTP(httptest.NewRecorder(), req)
	})
}

func TestNativeRefusesWhatItCannotRead(t *testing.T) {
	huge := hello(newestRevision)
	proto.ClientCodeQuery.Encode(huge)
	huge.PutUVarInt(1 << 60)
	for want, sent := range map[string][]byte{
		"larger than chgate's limit of 256 MiB": huge.Buf,
		"the port of the native protocol":       []byte("GET / HTTP/1.1\r\n"),
		"revision 54000":                        hello(54000).Buf,
		"values of the type Odd":                conversation(newestRevision, "INSERT INTO t VALUES", oneValue("Odd", "x"), block{}),
	} {
		if answer := talk(t, oneColumn, sent); !strings.Contains(string(answer), want) {
			t.Errorf("got %q, want a refusal that says %q", answer, want)
		}
	}
}

func TestAnInsertThatIsCutShortStoresNothing(t *testing.T) {
	whole := conversation(newestRevision, "INSERT INTO t VALUES", oneValue("String", "\x01a"), block{})
	for size := range len(whole) + 1 {
		stored := false
		talk(t, func(ctx context.Context, q Query) ([]byte, error) {
			stored = stored || strings.HasPrefix(q.SQL, "INSERT")
			return oneColumn(ctx, q)
		}, whole[:size])
		if stored != (size == len(whole)) {
			t.Errorf("with %d of %d bytes, stored is %t", size, len(whole), stored)
		}
	}
}
