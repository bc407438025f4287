package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/rows/tally"
	"chgate/internal/scenario/reading"
	"chgate/internal/sql/ddl"
)

// unread is the side of not-rehearsed for readers and queries.
func (c *Case) unread() []Finding {
	var findings []Finding
	for _, r := range c.Readers.Readers {
		f := c.at(r.After.Name, "")
		f.Consequence, f.Fix, f.aliases = fmt.Sprintf("%s could not be read after the change", r.After.Name), "Read it by hand on a copy of production.", c.changedAmong(r.Behind)
		switch wasReadable := r.Before != nil && r.Was.Works(); {
		case c.readsBroken(r.Behind) || slices.ContainsFunc(c.Unreached, func(u tally.Unreached) bool { return u.Queue == r.After.Name }):
			continue
		case r.Is.Gap != "":
			f.Cause = "It was not tried: " + r.Is.Gap + "."
		case c.readsElsewhere(r) && (r.Before == nil || wasReadable):
			f.Cause, f.Fix = "It reads a table that the schema does not have: "+refusedWith(r.Is), "Correct the name, or add the table to the schema."
		case r.Is.Refusal != nil && wasReadable:
			f.Cause, f.Fix = "It fails on the rows that chgate made up: "+refusedWith(r.Is), "Check that no stored row can make it fail."
		default:
			continue
		}
		findings = append(findings, f)
	}
	untried := c.queries(func(u *reading.Use) bool { why, _ := c.whyUntried(u); return why != "" })
	for _, uses := range groupBy(untried, func(u *reading.Use) string { why, _ := c.whyUntried(u); return u.File + why }) {
		u := uses[0]
		f := c.atQuery(u, readCause{step: -1})
		f.Object, f.aliases = ddl.Name{}, c.changedAmong(u.Behind)
		if len(f.aliases) > 0 {
			f.Object = f.aliases[0]
		}
		why, help := c.whyUntried(u)
		f.Consequence, f.Cause, f.Fix = queryName(u)+" was not tried", sentences(capital(why), likewise(uses)), capital(help)
		findings = append(findings, f)
	}
	return findings
}

func (c *Case) whyUntried(u *reading.Use) (why, help string) {
	const byHand = "run it by hand on a copy of production."
	switch {
	case !u.InHead || c.queryBreaks(u):
		return "", ""
	case u.Gap != "":
		return u.Gap + ".", u.Help
	case u.Is.Gap != "":
		return u.Is.Gap + ".", byHand
	case c.isUnjudged(u):
		return "the sandbox lacks what it reads: " + refusedWith(u.Is), byHand
	case u.Is.Refusal == nil || u.Is.Unsound:
		return "", ""
	case u.Guessed && !u.InDashboard:
		return "it fails on the values that chgate chose: " + refusedWith(u.Is), "give its parameters values above the statement: SET param_NAME = 'VALUE';"
	}
	return "it fails on the rows or values that chgate made up: " + refusedWith(u.Is), byHand
}

func (c *Case) changedAmong(names []ddl.Name) []ddl.Name {
	return slices.DeleteFunc(slices.Clone(names), func(name ddl.Name) bool {
		_, changed := c.change(name)
		return !changed && c.lastStepOn(name) < 0
	})
}

func capital(sentence string) string { return strings.ToUpper(sentence[:1]) + sentence[1:] }
