package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
)

var columnNotStored = &Rule{
	Name: "column-not-stored", Level: config.Warning,
	Summary:   "A new stream column reaches no table",
	symptomOf: []*Rule{backlogUnreadable, valuesLost},
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, change := range p.Diff {
			queue := change.After
			if queue == nil || queue.Stream == nil || len(p.Head.Next(queue.Name)) == 0 {
				continue
			}
			for _, d := range change.Of(diff.ColumnAdded) {
				if !reachesATable(p, queue, d.Name, 0) {
					f := p.at(queue.Name, d.Name)
					f.Consequence = fmt.Sprintf("the new column %s.%s is read from messages and reaches no table",
						queue.Name, d.Name)
					f.Fix = "Select it in a view, and add it to that view's target."
					findings = append(findings, f)
				}
			}
		}
		return findings
	},
}

// reachesATable reports whether a column of a table that holds no rows goes on to one that does.
// Depth counts the hops so far, and ends a cycle of views.
func reachesATable(p *Pass, table *schema.Object, column string, depth int) bool {
	isPublished := table.Stream != nil && depth > 0
	feedsADefault := slices.ContainsFunc(table.Columns, func(other ddl.Column) bool {
		return ddl.Mentions(other.Default, column)
	})
	if table.Stores() || isPublished || feedsADefault || depth > len(p.Head.Objects()) {
		return true
	}
	for _, next := range p.Head.Next(table.Name) {
		target := next
		if next.IsMaterializedView() && !next.OwnsStorage() {
			target = p.Head.Get(next.Target)
		}
		if target == nil {
			continue
		}
		// It is used in an expression, in a filter or under another name.
		if next.Reads(column) && !hasColumn(next, column) {
			return true
		}
		isSelected := !next.IsMaterializedView() || next.View.MayRead(table.Name, column)
		endsThere := len(p.Head.Next(target.Name)) == 0 && target.Engine.Name != "Null"
		if isSelected && hasColumn(target, column) && (endsThere || reachesATable(p, target, column, depth+1)) {
			return true
		}
	}
	return false
}
