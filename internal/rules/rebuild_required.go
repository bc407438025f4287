package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
	"chgate/report"
)

var rebuildRequired = &Rule{
	Name: "rebuild-required", Level: config.Error,
	Summary: "No ALTER makes the change, and no migration copies the table",
	find: func(p *Pass) []Finding {
		var findings []Finding
		for _, change := range p.Diff {
			planned := slices.ContainsFunc(p.Steps, func(s step.Step) bool {
				return !s.IsWritten() && s.Object == change.Name()
			})
			if change.Class != report.Rebuild || !planned && p.migrates(change.Name()) {
				continue
			}
			i := slices.IndexFunc(change.Differences, func(d diff.Difference) bool { return d.Class == report.Rebuild })
			d, detail := change.Differences[i], change.Details()[i]
			if d.Name == "" {
				d.Name = keywordOf[d.Part]
			}
			f := p.at(change.Name(), d.Name)
			f.Consequence = fmt.Sprintf("%s has to be rebuilt: its rows must be copied to a new table", change.Name())
			f.Cause = differs(change.Name(), change, i) + " " + detail.Why
			f.Fix = fmt.Sprintf("Run the plan, or write it as a migration with chgate plan --write. It copies the table, "+
				"checks the copy and keeps the old rows as %s, so it needs disk for both.",
				plan.KeptName(p.Base, change.Name()))
			switch {
			case change.After.Stream != nil:
				f.Consequence = fmt.Sprintf("%s holds rows, and the stream table that takes its place holds none",
					change.Name())
				f.Fix = "Follow the manual step in the plan, and move the rows to another table. " +
					"Rows that are copied into a stream table are published."
			case change.After.Kind == ddl.Database:
				f.Consequence = fmt.Sprintf("the database %s has to be rebuilt: its tables must be moved to a new one",
					change.Name())
				f.Fix = "Follow the manual step in the plan."
			case slices.ContainsFunc(p.Steps, func(s step.Step) bool {
				return s.Origin == step.ByHand &&
					s.Object == change.Name()
			}):
				f.Fix = "Follow the manual step in the plan: no statement is sure to copy all the rows."
			case !change.After.IsSink():
				f.Consequence = fmt.Sprintf("%s holds rows, and what takes its place holds none", change.Name())
				f.Fix = fmt.Sprintf("Run the plan, which keeps the rows as %s, "+
					"and copy them from there to where they belong.", plan.KeptName(p.Base, change.Name()))
			default:
				f.Fix += stopHint(p, change.Name())
			}
			if onlyExtendsKey(change) {
				f.Fix = fmt.Sprintf("Spell out the primary key as it is today, PRIMARY KEY %s, "+
					"and one ALTER extends the sorting key with no copy. Otherwise: %s",
					cmp.Or(change.Before.PrimaryKey, change.Before.OrderBy), f.Fix)
			}
			findings = append(findings, f)
		}
		return findings
	},
}

// keywordOf is the word at which a statement spells a part of a table.
var keywordOf = map[diff.Part]string{
	diff.Engine: "ENGINE", diff.SortingKey: "ORDER", diff.PrimaryKey: "PRIMARY", diff.PartitionKey: "PARTITION",
}

// stopHint names the clients that the plan needs stopped while it works on an object.
func stopHint(p *Pass, name ddl.Name) string {
	for _, s := range p.Steps {
		if s.Object == name && s.Does(step.Copies) && len(s.Stops) > 0 {
			return fmt.Sprintf(" Stop the clients that write to %s meanwhile.", words.List(s.Stops))
		}
	}
	return ""
}

// onlyExtendsKey reports whether a table needs its rebuild only because its primary key follows a sorting key that
// gains new columns.
func onlyExtendsKey(change diff.Change) bool {
	before, after := ddl.KeyParts(change.Before.OrderBy), ddl.KeyParts(change.After.OrderBy)
	needsCopy := func(d diff.Difference) bool {
		return d.Class == report.Rebuild && d.Part != diff.SortingKey && d.Part != diff.PrimaryKey
	}
	extendsKey := len(after) > len(before) && slices.Equal(before, after[:len(before)])
	if !extendsKey || change.After.Kind != ddl.Table || slices.ContainsFunc(change.Differences, needsCopy) {
		return false
	}
	return !slices.ContainsFunc(change.After.ColumnsIn(strings.Join(after[len(before):], ", ")), func(name string) bool {
		column, _ := change.After.Column(name)
		_, old := change.Former(name)
		return old || column.Default != ""
	})
}
