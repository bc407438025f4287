package rules

import (
	"fmt"
	"slices"

	"chgate/internal/diff"
	"chgate/internal/lex"
	"chgate/internal/trial"
)

// orphaning finds the enum members that a stored column loses. The server keeps their numbers, and then cannot read those rows.
func (c *Case) orphaning(change diff.Change) []Finding {
	var findings []Finding
	for _, d := range change.Of(diff.ColumnType) {
		before, after := enumMembers(d.Before), enumMembers(d.After)
		gone := slices.DeleteFunc(before, func(m enumMember) bool {
			return slices.ContainsFunc(after, func(other enumMember) bool { return other.number == m.number })
		})
		measured := c.losesValues(change.Name(), d.Name) ||
			slices.ContainsFunc(c.Deletions, func(other trial.Deletion) bool { return other.Table == change.Before.Name && other.Column == d.Name })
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

type enumMember struct{ name, number string }

func (m enumMember) String() string { return m.name }

func enumMembers(columnType string) []enumMember {
	var members []enumMember
	tokens := lex.Code(columnType)
	for i, token := range tokens {
		if token.Is("Enum8", "Enum16") {
			for _, item := range tokens.Inside(i + 1).List() {
				members = append(members, enumMember{item[0].Text, item.From(2).String()})
			}
		}
	}
	return members
}
