package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/project/source"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// valueFindings makes one finding for each edit that changes what is stored, however many columns show it.
// Lost picks the values that are lost, or else those that only change.
func valueFindings(p *Pass, lost bool) []Finding {
	values := p.Evidence.Traffic.Values
	picked := lists.Where(values, func(v tally.ValueChange) bool {
		// A column further down that is computed from a lost one is the same loss.
		isLostBySameEdit := func(other tally.ValueChange) bool {
			return other.Lost && other.Sink != v.Sink && atValue(p, other).Place == atValue(p, v).Place
		}
		return v.Lost == lost && !p.explained(v.Sink) && (lost || !slices.ContainsFunc(values, isLostBySameEdit))
	})
	var findings []Finding
	for _, group := range groupBy(picked, func(v tally.ValueChange) source.Place { return atValue(p, v).Place }) {
		findings = append(findings, editedValues(p, group))
	}
	return findings
}

// editedValues is the finding on the columns that one edit changes. The first is the example.
func editedValues(p *Pass, values []tally.ValueChange) Finding {
	var columns []string
	for i, v := range values {
		if i > 0 && v.Sink == values[i-1].Sink {
			columns = append(columns, v.Column)
		} else {
			columns = append(columns, v.Sink.String()+"."+v.Column)
		}
	}
	v := values[0]
	f, input := atValue(p, v), inputOf(p, v.Sink)
	f.reach = p.andBelow(v.Sink)
	was, is := editedSQL(p, v.Sink, func(query lex.Tokens) string { return selectItem(query, v.Column) })
	f.Before, f.After = cmp.Or(was, v.Column)+" → "+show(v.Before), cmp.Or(is, v.Column)+" → "+show(v.After)
	f.Measured = fmt.Sprintf("the %s that stored %s in %s now stores %s.", input, show(v.Before), columns[0], show(v.After))
	if v.Folds {
		f.Cause = sentences(f.Cause, v.Column+" is in the table's key, so merges keep one of the rows that it told apart.")
	}
	holdsForAll := func(test func(*Pass, tally.ValueChange) bool) bool {
		return !slices.ContainsFunc(values, func(other tally.ValueChange) bool { return !test(p, other) })
	}
	switch {
	case !v.Lost:
		f.Consequence = fmt.Sprintf("%s will store other values for the same %ss", fewOf(columns), input)
		f.Fix = "If that is meant, check that queries can read old and new rows together."
	case len(p.Head.Feeders(v.Sink)) > 0:
		f.Consequence = fewOf(columns) + " will silently lose the values that messages carry"
		f.Fix = "Let the field have one name and number, and a type that holds it, from the message to the column. " +
			"To rename a field, read both names until the old messages are gone."
	case holdsForAll(isLeftToClients):
		f.Consequence = fewOf(columns) + " stays empty until clients send it"
		f.Fix, f.Doubtful = "Deploy clients that send it right after the change, or keep the expression as its DEFAULT.", true
	case holdsForAll(readsOtherKey) && len(p.Source.Head.Samples) == 0:
		f.Consequence = fewOf(columns) + " is read from another key, and stays empty if clients do not send that"
		f.Fix, f.Doubtful = "Check which key real rows have, or give some under samples: in "+p.Source.ConfigFile+".", true
	default:
		f.Consequence = fewOf(columns) + " will silently lose the values that clients insert"
		f.Fix = "Give the value the name of its column in every view on the way, and a type that holds it."
	}
	return f
}

// isLeftToClients reports whether a MATERIALIZED column, which no client could send, becomes one that they can.
func isLeftToClients(p *Pass, v tally.ValueChange) bool {
	change, _ := p.diffOf(v.Sink)
	if change.Before == nil || change.After == nil {
		return false
	}
	before, _ := change.Before.Column(v.Column)
	after, _ := change.After.Column(v.Column)
	return before.DefaultKind == "MATERIALIZED" && after.DefaultKind == ""
}

// readsOtherKey reports whether a view's old and new value for a column differ only in the keys that they take
// from JSON or a Map. No schema says which keys the clients send.
func readsOtherKey(p *Pass, v tally.ValueChange) bool {
	was, is := editedSQL(p, v.Sink, func(query lex.Tokens) string { return selectItem(query, v.Column) })
	before, after := lex.Code(was), lex.Code(is)
	if len(before) != len(after) || was == is {
		return false
	}
	takesJSON := slices.ContainsFunc(after, func(t lex.Token) bool { return t.IsName() && strings.Contains(t.Text, "JSON") })
	for i, t := range after {
		isPathStep := after.At(i-1).Is(".") && after.At(i-3).Is(".")
		isKey := isPathStep || t.Kind == lex.String && (takesJSON || after.At(i-1).Is("["))
		if t.Text != before[i].Text && !isKey {
			return false
		}
	}
	return true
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
