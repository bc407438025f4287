package chdb

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// request is one HTTP query, as statements for a chDB session.
type request struct {
	setup    []string // USE and SET
	settings []string // the names that setup changes
	sql      string
	format   string
	dataFile string
	// sessionID is the client's name for its session, if it has one.
	sessionID string
}

// transportParams are the URL parameters that are not settings.
var transportParams = []string{
	"query", "database", "default_format", "user", "password", "query_id", "quota_key",
	"client_protocol_version", "wait_end_of_query", "buffer_size", "session_id", "session_timeout",
}

func readRequest(r *http.Request) (*request, error) {
	params := r.URL.Query()
	if params.Get("compress") == "1" || params.Get("decompress") == "1" || r.Header.Get("Content-Encoding") != "" {
		return nil, exception(48, "NOT_IMPLEMENTED", "The embedded sandbox does not support compression")
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	req := &request{
		sql:       string(body),
		sessionID: params.Get("session_id"),
		format:    cmp.Or(r.Header.Get("X-ClickHouse-Format"), params.Get("default_format"), "TabSeparated"),
	}
	if params.Has("query") {
		req.sql = params.Get("query") + "\n" + req.sql
	}
	if db := cmp.Or(r.Header.Get("X-ClickHouse-Database"), params.Get("database")); db != "" {
		req.setup = append(req.setup, "USE "+lex.Ident(db))
	}
	var assignments []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(transportParams, name) {
			req.settings = append(req.settings, lex.Ident(name))
			assignments = append(assignments, lex.Ident(name)+" = "+lex.Quote(params.Get(name)))
		}
	}
	if len(assignments) > 0 {
		req.setup = append(req.setup, "SET "+strings.Join(assignments, ", "))
	}
	return req, req.actAsServer()
}

// undo returns the statements that reverse setup.
func (r *request) undo() string {
	statements := []string{"USE system"}
	for _, name := range r.settings {
		statements = append(statements, "SET "+name+" = DEFAULT")
	}
	return strings.Join(statements, "; ")
}

func (r *request) close() {
	if r.dataFile != "" {
		os.Remove(r.dataFile)
	}
}

func (r *request) setUp(sess Session) error {
	for _, sql := range r.setup {
		if _, err := sess.Run(sql, "Null"); err != nil {
			return err
		}
	}
	return nil
}

// leavesSessionAlone reports whether the statement is of a kind that keeps nothing in its session.
func (r *request) leavesSessionAlone() bool {
	verb, _ := lex.After(r.sql, 0)
	if verb.Is("CREATE") {
		return lex.Code(r.sql).Find("TEMPORARY") < 0
	}
	return verb.Is("SELECT", "WITH", "EXPLAIN", "INSERT", "ALTER", "DROP", "TRUNCATE",
		"SYSTEM", "RENAME", "EXCHANGE", "DETACH", "OPTIMIZE", "DELETE", "DESCRIBE")
}
