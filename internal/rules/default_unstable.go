package rules

import (
	"fmt"
	"regexp"

	"chgate/internal/model/parts"
	"chgate/internal/model/timeline"
	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// The rehearsal fixes the results of now(), rand() and the like, so this rule reads the expression.
var defaultUnstable = &Rule{
	Name: "default-unstable", Level: config.Warning,
	Summary: "Old rows of a new column give another value on each read",
	find: func(p *Pass) []Finding {
		var findings []Finding
		held := parts.After(p.Change, nil)
		for _, tracked := range p.Timeline.Tables() {
			table := p.Head.Get(tracked.Name)
			if table == nil || !tracked.MayStore() || tracked.Dropped != timeline.Never {
				continue
			}
			for _, added := range held[tracked].Lacks {
				column, _ := table.Column(added.Name)
				function := unstableCall(p, column.Default, 0)
				if function == "" || added.Kind != parts.Column {
					continue
				}
				f := p.at(table.Name, column.Name)
				if p.isWritten(added.Step) {
					f = p.atStep(table.Name, added.Step)
				}
				f.Consequence = fmt.Sprintf("the old rows of %s give another %s on each read", table.Name, column.Name)
				f.Cause = fmt.Sprintf("They do not store the new column, so %s() runs each time that one is read, "+
					"until a merge happens to write it.", function)
				f.Fix = "Write the values once: " + alterOf(table, "MATERIALIZE "+added.SQL())
				f.Cures = []Cure{mutationCure(p, table.Name, "MATERIALIZE "+added.SQL(), "Old rows get their value once.")}
				findings = append(findings, f)
			}
		}
		return findings
	},
}

var unstableFunction = regexp.MustCompile(`(?i)^(now(64|InBlock(64)?)?|today|yesterday|curdate|current_(date|timestamp)|UTC_?timestamp|` +
	`rand(om)?([A-Z0-9]\w*)?|generate(UUID\w+|ULID|SnowflakeID|SerialID)|rowNumberIn\w+|blockNumber)$`)

// unstableCall names a function in an expression, or in a function of the head that it calls, whose result differs
// from call to call.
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
