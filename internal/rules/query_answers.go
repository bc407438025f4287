package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/ddl"
	"chgate/internal/reading"
	"chgate/internal/step"
)

// runningQueriesBreak is the side of clients-break that listed queries show.
func (c *Case) runningQueriesBreak() []Finding {
	if c.Change.Policy.WritersPaused {
		return nil
	}
	var findings []Finding
	old := c.queries(func(u *reading.Use) bool { return !u.InHead && c.queryBreaks(u) && !c.readsBroken(u.Behind) })
	for _, uses := range groupBy(old, c.causeOfQuery) {
		u, cause := uses[0], c.causeOfQuery(uses[0])
		f := c.atCause(cause)
		if f.File == "" {
			f.Place, f.InBase = u.Place, true
		}
		f.Consequence = fmt.Sprintf("running clients still send %s as the base has it, and it fails", queryName(u))
		f.Cause, f.Measured = sentences(cause.sentence, likewise(uses)), refusedWith(u.Is)
		f.Fix = "Deploy clients that do without the old name first, and take it away in a later change." + c.pauseHint()
		findings = append(findings, f)
	}
	return findings
}

// skippedFields finds the listed INSERTs with a field that no longer has a column. The server drops it with no error.
func (c *Case) skippedFields() []Finding {
	var findings []Finding
	for _, u := range c.queries(func(u *reading.Use) bool {
		return u.InHead && u.Is.Works() && u.Is.Skipped != nil && u.Was.Skipped == nil
	}) {
		if cause, lost := c.lostBehind(u.Behind, u.Is.Skipped.Raw); lost {
			f := c.atQuery(u, cause)
			f.Consequence = fmt.Sprintf("%s sends %s, which is no longer stored", queryName(u), cause.column)
			f.Cause, f.Measured = cause.sentence+" The server skips such a field with no error.", u.Is.Skipped.Reason()
			f.Fix = "Change the statement in the same pull request."
			findings = append(findings, f)
		}
	}
	return findings
}

// answersChange is the side of values-changed that listed queries show.
func (c *Case) answersChange() []Finding {
	var findings []Finding
	changed := c.queries(func(u *reading.Use) bool { _, differs := c.answerDifference(u); return differs })
	causeOf := func(u *reading.Use) readCause {
		d, _ := c.answerDifference(u)
		if cause, lost := c.lostBehind(u.Behind, strings.Join(d.Missing, " ")); lost {
			return cause
		}
		return c.changeBehind(u.Behind, u.SQL)
	}
	for _, uses := range groupBy(changed, causeOf) {
		u, cause := uses[0], causeOf(uses[0])
		d, _ := c.answerDifference(u)
		f := c.atQuery(u, cause)
		f.Consequence, f.Cause, f.Measured = queryName(u)+" answers differently for the same rows", sentences(cause.sentence, likewise(uses)), answers(d)
		f.Fix = "If that is meant, check that whatever uses the answer expects it. Otherwise give the new meaning a name of its own."
		findings = append(findings, f)
	}
	return findings
}

func (c *Case) answerDifference(u *reading.Use) (reading.Difference, bool) {
	otherRows := slices.ContainsFunc(u.Behind, func(name ddl.Name) bool { return slices.Contains(c.Readers.OtherRows, name) })
	if !u.InBase || !u.InHead || !u.Was.Works() || !u.Is.Works() || u.Unstable || otherRows {
		return reading.Difference{}, false
	}
	reordered := slices.ContainsFunc(c.Steps, func(s step.Step) bool { return s.Does(step.Copies) })
	return reading.Compare(u.Was.Rows, u.Is.Rows, reordered && c.Readers.DependsOnOrder(u))
}

// answers shows the two answers, by where they differ.
func answers(d reading.Difference) string {
	switch counts := fmt.Sprintf("it gave %s, and now gives %d", plural(d.RowsBefore, "row"), d.RowsAfter); {
	case len(d.Missing) > 0:
		return fmt.Sprintf("its answer no longer has %s.", fewOf(d.Missing))
	case d.RowsBefore == d.RowsAfter:
		return fmt.Sprintf("it gave %s, and now gives %s.", d.Before, d.After)
	case d.RowsBefore > d.RowsAfter && d.Before != "":
		return fmt.Sprintf("%s. One that is gone has %s.", counts, d.Before)
	case d.After != "":
		return fmt.Sprintf("%s. One that is new has %s.", counts, d.After)
	default:
		return counts + "."
	}
}

// unread is the side of not-rehearsed for readers and queries.
func (c *Case) unread() []Finding {
	var findings []Finding
	for _, r := range c.Readers.Readers {
		f := c.at(r.After.Name, "")
		f.Consequence, f.Fix, f.aliases = fmt.Sprintf("%s could not be read after the change", r.After.Name), "Read it by hand on a copy of production.", c.changedAmong(r.Behind)
		switch wasReadable := r.Before != nil && r.Was.Works(); {
		case c.breaks(r) || c.readsBroken(r.Behind):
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
