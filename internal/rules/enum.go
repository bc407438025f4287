package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/rows/survival"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
)

// orphaning finds the enum members that a stored column loses. The server keeps their numbers, and then cannot read those rows.
func (c *Case) orphaning(change diff.Change) []Finding {
	var findings []Finding
	for _, d := range change.Of(diff.ColumnType) {
		before, after := enumMembers(d.Before), enumMembers(d.After)
		var gone []string
		for _, member := range before {
			if !slices.ContainsFunc(after, func(other chtype.Member) bool { return other.Number == member.Number }) {
				gone = append(gone, lex.Quote(member.Name))
			}
		}
		measured := c.losesValues(change.Name(), d.Name) ||
			slices.ContainsFunc(c.lossesOf(survival.ValuesOverwritten), func(loss survival.Loss) bool {
				return loss.Table == change.Before.Name && slices.Contains(loss.Columns, d.Name)
			})
		if column, _ := change.After.Column(d.Name); len(after) > 0 && len(gone) > 0 && column.Stored() && !measured {
			f := c.at(change.Name(), d.Name)
			f.Consequence = fmt.Sprintf("stored values of %s.%s can no longer be read where they are %s", change.Name(), d.Name, list(gone))
			f.Cause = "The new enum has no member with that number. The server accepts the change, and a query that meets such a row fails."
			f.Fix = "Keep the member, or update the rows that hold it first."
			findings = append(findings, f)
		}
	}
	return findings
}

// enumMembers are those of every enum in a type.
func enumMembers(columnType string) []chtype.Member {
	var members []chtype.Member
	for _, t := range chtype.Parse(columnType).All() {
		members = append(members, t.Members...)
	}
	return members
}
