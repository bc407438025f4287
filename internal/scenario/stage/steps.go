package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// Begin comes before the first step. From then on the server has this side's configuration, and renames are followed.
func Begin(side *source.Side) Event {
	return func(ctx context.Context, s *Stage) error { return s.Begin(ctx, side) }
}

// Exec runs the steps of each pipeline in order, beside those of the others. It leaves out one whose pipeline has had a step refused.
func Exec(steps ...int) Event {
	return func(ctx context.Context, s *Stage) error {
		held, t := s.Holdings(), s.Trace
		byPipeline := map[scope.Pipeline][]int{}
		for _, i := range steps {
			pipeline := s.Setup.Pipelines.OfStep(s.Setup.Steps[i])
			if s.Failed(pipeline) {
				continue
			}
			byPipeline[pipeline] = append(byPipeline[pipeline], i)
			for _, h := range held {
				if s.Setup.Steps[i].ActsOn(h.Name) {
					t.Touches = append(t.Touches, trace.Touch{Step: i, Table: h.Was})
				}
			}
		}
		var group errgroup.Group
		for _, own := range byPipeline {
			group.Go(func() error { return s.execInOrder(ctx, own) })
		}
		err := group.Wait()
		for _, failures := range [][]trace.Failure{t.Failures, t.Relaxed} {
			slices.SortFunc(failures, func(a, b trace.Failure) int { return a.Step - b.Step })
		}
		return err
	}
}

// execInOrder runs some steps up to the first that is refused.
func (s *Stage) execInOrder(ctx context.Context, steps []int) error {
	statements := make([]source.Statement, len(steps))
	for n, i := range steps {
		statements[n] = s.Setup.Steps[i].Source
	}
	return s.InOrder(ctx, statements, func(n int) (bool, error) { return s.exec(ctx, steps[n]) })
}

// exec runs a step as production will. If only the strict checks stand in its way, that is noted and the run goes on.
func (s *Stage) exec(ctx context.Context, i int) (ran bool, err error) {
	s.Server.Reach(i, len(s.Setup.Steps))
	st := s.Setup.Steps[i]
	skipped := st.Stmt.Verb != ddl.Create && st.Does(step.RowKinds...) && s.OnlyParses(st.Source)
	err = s.execStrictly(ctx, i)
	refused, isRefusal := refusal.Of(err)
	// A statement that has moved rows must not run twice.
	if isRefusal && !refused.IsMutation() && !st.Does(step.RowKinds...) {
		err = s.Exec(ctx, st.Source, deploy.Lenient)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case refusal.Ignore(err) != nil:
		return false, err
	case err != nil:
		s.Trace.Failures = append(s.Trace.Failures, trace.Failure{Step: i, Refusal: *refused})
		return false, nil
	case isRefusal:
		s.Trace.Relaxed = append(s.Trace.Relaxed, trace.Failure{Step: i, Refusal: *refused})
	}
	if skipped {
		s.Trace.Skipped = append(s.Trace.Skipped, i)
	}
	return true, nil
}

// Failed reports whether a step of a pipeline, or one on a whole database, has been refused in this run.
func (s *Stage) Failed(pipeline scope.Pipeline) bool {
	return s.Trace.Failed(s.Setup.Steps, s.Setup.Pipelines, pipeline)
}

// Holds reports whether the sandbox has an object now, attached.
func (s *Stage) Holds(name ddl.Name) bool {
	return slices.ContainsFunc(s.Holdings(), func(h adapt.Held) bool { return h.Name == name && !h.Detached && !h.Unrun })
}

// Without plays events while some materialized views are detached. No step among them may act on those.
func Without(views []ddl.Name, events ...Event) Event {
	return func(ctx context.Context, s *Stage) error {
		each := func(verb string) error {
			for _, view := range views {
				if err := s.Server.Exec(ctx, verb+" TABLE "+view.SQL()); err != nil {
					// A refusal is chgate's own fault here, and must not pass for the change's.
					return fmt.Errorf("%s %s in the sandbox: %s", verb, view, err.Error())
				}
			}
			return nil
		}
		if err := each("DETACH"); err != nil {
			return err
		}
		return errors.Join(s.Play(ctx, events...), each("ATTACH"))
	}
}

// ReadSchema records the schema that the server has.
func ReadSchema(label trace.Label) Event {
	return func(ctx context.Context, s *Stage) (err error) {
		s.Trace.Schemas[label], err = s.Schema(ctx)
		return err
	}
}
