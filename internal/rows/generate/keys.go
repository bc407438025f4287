package generate

import (
	"slices"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
)

// keyDays is the number of days over which the times of a key are spread.
const keyDays = 3000

// spreadKey gives each row its own key, if the table merges rows with the same one. Where no column of the key is
// unique as it is, its dates and times take another day in each row.
func (s *shape) spreadKey(table *ddl.Object) {
	if !table.IsMergeTree() || table.Engine.Family() == "MergeTree" {
		return
	}
	parts, apart := ddl.KeyParts(table.OrderBy), false
	for _, f := range s.columns {
		if f.key {
			s.mergeKey = append(s.mergeKey, f)
			isKeyAsItIs := slices.ContainsFunc(parts, func(part string) bool { return ddl.Literal(part) == f.name })
			apart = apart || f.isUnique() && isKeyAsItIs
		}
	}
	for _, f := range s.mergeKey {
		f.daily = !apart && (f.valueType().IsDated() || f.ticks > 0)
	}
}

// sharePartitions lets rows share the value that picks their partition, as real rows do. Each partition costs a part in
// every insert, copy, mutation and reading. The values stay unique where a view or a step could tell rows apart by them.
func (p *plan) sharePartitions(tested []*field) {
	partitioning := slices.Concat(p.own.partitioning, p.other.partitioning)
	tellsRowsApart := func(f *field) bool { return f.key && f.isUnique() && !f.isTime() && !slices.Contains(partitioning, f) }
	if len(p.own.views)+len(p.other.views) > 0 || !slices.ContainsFunc(p.shape.columns, tellsRowsApart) {
		return
	}
	for _, f := range partitioning {
		f.shared = f.valueType().Is(chtype.String, chtype.UUID) && !f.isTime() && !slices.Contains(tested, f)
	}
}

// withOwnKeys drops each row that such a table would merge with an earlier one, unless all rows have one key.
func (s *shape) withOwnKeys(rows, earlier []*row) []*row {
	seen := map[string]bool{}
	for _, r := range earlier {
		seen[r.json(s.mergeKey)] = true
	}
	if len(seen) < 2 {
		return rows
	}
	return slices.DeleteFunc(rows, func(r *row) bool {
		key := r.json(s.mergeKey)
		defer func() { seen[key] = true }()
		return seen[key]
	})
}
