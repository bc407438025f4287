package rules

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/project/config"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
)

var rowsFiltered = &Rule{
	Name: "rows-filtered", Level: config.Warning,
	Summary:   "A view now leaves out rows that it stored",
	symptomOf: []*Rule{groupShared, backlogUnreadable, ingestionStalled},
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, filter := range firstFilters(p) {
			f := atFilter(p, filter)
			f.Consequence = fmt.Sprintf("%s will no longer get some of the rows that it stores today", filter.Sink)
			f.Fix = "If that is meant, tell the table's readers. Otherwise widen the condition."
			findings = append(findings, f)
		}
		return findings
	},
}

// firstFilters are the sinks that get fewer rows, less those that only repeat a sink above them or whose view has a new LIMIT.
func firstFilters(p *Pass) []tally.Filter {
	return slices.DeleteFunc(slices.Clone(p.Evidence.Traffic.Filters), func(filter tally.Filter) bool {
		limited := slices.ContainsFunc(newLimits(p), func(view diff.Change) bool { return slices.Contains(p.andBelow(view.Name()), filter.Sink) })
		return limited || slices.ContainsFunc(p.Evidence.Traffic.Filters, func(above tally.Filter) bool {
			return above.Sink != filter.Sink && slices.Contains(p.andBelow(above.Sink), filter.Sink)
		})
	})
}

// atFilter starts a finding on a sink, at the view that picks its rows in another way.
func atFilter(p *Pass, filter tally.Filter) Finding {
	f := p.at(filter.Sink, "")
	if change, ok := p.culprit(filter.Sink, func(change diff.Change) bool { return change.Object().Kind == ddl.MaterializedView }); ok {
		f = p.at(change.Name(), "WHERE")
		f.Object, f.Cause = filter.Sink, fmt.Sprintf("%s picks its rows in another way.", change.Name())
		if change.After == nil {
			f.Cause = fmt.Sprintf("%s is gone.", change.Name())
		}
	}
	f.reach = p.andBelow(filter.Sink)
	if filter.Sample != nil {
		f.Cause += " It takes a sample: " + strings.Join(filter.Sample.Conditions, ", ") + "."
		if !math.IsNaN(filter.Sample.Share) {
			f.Measured = fmt.Sprintf("the sample keeps about %.3g%% of the rows.", 100*filter.Sample.Share)
		}
		return f
	}
	f.Measured = fmt.Sprintf("of the %s that the base stores, the head stores %d. One that is left out: %s.", plural(filter.Before, "row"), filter.After, showFirstRow(filter.Example))
	return f
}
