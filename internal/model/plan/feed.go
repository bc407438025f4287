package plan

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// A feed is the view that brings a rebuild's new table the rows that arrive during the copy.

// feed is the nth view that feeds a transfer's table.
func (t *transfer) feed(n int, query string) *ddl.Object {
	name := t.table.Name
	if n > 0 {
		name.Object += fmt.Sprint("_", n+1)
	}
	return &ddl.Object{
		Kind: ddl.MaterializedView, Name: withSuffix(name, feedSuffix), Cluster: t.table.Cluster, Target: t.into,
		// A view with no definer would need each client to have rights on the new table.
		Security: "DEFINER = CURRENT_USER SQL SECURITY DEFINER", Query: lex.Layout(query),
	}
}

// isRebuild reports whether the table is filled from the one that it takes the place of.
func (t *transfer) isRebuild() bool {
	return len(t.copies) > 0 && t.copies[0].source.Name == t.table.Name
}

// feedsFilter reports whether each copy needs a feed of its own, with its WHERE. Copies that differ in nothing else
// share a feed that has none: it takes every insert, as the table will after the swap.
func (t *transfer) feedsFilter() bool {
	shape := func(c rowCopy) string { return lex.Code(c.query.withoutFilter().sql).Key() + identifiers(t.filled(c)) }
	return slices.ContainsFunc(t.copies, func(c rowCopy) bool { return shape(c) != shape(t.copies[0]) })
}

// cannotFeed says why no view gives a rebuilt table what its copies would, or is empty.
func (t *transfer) cannotFeed() string {
	for _, c := range t.copies {
		switch {
		case c.source.Name != t.table.Name:
			return fmt.Sprintf("%s is filled both from itself and from %s.", t.table.Name, c.source.Name)
		case len(c.query.results(c.source)) != len(t.filled(c)):
			return "The copy's SELECT does not spell out one result for each column, so no view can do the same."
		case c.query.combinesRows() && !t.table.Folds():
			return "The copy's SELECT combines rows, and a view sees only those of one insert."
		case c.source.Engine.HasSign() && c.query.has("FINAL"):
			return fmt.Sprintf("The copy leaves out the rows that %s has cancelled, and a view cannot.", c.source.Name)
		}
	}
	if !t.table.IsMergeTree() {
		return fmt.Sprintf("%s becomes a %s table, which cannot tell copied rows from new ones.", t.table.Name, t.table.Engine.Name)
	}
	if canRestore := latestWins(t.table) && t.way != byShard && len(t.copies) == 1 && t.knowsAllKeys(); canRestore {
		return ""
	}
	return needsOrder(t.table)
}

// needsOrder says why a table must not get a copy's rows after a view's, or is empty.
func needsOrder(o *schema.Object) string {
	if family := o.Engine.Family(); family != "CollapsingMergeTree" && family != "CoalescingMergeTree" && !latestWins(o) {
		return ""
	}
	return fmt.Sprintf("%s goes by the order in which rows arrive, and the copied rows would come after newer ones.", o.Name)
}

// feeds are the views that do for each insert what the copies do for the stored rows.
func (t *transfer) feeds() []*ddl.Object {
	if !t.feedsFilter() {
		first := t.copies[0]
		first.query = first.query.withoutFilter()
		return []*ddl.Object{t.feed(0, t.feedQuery(first))}
	}
	var views []*ddl.Object
	for n, c := range t.copies {
		views = append(views, t.feed(n, t.feedQuery(c)))
	}
	return views
}

// feedQuery turns a copy's SELECT into a view's. An INSERT fills columns by position, and a view by name.
func (t *transfer) feedQuery(c rowCopy) string {
	q, filled := c.query.withoutFinal().onOneLine(), t.filled(c)
	q.sql = strings.TrimSuffix(q.sql, " SETTINGS "+finalByPartition)
	var results []result
	var outer []string
	needsOuter := false
	for i, r := range q.results(c.source) {
		_, isSourceColumn := c.source.Column(filled[i])
		// An alias would stand for its expression wherever the query has that name.
		isFreeName := !isSourceColumn && !ddl.Mentions(q.sql, filled[i])
		column, _ := t.table.Column(filled[i])
		switch isWorkedOut := column.DefaultKind == "MATERIALIZED"; {
		case isWorkedOut && r.alias == "":
			// A view cannot write such a column.
			continue
		case isWorkedOut:
			results, needsOuter = append(results, r), true
			continue
		case r.alias == "" && r.column != filled[i] && isFreeName:
			r.alias = filled[i]
		case r.name() == "":
			r.alias = fmt.Sprint("chgate_", i+1)
		}
		results, needsOuter = append(results, r), needsOuter || r.name() != filled[i]
		outer = append(outer, "copied."+lex.Ident(r.name())+" AS "+lex.Ident(filled[i]))
	}
	sql := t.newRows(q.selecting(results), c.source, results)
	if needsOuter {
		return "SELECT " + strings.Join(outer, ", ") + " FROM (" + sql + ") AS copied"
	}
	return sql
}

// newRows is a query on the rows that are marked as new. From the swap until the feed is dropped, the server checks
// it against the new table at each insert. So it computes on a column whose type changes as the old table has it.
func (t *transfer) newRows(q selection, old *schema.Object, results []result) string {
	var columns []string
	converts := false
	for _, column := range old.Columns {
		name := lex.Ident(column.Name)
		now, stays := t.table.Column(column.Name)
		isComputedOn := slices.ContainsFunc(results, func(r result) bool {
			return r.column == "" && ddl.Mentions(r.expression, column.Name)
		})
		switch {
		case !ddl.Mentions(q.sql, column.Name):
		case stays && now.Type != column.Type && isComputedOn:
			columns, converts = append(columns, fmt.Sprintf("CAST(%[1]s, %[2]s) AS %[1]s", name, lex.Quote(column.Type))), true
		default:
			columns = append(columns, name)
		}
	}
	if !converts {
		return q.where(isNew).reading(old.Name)
	}
	return q.from(fmt.Sprintf("(SELECT %s FROM %s WHERE %s)", strings.Join(columns, ", "), old.Name.SQL(), isNew))
}

// standIns are the old table's columns that the new one lacks and a feed reads. For the same reason as in newRows,
// the new table has them until the feed is dropped.
func (t *transfer) standIns(old *schema.Object, feeds []*ddl.Object) []ddl.Column {
	var columns []ddl.Column
	for _, column := range old.Columns {
		_, stays := t.table.Column(column.Name)
		isRead := slices.ContainsFunc(feeds, func(view *ddl.Object) bool { return view.Reads(column.Name) })
		if !stays && isRead && column.Name != Marker {
			standIn := hiddenColumn(column.Name, column.Type)
			standIn.DefaultKind = "ALIAS"
			columns = append(columns, standIn)
		}
	}
	return columns
}

// latestWins reports whether a table keeps, of the rows with one key, the one that was inserted last.
func latestWins(o *schema.Object) bool {
	// Rows that are all key cannot differ.
	hasValues := slices.ContainsFunc(o.Columns, func(c ddl.Column) bool { return !slices.Contains(allKeys(o), lex.Ident(c.Name)) })
	return o.Engine.Family() == "ReplacingMergeTree" && len(o.Engine.OwnArgs()) == 0 && hasValues
}

func (t *transfer) knowsAllKeys() bool {
	keys := t.keys()
	return len(keys) > 0 && !slices.ContainsFunc(allKeys(t.table), func(key string) bool { return !slices.Contains(keys, key) })
}

// restoreLatest is for a table in which the latest insert wins. A row that the feed brought during the copy lies
// under the copied row of its key, so it is copied once more. The check finds a key that was written yet again
// during that statement.
func (p *planner) restoreLatest(t *transfer) {
	c, keys := t.copies[0], strings.Join(t.keys(), ", ")
	final := func(columns, mark string) string {
		return fmt.Sprintf("SELECT %s FROM %s FINAL WHERE %s SETTINGS %s", columns, t.into.SQL(), mark, finalByPartition)
	}
	replaced := c.query.withoutFilter().where(fmt.Sprintf("%s AND (%s) IN (%s)", isNew, keys, final(keys, isOld)))
	p.addIn(c.query.database, t.table, "The latest insert wins, so rows that were written during the copy go on top of it.",
		p.insert(t, c, replaced, "new"))
	if !latestWins(c.source) {
		return
	}
	compared := slices.DeleteFunc(slices.Clone(t.filled(c)), func(name string) bool { return !t.isWrittenAlike(name) })
	row := rowHash(identifiers(compared))
	p.add(t.table, "This stops the steps if a key was written again meanwhile, and now has an older row on top.",
		fmt.Sprintf("SELECT %s\nFROM (\n    (%s)\n    EXCEPT\n    (SELECT %s FROM %s FINAL WHERE %s SETTINGS %s)\n)",
			stopIf("count() > 0", t.table.Name, "has newer rows than its copy, so the tables were not exchanged"),
			final(row, isNew), row, c.source.Name.SQL(), isNew, finalByPartition))
}
