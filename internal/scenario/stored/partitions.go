package stored

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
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

// findCrowded has the server work out the partitions of a block, for each new partition key and for each copy.
func findCrowded(ctx context.Context, host *deploy.Host, c *change.Change) ([]Crowded, error) {
	var found []Crowded
	for _, followed := range c.Timeline.Tables() {
		table := c.Head.Get(followed.Name)
		isPartitioned := table != nil && table.PartitionBy != "" && table.IsMergeTree() && table.Unrun == ""
		if !isPartitioned || followed.Dropped != timeline.Never {
			continue
		}
		for _, block := range blocksInto(c, followed, table) {
			window, err := generate.Window(ctx, host.Conn, block.condition)
			if err != nil {
				return nil, err
			}
			block.Span = min(block.Span, cmp.Or(window, block.Span))
			counts, err := deploy.Rows[uint64](ctx, host.Conn, partitionQuery(c.Head, table, block.Span))
			if refusal.Ignore(err) != nil {
				return nil, err
			}
			if len(counts) == 1 && block.Limit > 0 && int(counts[0]) > block.Limit {
				block.Table, block.Key, block.Rows, block.Partitions = table.Name, table.PartitionBy, blockRows, int(counts[0])
				found = append(found, block.Crowded)
				break
			}
		}
	}
	return found, nil
}

// block is rows to try on a table. The condition of a copy may leave less than their Span.
type block struct {
	Crowded
	condition string
}

// blocksInto lists the blocks to try on a table of the head: an everyday insert if its key is new, and each copy.
func blocksInto(c *change.Change, followed *timeline.Table, table *schema.Object) []block {
	var blocks []block
	before := diff.Predecessor(c.Base, c.Head, table)
	if followed.Base == nil && (before == nil || before.PartitionBy != table.PartitionBy) {
		blocks = append(blocks, block{Crowded: Crowded{Copy: -1, Span: insertSpan, Limit: partitionLimit(c, step.Step{})}})
	}
	for _, copied := range followed.With(step.Copies) {
		if span, st := copiedSpan(c, copied), c.Steps[copied.Step]; span > 0 && st.IsWritten() {
			blocks = append(blocks, block{Crowded{Copy: copied.Step, Span: span, Limit: partitionLimit(c, st)}, copied.Condition.String()})
		}
	}
	return blocks
}

func partitionLimit(c *change.Change, s step.Step) int {
	if limit, err := strconv.Atoi(s.Setting("max_partitions_per_insert_block", c.Source.Head.Server)); err == nil {
		return limit
	}
	return defaultPartitionLimit
}

// copiedSpan is how much time the rows of a copy's source cover.
// It is 0 for a copy of whole partitions, or of no stored table.
func copiedSpan(c *change.Change, copied timeline.StepEffect) time.Duration {
	isThisCopy := func(e timeline.StepEffect) bool { return e.Step == copied.Step }
	for _, source := range c.Timeline.Tables() {
		if source.Base == nil || !source.MayStore() || !copied.Query.IsSet() || !slices.ContainsFunc(source.CopiedBy, isThisCopy) {
			continue
		}
		kept := historySpan
		if ddl.Expired(source.Base.TTL, "now()") != "" {
			kept = min(kept, cmp.Or(generate.Retention(source.Base.TTL), kept))
		}
		return kept
	}
	return 0
}

// partitionQuery counts the partitions of a block whose times are spread evenly. Its rows differ in each column that can hold many
// values. An enum, a LowCardinality or a small integer holds few, and so may a column that a view or the table computes.
func partitionQuery(head *schema.Schema, table *schema.Object, span time.Duration) string {
	columns := []string{"number AS chgate_row"}
	for _, name := range table.ColumnsIn(table.PartitionBy) {
		column, _ := table.Column(name)
		typ := chtype.Parse(column.Type)
		value := "defaultValueOfTypeName(" + lex.Quote(column.Type) + ")"
		switch {
		case typ.IsDated():
			value = fmt.Sprintf("toDateTime(%d - intDiv(chgate_row * %d, %d))",
				generate.Now.Unix(), int64(span.Seconds()), blockRows)
			// A time that is rounded first has no more values than that leaves.
			if rounding := roundingOf(head, table, column); rounding != "" {
				value = rounding + "(" + value + ")"
			}
		case typ.LowCardinality || column.DefaultKind == "MATERIALIZED" || computation(head, table, name) != nil:
		case typ.Is(chtype.Int) && typ.Size >= 32, typ.Is(chtype.IPv4):
			value = "toUInt32(chgate_row)"
		case typ.IsFreeText():
			value = "toString(chgate_row)"
		case typ.Is(chtype.UUID):
			value = "reinterpretAsUUID(toString(chgate_row))"
		}
		columns = append(columns, fmt.Sprintf("CAST(%s, %s) AS %s", value, lex.Quote(column.Type), lex.Ident(name)))
	}
	return fmt.Sprintf("SELECT uniqExact(tuple(%s)) FROM (SELECT %s FROM numbers(%d))",
		table.PartitionBy, strings.Join(columns, ", "), blockRows)
}

var roundings = []string{
	"toStartOfHour", "toStartOfDay", "toDate", "toMonday", "toStartOfWeek", "toStartOfMonth", "toStartOfQuarter", "toStartOfYear",
}

// roundingOf is the function by which a view or a default rounds a time column down, if there is one.
func roundingOf(head *schema.Schema, table *schema.Object, column ddl.Column) string {
	function := lex.Code(column.Default).At(0).Text
	if e := computation(head, table, column.Name); e != nil {
		function = e.Name
	}
	if slices.Contains(roundings, function) {
		return function
	}
	return ""
}

// computation is what a view fills a column with, unless that is another column as it is.
func computation(head *schema.Schema, table *schema.Object, column string) *query.Expr {
	for _, view := range slices.Insert(head.Upstream(table.Name), 0, table) {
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
