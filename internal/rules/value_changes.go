package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

// valueFindings makes one finding for each edit that changes what is stored, however many columns show it.
// Lost picks the values that are lost, or else those that only change. Consequence has a %s for the columns.
func valueFindings(p *Pass, lost bool, consequence, fix string) []Finding {
	var findings []Finding
	var columns [][]string
	values := p.Evidence.Traffic.Values
	for _, v := range values {
		if v.Lost != lost || p.explained(v.Sink) {
			continue
		}
		f := atValue(p, v)
		// A column further down that is computed from a lost one is the same loss.
		isLostBySameEdit := func(other tally.ValueChange) bool {
			return other.Lost && other.Sink != v.Sink && atValue(p, other).Place == f.Place
		}
		if !lost && slices.ContainsFunc(values, isLostBySameEdit) {
			continue
		}
		column := v.Sink.String() + "." + v.Column
		i := slices.IndexFunc(findings, func(other Finding) bool { return other.Place == f.Place })
		if i < 0 {
			f.Fix, f.reach = fix, p.andBelow(v.Sink)
			f.Measured = fmt.Sprintf("a message that stored %s in %s now stores %s.", show(v.Before), column, show(v.After))
			if v.Folds {
				f.Cause = sentences(f.Cause, v.Column+
					" is in the table's key, so merges keep one of the rows that it told apart.")
			}
			i, findings, columns = len(findings), append(findings, f), append(columns, nil)
		}
		columns[i] = append(columns[i], column)
		findings[i].Consequence = fmt.Sprintf(consequence, words.List(columns[i]))
	}
	return findings
}

// atValue starts a finding on a sink, at the edit that most likely changes what a column gets.
func atValue(p *Pass, v tally.ValueChange) Finding {
	for _, match := range []func(diff.Difference) bool{
		func(d diff.Difference) bool {
			return d.Name == v.Column && slices.Contains([]diff.Part{diff.ColumnType, diff.ColumnDefault,
				diff.ColumnDropped}, d.Part)
		},
		func(d diff.Difference) bool { return d.Part == diff.Query },
		func(d diff.Difference) bool {
			isOfFormat := d.Part == diff.FormatSchema || strings.Contains(d.Name, "format")
			return isOfFormat || d.Part == diff.ColumnType || d.Part == diff.ColumnOrder
		},
		func(diff.Difference) bool { return true },
	} {
		if change, ok := p.culprit(v.Sink, func(change diff.Change) bool {
			return slices.ContainsFunc(change.Differences,
				match)
		}); ok {
			d := change.Differences[slices.IndexFunc(change.Differences, match)]
			if d.Part == diff.Query {
				d.Name = "SELECT"
			}
			f := atDifference(p, change, change.Name(), d)
			switch d.Part {
			case diff.ColumnDropped:
				f.Cause = fmt.Sprintf("%s no longer has the column %s.", change.Name(), d.Name)
			case diff.ColumnRenamed:
				f.Cause = fmt.Sprintf("In %s, the column %s is renamed to %s, and rows are matched to columns by name.",
					change.Name(), d.Before, d.After)
			}
			if function, ok := changedFunctionIn(p, change); ok {
				f = p.at(function, "")
				f.Cause = fmt.Sprintf("%s calls the function %s, which changes.", change.Name(), function)
			}
			// An allow line counts on any statement that the values pass through.
			for _, o := range p.Head.Upstream(v.Sink) {
				f.allowSites = append(f.allowSites, editableStatements(p, o.Statements())...)
			}
			f.Object = v.Sink
			return f
		}
	}
	if change, ok := p.culprit(v.Sink, anyChange); ok {
		f := p.at(change.Name(), "SELECT")
		f.Object = v.Sink
		return f
	}
	return p.at(v.Sink, v.Column)
}

// changedFunctionIn finds the changed function that alters an object whose own text is the same.
func changedFunctionIn(p *Pass, change diff.Change) (ddl.Name, bool) {
	for _, other := range p.Diff {
		if change.Derived && other.Object().Kind == ddl.Function &&
			ddl.Mentions(change.After.Declaration(), other.Name().Object) {
			return other.Name(), true
		}
	}
	return ddl.Name{}, false
}
