package live

import (
	"context"
	"slices"
	"strings"

	"chgate/internal/model/plan"
	"chgate/internal/sql/ddl"
)

// tableState is enough of a table to tell later whether anything but its own merges has changed it. A rebuild takes
// one before it copies, and compares it before and after the exchange, since the copy lacks every later change.
type tableState struct {
	// storageUUID is that of the table with the rows. A refresh without APPEND gives it another.
	storageUUID string
	definition  string
	// checksum covers the rows of an engine that has no parts.
	checksum string

	// takenAt is the server's Unix time.
	takenAt   uint64
	parts     []part
	mutations []mutation
	// keepsRows says that no merge lowers the number of rows.
	keepsRows bool
}

// part is an active part that holds rows.
type part struct {
	partition                   string
	firstBlock, lastBlock, rows uint64
	// expiresAt is when a TTL has deleted all its rows, or 0. It is a Unix time.
	expiresAt uint64
}

// isPatch reports whether a lightweight UPDATE wrote the part. That starts no mutation, and the server
// removes the part once merges have applied it.
func (p part) isPatch() bool { return strings.HasPrefix(p.partition, "patch-") }

// stateOf reads the state of a table, or of a view's own storage.
func (s *Server) stateOf(ctx context.Context, d *definition) (*tableState, error) {
	unnamed := d.Object
	unnamed.Name = ddl.Name{}
	unnamed.Settings = unnamed.Settings.Without(func(name string) bool { return slices.Contains(plan.HeldSettings, name) })
	state := &tableState{definition: unnamed.SQL(), keepsRows: keepsRows(&d.Object)}
	var err error
	if state.storageUUID, err = s.uuid(ctx, d.storage()); err != nil {
		return nil, err
	}
	if d.IsMergeTree() {
		err = s.readParts(ctx, d.storage(), state)
	} else {
		var sums []string
		sums, err = s.strings(ctx, "SELECT toString((count(), sum(cityHash64(formatRow('RowBinary', *))))) FROM "+d.Name.SQL())
		state.checksum = strings.Join(sums, "")
	}
	if err != nil {
		return nil, s.failure("look for changes to "+d.Name.String(), err)
	}
	return state, nil
}

func (s *Server) readParts(ctx context.Context, table ddl.Name, state *tableState) error {
	parts, err := queryRows[[]string](ctx, s, "SELECT [partition_id, toString(min_block_number), "+
		"toString(max_block_number), toString(rows), toString(toUInt32(delete_ttl_info_max))] "+
		"FROM system.parts WHERE active AND rows > 0 AND "+isTable(table)+" ORDER BY partition_id, min_block_number")
	if err != nil {
		return err
	}
	for _, row := range parts {
		state.parts = append(state.parts, part{
			partition: row[0], firstBlock: number(row[1]), lastBlock: number(row[2]),
			rows: number(row[3]), expiresAt: number(row[4]),
		})
	}
	if state.mutations, err = s.mutations(ctx, table); err != nil {
		return err
	}
	now, err := s.strings(ctx, "SELECT toString(toUInt32(now()))")
	state.takenAt = number(strings.Join(now, ""))
	return err
}

// lastBlock is the number of the latest insert. A MergeTree numbers them in order, and merges keep the range.
func (s *tableState) lastBlock() uint64 {
	var last uint64
	for _, p := range s.parts {
		last = max(last, p.lastBlock)
	}
	return last
}

// rowsThrough counts the rows of the parts that begin at or before a block.
func (s *tableState) rowsThrough(block uint64) uint64 {
	var rows uint64
	for _, p := range s.parts {
		if p.firstBlock <= block && !p.isPatch() {
			rows += p.rows
		}
	}
	return rows
}

// changeSince says how the table has changed since an earlier state, or is empty.
// Inserts do not count if the caller sees to it that they reach the new table.
func (s *tableState) changeSince(before *tableState, insertsAreCarried bool) string {
	isNewMutation := func(m mutation) bool { return !m.done || !slices.Contains(before.mutations, m) }
	last := before.lastBlock()
	isNewPatch := func(p part) bool { return p.isPatch() && p.lastBlock > last }
	switch {
	case s.storageUUID != before.storageUUID:
		return "refreshed or replaced"
	case s.definition != before.definition:
		return "altered"
	case slices.ContainsFunc(s.mutations, isNewMutation) || slices.ContainsFunc(s.parts, isNewPatch):
		return "changed by an UPDATE, a DELETE or another mutation"
	}
	if lost := s.lostPart(before); lost != nil {
		return "cleared of rows in the partition with the ID " + lost.partition
	}
	switch {
	case s.keepsRows && s.rowsThrough(last) < before.rowsThrough(last):
		return "cleared of some rows"
	case !insertsAreCarried && (s.lastBlock() > last || s.checksum != before.checksum):
		return "written to"
	}
	return ""
}

// lostPart finds a part of an earlier state that no part covers any more, and that no TTL has removed.
func (s *tableState) lostPart(before *tableState) *part {
	byPartition := map[string][]part{}
	for _, p := range s.parts {
		byPartition[p.partition] = append(byPartition[p.partition], p)
	}
	for _, old := range before.parts {
		covers := func(p part) bool { return p.firstBlock <= old.firstBlock && old.lastBlock <= p.lastBlock }
		hasExpired := old.expiresAt != 0 && old.expiresAt <= s.takenAt
		if !hasExpired && !old.isPatch() && !slices.ContainsFunc(byPartition[old.partition], covers) {
			return &old
		}
	}
	return nil
}

func keepsRows(o *ddl.Object) bool {
	return o.TTL == "" && slices.Contains([]string{"MergeTree", "Log", "TinyLog", "StripeLog"}, o.Engine.Name)
}
