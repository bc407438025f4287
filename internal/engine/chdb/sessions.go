package chdb

import (
	"slices"
	"sync"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// clientSessions makes a SET or a USE last for the requests that have the same session_id, as a server does.
// It keeps the statements, since the engine's own sessions are shared among all clients.
type clientSessions struct {
	mu         sync.Mutex
	statements map[string][]string
}

// resume has a request begin with what its client's session has run. The request's own settings still win.
func (c *clientSessions) resume(req *request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	earlier := c.statements[req.sessionID]
	req.setup = slices.Concat(earlier, req.setup)
	for _, sql := range earlier {
		if tokens := lex.Code(sql); tokens.At(0).Is("SET") {
			for _, setting := range ddl.ParseSettings(tokens.From(1)) {
				req.settings = append(req.settings, lex.Ident(setting.Name))
			}
		}
	}
}

// note is given each request that has succeeded.
func (c *clientSessions) note(req *request) {
	if req.sessionID == "" || !beforeData(req.sql).At(0).Is("SET", "USE") {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.statements == nil {
		c.statements = map[string][]string{}
	}
	// Of a statement that is sent again, only the last run counts.
	others := slices.DeleteFunc(c.statements[req.sessionID], func(sql string) bool { return sql == req.sql })
	c.statements[req.sessionID] = append(others, req.sql)
}
