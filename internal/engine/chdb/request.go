package chdb

import (
	"os"
	"strings"

	"chgate/internal/engine/front"
	"chgate/internal/sql/lex"
)

// request is one query, as statements for a chDB session.
type request struct {
	setup    []string // USE and SET
	settings []string // the names that setup changes
	sql      string
	format   string
	dataFile string
}

func newRequest(q front.Query) (*request, error) {
	req := &request{sql: q.SQL, format: q.Format}
	if q.Database != "" {
		req.setup = append(req.setup, "USE "+lex.Ident(q.Database))
	}
	var assignments []string
	for _, setting := range q.Settings {
		req.settings = append(req.settings, lex.Ident(setting.Name))
		assignments = append(assignments, lex.Ident(setting.Name)+" = "+lex.Quote(setting.Value()))
	}
	if len(assignments) > 0 {
		req.setup = append(req.setup, "SET "+strings.Join(assignments, ", "))
	}
	return req, req.actAsServer(q)
}

// runAndUndo is for a session that other requests will use as it is.
func (r *request) runAndUndo(sess Session) ([]byte, error) {
	defer func() { _, _ = sess.Run(r.undo(), "Null") }()
	_, _ = sess.Run("USE default", "Null") // if it is there
	if err := r.setUp(sess); err != nil {
		return nil, err
	}
	return sess.Run(r.sql, r.format)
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
