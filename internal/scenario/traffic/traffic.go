// Package traffic sends messages and inserts between the steps of a change, and counts what reaches each sink.
// What should arrive comes from two references, which get the same messages: the base alone, and the head alone.
//
// Each round of steps runs at its worst moment, with one batch stored just before it and another sent just after.
// No result depends on timing: a batch is awaited until every consumer has committed it, or has thrown on it twice.
package traffic

import (
	"context"
	"errors"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/scope"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/rows/trace"
	"chgate/internal/scenario/coverage"
	"chgate/internal/scenario/messages"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// Run counts the pipelines that the first run of the steps has not. Its result includes what that run counted.
func Run(ctx context.Context, env stage.Env, c *change.Change, set messages.Set, early Early) (Evidence, coverage.Coverage, error) {
	var evidence Evidence
	evidence.Add(tally.Evidence{Stalls: set.Stalls, Unreached: set.Unreached})
	evidence.Add(early.counted)

	isPending := func(f messages.Feed) bool { return !early.done[f.Pipeline] && len(c.ObjectsIn(f.Pipeline)) > 0 }
	t := newTraffic(env, c, set, isPending)
	if len(t.feeds) == 0 {
		return evidence, early.covered, nil
	}
	// Where clients' inserts are left to count, the first run has mostly seen some lost, and the step must be found.
	grain := tally.Ends
	if slices.ContainsFunc(t.feeds, messages.Feed.FromClients) {
		grain = tally.EachBatch
	}
	t.layOut(tally.NewScript(t.change.Rounds(), grain))
	t.RowsWithoutTraffic = early.rowsWithoutTraffic

	if err := t.runAll(ctx, env); err != nil {
		return Evidence{}, coverage.Coverage{}, err
	}
	counted := tally.Count(t.Traffic)
	if !t.isConclusive(counted) {
		// The run with the steps is the same at any grain.
		t.Script = tally.NewScript(t.Rounds, tally.EachBatch)
		if err := t.runReferences(ctx, env); err != nil {
			return Evidence{}, coverage.Coverage{}, err
		}
		counted = tally.Count(t.Traffic)
	}
	counted, covered := t.conclude(counted)
	evidence.Add(counted)
	evidence.StandIns, evidence.Refused = t.standIns, t.Changed.Failures
	covered.Gaps = append(covered.Gaps, evidence.correctForRealEngines(t.change)...)
	return evidence, coverage.Union(early.covered, covered), nil
}

// traffic is the messages of some pipelines, laid out over their steps, and the traces of the runs that got them.
type traffic struct {
	tally.Traffic
	// change has only the pipelines of the feeds, and lacks their bystanders.
	change     *change.Change
	bystanders []ddl.Name
	set        messages.Set
	memory     *trace.Memory
	// feeds are the picked ones of the set, and fed their pipelines. Traffic.Feeds has their batches, in the same order.
	feeds []messages.Feed
	fed   []scope.Pipeline
	// standIns are the stream tables that a Kafka table stands in for in the run with the steps.
	standIns []ddl.Name
}

func newTraffic(env stage.Env, c *change.Change, set messages.Set, picks func(messages.Feed) bool) *traffic {
	t, fed := &traffic{set: set, memory: env.Memory}, map[scope.Pipeline]bool{}
	for _, f := range set.Feeds {
		if !picks(f) {
			continue
		}
		if !fed[f.Pipeline] {
			t.fed, t.bystanders = append(t.fed, f.Pipeline), append(t.bystanders, f.Views.Bystanders...)
		}
		t.feeds, fed[f.Pipeline] = append(t.feeds, f), true
	}
	t.change = c.Only(func(pipeline scope.Pipeline) bool { return fed[pipeline] }).Without(t.bystanders)
	t.Base, t.Head, t.Changes, t.Steps, t.Pipelines = t.change.Base, t.change.Head, t.change.Diff, c.Steps, c.Pipelines
	return t
}

// isConclusive is false where rows are missing or inserts refused, and the phases are too coarse to say at which step.
func (t *traffic) isConclusive(counted tally.Evidence) bool {
	inDoubt := func(trip tally.Trip) bool { return trip.Lost > 0 && !trip.Stalled || trip.Refused }
	return len(t.Phases) == t.Last()+1 || !slices.ContainsFunc(counted.Trips, inDoubt)
}

// setup starts from the base, with live consumers if any message needs them.
func (t *traffic) setup(env stage.Env) stage.Setup {
	setup, aggregating := stage.FromBase(t.change), map[scope.Pipeline]bool{}
	for _, f := range t.feeds {
		aggregating[f.Pipeline] = aggregating[f.Pipeline] || f.Mixes
		if !f.FromClients() {
			oneByOne := func(table *stream.Table) bool { return aggregating[t.Pipelines.Of(table.Name)] }
			setup.Streams = &stage.Streams{Stock: env.Stock, OneByOne: oneByOne}
		}
	}
	return setup
}

// play is stage.Run. It tries once more if a consumer group rebalanced by itself.
func play(ctx context.Context, env stage.Env, setup stage.Setup) (*trace.Trace, error) {
	run, err := stage.Run(ctx, env.Host, setup)
	if errors.Is(err, stage.ErrDisturbed) {
		return stage.Run(ctx, env.Host, setup)
	}
	return run, err
}

// runAll makes the references, and the run that sends the messages between the steps.
func (t *traffic) runAll(ctx context.Context, env stage.Env) error {
	setup := t.setup(env)
	setup.Events = []stage.Event{t.underway(stage.Exec)}
	runChange := func(ctx context.Context, env stage.Env) (err error) {
		env.Progress("running the change under traffic")
		t.Changed, err = play(ctx, env, setup)
		return err
	}
	if setup.Streams != nil {
		setup.Streams.Transports, t.standIns = t.transports(env.Host.Target, nil)
	}
	if setup.Streams == nil || len(setup.Streams.Transports) == 0 {
		return env.SideBySide(ctx, runChange, t.runReferences)
	}
	// The references show which tables cannot run with their real engine.
	if err := t.runReferences(ctx, env); err != nil {
		return err
	}
	setup.Streams.Transports, t.standIns = t.transports(env.Host.Target, t.stalledAlone())
	return runChange(ctx, env)
}

// underway sends the opening batch, runs each round of steps with a batch after it, and ends with the head's batch.
func (t *traffic) underway(exec func(round ...int) stage.Event) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		send := func(batch int) stage.Event {
			events := []stage.Event{stage.Send(tally.BatchLabel(batch), t.batchesAt(batch)...)}
			if batch >= len(t.Rounds) {
				// No step is left that could free a stuck table.
				events = append(events, stage.GiveUp)
			}
			return func(ctx context.Context, s *stage.Stage) error { return s.Play(ctx, events...) }
		}
		events := []stage.Event{stage.Settle, send(0), stage.Begin(&t.change.Source.Head)}
		fillLookups := fillAsCreated(t.set.NewLookups)
		for i, round := range t.Rounds {
			events = append(events, exec(round...), fillLookups, stage.Settle, send(i+1))
		}
		return s.Play(ctx, append(events, send(t.Last()), stage.Read(tally.Final, t.sinks(messages.Head)))...)
	}
}

// batchesAt addresses each feed's messages for one moment of the run with the steps.
func (t *traffic) batchesAt(batch int) []stage.Batch {
	from := messages.Base
	// Clients that were stopped come back with the head's names.
	if batch == t.Last() || batch == len(t.Rounds) && t.change.Source.Policy.WritersPaused {
		from = messages.Head
	}
	var batches []stage.Batch
	for i, f := range t.feeds {
		sent := t.Feeds[i].Batches[batch]
		blocks := t.blocksOf(f, batch, sent)
		next := f.Batch(from, sent, blocks)
		// Clients that are deployed early must lose no rows either.
		if f.FromClients() && from == messages.Base && len(f.InHead) > 0 {
			next.Otherwise = new(f.Batch(messages.Head, sent, blocks))
		}
		batches = append(batches, next)
	}
	return batches
}

// blocksOf says how clients insert one of the batches. Only a long last one has boundary values.
func (t *traffic) blocksOf(f messages.Feed, batch int, sent [][]byte) stage.Blocks {
	if batch == t.Last() && len(sent) > messages.MaxRowByRow {
		return messages.OneBlock
	}
	return f.OrdinaryBlocks()
}

// fillAsCreated gives an event to play after each round. It fills a look-up table as soon as a step has created it.
func fillAsCreated(pending []source.Statement) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		var later []source.Statement
		for _, insert := range pending {
			if !s.Holds(ddl.Parse(insert.SQL, insert.Database).Name()) {
				later = append(later, insert)
			} else if err := refusal.Ignore(s.Exec(ctx, insert, deploy.Lenient)); err != nil {
				return err
			}
		}
		pending = later
		return nil
	}
}
