package step

import (
	"context"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// Session is what USE and SET have set before a statement. It is the same in the sandbox and in production.
type Session struct {
	// Database is empty for a statement that names every database itself.
	Database string
	Settings ddl.Settings
}

// SessionOf is the session that a statement's file gives it.
func SessionOf(s source.Statement) Session {
	return Session{Database: s.Database, Settings: ddl.ParseSettings(lex.Code(strings.Join(s.Settings, ", ")))}
}

// Server is where statements run: a sandbox, or production.
type Server interface {
	// ExecIn runs SQL with the settings in ctx. Bare names belong to database, unless that is empty.
	ExecIn(ctx context.Context, database, sql string) error
}

// Exec runs SQL in the session. The error is a *refusal.Refusal if the server refuses it.
func (s Session) Exec(ctx context.Context, server Server, sql string) error {
	settings := clickhouse.Settings{}
	for _, setting := range s.Settings {
		settings[setting.Name] = setting.Value()
	}
	return refusal.Classify(server.ExecIn(clickhouse.Context(ctx, clickhouse.WithSettings(settings)), s.Database, sql))
}

// Exec runs the step as it stands, in its session.
func (s Step) Exec(ctx context.Context, server Server) error {
	return s.Session.Exec(ctx, server, s.Stmt.SQL)
}

// Enter moves a script's session on to the next step's, and gives the USE and SET statements that do so.
func (s *Session) Enter(next Session) []string {
	var statements []string
	if next.Database != "" && next.Database != s.Database {
		s.Database, statements = next.Database, append(statements, "USE "+lex.Ident(next.Database))
	}
	for _, setting := range next.Settings {
		if !slices.Contains(s.Settings, setting) {
			s.Settings, statements = s.Settings.With(setting.Name, setting.SQL), append(statements, "SET "+ddl.Settings{setting}.String())
		}
	}
	return statements
}
