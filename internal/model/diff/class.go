package diff

import (
	"cmp"
	"slices"

	"chgate/internal/sql/ddl"
	"chgate/report"
)

// replacedInPlace are the kinds for which CREATE OR REPLACE disturbs nothing.
var replacedInPlace = []ddl.Kind{ddl.View, ddl.Function, ddl.Access, ddl.NamedCollection}

// withoutAlter is the class of a change that only a new object can make.
func (c *comparison) withoutAlter() report.Class {
	switch {
	case c.Before.Stores() || c.Before.Kind == ddl.Database:
		return report.Rebuild
	case c.Before.Kind == c.After.Kind && slices.Contains(replacedInPlace, c.After.Kind):
		return report.Metadata
	}
	return report.Replace
}

var (
	alwaysInPlace = []Part{Renamed, Cluster, Comment, Detached}
	columnParts   = []Part{ColumnAdded, ColumnDropped, ColumnType, ColumnDefault, ColumnComment, ColumnOrder}
)

// fitToEngine raises a difference's class where the object's engine has no ALTER for it.
func (c *comparison) fitToEngine(d *Difference) {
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
	if !slices.Contains(inPlace, d.Part) && (Heavier(c.withoutAlter(), d.Class) || o.Kind == ddl.Dictionary) {
		d.Class = c.withoutAlter()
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
