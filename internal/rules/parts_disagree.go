package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/parts"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/scenario/indexes"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

var partsDisagree = &Rule{
	Name: "parts-disagree", Level: config.Error,
	Summary: "Stored parts no longer fit the table's definition, so a key, index or projection gives a wrong answer",
	// Every node holds parts that were written in the same way.
	firstNodeOnly: true,
	find: func(p *Pass) []Finding {
		var findings []Finding
		byColumn := func(d indexes.Disagreement) string { return d.Table.String() + "." + d.Column }
		for _, group := range groupBy(p.Evidence.Indexes.Disagreements, byColumn) {
			findings = append(findings, wrongAnswers(p, group))
		}
		return findings
	},
}

// wrongAnswers is one finding for the shortcuts of a table that one column's change spoils, or else its merges.
func wrongAnswers(p *Pass, group []indexes.Disagreement) Finding {
	first := group[0]
	var shortcuts []indexes.Shortcut
	for _, d := range group {
		shortcuts = append(shortcuts, d.Shortcut)
	}
	f, index := p.at(first.Table, first.Column), lastStepOnParts(p, first.Table, first.Column)
	if p.isWritten(index) {
		f = p.atStep(first.Table, index)
	}
	f.Consequence = fmt.Sprintf("queries of %s get wrong answers from %s", first.Table, fewOf(shortcuts))
	f.Measured = fmt.Sprintf("WHERE %s found %s of the %s that meet it.", first.Query, first.With, first.Without)
	if first.Kind == indexes.Projection {
		f.Measured = fmt.Sprintf("%s gave %s through the projection, and %s from the table.",
			words.Cut(first.Query, 120), first.With, first.Without)
	}
	if first.Column == "" {
		f.Cause = fmt.Sprintf("With %s = 'ignore', a merge folds the table's rows and leaves them all in the projection.",
			indexes.MergeMode)
		f.Fix = fmt.Sprintf("Set %s = 'rebuild'.", indexes.MergeMode)
		sql := alterOf(p.Head.Get(first.Table), "MODIFY SETTING "+indexes.MergeMode+" = 'rebuild'")
		f.Cures = []Cure{{SQL: sql, Why: "Merges must keep the projections in step with the rows."}}
		return f
	}
	before, _ := p.Base.Get(first.Origin).Column(first.Column)
	after, _ := p.Head.Get(first.Table).Column(first.Column)
	f.Cause = fmt.Sprintf("Stored parts keep what was computed when %s was %s. It is now %s, and the server raises no error.",
		first.Column, meaningOf(before), meaningOf(after))
	isKey := func(s indexes.Shortcut) bool { return s.Kind == indexes.PartitionKey || s.Kind == indexes.SortingKey }
	if slices.ContainsFunc(shortcuts, isKey) {
		f.Fix = fmt.Sprintf("No ALTER computes a key again. Create a table with the new %s and copy the rows into it; "+
			"chgate fix makes such a copy safe while clients insert.", first.Column)
		return f
	}
	var statements []string
	for _, s := range shortcuts {
		element := parts.Element{Kind: parts.Index, Name: s.Name}
		if s.Kind == indexes.Projection {
			element.Kind = parts.Projection
		}
		// MATERIALIZE passes over a part that has the element already.
		for _, action := range []string{"CLEAR " + element.SQL(), "MATERIALIZE " + element.SQL()} {
			cure := mutationCure(p, first.Table, action, fmt.Sprintf("Stored parts have %s as it was before.", s))
			f.Cures, statements = append(f.Cures, cure), append(statements, action)
		}
	}
	f.Fix = fmt.Sprintf("Build it again afterwards, with an ALTER for each of %s.", words.List(statements))
	return f
}

func meaningOf(column ddl.Column) string {
	if column.Stored() {
		return column.Type
	}
	return column.Type + " " + column.DefaultKind + " " + column.Default
}

// lastStepOnParts is the last step that alters a column of a head's table, or that attaches parts to it, or else -1.
func lastStepOnParts(p *Pass, table ddl.Name, column string) int {
	for _, e := range slices.Backward(p.finalTable(table).Effects) {
		if e.Column == column && e.Kind != step.Overwrites || e.MovesParts() {
			return e.Step
		}
	}
	return -1
}
