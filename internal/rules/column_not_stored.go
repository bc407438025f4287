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
					f.Consequence = fmt.Sprintf("the new column %s.%s is read from messages and reaches no table", queue.Name, d.Name)
					f.Fix = "Select it in a view, and add it to that view's target."
					findings = append(findings, f)
				}
			}
		}
		return findings
	},
}

// reachesATable reports whether a column of a table that holds no rows goes on to one that does.
func reachesATable(p *Pass, table *schema.Object, column string, depth int) bool {
	if table.Stores() || table.Stream != nil && depth > 0 || depth > len(p.Head.Objects()) {
		return true
	}
	used := slices.ContainsFunc(table.Columns, func(other ddl.Column) bool { return ddl.Mentions(other.Default, column) })
	return used || slices.ContainsFunc(p.Head.Next(table.Name), func(next *schema.Object) bool {
		target := next
		if next.Kind == ddl.MaterializedView && !next.OwnsStorage() {
			target = p.Head.Get(next.Target)
		}
		if target == nil {
			return false
		}
		_, hasColumn := target.Column(column)
		_, passesThrough := next.Column(column)
		switch {
		case next.Reads(column) && !passesThrough:
			// It is used in an expression, a filter or under another name.
			return true
		case next.Kind == ddl.MaterializedView && !next.View.MayRead(table.Name, column):
			return false
		}
		return hasColumn && (len(p.Head.Next(target.Name)) == 0 && target.Engine.Name != "Null" || reachesATable(p, target, column, depth+1))
	})
}
