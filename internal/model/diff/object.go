package diff

import (
	"cmp"
	"slices"
	"strings"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/report"
)

// comparison collects the differences of one object. Each starts in the class that it has on a MergeTree table.
type comparison struct {
	Change
	same Same
}

func compare(before, after *schema.Object, same Same) Change {
	c := &comparison{Change: Change{Before: before, After: after, Class: report.Metadata}, same: same}
	if before.Implicit || after.Implicit {
		return c.Change
	}
	c.text(Renamed, report.Metadata, before.Name.String(), after.Name.String())
	c.text(Kind, c.anew(), strings.ToLower(string(before.Kind)), strings.ToLower(string(after.Kind)))
	c.text(Cluster, report.Metadata, ddl.Literal(before.Cluster), ddl.Literal(after.Cluster))
	c.text(Comment, report.Metadata, before.Comment, after.Comment)
	c.text(Detached, report.Metadata, state(before), state(after))
	c.view()
	if before.Stream != nil && after.Stream != nil && before.Stream.Engine == after.Stream.Engine {
		c.columns()
		c.stream()
	} else {
		c.table()
	}
	c.expression(Source, c.anew(), before.Source, after.Source)
	c.expression(Other, c.anew(), before.Rest, after.Rest)
	for i := range c.Differences {
		c.limit(&c.Differences[i])
		if class := c.Differences[i].Class; Heavier(class, c.Class) {
			c.Class = class
		}
	}
	c.Derived = after.Stream == nil && c.Class != report.Rebuild && before.Origin.SQL != "" && before.Declaration() == after.Declaration()
	return c.Change
}

func state(o *schema.Object) string {
	if o.Detached {
		return "detached"
	}
	return "attached"
}

// anew is the class of a change that only a new object can make.
func (c *comparison) anew() report.Class {
	switch {
	case c.Before.Stores() || c.Before.Kind == ddl.Database:
		return report.Rebuild
	case c.Before.Kind == c.After.Kind && slices.Contains([]ddl.Kind{ddl.View, ddl.Function, ddl.Access, ddl.NamedCollection}, c.After.Kind):
		return report.Metadata
	}
	return report.Replace
}

func (c *comparison) add(d Difference) { c.Differences = append(c.Differences, d) }

func (c *comparison) text(part Part, class report.Class, before, after string) {
	if before != after {
		c.add(Difference{Part: part, Class: class, Before: before, After: after})
	}
}

func (c *comparison) equal(before, after string) bool {
	return before == after || lex.Code(before).Key() == lex.Code(after).Key() || before != "" && after != "" && c.same(before, after)
}

func (c *comparison) expression(part Part, class report.Class, before, after string) {
	if !c.equal(before, after) {
		c.add(Difference{Part: part, Class: class, Before: before, After: after})
	}
}

func (c *comparison) view() {
	before, after := c.Before, c.After
	c.expression(Query, report.Metadata, before.Query, after.Query)
	c.text(Target, c.anew(), before.Target.String(), after.Target.String())
	c.text(Security, report.Metadata, before.Security, after.Security)
	class := report.Metadata
	if before.Refresh == "" || after.Refresh == "" || Appends(before.Refresh) != Appends(after.Refresh) {
		class = c.anew()
	}
	c.expression(Refresh, class, before.Refresh, after.Refresh)
}

// Appends reports whether a refreshable view adds to its target.
func Appends(refresh string) bool { return lex.Code(refresh).Find("APPEND") >= 0 }

func (c *comparison) table() {
	before, after := c.Before, c.After
	if engine := func(o *schema.Object) string {
		if o.Kind == ddl.Database {
			return cmp.Or(o.Engine.Name, "Atomic")
		}
		return o.Engine.Name
	}; engine(before) != engine(after) || !slices.EqualFunc(cluster.AsDeclared(&before.Object, &after.Object).Args, after.Engine.Args, c.equalArgument) {
		c.add(Difference{Part: Engine, Class: c.anew(), Before: before.Engine.String(), After: after.Engine.String()})
	}
	c.columns()
	c.key(PartitionKey, c.anew(), before.PartitionBy, after.PartitionBy)
	samePrimary := c.equalKey(cmp.Or(before.PrimaryKey, before.OrderBy), cmp.Or(after.PrimaryKey, after.OrderBy))
	if !samePrimary && before.PrimaryKey+after.PrimaryKey != "" {
		c.key(PrimaryKey, c.anew(), cmp.Or(before.PrimaryKey, before.OrderBy), cmp.Or(after.PrimaryKey, after.OrderBy))
	}
	if samePrimary && c.extendsSortingKey() {
		c.add(Difference{Part: SortingKey, Class: report.Metadata, Before: before.OrderBy, After: after.OrderBy,
			Why: "A sorting key can be extended in place, by columns that the same ALTER adds."})
	} else {
		c.key(SortingKey, c.anew(), before.OrderBy, after.OrderBy)
	}
	c.key(SamplingKey, report.Metadata, before.SampleBy, after.SampleBy)
	c.expression(TTL, report.Rewrite, before.TTL, after.TTL)
	c.settings()
	for i, group := range after.Elements() {
		c.elements(group.Keyword, before.Elements()[i].List, group.List)
	}
}

// An engine takes a name with or without quotes.
func (c *comparison) equalArgument(a, b string) bool {
	return ddl.Literal(a) == ddl.Literal(b) || c.equalKey(a, b)
}

func (c *comparison) equalKey(before, after string) bool {
	return slices.EqualFunc(ddl.KeyParts(before), ddl.KeyParts(after), c.equal)
}

func (c *comparison) key(part Part, class report.Class, before, after string) {
	if !c.equalKey(before, after) {
		c.add(Difference{Part: part, Class: class, Before: before, After: after})
	}
}

func (c *comparison) extendsSortingKey() bool {
	before, after := ddl.KeyParts(c.Before.OrderBy), ddl.KeyParts(c.After.OrderBy)
	if len(after) <= len(before) || !slices.EqualFunc(before, after[:len(before)], c.equal) {
		return false
	}
	added := strings.Join(after[len(before):], ", ")
	return !slices.ContainsFunc(c.After.Columns, func(column ddl.Column) bool {
		_, old := c.Before.Column(c.After.FormerColumn(column.Name))
		return ddl.Mentions(added, column.Name) && (old || column.Default != "")
	})
}

// fixedSettings cannot be altered once a table exists.
var fixedSettings = []string{"index_granularity", "index_granularity_bytes", "enable_mixed_granularity_parts", "table_disk"}

func (c *comparison) settings() {
	var seen []string
	for _, setting := range slices.Concat(c.After.Settings, c.Before.Settings) {
		before, after := c.Before.Settings.Get(setting.Name), c.After.Settings.Get(setting.Name)
		if ddl.SameValue(before, after) || slices.Contains(seen, setting.Name) {
			continue
		}
		seen = append(seen, setting.Name)
		d := Difference{Part: Setting, Name: setting.Name, Before: before, After: after, Class: report.Metadata}
		if slices.Contains(fixedSettings, setting.Name) {
			d.Class, d.Why = c.anew(), "This setting is fixed when a table is created."
		}
		c.add(d)
	}
}

func (c *comparison) elements(keyword string, before, after []ddl.Element) {
	find := func(list []ddl.Element, name string) string {
		if i := slices.IndexFunc(list, func(e ddl.Element) bool { return e.Name == name }); i >= 0 {
			return list[i].Definition
		}
		return ""
	}
	for i, e := range slices.Concat(after, before) {
		from, to := find(before, e.Name), find(after, e.Name)
		if !c.equal(from, to) && (i < len(after) || to == "") {
			c.add(Difference{Part: Element, Keyword: keyword, Name: e.Name, Before: from, After: to, Class: report.Metadata})
		}
	}
}

func (c *comparison) stream() {
	before, after := c.Before.Stream, c.After.Stream
	class, why := report.Replace, ""
	if c.Way() == stream.Alter {
		class = report.Metadata
	} else {
		why = "No ALTER changes this on a " + after.Engine.Name() + " table, so the table is replaced."
	}
	for _, name := range stream.Differing(before, after) {
		c.add(Difference{Part: Argument, Name: name, Before: before.Args.Get(name), After: after.Args.Get(name), Class: class, Why: why})
	}
	if before.Collection != after.Collection && (before.Unresolved || after.Unresolved) {
		c.add(Difference{Part: Argument, Name: "named collection", Before: before.Collection, After: after.Collection, Class: report.Replace, Why: why})
	}
	if before.SchemaKey != after.SchemaKey && before.Get(before.SchemaField()) == after.Get(after.SchemaField()) {
		d := Difference{Part: FormatSchema, Before: before.SchemaFile, After: after.SchemaFile, Class: report.Replace}
		if d.Before == d.After {
			d.After += " (edited)"
		}
		c.add(d)
	}
}

// Way is how a stream table that stays one of its engine is changed.
func (c Change) Way() stream.Way {
	before, after := c.Before.Stream, c.After.Stream
	if before == nil || after == nil || before.Engine != after.Engine {
		return stream.Recreate
	}
	changed := stream.Differing(before, after)
	if c.Has(ColumnAdded, ColumnDropped, ColumnRenamed, ColumnType, ColumnDefault, ColumnOrder, ColumnCodec) {
		changed = append(changed, stream.ColumnsField)
	}
	if c.Has(Comment, ColumnComment) && !after.AltersComments() {
		changed = append(changed, stream.CommentsField)
	}
	if before.SchemaKey != after.SchemaKey || before.Collection != after.Collection && (before.Unresolved || after.Unresolved) {
		changed = append(changed, before.FormatField())
	}
	// A value from a collection is read when the table loads, which no ALTER brings about.
	for _, name := range changed {
		if _, inherited := after.Inherited(name); inherited {
			return stream.Recreate
		}
	}
	if len(changed) == 0 {
		return stream.Alter
	}
	return before.Engine.Way(before, after, changed)
}

var (
	alwaysInPlace = []Part{Renamed, Cluster, Comment, Detached}
	columnParts   = []Part{ColumnAdded, ColumnDropped, ColumnType, ColumnDefault, ColumnComment, ColumnOrder}
)

// limit raises a difference's class where the object's engine has no ALTER for it.
func (c *comparison) limit(d *Difference) {
	o, inPlace := c.Before, alwaysInPlace
	switch {
	case o.Kind == ddl.Dictionary:
		inPlace = []Part{Renamed, Cluster, Detached}
	case o.OwnsStorage():
		inPlace = append(slices.Clone(inPlace), Query, Refresh, Security)
	case o.Kind != ddl.Table || o.IsMergeTree():
		return
	case o.Stream != nil && !o.Stream.AltersComments():
		inPlace = []Part{Renamed, Cluster, Detached, Argument}
	case o.Stream != nil:
		inPlace = append(slices.Clone(inPlace), ColumnComment, Argument)
	case slices.Contains([]string{"Memory", "Null", "Distributed", "Merge"}, o.Engine.Name):
		inPlace = slices.Concat(inPlace, columnParts)
		if o.Engine.Name == "Memory" || o.Engine.Name == "Distributed" {
			inPlace = append(inPlace, ColumnRenamed)
		}
		if d.Class == report.Rewrite && !o.Stores() {
			d.Class, d.Why = report.Metadata, "The table holds no rows to convert."
		}
	}
	if !slices.Contains(inPlace, d.Part) && (Heavier(c.anew(), d.Class) || o.Kind == ddl.Dictionary) {
		d.Class = c.anew()
		switch {
		case o.OwnsStorage():
			d.Why = "A view with its own storage has no ALTER for this."
		case o.Kind == ddl.Dictionary:
			d.Why = "A dictionary has no ALTER, so it is replaced and loads again."
		default:
			d.Why = "No ALTER changes this on a " + cmp.Or(o.Engine.Name, "table function's") + " table."
		}
	}
}
