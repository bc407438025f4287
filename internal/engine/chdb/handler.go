package chdb

import (
	"crypto/subtle"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	chproto "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"
)

// Engine is one build of ClickHouse.
type Engine interface {
	// Open starts the engine if this is the first session.
	Open() (Session, error)
}

// Session is one connection to the engine, with its own settings and current database. It runs one query at a time.
type Session interface {
	// Run returns the result in format, or the server's exception text as an error.
	Run(sql, format string) ([]byte, error)
	Close()
}

// handler answers ClickHouse's HTTP protocol from the engine in this process.
type handler struct {
	engine   Engine
	password string
	hello    []byte

	// first keeps the engine alive, which stops with its last session.
	first   Session
	firstMu sync.Mutex
	pool    pool
	clients clientSessions
}

func newHandler(e Engine, password string) (*handler, error) {
	first, err := e.Open()
	if err != nil {
		return nil, err
	}
	// chDB's default database also shows files as tables. A server's is plain Atomic.
	for _, sql := range []string{"USE system", "DROP DATABASE default SYNC", "CREATE DATABASE default"} {
		if _, err := first.Run(sql, "Null"); err != nil {
			return nil, err
		}
	}
	version, err := first.Run("SELECT version()", "RawBLOB")
	if err != nil {
		return nil, err
	}
	hello, err := helloBlock(string(version))
	if err != nil {
		return nil, err
	}
	return &handler{engine: e, password: password, hello: hello, first: first}, nil
}

// helloQuery opens each clickhouse-go connection.
const helloQuery = "SELECT displayName(), version(), revision(), timezone()"

// helloBlock answers helloQuery with revision 0, the only revision of the Native format
// that chDB writes. The client then reads every later result as chDB wrote it.
func helloBlock(version string) ([]byte, error) {
	block := proto.NewBlock()
	for _, err := range []error{
		block.AddColumn("displayName()", "String"),
		block.AddColumn("version()", "String"),
		block.AddColumn("revision()", "UInt32"),
		block.AddColumn("timezone()", "String"),
		block.Append("chgate", version, uint32(0), "UTC"),
	} {
		if err != nil {
			return nil, err
		}
	}
	var buf chproto.Buffer
	err := block.Encode(&buf, proto.DBMS_TCP_PROTOCOL_VERSION)
	return buf.Buf, err
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	params := r.URL.Query()
	if r.Method == http.MethodGet && !params.Has("query") {
		_, _ = io.WriteString(w, "Ok.\n")
		return
	}
	if !h.authorized(r) {
		refuse(w, http.StatusForbidden, exception(516, "AUTHENTICATION_FAILED", "Authentication failed: password is incorrect"))
		return
	}
	req, err := readRequest(r)
	if err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	defer req.close()
	if req.sql == helloQuery && params.Has("client_protocol_version") {
		_, _ = w.Write(h.hello)
		return
	}
	h.clients.resume(req)
	out, err := h.run(req)
	if err != nil {
		refuse(w, http.StatusInternalServerError, err)
		return
	}
	h.clients.note(req)
	w.Header().Set("Content-Length", fmt.Sprint(len(out)))
	_, _ = w.Write(out)
}

func (h *handler) authorized(r *http.Request) bool {
	_, basic, _ := r.BasicAuth()
	for _, given := range []string{basic, r.Header.Get("X-ClickHouse-Key"), r.URL.Query().Get("password")} {
		if subtle.ConstantTimeCompare([]byte(given), []byte(h.password)) == 1 {
			return true
		}
	}
	return false
}

// run gives each request a session that no other has changed, so that a SET or a USE reaches no other client.
func (h *handler) run(req *request) ([]byte, error) {
	sess := h.pool.take(req.setup)
	if sess == nil {
		var err error
		if sess, err = h.engine.Open(); err != nil {
			return h.runInFirst(req)
		}
		if err := req.setUp(sess); err != nil {
			sess.Close()
			return nil, err
		}
	}
	out, err := sess.Run(req.sql, req.format)
	// After an error a session may put what it had written before its next answer, or hang.
	if err == nil && req.leavesSessionAlone() {
		h.pool.put(sess, req.setup)
	} else {
		sess.Close()
	}
	return out, err
}

// runInFirst is for when no session opens: while the database "default" is dropped, and in older builds, which have only one.
func (h *handler) runInFirst(req *request) ([]byte, error) {
	h.firstMu.Lock()
	defer h.firstMu.Unlock()
	defer func() { _, _ = h.first.Run(req.undo(), "Null") }()
	_, _ = h.first.Run("USE default", "Null") // if it is there
	if err := req.setUp(h.first); err != nil {
		return nil, err
	}
	return h.first.Run(req.sql, req.format)
}

// codePrefix opens the text of every ClickHouse exception.
const codePrefix = "Code: "

// exception words an error as ClickHouse does.
func exception(code int, name, message string) error {
	return fmt.Errorf("%s%d. DB::Exception: %s. (%s)", codePrefix, code, message, name)
}

// refuse gives a code only to the server's own errors, which is how a client tells them
// from a fault of the sandbox.
func refuse(w http.ResponseWriter, status int, err error) {
	if rest, ok := strings.CutPrefix(err.Error(), codePrefix); ok {
		code, _, _ := strings.Cut(rest, ".")
		w.Header().Set("X-ClickHouse-Exception-Code", code)
	}
	http.Error(w, err.Error(), status)
}
