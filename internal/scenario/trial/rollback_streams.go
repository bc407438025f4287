package trial

import (
	"context"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
)

// Reversal is a way back as a change of its own, which starts from the head, and what traffic showed of it.
type Reversal struct {
	Input
	Evidence
}

// reroutesStream reports whether a step makes, drops, pauses or renames something in a pipeline in which the base reads a stream.
func (u undoing) reroutesStream(index int) bool {
	s := u.Steps[index]
	isRead := slices.ContainsFunc(u.Base.Streams(), func(o *schema.Object) bool { return u.Pipelines.Of(o.Name) == u.Pipelines.OfStep(s) })
	return isRead && s.Does(step.Creates, step.Drops, step.Detaches, step.Renames)
}

// underTraffic rehearses the way back of the pipelines that read streams, as it would a change from migrated to undone.
func (u undoing) underTraffic(ctx context.Context, migrated, undone *schema.Schema, sound pipelines) (*Reversal, error) {
	rerouted := u.pipelinesOf(slices.DeleteFunc(slices.Clone(u.downs), func(i int) bool { return !u.reroutesStream(i) }))
	picked := func(pipeline scope.Pipeline) bool { return rerouted(pipeline) && sound(pipeline) }
	// A rollback leaves the server's configuration as the head has it.
	change := &source.Change{Base: u.Change.Head, Head: u.Change.Head, Policy: u.Change.Policy}
	back := &trial{server: u.server, Input: Input{
		Change: change, Base: withoutRenames(u.only(migrated, picked)), Head: u.only(undone, picked), Steps: u.Steps, Runs: u.within(picked, u.downs),
		Pipelines: u.Pipelines, Still: map[scope.Pipeline]bool{}, Progress: func(string) {}, Stock: u.Stock,
	}}
	for _, queue := range back.Base.Streams() {
		if u.Still[u.forward.Of(queue.Name)] {
			back.Still[u.Pipelines.Of(queue.Name)] = true
		}
	}
	var err error
	if back.Changes, err = u.differences(ctx, back.Base, back.Head); err != nil {
		return nil, err
	}
	for _, scenario := range []func(context.Context) error{back.trySteps, back.tryTraffic} {
		if err := scenario(ctx); err != nil {
			return nil, err
		}
	}
	return &Reversal{Input: back.Input, Evidence: back.Evidence}, nil
}
