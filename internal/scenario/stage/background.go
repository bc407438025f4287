package stage

import (
	"context"
	"time"

	"chgate/internal/engine/deploy"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// StartMutation runs an ALTER as production does: it returns at once, and its mutation is still
// to come. The table's merges are stopped, which holds the mutation back until ExecThenResume.
func StartMutation(index int) Event {
	return func(ctx context.Context, s *Stage) error {
		st := s.Scenario.Steps[index]
		statement := st.Source
		// The adapter would turn the statement's own mutations_sync = 0 into a wait.
		if i := st.Stmt.Body.Find("SETTINGS"); i >= 0 {
			statement.SQL = statement.SQL[:st.Stmt.Body[i].Pos]
		}
		prepared := s.Prepare(statement)
		session, err := s.Session(ctx, statement, deploy.Strict)
		if err != nil || prepared.SyntaxOnly {
			return refusal.Ignore(err)
		}
		if err := s.Server.Exec(ctx, "SYSTEM STOP MERGES "+st.Stmt.Name().SQL()); err != nil {
			return refusal.Ignore(err)
		}
		session.Settings = session.Settings.With("mutations_sync", "0")
		return refusal.Ignore(session.Exec(ctx, s.Server, prepared.Run))
	}
}

// refusalTime is far longer than the server takes to refuse a statement.
const refusalTime = 5 * time.Second

// ExecThenResume runs a step while a table's mutation is held back, and then lets the mutation go on.
// A step that is neither refused nor done is waiting for the mutation, as it would in production, and gets it.
func ExecThenResume(index int, table ddl.Name) Event {
	return func(ctx context.Context, s *Stage) error {
		resume := func() error { return refusal.Ignore(s.Server.Exec(ctx, "SYSTEM START MERGES "+table.SQL())) }
		done := make(chan error, 1)
		go func() { done <- Exec(index)(ctx, s) }()
		select {
		case err := <-done:
			if err != nil {
				return err
			}
			return resume()
		case <-time.After(refusalTime):
			if err := resume(); err != nil {
				return err
			}
			return <-done
		}
	}
}
