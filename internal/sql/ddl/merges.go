package ddl

import (
	"slices"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
)

// Folds reports whether a table's merges make one row of those with the same sorting key.
func (o *Object) Folds() bool { return o.AddsUp() || o.PicksOne() }

// AddsUp reports whether a table's merges combine the values of rows with the same sorting key.
func (o *Object) AddsUp() bool {
	return slices.Contains([]string{"SummingMergeTree", "AggregatingMergeTree", "CoalescingMergeTree"}, o.Engine.Family())
}

// PicksOne reports whether a table's merges keep at most one of the rows with the same sorting key, as it is.
func (o *Object) PicksOne() bool {
	return o.Engine.Family() == "ReplacingMergeTree" || o.Engine.HasSign()
}

// KeyColumns are the columns that rows must share to be folded: those of the sorting key and of the partition key.
func (o *Object) KeyColumns() []string {
	key := o.OrderBy + ", " + o.PrimaryKey + ", " + o.PartitionBy
	if args := o.Engine.OwnArgs(); o.Engine.Family() == "VersionedCollapsingMergeTree" && len(args) > 1 {
		key += ", " + args[1]
	}
	return o.ColumnsIn(key)
}

// ColumnsIn lists the columns of a table that SQL text names.
func (o *Object) ColumnsIn(sql string) []string {
	tokens := lex.Code(sql)
	var names []string
	for _, column := range o.Columns {
		if tokens.Mentions(column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

// IsSum reports whether merges add up the values of a column that has this type.
func (o *Object) IsSum(column, typeName string) bool {
	t := chtype.Parse(typeName)
	return o.Engine.Sums(column, t) && (t.Function.Name != "" || !slices.Contains(o.KeyColumns(), column))
}
