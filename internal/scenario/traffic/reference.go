package traffic

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// runReferences sends the messages through the base alone and the head alone.
func (t *traffic) runReferences(ctx context.Context, env stage.Env) error {
	env.Progress("sending messages through the base and the head")
	setup := t.setup(env)
	// Consumers have to be waited for, so inserts take their place where those show the same.
	if setup.Streams != nil && !setup.ReadsVirtuals() && t.consumersOnlyParse() {
		direct := setup
		direct.Streams = nil
		// Only a consumer shows what it does with a block that it cannot store.
		if err := t.runEachSide(ctx, env, direct); err != nil || !slices.ContainsFunc(t.stalledAlone(), t.isStream) {
			return err
		}
	}
	return t.runEachSide(ctx, env, setup)
}

func (t *traffic) runEachSide(ctx context.Context, env stage.Env, base stage.Setup) error {
	head := base
	head.Start, head.Side, head.Other = t.Head, &t.change.Source.Head, t.Base
	base.Events, head.Events = []stage.Event{t.reference(messages.Base)}, []stage.Event{t.reference(messages.Head)}
	t.BaseAlone = trace.New()
	jobs := []stage.Job{playInto(&t.HeadAlone, head)}
	if slices.ContainsFunc(t.feeds, func(f messages.Feed) bool { return len(f.InBase) > 0 }) {
		jobs = append(jobs, playInto(&t.BaseAlone, base))
	}
	return env.SideBySide(ctx, jobs...)
}

func playInto(run **trace.Trace, setup stage.Setup) stage.Job {
	return func(ctx context.Context, env stage.Env) (err error) {
		*run, err = play(ctx, env, setup)
		return err
	}
}

// stalledAlone names the inlets that refused some batch in either reference.
func (t *traffic) stalledAlone() []ddl.Name {
	return append(t.BaseAlone.Stalled(), t.HeadAlone.Stalled()...)
}

func (t *traffic) isStream(name ddl.Name) bool {
	o := cmp.Or(t.Head.Get(name), t.Base.Get(name))
	return o != nil && o.Stream != nil
}

// consumersOnlyParse reports whether, on either side alone, each message is read by one table,
// which gives its row to the views or throws.
func (t *traffic) consumersOnlyParse() bool {
	for _, on := range []messages.Side{messages.Base, messages.Head} {
		side := on.Schema(t.change)
		for _, o := range side.Objects() {
			skipsOrPublishes := o.Stream != nil && (messages.Tolerance(o.Stream) > 0 || len(side.Prev(o.Name)) > 0)
			if o.Detached || o.Unrun != "" || skipsOrPublishes {
				return false
			}
		}
		for _, f := range t.feeds {
			hasOneReader := len(f.Tables(on)) == 1 && len(f.Requests(on)) == 1 && f.Requests(on)[0].IsLines()
			if !f.FromClients() && !hasOneReader {
				return false
			}
		}
	}
	return !slices.ContainsFunc(t.Changes, maySkip)
}

// sinks are the tables of a side that the feeds reach.
func (t *traffic) sinks(on messages.Side) []*schema.Object {
	side, reached := on.Schema(t.change), map[ddl.Name]bool{}
	for _, f := range t.feeds {
		for _, inlet := range f.Tables(on) {
			for _, o := range append(side.Downstream(inlet.Name), inlet) {
				reached[o.Name] = true
			}
		}
		// A sink that the head no longer feeds keeps what it got.
		for _, inlet := range f.InBase {
			for _, o := range append(t.Base.Downstream(inlet.Name), inlet) {
				if after := diff.Successor(t.Base, t.Head, o); on == messages.Head && after != nil {
					reached[after.Name] = true
				}
			}
		}
	}
	return lists.Where(side.Objects(), func(o *schema.Object) bool { return o.IsSink() && reached[o.Name] })
}

// reference sends every batch through one side alone, and reads its sinks after each phase.
func (t *traffic) reference(on messages.Side) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		hasConsumers := s.Setup.Streams != nil
		rows := &stage.Growing{Tables: t.sinks(on)}
		if on == messages.Head && hasConsumers {
			taps, err := t.tapChanged(ctx, s)
			if err != nil {
				return err
			}
			rows.Tables = append(rows.Tables, taps...)
		}
		recalled, err := t.newRecall(ctx, s)
		if err != nil {
			return err
		}
		events := []stage.Event{stage.Settle}
		if s.Filled {
			events = append(events, rows.Note(tally.Initial))
		}
		sinks := schema.Names(rows.Tables)
		send := func(label trace.Label, phase *tally.Phase) {
			var batches []stage.Batch
			for _, pipeline := range t.fed {
				own := t.referenceBatches(pipeline, on, phase, hasConsumers)
				batches = append(batches, recalled.unknown(pipeline, label, own, sinks)...)
			}
			if len(batches) > 0 {
				events = append(events, stage.Send(label, batches...), stage.GiveUp, rows.Note(label))
			}
		}
		lacksFull := func(f messages.Feed) bool { return !t.opensWithFull(f) }
		for _, phase := range t.Phases {
			isLast := phase.From == t.Last()
			if isLast && slices.ContainsFunc(t.feeds, lacksFull) {
				send(tally.Full, nil)
			}
			// The base never sees a message in the head's shape.
			if !isLast || on == messages.Head {
				send(tally.BatchLabel(phase.From), &phase)
			}
		}
		if hasConsumers || slices.ContainsFunc(t.feeds, mayVary) {
			send(tally.Again, nil)
		}
		if err := s.Play(ctx, append(events, rows.Read)...); err != nil {
			return err
		}
		recalled.exchange(s.Trace, t.Script, sinks)
		return nil
	}
}

// referenceBatches addresses a pipeline's messages of a phase to one side, or the full batches if there is no phase.
func (t *traffic) referenceBatches(pipeline scope.Pipeline, on messages.Side, phase *tally.Phase, hasConsumers bool) []stage.Batch {
	var batches []stage.Batch
	for i, f := range t.feeds {
		if f.Pipeline != pipeline {
			continue
		}
		lists := [][][]byte{t.Feeds[i].Full}
		if phase != nil {
			lists = t.Feeds[i].Batches[phase.From : phase.To+1]
		}
		if !keepsBlocks(f) {
			lists = [][][]byte{slices.Concat(lists...)}
		}
		for _, list := range lists {
			switch {
			case len(list) == 0 || len(f.Tables(on)) == 0:
			case !f.FromClients() && !hasConsumers:
				bypass := stage.Bypass{Queue: f.Requests(on)[0], Blocks: f.ConsumerBlocks()}
				batches = append(batches, stage.Batch{Inlet: bypass, Messages: list})
			case phase == nil:
				batches = append(batches, f.Batch(on, list, f.BoundaryBlocks(list)))
			default:
				batches = append(batches, f.Batch(on, list, t.blocksOf(f, phase.From, list)))
			}
		}
	}
	return batches
}

func mayVary(f messages.Feed) bool { return f.Views.MayVary }

// keepsBlocks reports whether batches are inserted one by one: a view would sum the rows of several up, or else gets
// each row alone, so that nothing is gained by joining them.
func keepsBlocks(f messages.Feed) bool { return f.FromClients() && f.Mixes }

// tapChanged gives a view to each changed stream table that may skip a message with no error, to count what it parses.
func (t *traffic) tapChanged(ctx context.Context, s *stage.Stage) ([]*schema.Object, error) {
	var taps []*schema.Object
	for _, changed := range t.Changes {
		queue := changed.After
		if !maySkip(changed) || len(t.Head.Next(queue.Name)) == 0 || queue.Stream.Unresolved || queue.Detached {
			continue
		}
		tap := trace.TapName(queue.Name)
		sql := fmt.Sprintf("CREATE MATERIALIZED VIEW %s ENGINE = Memory AS SELECT _topic AS topic FROM %s",
			tap.SQL(), queue.Name.SQL())
		if queue.Stream.Own("handle_error_mode") == "stream" {
			sql += " WHERE empty(ifNull(_error, ''))"
		}
		if err := s.Exec(ctx, source.Statement{SQL: sql}, deploy.Lenient); err != nil {
			// A refusal is chgate's own fault here, and must not pass for the change's.
			return nil, fmt.Errorf("watch %s: %s", queue.Name, err.Error())
		}
		taps = append(taps, &schema.Object{Object: ddl.Object{Name: tap, Columns: []ddl.Column{{Name: "topic", Type: "String"}}}})
	}
	return taps, nil
}

// maySkip reports whether a changed object is a stream table that could pass over a message with no exception.
func maySkip(c diff.Change) bool {
	if c.After == nil || c.After.Stream == nil {
		return false
	}
	if c.Before == nil || c.Before.Stream == nil {
		return true
	}
	before, after := c.Before.Stream, c.After.Stream
	tolerates := after.Own("handle_error_mode") != "" || after.Own("skip_broken_messages") != ""
	hasSettings := len(before.FormatSettings()) > 0 || len(after.FormatSettings()) > 0
	hasSchema := c.Has(diff.FormatSchema) || after.Get(after.SchemaField()) != ""
	return tolerates || hasSettings || hasSchema || before.Format() != after.Format()
}
