package trial

import (
	"context"
	"errors"
	"slices"
	"strings"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/stream"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// tryTraffic sends messages through the pipelines that the first scenario has not counted: through the
// base alone, through the head alone, and then between the steps.
func (t *trial) tryTraffic(ctx context.Context) error {
	pending := func(pipeline scope.Pipeline) bool {
		return !t.failed(pipeline) && slices.ContainsFunc(t.feeds, func(f *feed) bool { return f.pipeline == pipeline && !f.counted && f.hasMessages() })
	}
	// What the first scenario leaves of clients' inserts is mostly lost at some step.
	grain := tally.Ends
	if slices.ContainsFunc(t.feeds, func(f *feed) bool { return pending(f.pipeline) && f.channel == "" }) {
		grain = tally.EachBatch
	}
	traffic := t.newTraffic(pending, t.rounds(pending), grain)
	if len(traffic.feeds) == 0 {
		return nil
	}
	if err := twiceIfDisturbed(ctx, traffic.runReferences, traffic.runChange); err != nil {
		return err
	}
	counted := tally.Count(traffic.Traffic)
	if !traffic.isConclusive(counted) {
		// The run with the steps is the same at any grain.
		traffic.Script = tally.NewScript(traffic.Rounds, tally.EachBatch)
		if err := twiceIfDisturbed(ctx, traffic.runReferences); err != nil {
			return err
		}
		counted = tally.Count(traffic.Traffic)
	}
	t.noteFailures(traffic.Changed)
	traffic.record(counted)
	return nil
}

func twiceIfDisturbed(ctx context.Context, runs ...func(context.Context) error) error {
	for _, run := range runs {
		err := run(ctx)
		if errors.Is(err, stage.ErrDisturbed) {
			err = run(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// traffic is the messages of some pipelines, laid out over their steps.
type traffic struct {
	tally.Traffic
	t     *trial
	feeds []*feed
}

func (t *trial) newTraffic(picked pipelines, rounds [][]int, grain tally.Grain) *traffic {
	tr := &traffic{t: t, Traffic: tally.Traffic{Changes: t.Changes, Steps: t.Steps, Pipelines: t.Pipelines, RowsWithoutTraffic: t.control, Script: tally.NewScript(rounds, grain)}}
	tr.update(picked)
	return tr
}

// update lays out the feeds of some pipelines, as far as they have been built.
func (tr *traffic) update(picked pipelines) {
	tr.feeds, tr.Feeds = nil, nil
	fed := map[scope.Pipeline]bool{}
	for _, f := range tr.t.feeds {
		if picked(f.pipeline) && f.hasMessages() {
			tr.feeds, tr.Feeds, fed[f.pipeline] = append(tr.feeds, f), append(tr.Feeds, tr.t.layOut(f, tr.Rounds)), true
		}
	}
	isFed := func(pipeline scope.Pipeline) bool { return fed[pipeline] }
	tr.Base, tr.Head = tr.t.only(tr.t.Base, isFed), tr.t.only(tr.t.Head, isFed)
}

// isConclusive is false where rows are missing or inserts refused, and the phases are too coarse to say at which step.
func (tr *traffic) isConclusive(counted tally.Evidence) bool {
	inDoubt := func(trip tally.Trip) bool { return trip.Lost > 0 && !trip.Stalled || trip.Refused }
	return len(tr.Phases) == tr.Last()+1 || !slices.ContainsFunc(counted.Trips, inDoubt)
}

// scenario starts from the base, with live consumers if any message needs them.
func (tr *traffic) scenario() stage.Scenario {
	t := tr.t
	scenario := stage.Scenario{Start: tr.Base, Side: &t.Change.Base, Other: tr.Head, Steps: t.Steps, Pipelines: t.Pipelines}
	if slices.ContainsFunc(tr.Feeds, func(f *tally.Feed) bool { return !f.FromClients() }) {
		scenario.Streams = &stage.Streams{Stock: t.Stock, OneByOne: func(table *stream.Table) bool { return t.aggregates(t.Pipelines.Of(table.Name)) }}
	}
	return scenario
}

// runChange sends the messages between the steps.
func (tr *traffic) runChange(ctx context.Context) (err error) {
	tr.t.Progress("running the change under traffic")
	scenario := tr.scenario()
	if scenario.Streams != nil {
		scenario.Streams.Transports = tr.realFiles()
	}
	scenario.Events = []stage.Event{tr.underway(stage.Exec)}
	tr.Changed, err = stage.Run(ctx, tr.t.server, scenario)
	return err
}

// underway runs each round of steps at the worst moment: with a batch stored just before it, and another sent just after.
func (tr *traffic) underway(exec func(round ...int) stage.Event) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		var events []stage.Event
		fill := tr.t.fillNewLookups()
		for batch := range tr.Last() + 1 {
			if batch == 1 {
				events = append(events, stage.Begin(&tr.t.Change.Head))
			}
			if batch > 0 && batch < tr.Last() {
				events = append(events, exec(tr.Rounds[batch-1]...), fill)
			}
			if batch < tr.Last() {
				events = append(events, stage.Settle)
			}
			var batches []stage.Batch
			for i, f := range tr.feeds {
				from, messages := tr.t.senderOf(batch, tr.Last()), tr.Feeds[i].Batches[batch]
				next := tr.t.batch(f, from, messages, batch < tr.Last() || len(messages) <= maxRowByRow)
				// Clients that are deployed early must lose no rows either.
				if f.channel == "" && from == oldClients && len(f.inHead) > 0 {
					next.Otherwise = new(tr.t.batch(f, newClients, messages, true))
				}
				batches = append(batches, next)
			}
			if events = append(events, stage.Send(tally.BatchLabel(batch), batches...)); batch >= len(tr.Rounds) {
				events = append(events, stage.GiveUp)
			}
		}
		return s.Play(ctx, append(events, stage.Read(tally.Final, tr.sinks(headSide)))...)
	}
}

// addLastBatch completes a run whose clients' last batch was built after it. The head's reference
// has sent that batch through the very tables that the steps left.
func (tr *traffic) addLastBatch() {
	final, last := tr.Changed.Readings[tally.Final], tally.BatchLabel(tr.Last())
	tr.Changed.Stalls[last] = tr.HeadAlone.Stalls[last]
	for name, added := range tr.AddedByLastBatch() {
		added.Rows = append(added.Rows, final[name].Rows...)
		added.Unread += final[name].Unread
		final[name] = added
	}
}

// realFiles picks the channels that are read with their real engine. FileLog and S3Queue report no
// exceptions and cannot take one message a block, so a pipeline that needs either keeps its stand-in.
func (tr *traffic) realFiles() map[string]adapt.Transport {
	t, stalled := tr.t, map[scope.Pipeline]bool{}
	for _, reference := range []*trace.Trace{tr.BaseAlone, tr.HeadAlone} {
		for _, stalls := range reference.Stalls {
			for name := range stalls {
				stalled[t.Pipelines.Of(name)] = true
			}
		}
	}
	transports := map[string]adapt.Transport{}
	for _, o := range slices.Concat(tr.Base.Streams(), tr.Head.Streams()) {
		transport, pipeline := t.server.Target.TransportOf(o.Stream), t.Pipelines.Of(o.Name)
		fits := transport == adapt.Bucket || transport == adapt.Folder && !strings.Contains(o.Stream.Format(), "WithNames")
		for _, s := range o.Stream.Sources() {
			if fits && !stalled[pipeline] && !t.aggregates(pipeline) {
				transports[adapt.Channel(o.Stream, s)] = transport
			} else if o.Stream.Engine.Name() != stream.Kafka && !slices.Contains(t.StandIns, o.Name) {
				t.StandIns = append(t.StandIns, o.Name)
			}
		}
	}
	return transports
}

// aggregates reports whether any view of a pipeline, on either side, combines the rows of a block.
func (t *trial) aggregates(pipeline scope.Pipeline) bool {
	return slices.ContainsFunc(slices.Concat(t.Base.Objects(), t.Head.Objects()), func(o *schema.Object) bool {
		return o.Kind == ddl.MaterializedView && o.Refresh == "" && t.Pipelines.Of(o.Name) == pipeline && o.View.PerBlock()
	})
}

// record takes over what was counted, and notes the objects that messages went through.
func (tr *traffic) record(counted tally.Evidence) {
	t := tr.t
	t.excuse(&counted)
	t.Add(counted)
	for _, trip := range counted.Trips {
		if trip.HeldRows {
			t.note(report.TriedRows, trip.Sink)
		}
	}
	for i, f := range tr.feeds {
		f.counted = true
		for side, inlets := range map[*schema.Schema][]ddl.Name{tr.Base: tr.Feeds[i].InBase, tr.Head: tr.Feeds[i].InHead} {
			for _, inlet := range inlets {
				if !t.failed(f.pipeline) && !slices.ContainsFunc(counted.Unreached, func(u tally.Unreached) bool { return u.Queue == inlet && u.Sink == ddl.Name{} }) {
					t.noteRoutes(side, inlet, counted.Unreached)
				}
			}
		}
	}
}

// noteRoutes covers an inlet, what its rows pass on their way, and what those objects look up.
func (t *trial) noteRoutes(side *schema.Schema, inlet ddl.Name, unreached []tally.Unreached) {
	t.note(report.TriedTraffic, inlet)
	for _, o := range append(side.Downstream(inlet), side.Get(inlet)) {
		if o != nil && !slices.ContainsFunc(unreached, func(u tally.Unreached) bool { return u.Sink == o.Name || u.Sink == o.Target && u.Sink != ddl.Name{} }) {
			t.note(report.TriedTraffic, o.Name)
			for _, need := range side.Needs(o) {
				if need.Kind != ddl.Table {
					t.note(report.TriedTraffic, need.Name)
				}
			}
		}
	}
}
