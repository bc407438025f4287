package live

import (
	"context"
	"fmt"
	"math"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Late rows are those that clients insert into the old table once its copy has begun. While merges are stopped
// they stay in parts of their own, whose block numbers are above the write counter at the copy.

// catchUp runs before the exchange. If the old table was written to, nothing says which of those rows the copy
// saw. So it copies again, this time exactly the parts up to a known block, where it can.
func (b *rebuild) catchUp(ctx context.Context) error {
	if err := b.writeRecord(ctx); err != nil {
		return err
	}
	if b.canBringOver() {
		// Without the grant for this, the rebuild goes on as long as nothing writes.
		err := b.conn.Exec(ctx, "SYSTEM STOP MERGES "+b.table.SQL())
		if b.mergesStopped = !isRefusal(err); err != nil && b.mergesStopped {
			return b.failure("stop the merges of "+b.table.String(), err)
		}
	}
	counter, err := b.writeCounter(ctx, b.old, b.table)
	if err != nil || counter <= b.copied || !b.mergesStopped {
		return err
	}
	b.Say(fmt.Sprintf("%s was written to during the copy; copying it again, with its merges stopped", b.table))
	b.copied = counter
	if b.atCopy, err = b.stateOf(ctx, b.old); err != nil {
		return err
	}
	if err := b.updateRecord(ctx); err != nil {
		return err
	}
	if uuid, err := b.uuid(ctx, b.copy); err != nil || uuid != b.copyUUID {
		// checkUUIDs says that the copy is not this run's.
		return err
	}
	if err := b.execOwn(ctx, step.Session{}, "TRUNCATE TABLE "+b.copy.SQL()+" SETTINGS max_table_size_to_drop = 0"); err != nil {
		return err
	}
	return b.copyBlocks(ctx, b.copy, b.table, blocks(0, b.copied))
}

// canBringOver reports whether late rows can be picked out, and mean the same when they arrive after newer ones.
func (b *rebuild) canBringOver() bool {
	if b.fill < 0 || !b.old.IsMergeTree() || b.old.Kind != ddl.Table || b.fresh().Kind != ddl.Table {
		return false
	}
	engine := b.fresh().Engine
	hasVersion := engine.Name == "ReplacingMergeTree" && len(engine.Args) > 0
	anyOrder := hasVersion || slices.Contains(
		[]string{"MergeTree", "SummingMergeTree", "AggregatingMergeTree", "VersionedCollapsingMergeTree"}, engine.Name)
	_, _, source, _ := b.fillParts()
	return anyOrder && source.Key() == lex.Code(b.table.SQL()).Key()
}

// fillParts splits the plan's INSERT INTO copy columns SELECT selection FROM source settings.
func (b *rebuild) fillParts() (columns, selection, source, settings lex.Tokens) {
	body := b.plan.Steps[b.fill].Stmt.Body
	if i := body.Find("SETTINGS"); i >= 0 {
		body, settings = body[:i], body[i:]
	}
	start, from := body.Find("SELECT"), body.Find("FROM")
	if start < 0 || from < start {
		return nil, nil, nil, nil
	}
	return body[:start], body[start+1 : from], body[from+1:], settings
}

// blocks is the condition for the rows whose parts begin after one block number, and up to another.
func blocks(after, through uint64) string {
	const first = "toUInt64(splitByChar('_', _part)[2])"
	switch {
	case through == math.MaxUint64:
		return fmt.Sprintf("%s > %d", first, after)
	case after == 0:
		return fmt.Sprintf("%s <= %d", first, through)
	}
	return fmt.Sprintf("%s BETWEEN %d AND %d", first, after+1, through)
}

// copyQuery is the SELECT of the plan's copy, for some of the rows.
func (b *rebuild) copyQuery(from ddl.Name, condition string) string {
	_, selection, _, settings := b.fillParts()
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s %s", selection, from.SQL(), condition, settings)
}

func (b *rebuild) copyBlocks(ctx context.Context, to, from ddl.Name, condition string) error {
	columns, _, _, _ := b.fillParts()
	return b.execOwn(ctx, b.plan.Steps[b.fill].Session,
		fmt.Sprintf("INSERT INTO %s %s %s", to.SQL(), columns, b.copyQuery(from, condition)))
}

// bringOver runs after the exchange, when the old table has the copy's name.
// What it cannot bring over, the record reports at the end.
func (b *rebuild) bringOver(ctx context.Context) error {
	if !b.mergesStopped {
		return nil
	}
	counter, err := b.writeCounter(ctx, b.old, b.copy)
	if err != nil {
		return err
	}
	apart, err := b.areApart(ctx, b.copy, b.copied)
	if err != nil {
		return err
	}
	if counter > b.copied && apart {
		if err := b.moveLateRows(ctx, counter); err != nil {
			return err
		}
	}
	return b.resumeMerges(ctx)
}

// areApart reports whether all that was written to a table after a block is in parts of its own: no merge and no mutation spans it.
func (s *Server) areApart(ctx context.Context, table ddl.Name, block uint64) (bool, error) {
	mixed, err := s.strings(ctx, fmt.Sprintf("SELECT name FROM system.parts WHERE active AND %s "+
		"AND (startsWith(partition_id, 'patch-') OR min_block_number <= %[2]d"+
		" AND (max_block_number > %[2]d OR data_version > %[2]d)) LIMIT 1", isTable(table), block))
	if err != nil {
		return false, s.failure("list the parts of "+table.String(), err)
	}
	return len(mixed) == 0, nil
}

// moveLateRows goes by way of the record's table.
// An INSERT into the table itself would feed its views a second time, and a moved partition does not.
func (b *rebuild) moveLateRows(ctx context.Context, through uint64) error {
	staging := b.record.name
	if err := b.copyBlocks(ctx, staging, b.copy, blocks(b.copied, through)); err != nil {
		return err
	}
	b.copied = through
	if err := b.updateRecord(ctx); err != nil {
		return err
	}
	return b.moveStaged(ctx, staging, b.table)
}

// moveStaged moves each partition in one step, so that it can be run again after a kill.
func (r *run) moveStaged(ctx context.Context, staging, table ddl.Name) error {
	partitions, err := queryRows[[]string](ctx, r.Server, "SELECT [partition_id, toString(sum(rows))] "+
		"FROM system.parts WHERE active AND rows > 0 AND "+
		isTable(staging)+" GROUP BY partition_id ORDER BY partition_id")
	if err != nil {
		return r.failure("list the parts of "+staging.String(), err)
	}
	var rows uint64
	for _, partition := range partitions {
		sql := fmt.Sprintf("ALTER TABLE %s MOVE PARTITION ID %s TO TABLE %s", staging.SQL(), lex.Quote(partition[0]), table.SQL())
		if err := r.execOwn(ctx, step.Session{}, sql); err != nil {
			return err
		}
		rows += number(partition[1])
	}
	if rows > 0 {
		r.Say(fmt.Sprintf("brought over what was inserted into %s during its rebuild (rows: %d)", table, rows))
	}
	return nil
}

// resumeMerges lets the old table merge again, under whichever name it has.
func (b *rebuild) resumeMerges(ctx context.Context) error {
	if !b.mergesStopped {
		return nil
	}
	now, err := b.catalog(ctx)
	if err != nil {
		return fmt.Errorf("start the merges of %s: %w", b.table, err)
	}
	if old := now.withUUID(b.old.uuid); old != nil {
		if err := b.conn.Exec(ctx, "SYSTEM START MERGES "+old.Name.SQL()); err != nil {
			return b.failure("start the merges of "+old.Name.String(), err)
		}
	}
	b.mergesStopped = false
	return nil
}

// writeCounter is a figure that each write to an object raises, under the name that it has now. A MergeTree
// numbers its inserts and mutations in order, and merges keep the highest number. Other engines have their row count.
func (s *Server) writeCounter(ctx context.Context, d *definition, name ddl.Name) (uint64, error) {
	query := "SELECT count() FROM " + name.SQL()
	if d.Kind == ddl.MaterializedView {
		name = d.storage()
	}
	if d.IsMergeTree() {
		query = "SELECT toUInt64(max(greatest(toUInt64(max_block_number), data_version))) " +
			"FROM system.parts WHERE active AND " + isTable(name)
	}
	counters, err := queryRows[uint64](ctx, s, query)
	if err != nil {
		return 0, s.failure("look for writes to "+d.Name.String(), err)
	}
	return counters[0], nil
}
