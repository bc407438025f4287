package traffic

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// The references are most of a rehearsal's cost, since the server plans every view again for each block. What a side makes
// of a batch does not depend on the steps, so a finer count, another node and a fix all take it from the first run that sent it.

// recall spares one reference the batches that an earlier one has sent, and keeps its own for later ones.
type recall struct {
	memory    *trace.Memory
	pipelines *scope.Pipelines
	// held has a digest of what the server holds, for each pipeline whose batches may be recalled.
	held  map[scope.Pipeline][]byte
	known map[trace.Label]compare.Snapshot
	sent  []sending
}

// sending is one pipeline's batches at one moment of a reference.
type sending struct {
	pipeline scope.Pipeline
	label    trace.Label
	key      trace.Key
}

func (t *traffic) newRecall(ctx context.Context, s *stage.Stage) (*recall, error) {
	r := &recall{
		memory: t.memory, pipelines: t.Pipelines,
		held: map[scope.Pipeline][]byte{}, known: map[trace.Label]compare.Snapshot{},
	}
	recallable := lists.Where(t.fed, t.storesAlikeAtAnyTime)
	if len(recallable) == 0 {
		return r, nil
	}
	// What the steps have left need not be the head, as on a node that misses some.
	held, err := s.Tables(ctx)
	if err != nil {
		return nil, err
	}
	for _, pipeline := range recallable {
		digest := sha256.New()
		fmt.Fprintln(digest, s.Server.Requested, t.change.Source.Base.Server.Settings, t.change.Source.Head.Server.Settings)
		for _, o := range held.Objects() {
			if t.Pipelines.Of(o.Name) == pipeline {
				fmt.Fprintln(digest, o.SQL(), o.Detached)
			}
		}
		r.held[pipeline] = digest.Sum(nil)
	}
	return r, nil
}

// storesAlikeAtAnyTime reports whether the rows that a pipeline makes of an insert are the same whatever came before it.
func (t *traffic) storesAlikeAtAnyTime(pipeline scope.Pipeline) bool {
	return !slices.ContainsFunc(t.change.ObjectsIn(pipeline), func(o *schema.Object) bool {
		return o.Stream != nil || o.Kind == ddl.Dictionary || o.LooksUp() || o.IsSink() && !o.IsMergeTree()
	})
}

// unknown gives back a pipeline's batches, unless it is known what they store in these sinks.
func (r *recall) unknown(pipeline scope.Pipeline, label trace.Label, batches []stage.Batch, sinks []ddl.Name) []stage.Batch {
	if r.held[pipeline] == nil || len(batches) == 0 {
		return batches
	}
	digest := sha256.New()
	// A batch is sent again to see what differs, so the first time cannot stand for the second.
	fmt.Fprintf(digest, "%x %t %v\n", r.held[pipeline], label == tally.Again, r.own(pipeline, sinks))
	for _, b := range batches {
		fmt.Fprintf(digest, "%v %q\n", b.Inlet, b.Messages)
	}
	key := trace.Key(digest.Sum(nil))
	gains, isKnown := r.memory.Recall(key)
	if !isKnown {
		r.sent = append(r.sent, sending{pipeline, label, key})
		return batches
	}
	if r.known[label] == nil {
		r.known[label] = compare.Snapshot{}
	}
	maps.Copy(r.known[label], gains)
	return nil
}

func (r *recall) own(pipeline scope.Pipeline, tables []ddl.Name) []ddl.Name {
	return lists.Where(tables, func(name ddl.Name) bool { return r.pipelines.Of(name) == pipeline })
}

// exchange adds what was known to a finished reference, and keeps what it has shown of the pipelines that refused nothing.
func (r *recall) exchange(run *trace.Trace, script tally.Script, sinks []ddl.Name) {
	for _, s := range r.sent {
		if len(r.own(s.pipeline, run.Stalled())) == 0 {
			r.memory.Keep(s.key, tally.Gains(run, script, s.label, r.own(s.pipeline, sinks)))
		}
	}
	run.Recalled = r.known
}
