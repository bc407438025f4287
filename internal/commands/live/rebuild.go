package live

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// rebuild guards the steps that copy a table and exchange it with the copy, against what a rehearsal
// cannot show: clients that change the table meanwhile, and anyone who replaces the copy.
type rebuild struct {
	*run
	table, copy ddl.Name
	// create, fill and exchange are indexes of steps. fill is -1 where the two tables share no column.
	create, fill, exchange int

	old      *definition
	copyUUID string
	// atCopy is the old table as the copy has it.
	atCopy *tableState
	// copied is the old table's write counter at the copy. Later writes are not in the copy.
	copied uint64
	record copyRecord
	// mergesStopped keeps the old table's late parts apart from the copied ones.
	mergesStopped bool
}

func findRebuilds(r *run) []*rebuild {
	var all []*rebuild
	for i, s := range r.plan.Steps {
		if s.Stmt.Verb != ddl.Exchange {
			continue
		}
		b := &rebuild{run: r, table: s.Stmt.Names[0], copy: s.Stmt.Names[1], exchange: i, create: -1, fill: -1}
		for j, earlier := range r.plan.Steps[:i] {
			switch {
			case earlier.Stmt.Name() != b.copy:
			case earlier.Stmt.Verb == ddl.Create:
				b.create = j
			case earlier.Stmt.Verb == ddl.Insert:
				b.fill = j
			}
		}
		if b.create >= 0 {
			all = append(all, b)
		}
	}
	return all
}

// fresh is the copy's definition.
func (b *rebuild) fresh() *ddl.Object { return b.plan.Steps[b.create].Stmt.Object }

// ready refuses a rebuild that could not be finished or checked.
func (b *rebuild) ready(ctx context.Context) error {
	if database := b.atStart.objects[ddl.Name{Database: b.table.Database}]; database != nil && database.Engine.Name == "Ordinary" {
		return Refused(fmt.Sprintf("%s is in an Ordinary database, which cannot exchange tables", b.table))
	}
	for _, table := range []string{"system.parts", "system.processes", "system.mutations"} {
		if _, err := b.strings(ctx, "SELECT '' FROM "+table+" LIMIT 0"); codeOf(err) == codeAccessDenied {
			return Refused(fmt.Sprintf("to see that the rebuild of %s loses no row, this user needs SELECT on %s", b.table, table))
		} else if err != nil {
			return b.failure("read "+table, err)
		}
	}
	old := b.atStart.objects[b.table]
	if old == nil {
		return nil
	}
	mutations, err := b.unfinishedMutations(ctx, old.storage())
	if err == nil && len(mutations) > 0 {
		return Refused(fmt.Sprintf("%s has an unfinished mutation, %s, which a copy would miss", b.table, mutations[0].id))
	}
	return err
}

// before runs ahead of each of the plan's steps.
func (b *rebuild) before(ctx context.Context, i int) error {
	switch i {
	case b.create:
		now, err := b.catalog(ctx)
		if err != nil {
			return err
		}
		if b.old = now.objects[b.table]; b.old == nil {
			return fmt.Errorf("%s has gone from the server", b.table)
		}
		if b.atCopy, err = b.stateOf(ctx, b.old); err != nil {
			return err
		}
		b.copied, err = b.writeCounter(ctx, b.old, b.table)
		return err
	case b.exchange:
		// catchUp may copy again, which takes long enough for the tables to be checked once more.
		checks := []func(context.Context) error{b.checkUUIDs, b.catchUp, b.checkUUIDs, b.checkUnchanged, b.checkCounts}
		for _, check := range checks {
			if err := check(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// after runs once each of the plan's steps has.
func (b *rebuild) after(ctx context.Context, i int) (err error) {
	switch i {
	case b.create:
		b.copyUUID, err = b.uuid(ctx, b.copy)
	case b.exchange:
		if err = b.checkExchange(ctx); err == nil {
			err = b.noteLateChange(ctx)
		}
		if err == nil {
			err = b.bringOver(ctx)
		}
	}
	return err
}

// checkUUIDs makes sure that the two tables are the ones of this run.
func (b *rebuild) checkUUIDs(ctx context.Context) error {
	for name, want := range map[ddl.Name]string{b.table: b.old.uuid, b.copy: b.copyUUID} {
		if got, err := b.uuid(ctx, name); err != nil {
			return err
		} else if got != want {
			return fmt.Errorf("something else has dropped or replaced %s during the copy, so the tables were not exchanged", name)
		}
	}
	return nil
}

// changeSinceCopy says what has happened to the old table, under the name that it has now, or is empty.
func (b *rebuild) changeSinceCopy(ctx context.Context, name ddl.Name, insertsAreCarried bool) (string, error) {
	now, err := b.catalog(ctx)
	if err != nil {
		return "", err
	} else if now.objects[name] == nil {
		return "dropped", nil
	}
	state, err := b.stateOf(ctx, now.objects[name])
	if err != nil {
		return "", err
	}
	return state.changeSince(b.atCopy, insertsAreCarried), nil
}

// checkUnchanged stops the plan before the exchange if that would undo a change to the old table.
func (b *rebuild) checkUnchanged(ctx context.Context) error {
	change, err := b.changeSinceCopy(ctx, b.table, b.mergesStopped)
	if err != nil || change == "" {
		return err
	}
	return fmt.Errorf("%s was %s during the copy, so the tables were not exchanged, and it is as its writers left it. "+
		"Stop its writers", b.table, change)
}

// noteLateChange reports a change that reached the old table between the last check and the exchange.
// The plan goes on, so that ingestion resumes.
func (b *rebuild) noteLateChange(ctx context.Context) error {
	if err := b.awaitInserts(ctx, b.atStart, b.table); err != nil {
		return err
	}
	// The copy of a view is fed by the same inserts as the view.
	insertsAreCarried := b.mergesStopped || b.old.Trigger() != ddl.Name{}
	change, err := b.changeSinceCopy(ctx, b.copy, insertsAreCarried)
	if change != "" {
		b.problems = append(b.problems, fmt.Errorf("%s lacks a change that was made during its rebuild: the old table "+
			"was %s just before the exchange. Make that change again, or compare the table with the old rows", b.table, change))
	}
	return err
}

// checkCounts makes sure that the copy has every row.
func (b *rebuild) checkCounts(ctx context.Context) error {
	if b.fill < 0 {
		return nil
	}
	source := b.plan.Steps[b.fill].With(step.Copies)[0].Query.String()
	if b.mergesStopped {
		source = b.copyQuery(b.table, blocks(0, b.copied))
	}
	counts, err := queryRows[[]uint64](ctx, b.Server, fmt.Sprintf(
		"SELECT [assumeNotNull((SELECT count() FROM (%s))), assumeNotNull((SELECT count() FROM %s))]", source, b.copy.SQL()))
	if err != nil {
		return b.failure("count the rows of "+b.copy.String(), err)
	}
	if want, got := counts[0][0], counts[0][1]; !isComplete(&b.old.Object, b.fresh(), want, got) {
		return fmt.Errorf("the copy %s has %d rows and %s has %d, so the tables were not exchanged", b.copy, got, b.table, want)
	}
	return nil
}

// isComplete compares the counts of a table and its copy, as far as their engines keep rows as they are.
func isComplete(old, fresh *ddl.Object, oldRows, copyRows uint64) bool {
	switch {
	case keepsRows(fresh) && keepsRows(old):
		return copyRows == oldRows
	case keepsRows(fresh):
		// The old table may have merged or expired rows since.
		return copyRows >= oldRows
	}
	// These engines fold the rows of a key, and always keep one.
	keepsKeys := slices.Contains([]string{"ReplacingMergeTree", "AggregatingMergeTree", "CoalescingMergeTree"}, fresh.Engine.Name)
	canEmpty := fresh.TTL != "" || !keepsKeys
	return copyRows > 0 || oldRows == 0 || canEmpty
}

func keepsRows(o *ddl.Object) bool {
	return o.TTL == "" && slices.Contains([]string{"MergeTree", "Log", "TinyLog", "StripeLog"}, o.Engine.Name)
}

// checkExchange covers a run that was suspended between its check and its EXCHANGE for long enough to lose the lock.
func (b *rebuild) checkExchange(ctx context.Context) error {
	current, err := b.uuid(ctx, b.table)
	if err != nil || current == b.copyUUID {
		return err
	}
	if aside, err := b.uuid(ctx, b.copy); err != nil {
		return err
	} else if aside != b.old.uuid {
		return fmt.Errorf("something else has replaced %s or %s; drop neither before you have looked at both", b.table, b.copy)
	}
	if err := b.plan.Steps[b.exchange].Exec(ctx, b.Server); err != nil {
		return b.failure(fmt.Sprintf("the rows of %s are in %s, and exchanging the two again failed", b.table, b.copy), err)
	}
	return fmt.Errorf("something else replaced %s just before the exchange, which has been undone", b.copy)
}

// uuid is empty for a table that does not exist.
func (s *Server) uuid(ctx context.Context, name ddl.Name) (string, error) {
	uuids, err := s.strings(ctx, fmt.Sprintf("SELECT toString(uuid) FROM system.tables WHERE database = %s AND name = %s",
		lex.Quote(name.Database), lex.Quote(name.Object)))
	if err != nil {
		return "", s.failure("look for "+name.String(), err)
	} else if len(uuids) == 0 {
		return "", nil
	}
	return uuids[0], nil
}

// storage is the table that holds an object's rows.
func (d *definition) storage() ddl.Name {
	if d.Kind == ddl.MaterializedView {
		return ddl.Name{Database: d.Name.Database, Object: ".inner_id." + d.uuid}
	}
	return d.Name
}

// isTable is the condition for one table's rows in a system table.
func isTable(name ddl.Name) string {
	return fmt.Sprintf("database = %s AND table = %s", lex.Quote(name.Database), lex.Quote(name.Object))
}

// awaitInserts waits for the inserts that are running into a table, or into what feeds it.
// One that began before the exchange writes to the old table, however long it lasts.
func (r *run) awaitInserts(ctx context.Context, c *catalog, table ddl.Name) error {
	// A server with no such queue refuses this, and so does one that has not granted it.
	if err := r.conn.Exec(ctx, "SYSTEM FLUSH ASYNC INSERT QUEUE"); err != nil && !isRefusal(err) {
		return r.failure("flush asynchronous inserts", err)
	}
	names := []string{table.Object}
	for _, name := range c.upstream(table) {
		names = append(names, name.Object)
	}
	query := "SELECT query_id FROM system.processes WHERE query_kind IN ('Insert', 'AsyncInsertFlush') " +
		"AND arrayExists(name -> position(query, name) > 0, " + quotedList(names) + ")"
	running, err := r.strings(ctx, query)
	for waits := 0; err == nil && len(running) > 0; waits++ {
		if waits == 1 {
			r.Say(fmt.Sprintf("waiting for the inserts that may still write to the old %s, such as the query %s",
				table, running[0]))
		}
		if err = sleep(ctx, pollInterval); err == nil {
			running, err = r.strings(ctx, query+" AND query_id IN "+quotedList(running))
		}
	}
	if err != nil {
		return r.failure("wait for the inserts into "+table.String(), err)
	}
	return nil
}
