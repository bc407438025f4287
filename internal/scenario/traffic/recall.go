package traffic

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// The full batch is most of a reference's cost, since the server plans every view again for each block. What a side makes
// of it does not depend on the steps, so a finer count, another node and a fix all take it from the first run that sent it.

// recall is what one reference need not send, and what it is to leave for later ones.
type recall struct {
	memory *trace.Memory
	known  map[scope.Pipeline]trace.Gains
	// unknown has the keys of the pipelines whose full batch is still to send.
	unknown map[scope.Pipeline]string
}

func (t *traffic) recallFull(ctx context.Context, s *stage.Stage, on messages.Side) (r recall, err error) {
	r = recall{memory: t.memory, known: map[scope.Pipeline]trace.Gains{}, unknown: map[scope.Pipeline]string{}}
	// What the steps have left need not be the head, as on a node that misses some.
	var held *schema.Schema
	for i, f := range t.feeds {
		isDone := r.known[f.Pipeline] != nil || r.unknown[f.Pipeline] != ""
		if isDone || len(t.Feeds[i].Full) == 0 || !t.storesAlikeAtAnyTime(f.Pipeline) {
			continue
		}
		if held == nil {
			if held, err = s.Tables(ctx); err != nil {
				return r, err
			}
		}
		key := s.Server.Requested + t.fullKey(held, f.Pipeline, on)
		if gains := r.memory.Recall(key); gains != nil {
			r.known[f.Pipeline] = gains
		} else {
			r.unknown[f.Pipeline] = key
		}
	}
	return r, nil
}

// storesAlikeAtAnyTime reports whether the rows that a pipeline makes of an insert are the same whatever came before it.
func (t *traffic) storesAlikeAtAnyTime(pipeline scope.Pipeline) bool {
	return !slices.ContainsFunc(t.change.ObjectsIn(pipeline), func(o *schema.Object) bool {
		return o.Stream != nil || o.Kind == ddl.Dictionary || looksUp(o) || o.IsSink() && !o.IsMergeTree()
	})
}

// fullKey spells out what the server holds of a pipeline, and the full batches for one side.
func (t *traffic) fullKey(held *schema.Schema, pipeline scope.Pipeline, on messages.Side) string {
	var key strings.Builder
	fmt.Fprintln(&key, on, t.change.Source.Base.Server.Settings, t.change.Source.Head.Server.Settings)
	for _, o := range held.Objects() {
		if t.Pipelines.Of(o.Name) == pipeline {
			fmt.Fprintln(&key, o.SQL(), o.Detached)
		}
	}
	for i, f := range t.feeds {
		if full := t.Feeds[i].Full; f.Pipeline == pipeline {
			fmt.Fprintf(&key, "%v %v %v %q\n", schema.Names(f.Tables(on)), f.BoundaryBlocks(len(full)), t.mayVary(f), full)
		}
	}
	return key.String()
}

// exchange adds what was known to a finished reference, and keeps what it has shown of the pipelines that refused nothing.
func (r recall) exchange(t *traffic, run *trace.Trace, sinks []*schema.Object) {
	for pipeline, key := range r.unknown {
		isOwn := func(name ddl.Name) bool { return t.Pipelines.Of(name) == pipeline }
		if !slices.ContainsFunc(run.Stalled(), isOwn) {
			own := schema.Filter(sinks, func(o *schema.Object) bool { return isOwn(o.Name) })
			r.memory.Keep(key, tally.GainsOfFull(run, t.Script, schema.Names(own)))
		}
	}
	for _, gains := range r.known {
		run.Recalled = append(run.Recalled, gains)
	}
}
