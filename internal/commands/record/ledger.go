package record

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/engine/front"
	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/migration"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// ledgerTable is a table in which a tool notes what it has run, or holds its lock.
type ledgerTable struct {
	create string
	// rows are each as in VALUES.
	rows []string
}

var (
	ledgerName = regexp.MustCompile(`(?i)migrat|ledger$|changelog|(schema|db)_?(version|revision|history)`)
	lockName   = regexp.MustCompile(`(?i)locks?$`)
)

// findLedger lists the tables that were a ledger before, and those that now turn out to be.
// Given are the user's names for them.
func (t *take) findLedger(given []string) []ddl.Name {
	var ledger []ddl.Name
	// What the files create stays theirs.
	fresh := lists.Where(t.after.Objects(), func(o *schema.Object) bool {
		_, wasLedger := t.memory.ledger[o.Name]
		if wasLedger {
			ledger = append(ledger, o.Name)
		}
		return o.Kind == ddl.Table && !wasLedger && t.before.Get(o.Name) == nil
	})
	add := func(isLedger func(*schema.Object) bool) {
		for _, table := range lists.Where(fresh, isLedger) {
			// A Distributed table and the one behind it go together.
			ledger = append(ledger, table.Name)
			ledger = append(ledger, schema.Names(lists.Where(fresh, func(other *schema.Object) bool {
				return other.Behind() == table.Name || table.Behind() == other.Name
			}))...)
		}
	}
	if len(given) > 0 {
		add(func(o *schema.Object) bool {
			return slices.Contains(given, o.Name.Object) || slices.Contains(given, o.Name.String())
		})
		return sortedNames(ledger)
	}
	add(func(o *schema.Object) bool { return migration.IsLedger(o.Name.Object) || t.isNamedAsLedger(o) })
	if len(ledger) == 0 {
		add(t.actsAsLedger)
	}
	return sortedNames(ledger)
}

// isNamedAsLedger asks for more than the name, since an application may have a table of migrations or a ledger of its own.
func (t *take) isNamedAsLedger(table *schema.Object) bool {
	if !ledgerName.MatchString(table.Name.Object) || t.isConnected(table) {
		return false
	}
	firstRead := slices.IndexFunc(t.sent, func(st *sent) bool { return st.reads(table.Name) })
	firstWrite := slices.IndexFunc(t.sent, func(st *sent) bool { return st.insertsInto(table.Name) })
	if lockName.MatchString(table.Name.Object) {
		return firstRead >= 0 || firstWrite >= 0
	}
	return firstRead >= 0 && (firstWrite < 0 || firstRead < firstWrite)
}

// actsAsLedger finds a table that the command read before it touched any other, and wrote to after it had.
func (t *take) actsAsLedger(table *schema.Object) bool {
	firstChange := slices.IndexFunc(t.sent, func(st *sent) bool {
		return st.redefines && slices.ContainsFunc(objectsOf([]*sent{st}), func(name ddl.Name) bool {
			return name != table.Name && t.after.Get(name) != nil
		})
	})
	return firstChange >= 0 && !t.isConnected(table) &&
		slices.ContainsFunc(t.sent[:firstChange], func(st *sent) bool { return st.reads(table.Name) }) &&
		slices.ContainsFunc(t.sent[firstChange:], func(st *sent) bool { return st.insertsInto(table.Name) })
}

// isConnected reports whether a view or a dictionary has anything to do with a table.
func (t *take) isConnected(table *schema.Object) bool {
	return slices.ContainsFunc(t.after.Objects(), func(o *schema.Object) bool {
		return o.Kind != ddl.Table && slices.Contains(t.after.Needs(o), table)
	})
}

func (st *sent) insertsInto(table ddl.Name) bool { return st.Object == table && st.Does(step.Inserts) }

// keepsLedger reports whether a write is the tool's own bookkeeping.
func (t *take) keepsLedger(st *sent) bool {
	names := st.Objects()
	if st.Does(step.Maintains) {
		names = st.Mentions()
	}
	return slices.ContainsFunc(names, func(name ddl.Name) bool { return slices.Contains(t.ledger, name) })
}

// lastNote is the index of the command's last write to its ledger, or -1. A lock, which every run takes, does not count.
func (t *take) lastNote() int {
	for i, st := range slices.Backward(t.sent) {
		if t.keepsLedger(st) && st.Does(step.RowKinds...) && !lockName.MatchString(st.Object.Object) {
			return i
		}
	}
	return -1
}

func (t *take) ledgerAdvanced() bool {
	for name, table := range t.ledgerTables {
		if !lockName.MatchString(name.Object) && !slices.Equal(table.rows, t.memory.ledger[name].rows) {
			return true
		}
	}
	return false
}

// readLedger gives the rows in the order of their text.
func readLedger(
	ctx context.Context, server front.Backend, model *schema.Schema, names []ddl.Name,
) (map[ddl.Name]ledgerTable, error) {
	tables := map[ddl.Name]ledgerTable{}
	for _, name := range names {
		o := model.Get(name)
		table := ledgerTable{create: lex.Code(o.SQL()).String()}
		if o.Stores() {
			sql := "SELECT * FROM " + name.SQL()
			if o.Folds() {
				sql += " FINAL"
			}
			rows, err := asValues(ctx, server, front.Query{SQL: sql})
			if err != nil {
				return nil, fmt.Errorf("read the ledger %s: %w", name, err)
			}
			table.rows = slices.Sorted(slices.Values(rows))
		}
		tables[name] = table
	}
	return tables, nil
}

func restoreLedger(ctx context.Context, d *deploy.Deployment, tables map[ddl.Name]ledgerTable) error {
	var statements []source.Statement
	for _, name := range slices.SortedFunc(maps.Keys(tables), ddl.Name.Compare) {
		table := tables[name]
		statements = append(statements, source.Statement{SQL: table.create, Database: name.Database})
		if len(table.rows) > 0 {
			sql := "INSERT INTO " + name.SQL() + " VALUES " + strings.Join(table.rows, ", ")
			statements = append(statements, source.Statement{SQL: sql, Database: name.Database})
		}
	}
	faults, err := d.Apply(ctx, statements, deploy.Deployed)
	for _, fault := range faults {
		if !fault.Tolerated {
			return fmt.Errorf("put back the ledger %s from the folder's %s files: %s",
				fault.Object, notesExtension, fault.Message)
		}
	}
	return err
}
