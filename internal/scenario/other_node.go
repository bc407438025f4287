package scenario

import (
	"context"
	"maps"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/cluster"
	"chgate/internal/model/scope"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// addOtherNode rehearses a change as a cluster's second node gets it, in the pipelines where that differs from the first.
func (e *Evidence) addOtherNode(ctx context.Context, env stage.Env, c *change.Change) error {
	other := c.OnOtherNode()
	if other == nil {
		return nil
	}
	tried := e.triedAlike(c, other.Node)
	if other = stage.Accepted(other, e.Failures); len(other.Runs) > 0 {
		env = env.Under("as another " + string(other.Node.Role))
		shown, err := rehearse(ctx, env, other, func(s scenario) bool { return s.onOtherNode })
		if err != nil {
			return err
		}
		e.OtherNode = &Rehearsal{Change: other, Evidence: shown}
		tried = slices.AppendSeq(tried, maps.Keys(shown.Coverage.Tried))
	}
	e.Coverage.Note(report.TriedOtherNode, tried...)
	return nil
}

// triedAlike names the objects for which the first node's rehearsal stands for the second's, since that gets every step.
func (e *Evidence) triedAlike(c *change.Change, node *cluster.Share) []ddl.Name {
	missed := map[scope.Pipeline]bool{}
	for _, i := range c.Runs {
		if !node.Reaches(i) {
			missed[c.PipelineOf(i)] = true
		}
	}
	refused := trace.Trace{Failures: e.Failures}
	var names []ddl.Name
	for name, trials := range e.Coverage.Tried {
		pipeline := c.Pipelines.Of(name)
		getsEveryStep := !missed[pipeline] && !missed[scope.Every] && !refused.Failed(c.Steps, c.Pipelines, pipeline)
		// Which nodes a way back reaches is not followed.
		onlyRolledBack := slices.Equal(trials, []report.Trial{report.TriedRollback})
		if node.Everywhere(name) && getsEveryStep && !onlyRolledBack {
			names = append(names, name)
		}
	}
	return names
}
