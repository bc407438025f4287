package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/generate"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/query"
	"chgate/internal/sql/refusal"
)

const (
	blockRows             = 1000
	defaultPartitionLimit = 100
	// insertSpan is how far apart the times of one insert are taken to be, and historySpan those of a table with no TTL.
	insertSpan  = time.Hour
	historySpan = 5 * 365 * 24 * time.Hour
)

// countPartitions has the server work out the partitions of a block, for each new partition key and for each copy.
func (t *trial) countPartitions(ctx context.Context, course *timeline.Timeline) error {
	for _, life := range course.Tables() {
		table := t.Head.Get(life.Name)
		if table == nil || life.Dropped != timeline.Never || table.PartitionBy == "" || !table.IsMergeTree() || table.Unrun != "" {
			continue
		}
		var blocks []Crowded
		if before := diff.Predecessor(t.Base, t.Head, table); life.Was == (ddl.Name{}) && (before == nil || before.PartitionBy != table.PartitionBy) {
			blocks = append(blocks, Crowded{Copy: -1, Span: insertSpan, Limit: t.partitionLimit(step.Step{})})
		}
		for _, act := range life.With(step.Copies) {
			if span := t.copiedSpan(course, act); span > 0 && t.Steps[act.Step].IsWritten() {
				blocks = append(blocks, Crowded{Copy: act.Step, Span: span, Limit: t.partitionLimit(t.Steps[act.Step])})
			}
		}
		for _, block := range blocks {
			counts, err := deploy.Rows[uint64](ctx, t.server.Conn, t.partitionQuery(table, block))
			if refusal.Ignore(err) != nil {
				return err
			}
			if len(counts) == 1 && block.Limit > 0 && int(counts[0]) > block.Limit {
				block.Table, block.Key, block.Rows, block.Partitions = table.Name, table.PartitionBy, blockRows, int(counts[0])
				t.Crowded = append(t.Crowded, block)
				break
			}
		}
	}
	return nil
}

func (t *trial) partitionLimit(s step.Step) int {
	if limit, err := strconv.Atoi(s.Setting("max_partitions_per_insert_block", t.Change.Head.Server)); err == nil {
		return limit
	}
	return defaultPartitionLimit
}

// copiedSpan is how much time the rows of a copy cover: all that its source keeps, or what its condition leaves of that.
// It is 0 for a copy of whole partitions, or of no stored table.
func (t *trial) copiedSpan(course *timeline.Timeline, copied timeline.StepEffect) time.Duration {
	for _, life := range course.Tables() {
		source := t.Base.Get(life.Was)
		if source == nil || !life.MayStore() || len(copied.Value) == 0 || !slices.ContainsFunc(life.CopiedBy, func(a timeline.StepEffect) bool { return a.Step == copied.Step }) {
			continue
		}
		kept := historySpan
		if ddl.Expired(source.TTL, "now()") != "" {
			kept = min(kept, cmp.Or(generate.Retention(source.TTL), kept))
		}
		return min(kept, cmp.Or(generate.Window(copied.Where.String()), kept))
	}
	return 0
}

// partitionQuery counts the partitions of a block whose times are spread evenly. Its rows differ in each column that can hold many
// values. An enum, a LowCardinality or a small integer holds few, and so may a column that a view or the table computes.
func (t *trial) partitionQuery(table *schema.Object, block Crowded) string {
	columns := []string{"number AS chgate_row"}
	for _, name := range table.ColumnsIn(table.PartitionBy) {
		column, _ := table.Column(name)
		typ := chtype.Parse(column.Type)
		value := "defaultValueOfTypeName(" + lex.Quote(column.Type) + ")"
		switch {
		case typ.IsDated():
			value = fmt.Sprintf("toDateTime(%d - intDiv(chgate_row * %d, %d))", generate.Now.Unix(), int64(block.Span.Seconds()), blockRows)
			// A time that is rounded first has no more values than that leaves.
			if rounding := t.rounding(table, column); rounding != "" {
				value = rounding + "(" + value + ")"
			}
		case typ.LowCardinality || column.DefaultKind == "MATERIALIZED" || t.computation(table, name) != nil:
		case typ.Is(chtype.Int) && typ.Size >= 32, typ.Is(chtype.IPv4):
			value = "toUInt32(chgate_row)"
		case typ.IsFreeText():
			value = "toString(chgate_row)"
		case typ.Is(chtype.UUID):
			value = "reinterpretAsUUID(toString(chgate_row))"
		}
		columns = append(columns, fmt.Sprintf("CAST(%s, %s) AS %s", value, lex.Quote(column.Type), lex.Ident(name)))
	}
	return fmt.Sprintf("SELECT uniqExact(tuple(%s)) FROM (SELECT %s FROM numbers(%d))", table.PartitionBy, strings.Join(columns, ", "), blockRows)
}

var roundings = []string{"toStartOfHour", "toStartOfDay", "toDate", "toMonday", "toStartOfWeek", "toStartOfMonth", "toStartOfQuarter", "toStartOfYear"}

// rounding is the function by which a view or a default rounds a time column down, if there is one.
func (t *trial) rounding(table *schema.Object, column ddl.Column) string {
	function := lex.Code(column.Default).At(0).Text
	if e := t.computation(table, column.Name); e != nil {
		function = e.Name
	}
	if slices.Contains(roundings, function) {
		return function
	}
	return ""
}

// computation is what a view fills a column with, unless that is another column as it is.
func (t *trial) computation(table *schema.Object, column string) *query.Expr {
	for _, view := range slices.Insert(t.Head.Upstream(table.Name), 0, table) {
		if !view.View.Known() {
			continue
		}
		for _, output := range view.View.Query.Selects()[0].Outputs {
			if output.Name == column && output.Expr.Kind != query.Column {
				return output.Expr
			}
		}
	}
	return nil
}
