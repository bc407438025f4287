package stage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

const (
	pollEvery = 5 * time.Millisecond
	// exceptionsEvery is how many polls of the broker go to one of the server, which costs more.
	exceptionsEvery = 10
	// patience bounds one wait. Running out of it is "could not check", and never a finding.
	patience = 2 * time.Minute
)

// poll asks until the answer is yes, and leaves the processor alone for longer than it takes to ask.
// An error that the broker calls passing counts as no.
func poll(ctx context.Context, what string, done func() (bool, error)) error {
	deadline := time.Now().Add(patience)
	for {
		asked := time.Now()
		finished, err := done()
		switch {
		case err != nil && (!kerr.IsRetriable(err) || time.Now().After(deadline)):
			return fmt.Errorf("%s: %w", what, err)
		case finished && err == nil:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%s: gave up after %s", what, patience)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(pollEvery, 2*time.Since(asked))):
		}
	}
}

// state is what the server says of one Kafka consumer.
type state struct {
	Database   string `ch:"database"`
	Table      string `ch:"table"`
	Assigned   bool   `ch:"assigned"`
	Busy       bool   `ch:"busy"`
	Cycle      string `ch:"cycle"`
	Rebalances uint64 `ch:"rebalances"`
	// Error is the last exception that ended a cycle, and Errors changes with each new one.
	Error  string `ch:"error"`
	Errors string `ch:"errors"`
}

// The broker's own complaints are listed too, and do not start with a code.
const stateQuery = `WITH arrayFilter(x -> startsWith(x.2, 'Code: '), arrayZip(exceptions.time, exceptions.text)) AS thrown
SELECT database, table, toBool(notEmpty(assignments.topic)) AS assigned, toBool(is_currently_used) AS busy,
	toString(last_used) AS cycle, num_rebalance_revocations AS rebalances,
	substring(thrown[-1].2, 1, 8000) AS error, toString(arrayMap(x -> x.1, thrown)) AS errors
FROM system.kafka_consumers`

func (f *flow) states(ctx context.Context) (map[ddl.Name]state, error) {
	if len(f.Consumers()) == 0 {
		return nil, nil
	}
	var list []state
	if err := f.Server.Conn.Select(ctx, &list, stateQuery); err != nil {
		return nil, err
	}
	states := map[ddl.Name]state{}
	for _, s := range list {
		states[ddl.Name{Database: s.Database, Object: s.Table}] = s
	}
	return states, nil
}

// ready lists the tables that will consume: those with a view, whose views all have their targets.
func (f *flow) ready(ctx context.Context) ([]adapt.Consumer, error) {
	links, err := deploy.Rows[[]string](ctx, f.Server.Conn, `SELECT [database, name, view_database, view] FROM system.tables
		ARRAY JOIN dependencies_database AS view_database, dependencies_table AS view
		WHERE database NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA')`)
	if err != nil {
		return nil, err
	}
	views := map[ddl.Name][]ddl.Name{}
	for _, link := range links {
		table := ddl.Name{Database: link[0], Object: link[1]}
		views[table] = append(views[table], ddl.Name{Database: link[2], Object: link[3]})
	}
	held := map[ddl.Name]adapt.Held{}
	for _, h := range f.Holdings() {
		if !h.Detached && (!h.Unrun || h.Kind == ddl.MaterializedView) {
			held[h.Name] = h
		}
	}
	// whole reports whether every view below a table is attached and has its target. The depth ends a cycle of views.
	var whole func(table ddl.Name, depth int) bool
	whole = func(table ddl.Name, depth int) bool {
		return depth < len(held) && !slices.ContainsFunc(views[table], func(name ddl.Name) bool {
			view, attached := held[name]
			_, hasTarget := held[view.Target]
			lacksTarget := view.Target != ddl.Name{} && !hasTarget
			return !attached || lacksTarget || !whole(name, depth+1)
		})
	}
	return slices.DeleteFunc(f.Consumers(), func(c adapt.Consumer) bool {
		return len(views[c.Name]) == 0 || len(c.Channels) == 0 || !whole(c.Name, 0)
	}), nil
}

// awaitFreshCycle waits until no consumer is still working with the views that it had before the last step.
func (f *flow) awaitFreshCycle(ctx context.Context) error {
	var err error
	if f.running, err = f.ready(ctx); err != nil {
		return err
	}
	attached, isAttached, isRunning, hasRunning := f.Consumers(), map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, c := range attached {
		isAttached[c.Client] = true
	}
	for _, c := range f.running {
		isRunning[c.Client], hasRunning[c.Group] = true, true
	}
	// A member that does not poll would also hold up another table that joins its group.
	err = f.broker.evict(ctx, func(group, client string) bool {
		isInNobodysWay := isAttached[client] && !hasRunning[group]
		return f.Stock || isRunning[client] || isInNobodysWay
	})
	if err != nil {
		return err
	}
	start, err := f.states(ctx)
	if err != nil {
		return err
	}
	return poll(ctx, "wait for the consumers", func() (bool, error) {
		now, err := f.states(ctx)
		f.before = now
		hasPartition := map[string]bool{}
		for _, c := range f.running {
			hasPartition[c.Group] = hasPartition[c.Group] || now[c.Name].Assigned
		}
		isStale := func(c adapt.Consumer) bool {
			s, was := now[c.Name], start[c.Name]
			if c.Transport != adapt.Broker || !isRunning[c.Client] {
				return s.Busy
			}
			hasThrown, hasCycled := s.Errors != was.Errors, s.Cycle != was.Cycle && hasPartition[c.Group]
			return !hasThrown && !hasCycled
		}
		return !slices.ContainsFunc(attached, isStale), err
	})
}

// awaitQuiet waits until every running consumer has committed all that was sent, or is stuck.
func (f *flow) awaitQuiet(ctx context.Context) error {
	waiting := slices.DeleteFunc(slices.Clone(f.running), func(c adapt.Consumer) bool {
		return c.Transport != adapt.Broker || f.skipWait[c.Name]
	})
	watched, last, throws, polls := slices.Clone(waiting), f.before, map[ddl.Name]int{}, 0
	err := poll(ctx, "wait for the messages to be stored", func() (bool, error) {
		behind, err := f.behind(ctx, waiting)
		if polls++; err != nil || len(behind) == 0 || polls%exceptionsEvery != 0 {
			return len(behind) == 0, err
		}
		now, err := f.states(ctx)
		waiting = slices.DeleteFunc(waiting, func(c adapt.Consumer) bool {
			if now[c.Name].Errors != last[c.Name].Errors {
				throws[c.Name]++
			}
			// The first exception may still be that of the cycle before the step.
			if throws[c.Name] > 1 && slices.Contains(behind, c.Name) {
				f.stuck[c.Name] = refusal.New(0, now[c.Name].Error)
				return true
			}
			// A table whose topic another pipeline writes to may fall behind again.
			return !f.chained && !slices.Contains(behind, c.Name)
		})
		last = now
		return !slices.ContainsFunc(waiting, func(c adapt.Consumer) bool { return slices.Contains(behind, c.Name) }), err
	})
	if err != nil {
		return err
	}
	return f.checkRebalances(ctx, watched)
}

// checkRebalances gives ErrDisturbed if a consumer that is alone in its group has rebalanced during the last batch.
func (f *flow) checkRebalances(ctx context.Context, watched []adapt.Consumer) error {
	after, err := f.states(ctx)
	for _, c := range watched {
		s, was := after[c.Name], f.before[c.Name]
		sharesGroup := func(other adapt.Consumer) bool { return other.Group == c.Group && other.Client != c.Client }
		alone := !slices.ContainsFunc(f.running, sharesGroup)
		if s.Rebalances != was.Rebalances && s.Error == "" && alone && !f.shared[c.Group] {
			return ErrDisturbed
		}
		f.shared[c.Group] = f.shared[c.Group] || !alone
	}
	f.before = after
	return err
}

// behind names the tables whose groups have not committed the end of their topics.
func (f *flow) behind(ctx context.Context, consumers []adapt.Consumer) ([]ddl.Name, error) {
	if len(consumers) == 0 {
		return nil, nil
	}
	var topics, groups []string
	for _, c := range consumers {
		topics, groups = append(topics, c.Channels...), append(groups, c.Group)
	}
	committed, err := f.broker.committed(ctx, groups...)
	if err != nil {
		return nil, err
	}
	// The ends are read second: a table commits only after it has published what its views make.
	ends, err := f.broker.ends(ctx, topics...)
	var behind []ddl.Name
	for _, c := range consumers {
		if slices.ContainsFunc(c.Channels, func(topic string) bool { return max(committed[c.Group][topic], 0) < ends[topic] }) {
			behind = append(behind, c.Name)
		}
	}
	return behind, err
}
