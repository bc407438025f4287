package trial

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// side is the base or the head.
type side bool

const baseSide, headSide side = false, true

// pick gives the one of two things that belongs to a side.
func pick[T any](s side, base, head T) T {
	if s == headSide {
		return head
	}
	return base
}

// sinks are the tables of a side that the feeds reach.
func (tr *traffic) sinks(on side) []*schema.Object {
	model, reached := pick(on, tr.Base, tr.Head), map[ddl.Name]bool{}
	for _, f := range tr.Feeds {
		for _, inlet := range pick(on, f.InBase, f.InHead) {
			reached[inlet] = true
			for _, o := range model.Downstream(inlet) {
				reached[o.Name] = true
			}
		}
		// A sink that the head no longer feeds keeps what it got.
		for _, inlet := range f.InBase {
			for _, o := range append(tr.Base.Downstream(inlet), tr.Base.Get(inlet)) {
				if after := diff.Successor(tr.Base, tr.Head, o); on == headSide && after != nil {
					reached[after.Name] = true
				}
			}
		}
	}
	return schema.Filter(model.Objects(), func(o *schema.Object) bool { return o.IsSink() && reached[o.Name] })
}

// runReferences sends the messages through the base alone and the head alone.
func (tr *traffic) runReferences(ctx context.Context) error {
	tr.t.Progress("sending messages through the base and the head")
	if done, err := tr.bypassBroker(ctx, tr.scenario()); done || err != nil {
		return err
	}
	return tr.runEachSide(ctx, tr.scenario())
}

func (tr *traffic) runEachSide(ctx context.Context, base stage.Scenario) (err error) {
	head := base
	head.Start, head.Side, head.Other = tr.Head, &tr.t.Change.Head, tr.Base
	base.Events, head.Events = []stage.Event{tr.reference(baseSide)}, []stage.Event{tr.reference(headSide)}
	if tr.BaseAlone = trace.New(); slices.ContainsFunc(tr.Feeds, func(f *tally.Feed) bool { return len(f.InBase) > 0 }) {
		if tr.BaseAlone, err = stage.Run(ctx, tr.t.server, base); err != nil {
			return err
		}
	}
	tr.HeadAlone, err = stage.Run(ctx, tr.t.server, head)
	return err
}

// reference sends every batch through one side alone, and reads its sinks after each phase.
func (tr *traffic) reference(on side) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		sinks := tr.sinks(on)
		if on == headSide && s.Scenario.Streams != nil {
			taps, err := tr.tapChanged(ctx, s)
			if err != nil {
				return err
			}
			sinks = append(sinks, taps...)
		}
		events, rows := []stage.Event{stage.Settle}, &stage.Growing{Tables: sinks}
		if s.Filled {
			events = append(events, rows.Note(tally.Initial))
		}
		send := func(label trace.Label, sent func(*tally.Feed) [][][]byte) {
			var batches []stage.Batch
			for i, f := range tr.feeds {
				lists := sent(tr.Feeds[i])
				if !tr.t.keepsBlocks(f) {
					lists = [][][]byte{slices.Concat(lists...)}
				}
				for _, list := range lists {
					switch {
					case len(list) == 0 || len(pick(on, f.inBase, f.inHead)) == 0:
					case f.channel != "" && s.Scenario.Streams == nil:
						bypass := stage.Bypass{Queue: pick(on, f.orders, f.headOrders)[0].request, RowByRow: tr.t.aggregates(f.pipeline)}
						batches = append(batches, stage.Batch{Inlet: bypass, Messages: list})
					default:
						ordinary := label != tally.Full && label != tally.Again && (label != tally.BatchLabel(tr.Last()) || len(list) <= maxRowByRow)
						batches = append(batches, tr.t.batch(f, pick(on, oldClients, newClients), list, ordinary))
					}
				}
			}
			if len(batches) > 0 {
				events = append(events, stage.Send(label, batches...), stage.GiveUp, rows.Note(label))
			}
		}
		full := func(f *tally.Feed) [][][]byte { return [][][]byte{f.Full} }
		for _, p := range tr.Phases {
			if p.From == tr.Last() && slices.ContainsFunc(tr.feeds, func(f *feed) bool { return !tr.t.opensWithFull(f) }) {
				send(tally.Full, full)
			}
			// The base never sees a message in the head's shape.
			if p.From < tr.Last() || on == headSide {
				send(tally.BatchLabel(p.From), func(f *tally.Feed) [][][]byte { return f.Batches[p.From : p.To+1] })
			}
		}
		if s.Scenario.Streams != nil || slices.ContainsFunc(tr.feeds, func(f *feed) bool { return tr.t.mayVary(f.pipeline) }) {
			send(tally.Again, full)
		}
		return s.Play(ctx, append(events, rows.Read)...)
	}
}

// varying matches the functions whose result differs from call to call, but for those that the sandbox freezes.
var varying = regexp.MustCompile(`(?i)\b(generate|rand|fuzz|shuffle|\w+(Shuffle|Sample)|rowNumber|block|uptime|\w*queryID|\w*queryStartTime|dictGet|joinGet)\w*\(`)

// mayVary reports whether the same inserts could store other values the second time.
func (t *trial) mayVary(pipeline scope.Pipeline) bool {
	return slices.ContainsFunc(slices.Concat(t.Base.Objects(), t.Head.Objects()), func(o *schema.Object) bool {
		looksUp := o.Kind == ddl.MaterializedView && (!o.View.Known() || len(o.View.Lookups) > 0)
		return t.Pipelines.Of(o.Name) == pipeline && (looksUp || varying.MatchString(o.SQL()))
	})
}

// tapChanged counts what each changed stream table parses, since it may skip a message with no error.
func (tr *traffic) tapChanged(ctx context.Context, s *stage.Stage) ([]*schema.Object, error) {
	var taps []*schema.Object
	for _, c := range tr.Changes {
		queue := tr.Head.Get(c.Name())
		if queue == nil || queue.Stream == nil || !maySkip(c) || len(tr.Head.Next(queue.Name)) == 0 || queue.Stream.Unresolved || queue.Detached {
			continue
		}
		tap := trace.TapName(queue.Name)
		sql := fmt.Sprintf("CREATE MATERIALIZED VIEW %s ENGINE = Memory AS SELECT _topic AS topic FROM %s", tap.SQL(), queue.Name.SQL())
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

// maySkip reports whether a changed stream table could pass over a message with no exception.
func maySkip(c diff.Change) bool {
	t := c.After.Stream
	tolerant := t.Own("handle_error_mode") != "" || t.Own("skip_broken_messages") != "" || len(t.FormatSettings()) > 0
	return tolerant || c.Before == nil || c.Before.Stream == nil || c.Has(diff.FormatSchema) || t.Get(t.SchemaField()) != "" ||
		c.Before.Stream.Format() != t.Format() || len(c.Before.Stream.FormatSettings()) > 0
}
