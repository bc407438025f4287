package live

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// rebuild guards the steps that copy a table and exchange it with the copy. The plan's own checks compare the two
// tables. This adds what SQL cannot see: any change to the old table but an insert, and anyone who replaces the copy.
type rebuild struct {
	*run
	table, copy ddl.Name
	// create and exchange are indexes of steps. From the step at watch on, the copy gets no change to the old table.
	create, watch, exchange int
	// isFed says that a view brings the copy what is inserted meanwhile.
	isFed bool

	old      *definition
	copyUUID string
	// atCopy is the old table as the copy has it.
	atCopy *tableState
}

func findRebuilds(r *run) []*rebuild {
	var all []*rebuild
	for i, s := range r.plan.Steps {
		if s.Stmt.Verb != ddl.Exchange {
			continue
		}
		b := &rebuild{run: r, table: s.Stmt.Names[0], copy: s.Stmt.Names[1], exchange: i, create: -1}
		for j, earlier := range r.plan.Steps[:i] {
			switch created := earlier.Stmt.Object; {
			case created != nil && created.Name == b.copy:
				b.create, b.watch = j, j
			case created != nil && created.Target == b.copy:
				b.isFed = true
			case b.isFed && earlier.Does(step.ModifiesColumn) && earlier.Stmt.Name() == b.table:
				// This is the ALTER from which on the view takes the inserts.
				b.watch = j + 1
			}
		}
		if b.create >= 0 {
			all = append(all, b)
		}
	}
	return all
}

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
	case b.watch:
		now, err := b.catalog(ctx)
		if err != nil {
			return err
		}
		if b.old = now.objects[b.table]; b.old == nil {
			return fmt.Errorf("%s has gone from the server", b.table)
		}
		b.atCopy, err = b.stateOf(ctx, b.old)
		return err
	case b.exchange:
		if err := b.checkUUIDs(ctx); err != nil {
			return err
		}
		return b.checkUnchanged(ctx)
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
	change, err := b.changeSinceCopy(ctx, b.table, b.isFed)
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
	insertsAreCarried := b.isFed || b.old.Trigger() != ddl.Name{}
	change, err := b.changeSinceCopy(ctx, b.copy, insertsAreCarried)
	if change != "" {
		b.problems = append(b.problems, fmt.Errorf("%s lacks a change that was made during its rebuild: the old table "+
			"was %s just before the exchange. Make that change again, or compare the table with the old rows. %s",
			b.table, change, plan.AddLateRows))
	}
	return err
}

// checkInterrupted looks at the old table of each rebuild that an earlier run left after its exchange.
func (r *run) checkInterrupted(ctx context.Context) error {
	for _, current := range r.atStart.sorted() {
		old := r.atStart.objects[plan.CopyName(current.Name)]
		if old == nil || old.Kind != ddl.Table || !slices.Contains(r.plan.databases(), current.Name.Database) {
			continue
		}
		checks := plan.AfterInterruption(&schema.Object{Object: old.Object}, &schema.Object{Object: current.Object})
		for _, check := range checks {
			if err := r.noteFailedCheck(r.exec(ctx, check)); err != nil {
				return err
			}
		}
	}
	return nil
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
