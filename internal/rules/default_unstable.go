package rules

import (
	"fmt"
	"regexp"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/rows/survival"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// The rehearsal freezes the clock and the dice, so this rule reads the expression.
var defaultUnstable = &Rule{
	Name: "default-unstable", Level: config.Warning,
	Summary: "Old rows of a new column give another value on each read",
	find: func(p *Pass) []Finding {
		var findings []Finding
		course := survival.Course(p.Base, p.Steps)
		for _, life := range course.Lives {
			table := p.Head.Get(life.Name)
			if table == nil || course.Named(life.Name) != life {
				continue
			}
			for _, added := range life.With(step.AddsColumn) {
				column, _ := table.Column(added.Column)
				function := unstableCall(p, column.Default, 0)
				if function == "" || !column.Stored() || !leavesUnwritten(p, life, added) {
					continue
				}
				f := p.at(table.Name, column.Name)
				if p.isWritten(added.Step) {
					f = p.atStep(table.Name, added.Step)
				}
				f.Consequence = fmt.Sprintf("the old rows of %s give another %s on each read", table.Name, column.Name)
				f.Cause = fmt.Sprintf("They do not store the new column, so %s() runs each time that one is read, until a merge happens to write it.", function)
				f.Fix = fmt.Sprintf("Write the values once: ALTER TABLE %s MATERIALIZE COLUMN %s", table.Name.SQL(), lex.Ident(column.Name))
				findings = append(findings, f)
			}
		}
		return findings
	},
}

var unstableFunction = regexp.MustCompile(`(?i)^(now(64|InBlock(64)?)?|today|yesterday|curdate|current_(date|timestamp)|UTC_?timestamp|` +
	`rand(om)?([A-Z0-9]\w*)?|generate(UUID\w+|ULID|SnowflakeID|SerialID)|rowNumberIn\w+|blockNumber)$`)

// unstableCall names a function in an expression, or in a function of the head that it calls, whose result differs from call to call.
func unstableCall(p *Pass, sql string, depth int) string {
	const maxDepth = 8
	tokens := lex.Code(sql)
	for i, token := range tokens {
		if !token.IsName() || !tokens.At(i+1).Is("(") {
			continue
		}
		own := p.Head.Get(ddl.Name{Object: token.Value()})
		if own == nil && unstableFunction.MatchString(token.Value()) {
			return token.Value()
		}
		if own != nil && depth < maxDepth && unstableCall(p, own.Query, depth+1) != "" {
			return token.Value()
		}
	}
	return ""
}

// leavesUnwritten reports whether a table has rows from before a column was added, and no later step writes the column in all of them.
func leavesUnwritten(p *Pass, life *survival.Life, added survival.Act) bool {
	hasRows := slices.ContainsFunc(life.With(step.Copies), func(copied survival.Act) bool { return copied.Step < added.Step })
	if before := p.Base.Get(life.Was); before != nil {
		_, had := before.Column(added.Column)
		hasRows = !had || !added.Guarded
	}
	return hasRows && !slices.ContainsFunc(life.Acts, func(act survival.Act) bool {
		picksRows := slices.ContainsFunc(act.Where, func(t lex.Token) bool { return t.IsName() && !t.Is("true") }) || act.Words.Find("PARTITION") >= 0
		writes := act.Kind == step.Overwrites && act.Column == added.Column && !act.Words.At(0).Is("CLEAR")
		mergesAll := act.Kind == step.Merges && act.Words.Find("FINAL") >= 0
		return act.Step >= added.Step && !picksRows && (writes || mergesAll || act.Kind == step.DeletesRows && !act.Partial)
	})
}
