package plan

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// transfer is the work of filling one table with rows that are stored already.
type transfer struct {
	// table is as the head declares it, and into is the name that it has while it is filled.
	table *schema.Object
	into  ddl.Name
	way   route
	// copies is empty where two tables share no column.
	copies []rowCopy
	// marked says that the copies' sources have the marker column, and that only their old rows are copied.
	marked bool
	// keepsMark says that the table has that column too, and gets 'old' with each copied row.
	keepsMark bool
}

// rowCopy is one INSERT … SELECT.
type rowCopy struct {
	// source is the table that stores the rows, with the name and the columns that it has when they are copied.
	source *schema.Object
	query  selection
	// columns is nil for a copy by position.
	columns []string
}

// finalByPartition makes FINAL stay within a partition, as merges do.
const finalByPartition = "do_not_merge_across_partitions_select_final = 1"

// commonColumns copies the columns that a rebuilt table keeps.
func commonColumns(c diff.Change, old *schema.Object) []rowCopy {
	var from, to []string
	for _, column := range c.After.Columns {
		if former, ok := c.Former(column.Name); ok && column.Stored() && former.DefaultKind != "EPHEMERAL" {
			from, to = append(from, former.Name), append(to, column.Name)
		}
	}
	if len(to) == 0 {
		return nil
	}
	sql := fmt.Sprintf("SELECT %s FROM %s", identifiers(from), old.Name.SQL())
	// Which row of a key is the latest can depend on the order of the old parts, and another engine would keep them all.
	family := old.Engine.Family()
	if family == "ReplacingMergeTree" || old.Engine.HasSign() && family != c.After.Engine.Family() {
		sql += " FINAL"
		if old.PartitionBy != "" {
			sql += " SETTINGS " + finalByPartition
		}
	}
	return []rowCopy{{source: old, query: newSelection(sql, ""), columns: to}}
}

// database is the one that the author's bare names belong to, or empty. Whoever deploys such a migration chooses it.
func (t *transfer) database() string {
	for _, c := range t.copies {
		if slices.ContainsFunc(c.query.readings(), func(r reading) bool { return len(r.name) == 1 }) {
			return c.query.database
		}
	}
	return ""
}

// filled are the columns that a copy fills.
func (t *transfer) filled(c rowCopy) []string {
	if c.columns == nil {
		return positionalColumns(t.table)
	}
	return c.columns
}

// sources lists each table that is read, once.
func (t *transfer) sources() []*schema.Object {
	var sources []*schema.Object
	for _, c := range t.copies {
		if !slices.Contains(schema.Names(sources), c.source.Name) {
			sources = append(sources, c.source)
		}
	}
	return sources
}

func (t *transfer) fillsMaterialized(c rowCopy) bool {
	return slices.ContainsFunc(c.columns, func(name string) bool {
		column, _ := t.table.Column(name)
		return column.DefaultKind == "MATERIALIZED"
	})
}

// oldRows is a copy's query, for the rows that no view brings.
func (t *transfer) oldRows(c rowCopy) selection {
	switch {
	case !t.marked:
		return c.query
	case c.source.AddsUp():
		// FINAL would add new rows to old ones. What the query feeds adds them up itself.
		return c.query.withoutFinal().where(isOld)
	}
	return c.query.where(isOld)
}

// insert is the statement that writes some of a copy's rows. mark is their value of the marker, if the table keeps it.
func (p *planner) insert(t *transfer, c rowCopy, rows selection, mark string) string {
	columns := c.columns
	var settings ddl.Settings
	if t.keepsMark {
		columns, rows = append(slices.Clone(t.filled(c)), Marker), rows.alsoSelecting(lex.Quote(mark))
	}
	if t.fillsMaterialized(c) || t.keepsMark && t.way != byShard {
		// Worked out again, a value such as now() would be lost.
		settings = settings.With("insert_allow_materialized_columns", "1")
	}
	if t.table.PartitionBy != "" {
		// One block of the source may span more of the table's partitions than an insert is allowed.
		settings = settings.With("max_partitions_per_insert_block", "0")
	}
	if t.way == byShard {
		settings = append(settings, p.shardSettings(t, c)...)
	}
	sql := "INSERT INTO " + t.writer().SQL()
	if columns != nil {
		sql += " (" + identifiers(columns) + ")"
	}
	return withSettings(sql+rows.gap()+rows.reading(t.reader(c.source)), settings)
}

// A table is copied in pieces of about partitionsInAPiece partitions, so that no one statement runs for very long.
const (
	partitionsInAPiece = 12
	maxPieces          = 16
)

// pieces is the number of statements that a copy takes. Only a survey knows how many partitions there are.
func (p *planner) pieces(t *transfer, c rowCopy) int {
	// A row may only meet those of its own piece, unless the table folds the results.
	needsAllRows := c.query.has("LIMIT", "OVER") || c.query.combinesRows() && !t.table.AddsUp()
	foldsAcrossPartitions := c.query.has("FINAL") && !strings.Contains(c.query.sql, finalByPartition)
	if c.source.PartitionBy == "" || needsAllRows || foldsAcrossPartitions {
		return 1
	}
	return int(min(max(p.survey.Table(c.source.Name).Partitions.N/partitionsInAPiece, 1), maxPieces))
}

// copyRows fills the table on every node that the route reaches.
func (p *planner) copyRows(t *transfer) {
	if len(t.copies) == 0 {
		return
	}
	p.gatherRows(t)
	for _, c := range t.copies {
		why := "What any other writer inserts from here on is not copied."
		if t.marked {
			why = "The old rows are copied, and the view brings the new ones."
		}
		pieces := p.pieces(t, c)
		for piece := range pieces {
			rows := t.oldRows(c)
			if pieces > 1 {
				rows = rows.where(fmt.Sprintf("cityHash64(_partition_id) %% %d = %d", pieces, piece))
				why = fmt.Sprintf("Piece %d of %d of the copy. Each takes whole partitions.", piece+1, pieces)
			}
			p.addIn(c.query.database, t.table, why, p.insert(t, c, rows, "old"))
		}
	}
}
