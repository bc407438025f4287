// Package stage runs a scenario on a sandbox: it creates a schema, and then runs steps, sends messages
// and reads rows, in the order given. It records what happens in a trace, and judges nothing.
package stage

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Setup is one run: a schema to start from, and what happens to it.
type Setup struct {
	// Start is created before the first event, on a server that is configured as Side says.
	Start *schema.Schema
	Side  *source.Side
	// Other is the other side of the change, whose objects the steps may bring about.
	Other *schema.Schema
	// Steps are what Exec picks from, by index.
	Steps     []step.Step
	Pipelines *scope.Pipelines
	// Streams, if set, lets stream tables consume. Otherwise Null tables stand in for them.
	Streams *Streams
	// Clock is what now() gives. If it is zero, that is generate.Now.
	Clock time.Time
	// Deduplicates gives every INSERT among the steps production's deduplication, and not only those with a token.
	Deduplicates bool
	Events       []Event
}

// Event is one thing that happens in a scenario. An error means that the rehearsal could not go on.
type Event func(context.Context, *Stage) error

// Stage is a scenario while it runs.
type Stage struct {
	*deploy.Deployment
	Setup Setup
	Trace *trace.Trace

	// flow is nil unless stream tables consume.
	flow *flow
	// mu guards the trace against the steps and inserts that run side by side.
	mu sync.Mutex
}

// ErrDisturbed is a rebalance that no step caused. It may have duplicated rows, so the trace is void.
var ErrDisturbed = errors.New("a consumer group rebalanced by itself during the rehearsal")

// Run plays a scenario on an emptied server.
func Run(ctx context.Context, server *deploy.Host, s Setup) (_ *trace.Trace, err error) {
	stage := &Stage{Setup: s, Trace: trace.New()}
	opts := adapt.Options{Mode: adapt.AsNull, Clock: s.clock(), Mentioned: s.virtualsRead()}
	if s.Streams != nil {
		if stage.flow, err = newFlow(server, s, &opts); err != nil {
			return nil, err
		}
		defer stage.flow.broker.client.Close()
	}
	if stage.Deployment, err = server.Deploy(ctx, s.Side, opts); err != nil {
		return nil, err
	}
	if stage.flow != nil {
		stage.flow.Deployment = stage.Deployment
		stage.BeforeConsumer, stage.AfterWipe = stage.flow.broker.admit, stage.flow.broker.deleteTopics
	}
	if err := stage.Clone(ctx, s.Start, s.Side, s.Pipelines); err != nil {
		return nil, err
	}
	if err = stage.Play(ctx, s.Events...); err != nil && !errors.Is(err, ErrDisturbed) {
		return nil, err
	}
	stage.Trace.Released = stage.Released()
	return stage.Trace, err
}

// Play lets events happen, one after the other. An event may call it, for those that depend on what it has seen.
func (s *Stage) Play(ctx context.Context, events ...Event) error {
	for _, event := range events {
		if err := event(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// Aside plays events with a trace of their own.
func (s *Stage) Aside(ctx context.Context, events ...Event) (*trace.Trace, error) {
	own, outer := trace.New(), s.Trace
	s.Trace = own
	defer func() { s.Trace = outer }()
	return own, s.Play(ctx, events...)
}

func (s Setup) clock() time.Time {
	if s.Clock.IsZero() {
		return generate.Now
	}
	return s.Clock
}

// objects are those of both sides.
func (s Setup) objects() []*schema.Object {
	if s.Other == nil {
		return s.Start.Objects()
	}
	return slices.Concat(s.Start.Objects(), s.Other.Objects())
}

// ReadsVirtuals reports whether a view or a step names something that may be a virtual column.
func (s Setup) ReadsVirtuals() bool { return len(s.underscored()) > 0 }

// underscored are the names in views and steps that begin as a virtual column's does.
func (s Setup) underscored() map[string]bool {
	named := map[string]bool{}
	note := func(tokens lex.Tokens) {
		for _, token := range tokens {
			if token.IsName() && strings.HasPrefix(token.Value(), "_") {
				named[token.Value()] = true
			}
		}
	}
	for _, o := range s.objects() {
		if o.Kind == ddl.MaterializedView || o.Kind == ddl.View {
			note(lex.Code(o.Query))
		}
	}
	for _, st := range s.Steps {
		note(st.Stmt.Tokens)
	}
	return named
}

// virtualsRead tells which of a stream table's virtual columns some view or step names.
func (s Setup) virtualsRead() func(column string) bool {
	named := s.underscored()
	return func(column string) bool {
		first, _, _ := strings.Cut(column, ".")
		return named[column] || named[first]
	}
}
