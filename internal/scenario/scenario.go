// Package scenario rehearses a change on a server, and gathers the evidence that the rules judge.
// Each scenario is a package below this one.
package scenario

import (
	"context"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/readers"
	"chgate/internal/scenario/rerun"
	"chgate/internal/scenario/rollback"
	"chgate/internal/scenario/steps"
	"chgate/internal/scenario/stored"
	"chgate/internal/scenario/traffic"
	"chgate/internal/scenario/trial"
)

// Options says how to rehearse.
type Options struct {
	// Progress is told of each stage as it starts.
	Progress func(stage string)
	// Stock rehearses with ClickHouse's own consumer settings. The benchmark compares with it.
	Stock bool
}

// Run puts a change through every scenario. The change must have only objects that the server accepts.
func Run(ctx context.Context, server *deploy.Server, c *change.Change, opts Options) (Evidence, error) {
	in := trial.Input{
		Change: c.Source, Base: c.Base, Head: c.Head, WholeBase: c.Whole.Base, WholeHead: c.Whole.Head, Changes: c.Whole.Diff,
		Steps: c.Steps, Runs: c.Runs, Pipelines: c.Pipelines, Unapplied: c.Unapplied, Survey: c.Survey,
		Still: map[scope.Pipeline]bool{}, Progress: opts.Progress, Stock: opts.Stock,
	}
	for _, side := range []*schema.Schema{c.Whole.Base, c.Whole.Head} {
		for _, pair := range change.SharedGroups(side) {
			in.Still[c.Pipelines.Of(pair[0].Name)] = true
		}
	}
	shown, err := trial.Run(ctx, server, in)
	if err != nil {
		return Evidence{}, err
	}
	return evidenceOf(c, shown), nil
}

func evidenceOf(c *change.Change, t *trial.Evidence) Evidence {
	e := Evidence{
		Failures: t.Failures,
		Steps:    steps.Evidence{Relaxed: t.Relaxed, Skipped: t.Skipped, Remaining: t.Remaining, Released: t.Released, Ignored: t.Ignored},
		Messages: messages.Evidence{BadSamples: t.BadSamples, RareValues: t.RareValues, StrayMembers: t.StrayMembers, DefaultRows: t.DefaultRows},
		Stored:   stored.Evidence(t.Stored),
		Traffic:  traffic.Evidence{Evidence: t.Evidence, StandIns: t.StandIns},
		Readers:  readers.Evidence{Round: t.Readers.Round, Reached: t.Readers.Reached, OtherRows: t.Readers.OtherRows},
		Rerun:    rerun.Evidence(t.Reruns),
	}
	e.Coverage.Tried, e.Coverage.Gaps = t.Tried, t.Gaps
	if t.OtherNode.Shown != nil {
		other := c.OnOtherNode()
		e.OtherNode = &Rehearsal{other, evidenceOf(other, t.OtherNode.Shown)}
	}
	for _, w := range t.Rollback.Ways {
		way := WayBack{Way: rollback.Way{Ups: w.Ups, Downs: w.Downs, Refused: w.Refused, Relaxed: w.Relaxed, Missed: w.Missed}}
		if r := w.Streams; r != nil {
			way.Reversed = change.New(change.Change{Base: r.Base, Head: r.Head, Diff: r.Changes, Steps: r.Steps, Pipelines: r.Pipelines, Source: r.Change})
			way.Streams = &Rehearsal{way.Reversed, evidenceOf(way.Reversed, &r.Evidence)}
		}
		e.Rollback = append(e.Rollback, way)
	}
	return e
}
