package front

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// session makes a SET or a USE last: for a native connection, or for the HTTP requests that have one session_id.
// It puts what they set into each later query, so that a backend needs no sessions but for temporary tables.
type session struct {
	mu       sync.Mutex
	database string
	settings ddl.Settings
	// id is set from the first temporary table on.
	id string
}

// run gives a query what the session has set. The query's own database and settings win.
func (s *session) run(ctx context.Context, server *Server, q Query) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	verb, _ := lex.After(q.SQL, 0)
	var code lex.Tokens
	if verb.Kind == lex.Comment || verb.Is("SET", "USE", "CREATE") {
		code = q.Code()
	}
	if s.id == "" && code.At(0).Is("CREATE") && code.Find("TEMPORARY", "TABLE") > 0 {
		s.id = rand.Text()
	}
	own := q.Settings
	q.Database, q.Settings, q.Session = cmp.Or(q.Database, s.database, server.Database), s.settings, s.id
	for _, setting := range own {
		q.Settings = q.Settings.With(setting.Name, setting.SQL)
	}
	result, err := server.Backend(ctx, q)
	if err == nil {
		s.note(WithoutSemicolon(code))
	}
	return result, err
}

// note is given each statement that has succeeded.
func (s *session) note(code lex.Tokens) {
	switch {
	case code.At(0).Is("USE"):
		s.database = code[len(code)-1].Value()
	case code.At(0).Is("SET") && !code.At(1).Is("ROLE", "DEFAULT", "TRANSACTION"):
		for _, setting := range ddl.ParseSettings(code.From(1)) {
			s.settings = s.settings.Without(func(name string) bool { return name == setting.Name })
			if !lex.Code(setting.SQL).At(0).Is("DEFAULT") {
				s.settings = s.settings.With(setting.Name, setting.SQL)
			}
		}
	}
}

// WithoutSemicolon is a statement's tokens without those that end it.
func WithoutSemicolon(code lex.Tokens) lex.Tokens {
	for len(code) > 0 && code[len(code)-1].Is(";") {
		code = code[:len(code)-1]
	}
	return code
}
