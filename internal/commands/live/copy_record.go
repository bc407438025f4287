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
	b.record = copyRecord{name: ddl.Name{Database: b.table.Database, Object: recordPrefix + randomName()}, Table: b.table.Object, OldUUID: b.old.uuid, Copied: b.copied}
	shape := "(x UInt8) ENGINE = Null"
	if b.canBringOver() {
		shape = "AS " + b.copy.SQL()
	}
	return b.execOwn(ctx, b.plan.Steps[b.create].Session, fmt.Sprintf("CREATE TABLE %s %s COMMENT %s", b.record.name.SQL(), shape, b.record.comment()))
}

func (b *rebuild) updateRecord(ctx context.Context) error {
	b.record.Copied = b.copied
	return b.execOwn(ctx, b.plan.Steps[b.create].Session, fmt.Sprintf("ALTER TABLE %s MODIFY COMMENT %s", b.record.name.SQL(), b.record.comment()))
}

// records are those in the databases that this run has locked.
func (r *run) records(c *catalog) []copyRecord {
	databases := r.plan.databases()
	return slices.DeleteFunc(slices.Clone(c.copies), func(record copyRecord) bool { return !slices.Contains(databases, record.name.Database) })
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
			problems = append(problems, fmt.Errorf("%s Then run %s, which ends this message", late, record.drop()))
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
		return fmt.Sprintf("%s holds rows that were inserted into %s during its rebuild. Copy those that are missing.", record.name, record.table()), nil
	}
	if err := r.awaitInserts(ctx, now, record.table()); err != nil {
		return "", err
	}
	counter, err := r.writeCounter(ctx, old, old.Name)
	if err != nil || counter <= record.Copied {
		return "", err
	}
	text := fmt.Sprintf("%s lacks rows that were written during its rebuild. They are in %s: do not drop that table.", record.table(), old.Name)
	apart, err := r.areApart(ctx, old.Name, record.Copied)
	if !apart || !old.IsMergeTree() {
		return text + " Compare the two, and copy what is missing.", err
	}
	return fmt.Sprintf("%s Copy them over: they are the rows WHERE %s, until its parts next merge.", text, blocks(record.Copied, math.MaxUint64)), nil
}
