package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/rows/tally"
	"chgate/internal/sql/ddl"
)

// messageRules are the findings about single messages: rare values, enum members, and those that do not parse.
var messageRules = family{extends: map[*Rule]func(*Case) []Finding{
	ingestionStalled: func(c *Case) []Finding { return slices.Concat(c.strayMembers(), c.rareValues()) },
	valuesChanged:    (*Case).defaultRows,
}}

// strayMembers finds the enum members that producers may send by the format schema, and that the head refuses.
func (c *Case) strayMembers() []Finding {
	var findings []Finding
	for _, m := range c.StrayMembers {
		if c.isStalled(m.Queue) || slices.ContainsFunc(findings, func(f Finding) bool { return f.Object == m.Queue }) {
			continue
		}
		f := c.atShape(m.Queue, "")
		f.Consequence = fmt.Sprintf("%s cannot take a message whose %s is %s, which its format schema allows", m.Queue, m.Column, m.Name)
		f.Measured, f.Fix = m.Why, "Add the member to the enum of each table that the column passes, before any producer sends it."
		findings = append(findings, f)
	}
	return findings
}

// rareValues finds the views that throw only at the very edge of a type.
func (c *Case) rareValues() []Finding {
	var findings []Finding
	var reported []ddl.Name
	for _, v := range c.RareValues {
		if c.isStalled(v.Queue) || slices.Contains(reported, v.Queue) {
			continue
		}
		f := c.throwing(tally.Stall{Queue: v.Queue, Clients: v.Clients, Refusal: v.Refusal})
		f.Consequence = fmt.Sprintf("%s stops consuming at a message whose %s is %s", v.Queue, v.Column, show(v.Value))
		if v.Clients {
			f.Consequence = fmt.Sprintf("an insert into %s fails after the change if its %s is %s", v.Queue, v.Column, show(v.Value))
		}
		f.Cause = "That is the very edge of the column's type. Ordinary values get through."
		if v.Unproved {
			f.Cause = "One of the base's views does not apply, so nothing shows that the value was stored before. Ordinary values get through."
		}
		// The other messages were followed without the value, so this finding explains none of theirs.
		f.Doubtful, f.Inherited, f.reach = true, v.Unproved, nil
		findings, reported = append(findings, f), append(reported, v.Queue)
	}
	return findings
}

func (c *Case) isStalled(queue ddl.Name) bool {
	return slices.ContainsFunc(c.Stalls, func(stall tally.Stall) bool { return stall.Queue == queue && !stall.Passing })
}

// defaultRows finds the sinks that start to store the messages which do not parse.
func (c *Case) defaultRows() []Finding {
	var findings []Finding
	for _, row := range c.DefaultRows {
		if slices.ContainsFunc(findings, func(f Finding) bool { return slices.Contains(c.below(f.Object), row.Sink) }) {
			continue
		}
		f := c.at(row.Sink, "")
		if change, ok := c.culprit(row.Sink, func(change diff.Change) bool { return change.Has(diff.Query, diff.Argument) }); ok {
			f.Place = c.at(change.Name(), "SELECT").Place
		}
		f.Consequence = fmt.Sprintf("%s will store a row of defaults for each message that %s cannot parse", row.Sink, row.Queue)
		f.Cause = "In the error mode stream such a message becomes a row with _error set, and no view on the way leaves it out."
		f.Measured, f.Fix = "a broken message left no row there in the base, and leaves one in the head.", "Add WHERE length(_error) = 0 to the view."
		findings = append(findings, f)
	}
	return findings
}
