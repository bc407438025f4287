package chdb

import (
	"context"
	"sync"

	chproto "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"chgate/internal/engine/front"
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

// handler answers the front's queries from the engine in this process.
type handler struct {
	engine Engine
	hello  []byte

	// first keeps the engine alive, which stops with its last session.
	first   Session
	firstMu sync.Mutex
	pool    pool
	// kept are the sessions that hold temporary tables, by their front.Query.Session.
	kept sync.Map
}

func newHandler(e Engine) (*handler, error) {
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
	return &handler{engine: e, hello: hello, first: first}, nil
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

// answer is a front.Backend.
func (h *handler) answer(_ context.Context, q front.Query) ([]byte, error) {
	if q.SQL == helloQuery && q.Revision != "" {
		return h.hello, nil
	}
	req, err := newRequest(q)
	defer req.close()
	switch {
	case err != nil:
		return nil, err
	case q.Session != "":
		return h.runInKept(q.Session, req)
	}
	return h.run(req)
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
	return req.runAndUndo(h.first)
}

// runInKept is for a client that has temporary tables. The front sends one query of a session at a time.
func (h *handler) runInKept(id string, req *request) ([]byte, error) {
	sess, found := h.kept.Load(id)
	if !found {
		opened, err := h.engine.Open()
		if err != nil {
			return h.runInFirst(req)
		}
		sess, _ = h.kept.LoadOrStore(id, opened)
	}
	return req.runAndUndo(sess.(Session))
}
