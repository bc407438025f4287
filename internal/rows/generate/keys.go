package generate

import (
	"slices"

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
