package stage

import (
	"context"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/sql/refusal"
)

// StartMutation runs an ALTER as production does: it returns at once, and its mutation is still
// to come. The table's merges are stopped, which holds the mutation back until ProbeHeldMutation.
func StartMutation(index int) Event {
	return func(ctx context.Context, s *Stage) error {
		st := s.Setup.Steps[index]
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

// ProbeHeldMutation asks the server whether it refuses a step's ALTER because of a mutation that StartMutation holds
// back, and then lets the mutation go on. The answer is nil if it does not.
//
// An ALTER that is not refused waits for the mutation, and only a clock could tell that from a slow refusal. So the
// statement gets one more action, which the server always refuses, and checks after all the others.
func (s *Stage) ProbeHeldMutation(ctx context.Context, index int) (*refusal.Refusal, error) {
	st := s.Setup.Steps[index]
	var actions []string
	for _, e := range st.Effects {
		// These never meet a mutation, and a list of settings would swallow the action after it.
		if !e.Action.StaysOnReplica() {
			actions = append(actions, e.Text())
		}
	}
	const alwaysRefused = "MODIFY SETTING index_granularity = 1234577" // the setting is read-only
	table, probe := st.Stmt.Name().SQL(), st.Source
	probe.SQL = "ALTER TABLE " + table + " " + strings.Join(append(slices.Compact(actions), alwaysRefused), ", ")
	err := s.Exec(ctx, probe, deploy.Strict)
	if refusal.Ignore(err) != nil {
		return nil, err
	}
	refused, isRefusal := refusal.Of(err)
	if !isRefusal || !strings.Contains(refused.Message, "mutation") {
		refused = nil
	}
	return refused, refusal.Ignore(s.Server.Exec(ctx, "SYSTEM START MERGES "+table))
}
