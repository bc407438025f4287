package traffic

import (
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/rows/tally"
	"chgate/internal/scenario/messages"
	"chgate/internal/sql/ddl"
)

// layOut gives each feed's batches their places among the rounds of a script.
func (t *traffic) layOut(script tally.Script) {
	t.Script = script
	for _, f := range t.feeds {
		laid := &tally.Feed{
			Channel: f.Channel, InBase: schema.Names(f.InBase), InHead: schema.Names(f.InHead),
			Full: fullBatch(f), Broken: f.Broken, Sampled: f.Sampled, Batches: make([][][]byte, t.Last()+1),
		}
		for batch := range min(t.Last(), len(f.Ordinary)) {
			if !f.FromClients() || t.clientsWrite(f, batch) {
				laid.Batches[batch] = f.Ordinary[batch]
			}
		}
		if t.opensWithFull(f) {
			laid.Batches[0] = f.Full
		}
		laid.Batches[t.Last()] = f.Last
		t.Feeds = append(t.Feeds, laid)
	}
}

// fullBatch is the messages on which the references' values are compared.
func fullBatch(f messages.Feed) [][]byte {
	const half = messages.MaxRowByRow / 2
	switch {
	case f.FromClients() && len(f.Full) > messages.MaxRowByRow && f.Views.Regroup:
		// The two sides can be compared only row by row. The first rows are ordinary, and the last are at the edges.
		return slices.Concat(f.Full[:half], f.Full[len(f.Full)-half:])
	case len(f.Full) == 0 && f.Views.MayVary:
		// A new table has only its last batch by which to tell the columns that vary.
		return f.Last
	}
	return f.Full
}

// opensWithFull reports whether the batch before the first step is the full one. Boundary values
// would trip a step that copies or converts rows, which is for the scenario on stored rows to try.
func (t *traffic) opensWithFull(f messages.Feed) bool {
	return !f.FromClients() && !movesRows(t.change, f.Pipeline)
}

// clientsWrite reports whether the base's clients insert a batch. They do before the first step and after the
// last. In between they do after each step that bears on them, unless they have been stopped.
func (t *traffic) clientsWrite(f messages.Feed, batch int) bool {
	if batch == 0 || batch == len(t.Rounds) {
		return true
	}
	c := t.change
	anyStep := func(rounds [][]int, match func(step.Step) bool) bool {
		own := c.Within(func(pipeline scope.Pipeline) bool { return pipeline == f.Pipeline }, slices.Concat(rounds...))
		return slices.ContainsFunc(c.StepsAt(own), match)
	}
	tables := schema.Names(slices.Concat(f.InBase, f.InHead))
	stopsThem := func(st step.Step) bool {
		return slices.ContainsFunc(tables, func(table ddl.Name) bool { return slices.Contains(st.Stops, table) })
	}
	areStopped := c.Source.Policy.WritersPaused || anyStep(t.Rounds[:batch], stopsThem) && anyStep(t.Rounds[batch:], stopsThem)
	bearsOnThem := func(st step.Step) bool { return mayAlterInserts(st) && f.IsAffectedBy(c, st) }
	return !areStopped && anyStep(t.Rounds[batch-1:batch], bearsOnThem)
}

// mayAlterInserts is false for a step that only sets comments, or writes stored parts again.
func mayAlterInserts(st step.Step) bool {
	return len(st.Effects) == 0 || slices.ContainsFunc(st.Effects, func(e step.Effect) bool {
		return e.Kind != step.Rewrites && !e.Action.Comments()
	})
}

// movesRows reports whether a pipeline's steps delete, change or copy rows, or give a table that holds some another name.
func movesRows(c *change.Change, pipeline scope.Pipeline) bool {
	for _, st := range c.StepsIn(pipeline) {
		if st.Does(step.DeletesRows, step.Overwrites, step.Copies) {
			return true
		}
		for _, e := range st.With(step.Drops, step.Renames) {
			if o := c.Base.Get(e.Object); o != nil && (o.Stores() || o.Kind == ddl.Database) {
				return true
			}
		}
		// A column that is dropped and added again has lost its values.
		for _, e := range st.With(step.DropsColumn) {
			if table := c.Head.Get(e.Object); table != nil {
				if _, comesBack := table.Column(e.Column); comesBack {
					return true
				}
			}
		}
	}
	return false
}
