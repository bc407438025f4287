package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/project/config"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
)

var rowsFiltered = &Rule{
	Name: "rows-filtered", Level: config.Warning,
	Summary:   "A view now leaves out rows that it stored",
	symptomOf: []*Rule{groupShared, backlogUnreadable, ingestionStalled},
	find: func(c *Case) []Finding {
		var findings []Finding
		for _, filter := range c.firstFilters() {
			f := c.atFilter(filter)
			f.Consequence = fmt.Sprintf("%s will no longer get some of the rows that it stores today", filter.Sink)
			f.Fix = "If that is meant, tell the table's readers. Otherwise widen the condition."
			findings = append(findings, f)
		}
		return findings
	},
}

// firstFilters are the sinks that get fewer rows, less those that only repeat a sink above them or whose view has a new LIMIT.
func (c *Case) firstFilters() []tally.Filter {
	return slices.DeleteFunc(slices.Clone(c.Filters), func(filter tally.Filter) bool {
		limited := slices.ContainsFunc(c.newLimits(), func(view diff.Change) bool { return slices.Contains(c.below(view.Name()), filter.Sink) })
		return limited || slices.ContainsFunc(c.Filters, func(above tally.Filter) bool {
			return above.Sink != filter.Sink && slices.Contains(c.below(above.Sink), filter.Sink)
		})
	})
}

// atFilter starts a finding on a sink, at the view that picks its rows in another way.
func (c *Case) atFilter(filter tally.Filter) Finding {
	f := c.at(filter.Sink, "")
	if change, ok := c.culprit(filter.Sink, func(change diff.Change) bool { return change.Object().Kind == ddl.MaterializedView }); ok {
		f = c.at(change.Name(), "WHERE")
		f.Object, f.Cause = filter.Sink, fmt.Sprintf("%s picks its rows in another way.", change.Name())
		if change.After == nil {
			f.Cause = fmt.Sprintf("%s is gone.", change.Name())
		}
	}
	f.reach = c.below(filter.Sink)
	f.Measured = fmt.Sprintf("of the %s that the base stores, the head stores %d. One that is left out: %s.", plural(filter.Before, "row"), filter.After, showFirstRow(filter.Example))
	return f
}

// shownColumns bounds an example row.
const shownColumns = 6

func showFirstRow(t compare.Table) string {
	var cells []string
	for i, column := range t.Columns[:min(len(t.Columns), shownColumns)] {
		cells = append(cells, column.Name+" = "+show(t.Rows[0][i]))
	}
	if len(t.Columns) > shownColumns {
		cells = append(cells, "…")
	}
	return strings.Join(cells, ", ")
}
