package diff

import (
	"slices"
	"strings"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

func (c *comparison) columns() {
	before, after := c.Before, c.After
	// A view's columns follow from its query, and those of a view with a target are the target's.
	isView := after.Kind == ddl.View || after.Kind == ddl.MaterializedView
	if isView && !before.OwnsStorage() && !after.OwnsStorage() {
		c.viewColumns()
		return
	}
	var kept []string
	for _, column := range after.Columns {
		old, ok := c.Former(column.Name)
		if !ok {
			c.add(Difference{Part: ColumnAdded, Name: column.Name, After: column.Definition(), Class: report.Metadata})
			continue
		}
		kept = append(kept, old.Name)
		c.column(old, column)
	}
	var order []string
	for _, column := range before.Columns {
		if slices.Contains(kept, column.Name) {
			order = append(order, column.Name)
		} else {
			c.add(Difference{Part: ColumnDropped, Name: column.Name, Before: column.Definition(), Class: report.Metadata})
		}
	}
	c.text(ColumnOrder, report.Metadata, strings.Join(order, ", "), strings.Join(kept, ", "))
}

func (c *comparison) viewColumns() {
	declared := !c.Before.Derived && !c.After.Derived
	if c.Has(Query) || c.After.Kind == ddl.MaterializedView && !declared {
		return
	}
	list := func(columns []ddl.Column) string {
		var items []string
		for _, column := range columns {
			items = append(items, column.SQL())
		}
		return strings.Join(items, ", ")
	}
	if before, after := list(c.Before.Columns), list(c.After.Columns); before != after {
		c.add(Difference{Part: ViewColumns, Before: before, After: after, Class: report.Metadata})
	}
}

// Former is the base's column that a head's column continues.
func (c Change) Former(name string) (ddl.Column, bool) {
	if column, ok := c.Before.Column(name); ok {
		return column, true
	}
	former := c.After.FormerColumn(name)
	if _, stays := c.After.Column(former); stays {
		return ddl.Column{}, false
	}
	return c.Before.Column(former)
}

func (c *comparison) column(before, after ddl.Column) {
	add := func(part Part, class report.Class, from, to, why string) {
		c.add(Difference{Part: part, Name: after.Name, Before: from, After: to, Class: class, Why: why})
	}
	addIfOther := func(part Part, class report.Class, from, to string) {
		if !c.equal(from, to) {
			add(part, class, from, to, "")
		}
	}
	const fixedByKey = "No ALTER changes a column of a key."
	switch {
	case before.Name == after.Name:
	case c.inKey(before.Name):
		add(ColumnRenamed, c.withoutAlter(), before.Name, after.Name, fixedByKey)
	default:
		add(ColumnRenamed, report.Metadata, before.Name, after.Name, "")
	}
	switch {
	case before.Type == after.Type:
	case extendsEnum(before.Type, after.Type):
		add(ColumnType, report.Metadata, before.Type, after.Type, "A new member of an enum changes no stored value.")
	case c.inKey(before.Name):
		add(ColumnType, c.withoutAlter(), before.Type, after.Type, fixedByKey)
	default:
		add(ColumnType, report.Rewrite, before.Type, after.Type, "")
	}
	if before.DefaultKind != after.DefaultKind || !c.equal(before.Default, after.Default) {
		add(ColumnDefault, report.Metadata, defaultClause(before), defaultClause(after), "")
	}
	if before.Comment != after.Comment {
		add(ColumnComment, report.Metadata, before.Comment, after.Comment, "")
	}
	addIfOther(ColumnCodec, report.Metadata, before.Codec, after.Codec)
	addIfOther(ColumnStatistics, report.Metadata, before.Statistics, after.Statistics)
	addIfOther(ColumnTTL, report.Rewrite, before.TTL, after.TTL)
	addIfOther(ColumnSettings, report.Metadata, before.Settings, after.Settings)
	if !c.equal(before.Rest, after.Rest) {
		c.add(Difference{Part: Other, Before: before.SQL(), After: after.SQL(), Class: c.withoutAlter()})
	}
}

func defaultClause(column ddl.Column) string {
	return strings.TrimSpace(column.DefaultKind + " " + column.Default)
}

// inKey reports whether a column of the base is part of a key, or is the engine's sign or version.
func (c *comparison) inKey(column string) bool {
	o := c.Before
	keys := []string{o.PartitionBy, o.PrimaryKey, o.OrderBy, o.SampleBy}
	if !strings.HasSuffix(o.Engine.Name, "SummingMergeTree") {
		keys = append(keys, o.Engine.Args...)
	}
	return o.IsMergeTree() && ddl.Mentions(strings.Join(keys, ", "), column)
}

// extendsEnum reports whether a type is an enum with all the members of another of its width.
func extendsEnum(before, after string) bool {
	from, to := chtype.Parse(before), chtype.Parse(after)
	isWrappedAlike := from.Nullable == to.Nullable && from.LowCardinality == to.LowCardinality
	isGone := func(member chtype.Member) bool { return !slices.Contains(to.Members, member) }
	return from.Is(chtype.Enum) && from.Name == to.Name && isWrappedAlike && !slices.ContainsFunc(from.Members, isGone)
}
