package diff

import (
	"cmp"
	"slices"
	"strings"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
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
	c.text(Kind, c.withoutAlter(), strings.ToLower(string(before.Kind)), strings.ToLower(string(after.Kind)))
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
	c.expression(Source, c.withoutAlter(), before.Source, after.Source)
	c.expression(Other, c.withoutAlter(), before.Rest, after.Rest)
	for i := range c.Differences {
		c.fitToEngine(&c.Differences[i])
		if class := c.Differences[i].Class; Heavier(class, c.Class) {
			c.Class = class
		}
	}
	isDeclaredAlike := before.Origin.SQL != "" && before.Declaration() == after.Declaration()
	c.Derived = isDeclaredAlike && after.Stream == nil && c.Class != report.Rebuild
	return c.Change
}

func state(o *schema.Object) string {
	if o.Detached {
		return "detached"
	}
	return "attached"
}

func (c *comparison) add(d Difference) { c.Differences = append(c.Differences, d) }

func (c *comparison) text(part Part, class report.Class, before, after string) {
	if before != after {
		c.add(Difference{Part: part, Class: class, Before: before, After: after})
	}
}

func (c *comparison) equal(before, after string) bool {
	if before == after || lex.Code(before).Key() == lex.Code(after).Key() {
		return true
	}
	return before != "" && after != "" && c.same(before, after)
}

func (c *comparison) expression(part Part, class report.Class, before, after string) {
	if !c.equal(before, after) {
		c.add(Difference{Part: part, Class: class, Before: before, After: after})
	}
}

func (c *comparison) view() {
	before, after := c.Before, c.After
	c.expression(Query, report.Metadata, before.Query, after.Query)
	c.text(Target, c.withoutAlter(), before.Target.String(), after.Target.String())
	c.text(Security, report.Metadata, before.Security, after.Security)
	class := report.Metadata
	if before.Refresh == "" || after.Refresh == "" || Appends(before.Refresh) != Appends(after.Refresh) {
		class = c.withoutAlter()
	}
	c.expression(Refresh, class, before.Refresh, after.Refresh)
}

// Appends reports whether a refreshable view adds to its target.
func Appends(refresh string) bool { return lex.Code(refresh).Find("APPEND") >= 0 }

func (c *comparison) table() {
	before, after := c.Before, c.After
	// A table that a plan has rebuilt has a Keeper path of its own, which is no difference.
	deployedArgs := cluster.AsDeclared(&before.Object, &after.Object).Args
	if engineName(before) != engineName(after) || !slices.EqualFunc(deployedArgs, after.Engine.Args, c.equalArgument) {
		c.add(Difference{Part: Engine, Class: c.withoutAlter(), Before: before.Engine.String(), After: after.Engine.String()})
	}
	c.columns()
	c.key(PartitionKey, c.withoutAlter(), before.PartitionBy, after.PartitionBy)
	samePrimary := c.equalKey(cmp.Or(before.PrimaryKey, before.OrderBy), cmp.Or(after.PrimaryKey, after.OrderBy))
	if !samePrimary && before.PrimaryKey+after.PrimaryKey != "" {
		c.key(PrimaryKey, c.withoutAlter(), cmp.Or(before.PrimaryKey, before.OrderBy), cmp.Or(after.PrimaryKey, after.OrderBy))
	}
	if samePrimary && c.extendsSortingKey() {
		c.add(Difference{Part: SortingKey, Class: report.Metadata, Before: before.OrderBy, After: after.OrderBy,
			Why: "A sorting key can be extended in place, by columns that the same ALTER adds."})
	} else {
		c.key(SortingKey, c.withoutAlter(), before.OrderBy, after.OrderBy)
	}
	c.key(SamplingKey, report.Metadata, before.SampleBy, after.SampleBy)
	c.expression(TTL, report.Rewrite, before.TTL, after.TTL)
	c.settings()
	for i, group := range after.Elements() {
		c.elements(group.Keyword, before.Elements()[i].List, group.List)
	}
}

func engineName(o *schema.Object) string {
	if o.Kind == ddl.Database {
		return cmp.Or(o.Engine.Name, "Atomic")
	}
	return o.Engine.Name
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

// extendsSortingKey reports whether the key only gains columns that are new and have no default, as ALTER requires.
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
			d.Class, d.Why = c.withoutAlter(), "This setting is fixed when a table is created."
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
		isComparedAlready := i >= len(after) && to != ""
		if !isComparedAlready && !c.equal(from, to) {
			c.add(Difference{Part: Element, Keyword: keyword, Name: e.Name, Before: from, After: to, Class: report.Metadata})
		}
	}
}
