package plan

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
	"chgate/internal/sql/lex"
)

// An insert finds its table, that table's views and their targets by name, one after the other. If an EXCHANGE falls
// in between, the insert writes to the old table and so does the feed: the old table has those rows twice, and the
// new one not at all. More rarely the insert finds no view, and the old table has them once. No order of statements
// prevents either, so a rebuild looks for such rows while it still has the old table.

// AddLateRows says how to add rows that a table's views have had already.
const AddLateRows = "An INSERT would give its views those rows a second time, so attach them from a table of the same structure"

// attachesAll is a version that surely has ATTACH PARTITION ALL FROM.
const attachesAll imitate.Version = 2501

// rowIdentity is an expression that has the same value for a row in both tables, or empty. Where the table keeps its
// rows, it covers every column that it can. Where it folds them, only the keys last.
func (t *transfer) rowIdentity() string {
	if !keepsRows(t.table) {
		return strings.Join(t.keys(), ", ")
	}
	c := t.copies[0]
	columns := slices.DeleteFunc(slices.Clone(t.filled(c)), func(name string) bool { return !t.isWrittenAlike(name) })
	isAll := slices.Equal(columns, positionalColumns(t.table)) && slices.Equal(columns, positionalColumns(c.source))
	switch {
	case len(columns) == 0:
		return ""
	case isAll && t.way != byShard:
		return rowHash("*")
	}
	return rowHash(identifiers(columns))
}

func rowHash(columns string) string { return "cityHash64(formatRow('RowBinary', " + columns + "))" }

// isWrittenAlike reports whether a column of a row has the same bytes in both tables, also if the feed brought it.
func (t *transfer) isWrittenAlike(name string) bool {
	column, _ := t.table.Column(name)
	hasNoOneForm := func(part *chtype.Type) bool {
		return part.Is(chtype.JSON, chtype.Dynamic, chtype.AggregateState, chtype.Unknown)
	}
	isWorkedOut := column.DefaultKind == "MATERIALIZED"
	return t.unchanged(lex.Ident(name)) && !isWorkedOut && !slices.ContainsFunc(chtype.Parse(column.Type).All(), hasNoOneForm)
}

// version is the version column of a Replacing table, if the copies leave it as it is.
func (t *transfer) version() string {
	args := t.table.Engine.OwnArgs()
	if t.table.Engine.Family() == "ReplacingMergeTree" && len(args) > 0 && t.unchanged(args[0]) {
		return args[0]
	}
	return ""
}

// search is how to look for the new rows that the old table has and the current one lacks.
type search struct {
	// inOld and inCurrent are each a FROM with its WHERE.
	inOld, inCurrent string
	identity         string
	// in is IN, or GLOBAL IN for Distributed tables.
	in string
}

// search reports false where nothing would tell a row that is missing from one that the table rightly lacks.
func (t *transfer) search(old, current ddl.Name) (search, bool) {
	conditions, known := t.lasting()
	s := search{identity: t.rowIdentity(), in: "IN"}
	s.inOld = "FROM " + old.SQL() + whereAll(append([]string{isNew}, conditions...))
	if t.way == byShard {
		s.in = "GLOBAL IN"
	}
	s.inCurrent = fmt.Sprintf("FROM %s WHERE (%s) %s (SELECT %[2]s %[4]s)", current.SQL(), s.identity, s.in, s.inOld)
	if keepsRows(t.table) {
		s.inCurrent = "FROM " + current.SQL() + " WHERE " + Marker + " = 'live'"
	}
	feedsEveryRow := !t.feedsFilter() && !t.copies[0].query.has("JOIN", "PREWHERE", "HAVING")
	return s, known && s.identity != "" && feedsEveryRow
}

// missing is the FROM and WHERE of the old table's rows whose identity the current one lacks.
func (s search) missing() string {
	notIn := strings.Replace(s.in, "IN", "NOT IN", 1)
	return fmt.Sprintf("%s AND (%s) %s (\n    SELECT %[2]s %[4]s\n)", s.inOld, s.identity, notIn, s.inCurrent)
}

// outdated is the FROM of the keys whose highest version only the old table has.
func (s search) outdated(version string) string {
	return fmt.Sprintf(`FROM (
    SELECT chgate_key FROM (
        SELECT (%[1]s) AS chgate_key, (%[2]s, 0) AS chgate_version %[3]s
        UNION ALL
        SELECT (%[1]s), (%[2]s, 1) %[4]s
    )
    GROUP BY chgate_key HAVING tupleElement(max(chgate_version), 2) = 0
)`, s.identity, version, s.inOld, s.inCurrent)
}

// arrival is the check that the current table has every new row of the old one, or is empty.
func (t *transfer) arrival(old, current ddl.Name) string {
	s, possible := t.search(old, current)
	if !possible {
		return ""
	}
	rows := s.missing()
	if version := t.version(); version != "" {
		rows = s.outdated(version)
	}
	message := fmt.Sprintf("lacks rows of an insert that met the EXCHANGE. They are in the old table, with %s set to new. %s",
		Marker, AddLateRows)
	return "SELECT " + stopIf("count() > 0", t.table.Name, message) + "\n" + rows
}

// canRecover reports whether the old table's missing rows can be added as they are. After a SELECT that changes
// values, nothing says which of a row's two copies it has changed already.
func (p *planner) canRecover(s *swap) bool {
	changesValues := slices.ContainsFunc(s.filled(s.copies[0]), func(name string) bool { return !s.unchanged(lex.Ident(name)) })
	anyOrderDoes := keepsRows(s.table) || s.version() != "" && s.knowsAllKeys()
	isOneNode := !s.table.Clustered() && p.nodesOf(s.table) == ""
	canAttach := isOneNode && (p.oldest == 0 || p.oldest >= attachesAll)
	return !changesValues && anyOrderDoes && s.way == direct && (canAttach || !p.feedsViews(s))
}

func (p *planner) feedsViews(s *swap) bool {
	return len(p.base.Next(s.change.Before.Name))+len(p.head.Next(s.table.Name)) > 0
}

// settleMisrouted runs once the old table has the name that the new one was made under. It adds the rows of an insert
// that met the exchange where it can, and otherwise stops if there are any.
func (p *planner) settleMisrouted(s *swap) {
	o, current := s.table, s.reader(s.old)
	found, possible := s.search(s.writer(), current)
	if !possible {
		return
	}
	if o.Engine.Replicated() {
		p.syncReplicas(o, o.Name, "The next steps must see what the other replicas took.")
	}
	if s.old.Engine.Replicated() {
		p.syncReplicas(o, s.into, "")
	}
	why := "An insert that starts in the instant of the EXCHANGE can reach only the old table."
	if p.canRecover(s) {
		p.addMisrouted(s, found, why)
		why = "More rarely it misses the views too."
		if !keepsRows(o) || !p.feedsViews(s) {
			return
		}
	}
	p.add(o, why+" This stops the steps if rows are missing.", s.arrival(s.writer(), current))
}

func (p *planner) addMisrouted(s *swap, found search, why string) {
	o, c := s.table, s.copies[0]
	var rest string
	if keepsRows(o) {
		// Rows that the old table has twice have reached the views. Those that it has once have not.
		remainder := 1
		if p.feedsViews(s) {
			remainder = 0
		}
		rest = fmt.Sprintf("\nQUALIFY row_number() OVER (PARTITION BY %s) %% 2 = %d", found.identity, remainder)
	} else {
		found.identity += ", " + s.version()
	}
	fill := func(table ddl.Name) string {
		columns := identifiers(s.filled(c))
		sql := fmt.Sprintf("INSERT INTO %s (%s)\nSELECT %[2]s\n%s%s", table.SQL(), columns, found.missing(), rest)
		if s.fillsMaterialized(c) {
			sql += "\nSETTINGS insert_allow_materialized_columns = 1"
		}
		return sql
	}
	if !p.feedsViews(s) {
		p.add(o, why+" This adds its rows.", fill(o.Name))
		return
	}
	late := withSuffix(o.Name, lateSuffix)
	p.add(o, why+" Its rows are gathered here.",
		fmt.Sprintf("CREATE OR REPLACE TABLE %s AS %s COMMENT %s", late.SQL(), o.Name.SQL(), lex.Quote(Temporary)))
	p.add(o, "", fill(late))
	p.add(o, "The views have had them, and an ATTACH feeds no view.",
		on("ALTER TABLE", o)+" ATTACH PARTITION ALL FROM "+late.SQL())
	p.add(o, "", dropIfExists(&ddl.Object{Name: late}))
}
