// Package steps is the first scenario: it runs a change's steps once, with no broker, and checks that they reach the
// head. Since the server holds each side in turn, this is also where the other scenarios' messages are built.
package steps

import (
	"context"

	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/readers"
	"chgate/internal/scenario/stage"
	"chgate/internal/scenario/traffic"
	"chgate/internal/sql/ddl"
)

// Outcome is the scenario's evidence, and all that the other scenarios need of it.
type Outcome struct {
	Evidence Evidence
	// Refused are the steps that the server refused. The rest of such a step's pipeline was not run.
	Refused []trace.Failure
	// Accepted is the change without those pipelines, and with the rows that its views look up.
	Accepted *change.Change
	Messages messages.Set
	// Traffic and Readers are what this run has spared those scenarios.
	Traffic traffic.Early
	Readers readers.Early
}

// For is the outcome of a change that differs from the one that was run only in its way back.
func (o Outcome) For(c *change.Change) Outcome {
	withLookups := o.Messages.Change.Source
	o.Messages.Change = c.WithFixtures(withLookups.Base.Fixtures, withLookups.Head.Fixtures)
	o.Accepted = o.accepted()
	return o
}

func (o Outcome) accepted() *change.Change {
	return withoutUnloadable(stage.Accepted(o.Messages.Change, o.Refused), o.Evidence.Unloadable)
}

// Run runs the steps. It covers nothing by itself, since a step that is accepted may still do harm.
func Run(ctx context.Context, env stage.Env, c *change.Change) (Outcome, error) {
	out := Outcome{Accepted: c, Messages: messages.Set{Change: c}}
	if len(c.Runs) == 0 {
		return out, nil
	}
	env.Progress("running the steps")
	run, err := stage.Run(ctx, env.Host, stage.FromBase(c, func(ctx context.Context, s *stage.Stage) (err error) {
		out, err = play(ctx, env, s, c)
		return err
	}))
	if err != nil {
		return Outcome{}, err
	}
	out.Evidence.Relaxed, out.Evidence.Skipped, out.Evidence.Released = run.Relaxed, run.Skipped, run.Released
	out.Evidence.Discarded = run.Discarded
	return out, nil
}

func play(ctx context.Context, env stage.Env, s *stage.Stage, c *change.Change) (out Outcome, err error) {
	builder, guards := messages.NewBuilder(c), &guards{change: c}
	ofBase, err := builder.OnBase(ctx, s)
	if err != nil {
		return out, err
	}
	sent, err := traffic.RunSteps(ctx, env, s, ofBase, guards.exec)
	if err != nil {
		return out, err
	}
	out.Refused, out.Evidence.Ignored = s.Trace.Failures, guards.ignored
	if out.Evidence.Remaining, err = remaining(ctx, s, c); err != nil {
		return out, err
	}
	if out.Evidence.Unloadable, err = reload(ctx, s, c); err != nil {
		return out, err
	}
	if out.Messages, err = builder.OnHead(ctx, s, out.Evidence.Remaining); err != nil {
		return out, err
	}
	if out.Traffic, err = sent.Count(ctx, s, out.Messages); err != nil {
		return out, err
	}
	out.Accepted = out.accepted()
	out.Readers, err = readers.Glance(ctx, s, out.Accepted, out.Evidence.Remaining)
	return out, err
}

// remaining compares the server with the head, wherever chgate's own plan did all the work.
// A migration needs no such proof, since the head is what it made.
func remaining(ctx context.Context, s *stage.Stage, c *change.Change) ([]diff.Change, error) {
	planned := map[scope.Pipeline]bool{}
	for _, d := range c.Diff {
		planned[c.Pipelines.Of(d.Name())] = true
	}
	for i, st := range c.Steps {
		if st.IsWritten() {
			delete(planned, c.PipelineOf(i))
		}
	}
	if len(planned) == 0 {
		return nil, nil
	}
	result, err := s.Schema(ctx)
	if err != nil {
		return nil, err
	}
	isCompared := func(o *schema.Object) bool {
		pipeline := c.Pipelines.Of(o.Name)
		isKeptByPlan := plan.IsOwn(o) && o.Comment != plan.Temporary
		return planned[pipeline] && !s.Failed(pipeline) && o.Kind != ddl.Access && !isKeptByPlan
	}
	return stage.Differences(ctx, s.Server, result.Only(isCompared), c.Head.Only(isCompared))
}
