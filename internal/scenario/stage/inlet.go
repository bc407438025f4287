package stage

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/scope"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// Inlet is a way in for rows.
type Inlet interface {
	// table is where the rows are inserted. It is empty for an inlet that consumers read in their own time.
	table() ddl.Name
	send(context.Context, *Stage, [][]byte) error
}

// Batch is messages for one inlet.
type Batch struct {
	Inlet    Inlet
	Messages [][]byte
	// Otherwise, if set, is sent when the server does not know a name that the insert uses.
	Otherwise *Batch
}

// Channel is a topic, a folder or a bucket. It needs a scenario with Streams.
type Channel string

func (Channel) table() ddl.Name { return ddl.Name{} }

func (c Channel) send(_ context.Context, s *Stage, messages [][]byte) error {
	s.flow.pending = append(s.flow.pending, Batch{Inlet: c, Messages: messages})
	return nil
}

// Client is an application that inserts into a table and names its columns. Each message is a line of JSONEachRow.
type Client struct {
	Table   ddl.Name
	Columns []string
	Blocks  Blocks
}

func (c Client) table() ddl.Name { return c.Table }

func (c Client) send(ctx context.Context, s *Stage, messages [][]byte) error {
	names := make([]string, len(c.Columns))
	for i, column := range c.Columns {
		names[i] = lex.Ident(column)
	}
	settings := clickhouse.Settings{"input_format_parallel_parsing": 0, "input_format_skip_unknown_fields": 1, "max_threads": 1}
	maps.Copy(settings, c.Blocks.settings())
	sql := fmt.Sprintf("INSERT INTO %s (%s) FORMAT JSONEachRow\n%s",
		c.Table.SQL(), strings.Join(names, ", "), bytes.Join(messages, []byte("\n")))
	return s.Server.Exec(clickhouse.Context(ctx, clickhouse.WithSettings(settings)), sql)
}

// Blocks says how the server cuts an insert up. With the zero value it is one block.
type Blocks struct {
	// RowByRow gives each row a block of its own, so that a view which aggregates stores one row for each.
	RowByRow bool
	// BelowViews keeps the rows apart in what views write too. That costs a part for each, in every sink.
	BelowViews bool
}

func (b Blocks) settings() clickhouse.Settings {
	if !b.RowByRow {
		return nil
	}
	settings := clickhouse.Settings{
		"max_block_size": 1, "max_insert_block_size": 1, "min_insert_block_size_rows": 1, "min_insert_block_size_bytes": 1,
	}
	if !b.BelowViews {
		const moreThanAnyBatch = 1 << 28
		settings["min_insert_block_size_rows_for_materialized_views"] = moreThanAnyBatch
		settings["min_insert_block_size_bytes_for_materialized_views"] = moreThanAnyBatch
	}
	return settings
}

// Bypass parses a stream table's messages and inserts them into the Null table that holds its name, with no broker.
type Bypass struct {
	Queue  generate.Queue
	Blocks Blocks
}

func (b Bypass) table() ddl.Name { return b.Queue.Table.Name }

func (b Bypass) send(ctx context.Context, s *Stage, messages [][]byte) error {
	return generate.Insert(ctx, s.Server.Sandbox, b.Queue, messages, b.Blocks.settings())
}

// Send delivers batches, and waits until they are stored or cannot be. What refuses them is in the trace's Stalls.
func Send(label trace.Label, batches ...Batch) Event {
	return func(ctx context.Context, s *Stage) error {
		stalls := map[ddl.Name]*refusal.Refusal{}
		s.Trace.Stalls[label] = stalls
		// The inserts of one pipeline keep their order, since a view may look one table up for the rows of another.
		inserts := map[scope.Pipeline][]Batch{}
		for _, b := range batches {
			switch table := b.Inlet.table(); {
			case len(b.Messages) == 0:
			case table != ddl.Name{}:
				pipeline := s.Setup.Pipelines.Of(table)
				inserts[pipeline] = append(inserts[pipeline], b)
			default:
				if err := b.Inlet.send(ctx, s, b.Messages); err != nil {
					return err
				}
			}
		}
		isDictionary := func(h adapt.Held) bool { return h.Kind == ddl.Dictionary }
		if len(inserts) > 0 && slices.ContainsFunc(s.Holdings(), isDictionary) {
			isFed := func(view ddl.Name) bool { return inserts[s.Setup.Pipelines.Of(view)] != nil }
			if err := generate.LoadDictionaries(ctx, s.Server.Sandbox, isFed); err != nil {
				return err
			}
		}
		var group errgroup.Group
		group.SetLimit(deploy.Workers)
		for _, list := range inserts {
			group.Go(func() error { return s.insert(ctx, label, list) })
		}
		if err := group.Wait(); err != nil || s.flow == nil {
			return err
		}
		err := s.flow.deliver(ctx)
		maps.Copy(stalls, s.flow.stuck)
		return err
	}
}

func (s *Stage) insert(ctx context.Context, label trace.Label, batches []Batch) error {
	for _, b := range batches {
		err := b.Inlet.send(ctx, s, b.Messages)
		refused, isRefusal := refusal.Of(err)
		if !isRefusal {
			if err != nil {
				return err
			}
			continue
		}
		if b.Otherwise != nil && refused.IsUnknownName() {
			err = b.Otherwise.Inlet.send(ctx, s, b.Otherwise.Messages)
		}
		if err := refusal.Ignore(err); err != nil {
			return err
		}
		s.mu.Lock()
		s.Trace.Stalls[label][b.Inlet.table()] = refused
		if gotInOtherwise := err == nil; gotInOtherwise {
			s.Trace.Resent[label] = append(s.Trace.Resent[label], b.Inlet.table())
		}
		s.mu.Unlock()
	}
	return nil
}

// Settle waits until no consumer still works with the views that it had before the last step. It must precede the first Send too.
func Settle(ctx context.Context, s *Stage) error {
	if s.flow == nil {
		return nil
	}
	return s.flow.awaitFreshCycle(ctx)
}

// GiveUp stops waiting for the stream tables that were stuck on the last batch. Only a step could free them.
func GiveUp(_ context.Context, s *Stage) error {
	if s.flow != nil {
		for queue := range s.flow.stuck {
			s.flow.skipWait[queue] = true
		}
	}
	return nil
}
