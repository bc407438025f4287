package rules

import (
	"fmt"
	"slices"

	"chgate/internal/rows/tally"
	"chgate/internal/scenario/reading"
	"chgate/internal/sql/ddl"
)

// runningQueriesBreak is the side of clients-break that listed queries show.
func (c *Case) runningQueriesBreak() []Finding {
	if c.Change.Policy.WritersPaused {
		return nil
	}
	var findings []Finding
	for _, uses := range groupBy(c.brokenOldQueries(), c.causeOfQuery) {
		u, cause := uses[0], c.causeOfQuery(uses[0])
		if slices.ContainsFunc(c.Rejects, func(r tally.Reject) bool { return r.Table == cause.object && r.Closes < 0 && !r.Retyped }) {
			continue // the finding on the table's inserts names them
		}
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

// brokenOldQueries are those that only the base lists, and that fail after the change.
func (c *Case) brokenOldQueries() []*reading.Use {
	return c.queries(func(u *reading.Use) bool { return !u.InHead && c.queryBreaks(u) && !c.readsBroken(u.Behind) })
}

// oldQueriesOn is a sentence that names the base's queries which a table's change breaks, or "".
func (c *Case) oldQueriesOn(table ddl.Name) string {
	var names []string
	for _, u := range c.brokenOldQueries() {
		if c.causeOfQuery(u).object == table {
			names = append(names, queryName(u))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "The change also breaks " + fewOf(names) + ", as they still send it."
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
			f.Cause, f.Measured = cause.sentence, "the server took the rows, and skipped that field with no error."
			f.Fix = "Change the statement in the same pull request."
			findings = append(findings, f)
		}
	}
	return findings
}
