// Package generate makes the test messages of a stream table, and the rows that seed a storing one.
// It reads from the views what a message needs to get through, and has the server encode and try each.
//
// A message goes through five stages:
//
//   - Its shape (field.go) has a field for each column, each part of one, and each JSON path that a view reads.
//   - A flow (flow.go, learn.go) follows the fields through the server's tree of each view, and through the defaults,
//     keys and constraints of their targets. It learns what a text must parse as, and which numbers are times.
//   - The solver (filter.go) turns each condition into needs: what one field must hold to meet it, or to miss it.
//   - A plan (plan.go) picks ordinary rows for each route through the filters, rows on both sides of each condition, and
//     rows with boundary values. In an ordinary row no column has its default, and each value is unique where it can be.
//   - A search (search.go, reach.go) sends the rows. It leaves out by halving the values that the server refuses, since
//     those cannot be in a topic that works today. Where a sink stays empty it tries other kinds of value.
//
// Seeds (seed_*.go) are rows of the same plan, built against the steps: around each constant that a step compares
// with, on both sides of each TTL, and in pairs that only a merge or a GROUP BY confuses.
package generate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
	"chgate/sandbox"
)

// Now is the instant that messages are dated at. With now() and today() in views frozen
// at it, times are inside every TTL and reports repeat.
var Now = query.Now

// Queue is a stream table and what its messages pass through. Types and queries are in the server's spelling.
type Queue struct {
	Table  *ddl.Object // name and columns of the stream table
	Topic  string      // for the _topic virtual column, and the registry subject
	Format string      // as declared, in any letter case
	// Settings are the format settings, as the sandbox needs them.
	Settings ddl.Settings
	// Schema is the side that the table belongs to, and OtherSchema the other side of the change, or nil.
	Schema, OtherSchema *schema.Schema
	// Samples are real messages. If the table accepts them all, none are built.
	Samples [][]byte
	// Givens are what the change takes for granted about the values.
	Givens []Given
	// Filled are the look-up tables that the project fills itself.
	Filled []ddl.Name
	// Backlog, if set, are the other side's messages, which the rows for look-ups must match too.
	Backlog *Batches
	// OnlyOrdinary leaves the boundary values, and the rows that miss a filter, out of the full batch.
	OnlyOrdinary bool
	// WantsOdd asks for Batches.Odd, and WantsBroken for a built message among Batches.Broken.
	WantsOdd, WantsBroken bool
}

// Batches are messages that the table and its views accept. A built message holds one row.
type Batches struct {
	// Full has ordinary rows, boundary values, every enum member and both sides of each filter.
	Full [][]byte
	// Small batches have a few ordinary rows each, which between them reach every sink that can be reached.
	Small [][][]byte
	// FromSchema says that no sample is among the messages.
	FromSchema bool
	// Odd messages have nulls and missing fields, and this side accepts them.
	Odd [][]byte
	// Members are those of a format schema's enums that this side refuses.
	Members []Member
	// Broken messages do not parse. The samples that do not parse come first.
	Broken     [][]byte
	BadSamples []BadSample
	// Lookups are the rows that the messages need in the tables that views join or look up.
	Lookups []Lookup
	// Refused is the server's error, if nothing got through.
	Refused string

	// special are the rows behind the messages of the full batch that are not ordinary, and codec and shape write them.
	special []*row
	codec   *codec
	shape   *shape
	// winningGuess has, for each sink, which of the guessed rows reached it. The other side tries that one first.
	winningGuess map[ddl.Name]int
}

// Build makes one full batch and `small` small ones. Serial numbers start at `first`, so two
// calls with first 0 and 5000 share no key. An error means that the sandbox failed.
//
// The sandbox must hold the schema, with a Null table in the place of the stream table. Build
// tries rows by inserting them there, and leaves them behind. Calls that share a sink take turns.
func Build(ctx context.Context, sb *sandbox.Sandbox, q Queue, first, small int) (Batches, error) {
	written := q.downstream()
	for _, l := range q.lookups() {
		written = append(written, l.table)
	}
	defer claim(sb, append(definitions(written), q.Table))()
	if slices.ContainsFunc(q.Schema.Objects(), func(o *schema.Object) bool { return o.Kind == ddl.Dictionary }) {
		if err := loadDictionariesOf(ctx, sb, q.downstream()); err != nil {
			return Batches{}, fmt.Errorf("make test messages for %s: %w", q.Table.Name, err)
		}
	}
	batches, err := build(ctx, newCodec(sb, q), first, small)
	if err != nil {
		return Batches{}, fmt.Errorf("make test messages for %s: %w", q.Table.Name, err)
	}
	return batches, nil
}

// downstream is every view and table that the queue's rows reach, in flow order.
func (q Queue) downstream() []*schema.Object { return q.Schema.Downstream(q.Table.Name) }

// other is the same on the other side of the change.
func (q Queue) other() []*schema.Object {
	if q.OtherSchema == nil {
		return nil
	}
	for _, o := range q.OtherSchema.Objects() {
		if o.RenamedFrom == q.Table.Name || o.Name == q.Schema.Get(q.Table.Name).RenamedFrom {
			return q.OtherSchema.Downstream(o.Name)
		}
	}
	return q.OtherSchema.Downstream(q.Table.Name)
}

func definitions(objects []*schema.Object) []*ddl.Object {
	var list []*ddl.Object
	for _, o := range objects {
		list = append(list, &o.Object)
	}
	return list
}

func build(ctx context.Context, c *codec, first, small int) (Batches, error) {
	q := c.queue
	s := newShape(q.Table)
	if len(s.columns) == 0 {
		return Batches{Refused: "the table has no column that a message fills"}, nil
	}
	tables := slices.Concat([]*schema.Object{q.Schema.Get(q.Table.Name)}, q.downstream(), q.other())
	read, err := readClauses(ctx, c.sb, tables...)
	if err != nil {
		return Batches{}, err
	}
	if err := c.readFormatSchema(ctx, s); err != nil {
		return Batches{}, err
	}
	b := &builder{sb: c.sb, plan: planFor(s, q, read), serial: first, winningGuess: map[ddl.Name]int{}}
	if q.Backlog != nil {
		maps.Copy(b.winningGuess, q.Backlog.winningGuess)
	}
	if err := askForFixtures(ctx, c, b.plan); err != nil {
		return Batches{}, err
	}
	b.search = search{shape: s, send: func(ctx context.Context, rows []*row) error { return c.send(ctx, s, rows) }}
	batches, err := sortSamples(ctx, c)
	if err == nil && len(batches.Full) > 0 {
		err = b.fromSamples(ctx, c, &batches, small)
	} else if err == nil {
		err = b.fromSchema(ctx, c, &batches, small)
	}
	if err != nil || len(batches.Full) == 0 {
		return batches, err
	}
	batches.winningGuess = b.winningGuess
	if batches.Members, err = b.members(ctx, c); err != nil {
		return batches, err
	}
	if q.WantsBroken && len(batches.Broken) == 0 {
		batches.Broken, err = c.broken(ctx)
	}
	return batches, err
}

func planFor(s *shape, q Queue, read clauses) *plan {
	s.givens = q.Givens
	own := follow(s, q.Table, q.Topic, q.downstream(), read)
	if strings.EqualFold(q.Format, "JSONAsString") {
		s.needObject(s.columns[0])
	}
	s.fillObjects()
	s.spreadKey(q.Table)
	s.readingOtherSide = true
	p := newPlan(s, own, follow(s, q.Table, q.Topic, q.other(), read))
	p.sharePartitions(nil)
	return p
}
