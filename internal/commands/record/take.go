package record

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/engine/front"
	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/seeding"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// take is one run of the command.
type take struct {
	// sent is all that the command sent, in order, but for the writes that the server refused.
	sent          []*sent
	before, after *schema.Schema
	// memory is the folder's, from before the run.
	memory memory
	// ledger are the tables of the tool's own bookkeeping, and ledgerTables what they hold after the run.
	ledger       []ddl.Name
	ledgerTables map[ddl.Name]ledgerTable
	// advanced says that the tool has noted a migration in its ledger.
	advanced bool
	// listsQueries says that the command is an application too, whose inserts are no part of the schema.
	listsQueries bool
}

// prepare brings an empty server to the state that the folder holds.
func (s *studio) prepare(ctx context.Context, withRows bool) (*deploy.Deployment, error) {
	d, err := s.host.DeployAsDeclared(ctx, &s.project.Side)
	if err != nil {
		return nil, err
	}
	// A client cannot start in a database that is not there. Any statement in it has it made.
	if err := d.Exec(ctx, source.Statement{SQL: "SELECT 1", Database: s.project.Database}, deploy.Strict); err != nil {
		return nil, err
	}
	faults, err := d.Apply(ctx, s.dir.statements, deploy.Deployed)
	if err != nil {
		return nil, err
	}
	for _, fault := range faults {
		if !fault.Tolerated {
			return nil, fmt.Errorf("%s:%d: the server refuses this earlier statement: %s",
				fault.Place.File, fault.Place.Line, fault.Message)
		}
	}
	if withRows {
		if err := seed(ctx, d); err != nil {
			return nil, err
		}
	}
	return d, restoreLedger(ctx, d, s.dir.memory.ledger)
}

// seedRows is how many rows a table gets.
const seedRows = 3

// seed fills each table that neither the files nor a view has filled.
func seed(ctx context.Context, d *deploy.Deployment) error {
	model, err := d.Schema(ctx)
	if err != nil {
		return err
	}
	tables := lists.Where(model.Objects(), func(o *schema.Object) bool { return o.IsSink() && o.Unrun == "" && !o.Detached })
	slices.SortStableFunc(tables, func(a, b *schema.Object) int {
		return len(model.Upstream(a.Name)) - len(model.Upstream(b.Name))
	})
	for _, table := range tables {
		counts, err := deploy.Rows[uint64](ctx, d.Server.Conn, "SELECT count() FROM "+table.Name.SQL())
		if err := refusal.Ignore(err); err != nil {
			return err
		}
		if len(counts) == 0 || counts[0] > 0 {
			continue
		}
		rows := seeding.Into(model, table, generate.Now)
		rows.Ordinary = seedRows
		if _, err := generate.Store(ctx, d.Server.Sandbox, rows); err != nil {
			return err
		}
	}
	return nil
}

// take runs the command on what the server holds.
func (s *studio) take(ctx context.Context, d *deploy.Deployment, m memory, v volume) (*take, error) {
	before, err := d.Schema(ctx)
	if err != nil {
		return nil, err
	}
	r := &recorder{deployment: d, server: front.Upstream(s.host.DSN), hasSeeds: len(s.dir.statements) > 0}
	if err := errors.Join(s.serve(ctx, r, v), r.finish(ctx)); err != nil {
		return nil, err
	}
	t := &take{sent: r.sent, before: before, memory: m, listsQueries: s.Queries != ""}
	if t.after, err = d.Schema(ctx); err != nil {
		return nil, err
	}
	setDigests(t.writes())
	t.ledger = t.findLedger(s.Ledger)
	if t.ledgerTables, err = readLedger(ctx, r.server, t.after, t.ledger); err != nil {
		return nil, err
	}
	t.advanced = t.ledgerAdvanced()
	return t, nil
}

func (t *take) writes() []*sent { return filter(t.sent, func(st *sent) bool { return !st.isRead }) }

func filter(statements []*sent, keep func(*sent) bool) []*sent {
	return slices.DeleteFunc(slices.Clone(statements), func(st *sent) bool { return !keep(st) })
}

// objectsOf lists the tables, views and dictionaries that statements act on.
func objectsOf(statements []*sent) []ddl.Name {
	var names []ddl.Name
	for _, st := range statements {
		names = append(names, st.Objects()...)
	}
	return sortedNames(slices.DeleteFunc(names, func(name ddl.Name) bool { return name.Database == "" || name.Object == "" }))
}

func sortedNames(names []ddl.Name) []ddl.Name {
	return slices.Compact(slices.SortedFunc(slices.Values(names), ddl.Name.Compare))
}
