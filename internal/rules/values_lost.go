package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

var valuesLost = &Rule{
	Name: "values-lost", Level: config.Error,
	Summary:   "A stored column that held the value that was sent now gets a default, or a wrapped or cut value",
	symptomOf: []*Rule{readerBroken, groupShared, backlogUnreadable, ingestionStalled},
	find:      allOf(lostMessageValues, unstoredOutputs, cachedSchemas),
}

// lostMessageValues finds the columns that no longer get the value which a message carries.
func lostMessageValues(p *Pass) []Finding { return valueFindings(p, true) }

// unstoredOutputs are the values that a view newly selects, and that its target has no column for. The server drops
// them with no error.
func unstoredOutputs(p *Pass) []Finding {
	var findings []Finding
	for _, change := range p.Diff {
		view := change.After
		if view == nil {
			continue
		}
		target := p.Head.Get(view.Target)
		for _, name := range outputsWithoutColumn(view, target) {
			if selects(change.Before, name) && change.Before.Target == view.Target {
				// The base dropped it too, or the change drops the column, which is judged as a deletion.
				continue
			}
			f := p.at(view.Name, name)
			f.Consequence = fmt.Sprintf("%s selects %s, and no table stores it", view.Name, name)
			f.Cause = fmt.Sprintf("A view writes by name, and %s has no such column, "+
				"so the value is left out with no error.", target.Name)
			f.Fix = fmt.Sprintf("Add the column to %s before the view changes, "+
				"or give the value the name of the column that it is for.", target.Name)
			if local := p.Head.Get(target.Behind()); local != nil && hasColumnFor(local, name) {
				f.Cause += fmt.Sprintf(" Behind it, %s.%s gets its default in every row.", local.Name, name)
			}
			f.reach = append(p.andBelow(view.Name), view.Trigger())
			findings = append(findings, f)
		}
	}
	return findings
}

// outputsWithoutColumn leaves out what * stands for, and an alias that the query uses again, which is only a step
// towards another value.
func outputsWithoutColumn(view, target *schema.Object) []string {
	if target == nil || len(target.Columns) == 0 || !view.View.Known() {
		return nil
	}
	tokens := lex.Code(view.Query)
	if grouping := tokens.Find("GROUP", "BY"); grouping > 0 {
		tokens = tokens[:grouping]
	}
	var names []string
	for _, output := range view.View.Outputs {
		uses, isAlias := 0, false
		for i, token := range tokens {
			if token.IsName() && token.Value() == output.Name {
				uses, isAlias = uses+1, isAlias || tokens.At(i-1).Is("AS")
			}
		}
		readsOwnName := slices.ContainsFunc(output.From, func(from schema.ColumnRef) bool {
			return from.Column == output.Name
		})
		isHelper := isAlias && uses > 1 && !readsOwnName
		if uses > 0 && !isHelper && !hasColumnFor(target, output.Name) {
			names = append(names, output.Name)
		}
	}
	return names
}

// hasColumnFor also finds a Nested column under the names of its parts.
func hasColumnFor(table *schema.Object, name string) bool {
	return slices.ContainsFunc(table.Columns, func(column ddl.Column) bool {
		return column.Name == name || strings.HasPrefix(name, column.Name+".") || strings.HasPrefix(column.Name, name+".")
	})
}

func selects(view *schema.Object, name string) bool {
	return view != nil && ddl.Mentions(view.Query, name) &&
		(!view.View.Known() || slices.ContainsFunc(view.View.Outputs, func(output schema.Output) bool {
			return output.Name == name
		}))
}
