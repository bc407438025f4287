package live

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

const (
	recordPrefix        = "_chgate_late_"
	recordCommentPrefix = "chgate:late "
)

// copyRecord says how far a copy reaches, from just before the exchange until it is known that the old table has
// nothing more. It is the comment of a table on the server, so that the run after a kill can still tell.
// Late rows pass through that table.
type copyRecord struct {
	name ddl.Name
	// Table is the rebuilt table, in the record's database.
	Table   string `json:"table"`
	OldUUID string `json:"old"`
	// Copied is the old table's write counter, up to which its rows are in the new table or in the record's.
	Copied uint64 `json:"copied"`
	// Digest is that of the old table's state at the copy, up to the block Through. Older records have none.
	Digest  string `json:"digest,omitempty"`
	Through uint64 `json:"through,omitempty"`
}

func parseCopyRecord(name ddl.Name, comment string) (copyRecord, bool) {
	record := copyRecord{name: name}
	text, marked := strings.CutPrefix(comment, recordCommentPrefix)
	return record, marked && strings.HasPrefix(name.Object, recordPrefix) && json.Unmarshal([]byte(text), &record) == nil
}

func (r copyRecord) comment() string {
	// Strings and numbers always have a JSON form.
	text, _ := json.Marshal(r)
	return lex.Quote(recordCommentPrefix + string(text))
}

func (r copyRecord) table() ddl.Name { return ddl.Name{Database: r.name.Database, Object: r.Table} }

func (r copyRecord) drop() string { return "DROP TABLE " + r.name.SQL() + " SYNC" }

// writeRecord makes none for a view, whose copy is fed as the view itself is.
func (b *rebuild) writeRecord(ctx context.Context) error {
	if b.old.Kind == ddl.MaterializedView {
		return nil
	}
	name := ddl.Name{Database: b.table.Database, Object: recordPrefix + randomName()}
	b.record = copyRecord{name: name, Table: b.table.Object, OldUUID: b.old.uuid}
	b.fillRecord()
	shape := "(x UInt8) ENGINE = Null"
	if b.canBringOver() {
		shape = "AS " + b.copy.SQL()
	}
	sql := fmt.Sprintf("CREATE TABLE %s %s COMMENT %s", name.SQL(), shape, b.record.comment())
	return b.execOwn(ctx, b.plan.Steps[b.create].Session, sql)
}

func (b *rebuild) fillRecord() {
	b.record.Copied, b.record.Through = b.copied, b.atCopy.lastBlock()
	b.record.Digest = b.atCopy.digest(b.record.Through)
}

func (b *rebuild) updateRecord(ctx context.Context) error {
	b.fillRecord()
	sql := fmt.Sprintf("ALTER TABLE %s MODIFY COMMENT %s", b.record.name.SQL(), b.record.comment())
	return b.execOwn(ctx, b.plan.Steps[b.create].Session, sql)
}

// records are those in the databases that this run has locked.
func (r *run) records(c *catalog) []copyRecord {
	databases := r.plan.databases()
	isElsewhere := func(record copyRecord) bool { return !slices.Contains(databases, record.name.Database) }
	return slices.DeleteFunc(slices.Clone(c.copies), isElsewhere)
}

// reopenCopies clears up after runs that stopped before their exchange. The plan does those copies again.
func (r *run) reopenCopies(ctx context.Context) error {
	for _, record := range r.records(r.atStart) {
		if old := r.atStart.withUUID(record.OldUUID); old != nil && old.Name == record.table() {
			if err := r.closeRecord(ctx, record, old); err != nil {
				return err
			}
		}
	}
	return nil
}

// closeRecord drops a record, and starts the merges that its run may have left stopped. old may be nil.
func (r *run) closeRecord(ctx context.Context, record copyRecord, old *definition) error {
	if old != nil {
		// A user who may not start merges could not have stopped them.
		if err := r.conn.Exec(ctx, "SYSTEM START MERGES "+old.Name.SQL()); err != nil && !isRefusal(err) {
			return r.failure("start the merges of "+old.Name.String(), err)
		}
	}
	return r.execOwn(ctx, step.Session{}, record.drop())
}

// checkLateRows closes the record of each rebuild whose old table has nothing that the new one lacks, and reports the others.
func (r *run) checkLateRows(ctx context.Context, now *catalog) (problems []error, err error) {
	for _, record := range r.records(now) {
		old := now.withUUID(record.OldUUID)
		late, err := r.lateRows(ctx, now, record, old)
		if err != nil {
			return problems, err
		}
		if late != "" {
			problems = append(problems, fmt.Errorf("%s\nThen end this message with:\n%s", late, indented(record.drop())))
			continue
		}
		if err := r.moveStaged(ctx, record.name, record.table()); err != nil {
			return problems, err
		}
		if err := r.closeRecord(ctx, record, old); err != nil {
			return problems, err
		}
	}
	return problems, nil
}

// lateRows says what an old table has that the new one lacks, or is empty.
func (r *run) lateRows(ctx context.Context, now *catalog, record copyRecord, old *definition) (string, error) {
	if old == nil {
		// Whoever dropped the old table may have copied these rows from it, so they are not moved.
		staged, err := r.strings(ctx, "SELECT '' FROM "+record.name.SQL()+" LIMIT 1")
		if err != nil || len(staged) == 0 {
			return "", err
		}
		return fmt.Sprintf("%s holds rows that were inserted into %s during its rebuild. Add those that are missing. %s",
			record.name, record.table(), insertFeedsViews(record.table())), nil
	}
	if err := r.awaitInserts(ctx, now, record.table()); err != nil {
		return "", err
	}
	counter, err := r.writeCounter(ctx, old, old.Name)
	if err != nil {
		return "", err
	} else if counter <= record.Copied {
		return r.changeBeforeKill(ctx, record, old)
	}
	text := fmt.Sprintf("%s lacks rows that were written during its rebuild. They are in %s: do not drop that table. %s",
		record.table(), old.Name, insertFeedsViews(record.table()))
	apart, err := r.areApart(ctx, old.Name, record.Copied)
	fresh := now.objects[record.table()]
	if !apart || !old.IsMergeTree() || fresh == nil || !fresh.IsMergeTree() {
		return text + " Compare the two tables to find the rows.", err
	}
	statements := attachRows(old, fresh, blocks(record.Copied, math.MaxUint64))
	return text + " These statements do so, until the old table's parts next merge. Add any renamed column to them.\n" +
		indented(statements...), nil
}

// changeBeforeKill does the work of noteLateChange for a run that was killed, as far as its record allows.
func (r *run) changeBeforeKill(ctx context.Context, record copyRecord, old *definition) (string, error) {
	isThisRuns := slices.ContainsFunc(r.rebuilds, func(b *rebuild) bool { return b.record.name == record.name })
	if isThisRuns || record.Digest == "" {
		return "", nil
	}
	state, err := r.stateOf(ctx, old)
	if err != nil || state.digest(record.Through) == record.Digest {
		return "", err
	}
	return fmt.Sprintf("%s lacks a change that was made during its rebuild. Compare it with %s, and make that change again.",
		record.table(), old.Name), nil
}

// insertFeedsViews warns against the obvious way to add rows that a table's views have had already.
func insertFeedsViews(table ddl.Name) string {
	return fmt.Sprintf("An INSERT into %s would give its views these rows a second time. "+
		"Attach them from a table of the same structure, which feeds no view.", table)
}

// attachRows gives the statements that add some of the old table's rows to the new one, without feeding its views.
func attachRows(old, fresh *definition, condition string) []string {
	var shared []string
	for _, column := range fresh.Columns {
		if former, ok := old.Column(column.Name); ok && column.Stored() && former.Stored() {
			shared = append(shared, lex.Ident(column.Name))
		}
	}
	columns := strings.Join(shared, ", ")
	staging := ddl.Name{Database: fresh.Name.Database, Object: fresh.Name.Object + "_late_rows"}.SQL()
	return []string{
		fmt.Sprintf("CREATE TABLE %s AS %s", staging, fresh.Name.SQL()),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s WHERE %s SETTINGS insert_allow_materialized_columns = 1",
			staging, columns, columns, old.Name.SQL(), condition),
		fmt.Sprintf("ALTER TABLE %s ATTACH PARTITION ALL FROM %s", fresh.Name.SQL(), staging),
		fmt.Sprintf("DROP TABLE %s SYNC", staging),
	}
}

// indented lays statements out for a message, one to a line.
func indented(statements ...string) string { return "  " + strings.Join(statements, ";\n  ") + ";" }
