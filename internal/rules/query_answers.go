package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/scenario/reading"
	"chgate/internal/sql/ddl"
)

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
