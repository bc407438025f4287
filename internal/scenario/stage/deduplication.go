package stage

import (
	"context"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
)

// The sandbox takes no insert for a repeat, since chgate sends the same rows on purpose. A step's own INSERT is
// different. One with a token is deduplicated as surely here as in production, so it always is. One without is known by
// its blocks, and a large SELECT need not give the same blocks twice: only a run that asks for it deduplicates those.

// deduplicates reports whether a step runs with production's deduplication.
func (s *Stage) deduplicates(st step.Step) bool {
	return st.Stmt.Verb == ddl.Insert && (s.Setup.Deduplicates || st.DeduplicationToken() != "")
}

// execStrictly runs a step for the first time, and notes it if the server discards rows of it as a repeat.
func (s *Stage) execStrictly(ctx context.Context, index int) error {
	st := s.Setup.Steps[index]
	if !s.deduplicates(st) {
		return s.Exec(ctx, st.Source, deploy.Strict)
	}
	// Views may pass the rows on to any table of the pipeline.
	var tables []ddl.Name
	for _, held := range s.Holdings() {
		if s.Setup.Pipelines.Of(held.Name) == s.Setup.Pipelines.OfStep(st) {
			tables = append(tables, held.Name)
		}
	}
	discarded, err := s.ExecDeduplicated(ctx, st.Source, tables)
	if discarded {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.Trace.Discarded = append(s.Trace.Discarded, index)
	}
	return err
}
