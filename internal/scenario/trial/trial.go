// Package trial puts a change through the scenarios that its steps call for, and gathers the evidence.
// Each scenario has a file; the rules judge what they found.
package trial

import (
	"context"
	"slices"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/production"
	"chgate/internal/project/source"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// Input is a change, cut down to the pipelines that it touches and that apply.
type Input struct {
	Change     *source.Change
	Base, Head *schema.Schema
	// WholeBase and WholeHead also have the untouched pipelines that listed queries read. Without them, nothing is read.
	WholeBase, WholeHead *schema.Schema
	Changes              []diff.Change
	// Steps are all of the change's. Runs are the indexes of those to run, in their order.
	Steps     []step.Step
	Runs      []int
	Pipelines *scope.Pipelines
	// Still are the pipelines to send no messages through.
	Still map[scope.Pipeline]bool
	// Unapplied are the objects of the base that the server refuses.
	Unapplied []ddl.Name
	// Survey is nil without a production file.
	Survey   *production.Survey
	Progress func(stage string)
	// Stock is stage.Streams.Stock.
	Stock bool
}

// Evidence is what the scenarios showed. Steps are given by their index.
type Evidence struct {
	Coverage
	// Failures are the steps that the server refused. The rest of such a pipeline was not tried.
	Failures []trace.Failure
	// Relaxed are the steps that ran only with the strict checks off, and Skipped those that the server only parsed.
	Relaxed []trace.Failure
	Skipped []int
	// Remaining is what still differs from the head once every step has run.
	Remaining []diff.Change
	Released  []adapt.Release
	// Ignored are the guarded statements that meet another definition, and so change nothing.
	Ignored []Ignored

	tally.Evidence
	// StandIns are the stream tables that a Kafka table stood in for.
	StandIns []ddl.Name

	Messages
	Stored
	Readers   Readers
	OtherNode OtherNode
	Reruns    Reruns
	Rollback  Rollback
}

// trial is the scenarios of one change on one server.
type trial struct {
	Input
	Evidence
	server *deploy.Server
	feeds  []*feed
	// control is tally.Traffic.Control.
	control compare.Snapshot
}

// Run rehearses the change.
func Run(ctx context.Context, server *deploy.Server, in Input) (*Evidence, error) {
	// The rows that are built for look-ups join the fixtures of this trial alone.
	change := *in.Change
	in.Change = &change
	t := &trial{Input: in, server: server}
	t.planReads()
	for _, scenario := range []func(context.Context) error{t.trySteps, t.tryStored, t.tryTraffic, t.tryReaders, t.tryOtherNode, t.tryReruns, t.tryRollback} {
		if err := scenario(ctx); err != nil {
			return nil, err
		}
	}
	return &t.Evidence, nil
}

// pipelines picks some of a change's pipelines.
type pipelines func(scope.Pipeline) bool

func everyPipeline(scope.Pipeline) bool { return true }

// only is a side with just the objects of some pipelines.
func (t *trial) only(side *schema.Schema, picked pipelines) *schema.Schema {
	return side.Only(func(o *schema.Object) bool { return picked(t.Pipelines.Of(o.Name)) })
}

// scenario starts from the base of some pipelines.
func (t *trial) scenario(picked pipelines, events ...stage.Event) stage.Scenario {
	return stage.Scenario{
		Start: t.only(t.Base, picked), Side: &t.Change.Base, Other: t.only(t.Head, picked), Steps: t.Steps, Pipelines: t.Pipelines, Events: events,
	}
}

// rounds groups the steps of some pipelines, and those on whole databases, so that the pipelines take theirs together.
func (t *trial) rounds(picked pipelines) [][]int {
	return t.Pipelines.Rounds(t.Steps, slices.DeleteFunc(slices.Clone(t.Runs), func(i int) bool {
		pipeline := t.Pipelines.OfStep(t.Steps[i])
		return pipeline != scope.Every && !picked(pipeline)
	}))
}

// allSteps is the event that runs every step of some pipelines, with nothing in between.
func (t *trial) allSteps(picked pipelines) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		events := []stage.Event{stage.Begin(&t.Change.Head)}
		for _, round := range t.rounds(picked) {
			events = append(events, stage.Exec(round...))
		}
		return s.Play(ctx, events...)
	}
}

// stepsOf lists the steps that are run in a pipeline, with those on whole databases.
func (t *trial) stepsOf(pipeline scope.Pipeline) []step.Step {
	var steps []step.Step
	for _, i := range t.Runs {
		if of := t.Pipelines.OfStep(t.Steps[i]); of == pipeline || of == scope.Every {
			steps = append(steps, t.Steps[i])
		}
	}
	return steps
}

// failed reports whether any scenario has had a step of a pipeline refused.
func (t *trial) failed(pipeline scope.Pipeline) bool {
	return (&trace.Trace{Failures: t.Failures}).Failed(t.Steps, t.Pipelines, pipeline)
}

// noteFailures takes over a run's refused steps, but for those that an earlier scenario has shown.
func (t *trial) noteFailures(run *trace.Trace) {
	for _, failure := range run.Failures {
		if !slices.ContainsFunc(t.Failures, func(known trace.Failure) bool { return known.Step == failure.Step }) {
			t.Failures = append(t.Failures, failure)
		}
	}
}
