package trial

import (
	"encoding/json"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/tally"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
)

// clientOrders asks for the rows of each table that clients write to, where a step can bear on them.
func (t *trial) clientOrders(on side) []*order {
	var orders []*order
	add := func(f *feed, table *schema.Object) {
		samples, places := t.samples(on, table.Name.String(), table.Name.Object)
		orders = append(orders, &order{feed: f, table: table, places: places, request: generate.Queue{Format: "JSONEachRow", Samples: samples}})
	}
	for _, f := range t.feeds {
		if on == headSide && f.channel == "" && len(f.inHead) > 0 && t.canSend(f.pipeline, on) && t.needsHeadShape(f) {
			add(f, f.inHead[0])
		}
	}
	for _, table := range pick(on, t.Base, t.Head).Inlets() {
		if !t.hasClients(table, on) {
			continue
		}
		f := &feed{pipeline: t.Pipelines.Of(table.Name), inHead: []*schema.Object{table}}
		if on == baseSide {
			f.inBase, f.inHead = f.inHead, nil
			if after := diff.Successor(t.Base, t.Head, table); after != nil && after.TakesInserts() {
				f.inHead = []*schema.Object{after}
			}
		}
		if slices.ContainsFunc(t.stepsOf(f.pipeline), func(st step.Step) bool { return t.bearsOn(st, f) }) {
			t.feeds = append(t.feeds, f)
			add(f, table)
		}
	}
	return orders
}

// hasClients reports whether an inlet of a side starts a feed. A table that has just lost its view has not gained clients.
func (t *trial) hasClients(table *schema.Object, on side) bool {
	if plan.IsOwn(table) || table.Detached || !t.canSend(t.Pipelines.Of(table.Name), on) {
		return false
	}
	if on == baseSide {
		return !t.Survey.NeverInserted(table.Name)
	}
	before := diff.Predecessor(t.Base, t.Head, table)
	return before == nil || !before.TakesInserts()
}

// needsHeadShape reports whether the head's clients can send something that the base's cannot.
func (t *trial) needsHeadShape(f *feed) bool {
	return slices.ContainsFunc(t.Changes, func(c diff.Change) bool {
		return c.After == f.inHead[0] && c.Has(diff.ColumnAdded, diff.ColumnType, diff.ColumnRenamed, diff.ColumnDropped, diff.Renamed)
	}) || t.hasNewLookup(f.inHead[0])
}

// bearsOn reports whether a step can change what becomes of a client's rows.
func (t *trial) bearsOn(st step.Step, f *feed) bool {
	var route []ddl.Name
	for side, inlets := range map[*schema.Schema][]*schema.Object{t.Base: f.inBase, t.Head: f.inHead} {
		for _, inlet := range inlets {
			for _, o := range append(side.Downstream(inlet.Name), inlet) {
				route = append(route, o.Name)
				if o.Kind == ddl.MaterializedView || o == inlet {
					route = append(route, schema.Names(schema.Filter(side.Needs(o), func(need *schema.Object) bool { return need.Kind != ddl.Database }))...)
				}
			}
		}
	}
	// A table that neither side has is a scaffold, which may be part of any route for a while.
	scaffold := t.Base.Get(st.Object) == nil && t.Head.Get(st.Object) == nil && st.Does(step.Drops, step.Renames, step.Copies)
	copiesFrom := (st.Does(step.Copies) || t.Head.Get(st.Object) == nil) && slices.ContainsFunc(st.Mentions(), func(name ddl.Name) bool { return slices.Contains(route, name) })
	return scaffold || copiesFrom || slices.ContainsFunc(route, st.ActsOn)
}

// opensWithFull reports whether the batch before the first step is the full one. Boundary values
// would trip a step that copies or converts rows, which is for the scenario on stored rows to try.
func (t *trial) opensWithFull(f *feed) bool { return f.channel != "" && !t.movesRows(f.pipeline) }

// layOut gives a feed's batches their places among some rounds.
func (t *trial) layOut(f *feed, rounds [][]int) *tally.Feed {
	laid := &tally.Feed{Channel: f.channel, InBase: schema.Names(f.inBase), InHead: schema.Names(f.inHead), Full: f.full, Broken: f.broken, Sampled: f.sampled}
	laid.Batches = make([][][]byte, len(rounds)+2)
	for batch := range min(len(rounds)+1, len(f.ordinary)) {
		if f.channel != "" || t.clientsWrite(f, rounds, batch) {
			laid.Batches[batch] = f.ordinary[batch]
		}
	}
	if t.opensWithFull(f) {
		laid.Batches[0] = f.full
	}
	laid.Batches[len(rounds)+1] = f.last
	if f.channel == "" && len(f.full) > maxRowByRow && t.regroups(f.pipeline) {
		// The two sides can be compared only row by row. The first rows are ordinary, and the last are at the edges.
		laid.Full = slices.Concat(f.full[:maxRowByRow/2], f.full[len(f.full)-maxRowByRow/2:])
	}
	if len(f.full) == 0 && t.mayVary(f.pipeline) {
		// A new table has only its last batch by which to tell the columns that vary.
		laid.Full = f.last
	}
	return laid
}

// clientsWrite reports whether the base's clients insert a batch. They do before the first step and after the
// last. In between they do after each step that bears on them, unless they have been stopped.
func (t *trial) clientsWrite(f *feed, rounds [][]int, batch int) bool {
	if batch == 0 || batch == len(rounds) {
		return true
	}
	inRounds := func(rounds [][]int, match func(step.Step) bool) bool {
		return slices.ContainsFunc(slices.Concat(rounds...), func(i int) bool {
			pipeline := t.Pipelines.OfStep(t.Steps[i])
			return (pipeline == f.pipeline || pipeline == scope.Every) && match(t.Steps[i])
		})
	}
	stops := func(st step.Step) bool {
		return slices.ContainsFunc(slices.Concat(f.inBase, f.inHead), func(o *schema.Object) bool { return slices.Contains(st.Stops, o.Name) })
	}
	stopped := t.Change.Policy.WritersPaused || inRounds(rounds[:batch], stops) && inRounds(rounds[batch:], stops)
	return !stopped && inRounds(rounds[batch-1:batch], func(st step.Step) bool { return t.bearsOn(st, f) })
}

// sender says which release of an application inserts a batch.
type sender bool

// Old clients name the base's table and columns, and new ones the head's.
const oldClients, newClients sender = false, true

// senderOf is who sends a batch while the steps run. Clients that were stopped come back with the head's names.
func (t *trial) senderOf(batch, last int) sender {
	return batch == last || batch == last-1 && sender(t.Change.Policy.WritersPaused)
}

// maxRowByRow bounds the batches that are inserted one row a block. Each such row costs a part in every sink.
const maxRowByRow = 32

// batch addresses messages to a feed's inlet.
func (t *trial) batch(f *feed, from sender, messages [][]byte, ordinary bool) stage.Batch {
	if f.channel != "" {
		return stage.Batch{Inlet: stage.Channel(f.channel), Messages: messages}
	}
	tables := pick(side(from), f.inBase, f.inHead)
	if len(tables) == 0 {
		return stage.Batch{Inlet: stage.Client{}}
	}
	table := tables[0]
	rowByRow := ordinary && t.picksOtherRows(f.pipeline) || !ordinary && len(messages) <= maxRowByRow && t.changesViews(f.pipeline)
	client := stage.Client{Table: table.Name, Columns: table.InputColumns(), RowByRow: rowByRow && t.aggregates(f.pipeline)}
	if from == newClients && len(f.inBase) > 0 {
		messages = renameFields(messages, f.inBase[0], table)
	}
	return stage.Batch{Inlet: client, Messages: messages}
}

// keepsBlocks reports whether batches must be inserted one by one, since a view would sum the rows of several up.
func (t *trial) keepsBlocks(f *feed) bool {
	return f.channel == "" && t.aggregates(f.pipeline) && !t.picksOtherRows(f.pipeline)
}

// picksOtherRows reports whether some view makes other rows or groups of the same block. Where none does,
// the sides can be compared on whole blocks, which is far quicker than row by row.
func (t *trial) picksOtherRows(pipeline scope.Pipeline) bool {
	return slices.ContainsFunc(t.Changes, func(c diff.Change) bool {
		switch {
		case c.After == nil || c.After.Kind != ddl.MaterializedView || t.Pipelines.Of(c.Name()) != pipeline:
			return false
		case c.Before == nil:
			return t.Base.Get(c.After.Target) != nil
		}
		before, after := c.Before.View, c.After.View
		return !before.PicksSameRows(after) || !slices.Equal(before.GroupBy, after.GroupBy)
	})
}

// regroups reports whether a view that aggregates makes other groups of the same block.
func (t *trial) regroups(pipeline scope.Pipeline) bool {
	return slices.ContainsFunc(t.Changes, func(c diff.Change) bool {
		if c.After == nil || c.After.Kind != ddl.MaterializedView || t.Pipelines.Of(c.Name()) != pipeline {
			return false
		}
		if c.Before == nil {
			return c.After.View.PerBlock() && t.Base.Get(c.After.Target) != nil
		}
		before, after := c.Before.View, c.After.View
		return (before.PerBlock() || after.PerBlock()) && (!before.PicksSameRows(after) || !slices.Equal(before.GroupBy, after.GroupBy))
	})
}

// changesViews reports whether a sink of the base gets its rows from another query.
func (t *trial) changesViews(pipeline scope.Pipeline) bool {
	return slices.ContainsFunc(t.Changes, func(c diff.Change) bool {
		if c.Object().Kind != ddl.MaterializedView || t.Pipelines.Of(c.Name()) != pipeline {
			return false
		}
		return c.Before != nil && c.After != nil || c.After != nil && t.Base.Get(c.After.Target) != nil
	})
}

// renameFields gives the base's rows the names that the head has for their columns.
func renameFields(messages [][]byte, before, after *schema.Object) [][]byte {
	renames := map[string]string{}
	for _, name := range after.InputColumns() {
		if former, ok := (diff.Change{Before: before, After: after}).Former(name); ok && former.Name != name {
			renames[former.Name] = name
		}
	}
	if len(renames) == 0 {
		return messages
	}
	renamed := slices.Clone(messages)
	for i, message := range messages {
		var fields map[string]json.RawMessage
		// A message that is no JSON object is for the server to refuse.
		if json.Unmarshal(message, &fields) != nil {
			continue
		}
		for from, to := range renames {
			if value, has := fields[from]; has {
				fields[to] = value
				delete(fields, from)
			}
		}
		renamed[i], _ = json.Marshal(fields) // what has just been parsed always encodes
	}
	return renamed
}
