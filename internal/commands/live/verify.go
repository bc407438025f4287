package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
	"chgate/report"
)

// verify looks at the server after the last statement. An error means that it could not.
func (r *run) verify(ctx context.Context) (problems []error, err error) {
	r.Say("checking the result")
	opts := r.Options
	// Whether a hidden value needed setting was for the plan to see, and a saved plan may not have every value.
	opts.Prune, opts.Hidden = false, AssumeUnchanged
	after, err := r.Compare(ctx, r.plan.declared, opts)
	if err != nil {
		return r.problems, err
	}
	problems, err = r.problems, r.recordHidden(ctx, after)
	collect := func(found []error, checkErr error) {
		problems, err = append(problems, found...), errors.Join(err, checkErr)
	}
	for _, late := range after.catalog.late {
		if slices.Contains(r.plan.databases(), late.name.Database) {
			problems = append(problems, errors.New(late.describe(after.catalog)))
		}
	}
	collect(r.checkDrift(ctx, after))
	collect(r.checkQueues(ctx, after.catalog))
	collect(r.checkMutations(ctx, after.catalog))
	return problems, err
}

func (r *run) checkDrift(ctx context.Context, c *Comparison) ([]error, error) {
	if len(r.plan.Steps) == 0 {
		return nil, nil
	}
	drift, err := c.Drift(ctx, nil)
	if err != nil {
		return nil, err
	}
	var problems []error
	for _, change := range drift.Changes {
		if slices.ContainsFunc(r.plan.changed, func(name ddl.Name) bool { return name.String() == change.Object }) {
			problems = append(problems, fmt.Errorf("%s is not as planned: %s", change.Object, describeDrift(change)))
		}
	}
	return problems, nil
}

func describeDrift(change report.Change) string {
	switch change.Class {
	case report.Create:
		return "it is missing"
	case report.Drop:
		return "it is still there"
	}
	var fields []string
	for _, detail := range change.Details {
		fields = append(fields, detail.Field)
	}
	return "it differs in " + strings.Join(fields, ", ") + "; chgate drift shows how"
}

// touched are the objects that the plan changed or paused.
func (p *Plan) touched() []ddl.Name {
	names := slices.Clone(p.changed)
	for _, s := range p.Steps {
		names = append(names, s.Object)
	}
	return names
}

// checkQueues waits for each queue that feeds a changed object to consume.
func (r *run) checkQueues(ctx context.Context, now *catalog) (problems []error, err error) {
	var watches []*queueWatch
	for _, name := range now.upstream(r.plan.touched()...) {
		d := now.objects[name]
		_, isQueue := stream.Lookup(d.Engine.Name)
		readsIt := func(view *definition) bool { return view.Trigger() == name && !view.detached }
		switch {
		case !isQueue || d.detached || !slices.ContainsFunc(now.sorted(), readsIt):
		case d.Engine.Name != stream.Kafka || d.Settings.Get("kafka_keeper_path") != "":
			r.Say(fmt.Sprintf("warning: %s is attached, and whether it consumes was not checked: "+
				"not every server shows that for its engine", name))
		default:
			watches = append(watches, &queueWatch{name: name})
		}
	}
	for deadline := time.Now().Add(r.Patience); ; {
		problems = nil
		for _, w := range watches {
			if w.consuming {
				continue
			}
			if why, err := w.look(ctx, r.Server); err != nil {
				return nil, r.failure("read system.kafka_consumers", err)
			} else if !w.consuming {
				problems = append(problems, fmt.Errorf("%s is not consuming after %s: %s", w.name, r.Patience, why))
			}
		}
		if len(problems) == 0 || time.Now().After(deadline) {
			return problems, nil
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

const (
	// idleAfter is how long a queue must read nothing to count as having nothing to read.
	idleAfter = 2 * time.Second
	// errorLasts is how long an error counts when no commit follows it. A stalled queue throws again within this time.
	errorLasts = 15 * time.Second
)

// queueWatch follows one Kafka table. It is consuming once it commits, or once it is in its group with nothing to read.
type queueWatch struct {
	name      ddl.Name
	consuming bool
	// read and commits are the counts at the last look, and quietSince is when read last moved.
	looked        bool
	read, commits uint64
	quietSince    time.Time
}

// look asks the server once, and says why the queue does not count as consuming yet.
func (w *queueWatch) look(ctx context.Context, s *Server) (string, error) {
	const thrown = "arrayMax(exceptions.time)"
	rows, err := queryRows[[]string](ctx, s, fmt.Sprintf(
		"SELECT [toString(max(num_rebalance_assignments > 0 OR notEmpty(assignments.topic))), "+
			"toString(sum(num_messages_read)), toString(sum(num_commits)), "+
			"anyIf(exceptions.text[-1], %[1]s >= greatest(last_commit_time, now() - %[2]d))] "+
			"FROM system.kafka_consumers WHERE %[3]s", thrown, int(errorLasts.Seconds()), isTable(w.name)))
	if err != nil {
		return "", err
	}
	joined, read, commits, exception := rows[0][0] == "1", number(rows[0][1]), number(rows[0][2]), rows[0][3]
	committed := w.looked && commits > w.commits
	if !w.looked || !joined || read != w.read {
		w.quietSince = time.Now()
	}
	w.looked, w.read, w.commits = true, read, commits
	switch {
	case exception != "":
		return refusal.New(0, exception).Reason(), nil
	case !joined:
		return "it has not joined its group; check its brokers, login and topic", nil
	}
	idle := time.Since(w.quietSince) >= idleAfter && (read == 0 || commits > 0)
	w.consuming = committed || idle
	return "it has committed nothing", nil
}

// mutation is a row of system.mutations.
type mutation struct {
	id, failure string
	partsToDo   uint64
	done        bool
}

// mutations lists those of a table, oldest first.
func (s *Server) mutations(ctx context.Context, table ddl.Name) ([]mutation, error) {
	rows, err := queryRows[[]string](ctx, s, "SELECT [mutation_id, latest_fail_reason, toString(parts_to_do), "+
		"toString(is_done)] FROM system.mutations WHERE "+isTable(table)+" ORDER BY create_time")
	if err != nil {
		return nil, s.failure("read system.mutations", err)
	}
	var all []mutation
	for _, row := range rows {
		all = append(all, mutation{id: row[0], failure: row[1], partsToDo: number(row[2]), done: row[3] == "1"})
	}
	return all, nil
}

func (s *Server) unfinishedMutations(ctx context.Context, table ddl.Name) ([]mutation, error) {
	all, err := s.mutations(ctx, table)
	return slices.DeleteFunc(all, func(m mutation) bool { return m.done }), err
}

// checkMutations waits until the mutations of each changed table have finished, or are seen to move.
func (r *run) checkMutations(ctx context.Context, now *catalog) (problems []error, err error) {
	deadline := time.Now().Add(r.Patience)
	for _, name := range r.plan.changed {
		if d := now.objects[name]; d != nil && d.IsMergeTree() {
			stuck, err := r.stuckMutation(ctx, d, deadline)
			if err != nil {
				return problems, err
			} else if stuck != "" {
				problems = append(problems, errors.New(stuck))
			}
		}
	}
	return problems, nil
}

func (r *run) stuckMutation(ctx context.Context, d *definition, deadline time.Time) (string, error) {
	var first mutation
	for {
		pending, err := r.unfinishedMutations(ctx, d.storage())
		if err != nil || len(pending) == 0 {
			return "", err
		}
		m := pending[0]
		if first.id == "" {
			first = m
		}
		switch overdue := time.Now().After(deadline); {
		case m.failure != "":
			return fmt.Sprintf("the mutation %s of %s is stuck: %s", m.id, d.Name, refusal.New(0, m.failure).Reason()), nil
		case overdue:
			// One large part can take longer than any wait.
			working, err := r.strings(ctx, "SELECT result_part_name FROM system.merges WHERE is_mutation AND "+isTable(d.storage()))
			if err != nil {
				return "", r.failure("read system.merges", err)
			} else if len(working) == 0 && m == first {
				return fmt.Sprintf("the mutation %s of %s is stuck: it has not moved in %s", m.id, d.Name, r.Patience), nil
			}
			r.Say(fmt.Sprintf("the mutation %s of %s is still running (parts to do: %d)", m.id, d.Name, m.partsToDo))
			return "", nil
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return "", err
		}
	}
}
