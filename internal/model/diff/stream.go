package diff

import (
	"chgate/internal/model/stream"
	"chgate/report"
)

// stream compares the arguments and the format schemas of two tables of one stream engine.
func (c *comparison) stream() {
	before, after := c.Before.Stream, c.After.Stream
	class, why := report.Replace, ""
	if c.Way() == stream.Alter {
		class = report.Metadata
	} else {
		why = "No ALTER changes this on a " + after.Engine.Name() + " table, so the table is replaced."
	}
	for _, name := range stream.Differing(before, after) {
		from, to := before.Args.Get(name), after.Args.Get(name)
		c.add(Difference{Part: Argument, Name: name, Before: from, After: to, Class: class, Why: why})
	}
	if changesUnknownCollection(before, after) {
		from, to := before.Collection, after.Collection
		c.add(Difference{Part: Argument, Name: "named collection", Before: from, After: to, Class: report.Replace, Why: why})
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
	if before.SchemaKey != after.SchemaKey || changesUnknownCollection(before, after) {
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

// changesUnknownCollection reports whether a table takes another collection, and the repository lacks one of the two.
func changesUnknownCollection(before, after *stream.Table) bool {
	return before.Collection != after.Collection && (before.Unresolved || after.Unresolved)
}
