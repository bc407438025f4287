package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/scenario/reading"
	"chgate/internal/sql/ddl"
)

// answersChange is the side of values-changed that listed queries show.
func (c *Case) answersChange() []Finding {
	var findings []Finding
	changed := c.queries(func(u *reading.Use) bool { _, differs := c.answerDifference(u); return differs })
	causeOf := func(u *reading.Use) readCause {
		d, _ := c.answerDifference(u)
		if cause, lost := c.lostBehind(u.Behind, strings.Join(d.MissingColumns, " ")); lost {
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

func (c *Case) answerDifference(u *reading.Use) (compare.Difference, bool) {
	otherRows := slices.ContainsFunc(u.Behind, func(name ddl.Name) bool { return slices.Contains(c.Readers.OtherRows, name) })
	if !u.InBase || !u.InHead || !u.Was.Works() || !u.Is.Works() || u.Unstable || otherRows {
		return compare.Difference{}, false
	}
	reordered := slices.ContainsFunc(c.Steps, func(s step.Step) bool { return s.Does(step.Copies) })
	d := u.Is.Since(u.Was)
	if reordered && c.Readers.DependsOnOrder(u) {
		// Other values may follow from the new order alone, so the rows are only counted.
		d.Gone, d.Added = compare.Table{}, compare.Table{}
	}
	return d, d.Any() || d.RowsBefore != d.RowsAfter
}

// answers shows the two answers, by where they differ.
func answers(d compare.Difference) string {
	before, after := d.Example()
	switch counts := fmt.Sprintf("it gave %s, and now gives %d", plural(d.RowsBefore, "row"), d.RowsAfter); {
	case len(d.MissingColumns) > 0:
		return fmt.Sprintf("its answer no longer has %s.", fewOf(d.MissingColumns))
	case d.RowsBefore == d.RowsAfter:
		return fmt.Sprintf("it gave %s, and now gives %s.", before, after)
	case d.RowsBefore > d.RowsAfter && before != nil:
		return fmt.Sprintf("%s. One that is gone has %s.", counts, before)
	case after != nil:
		return fmt.Sprintf("%s. One that is new has %s.", counts, after)
	default:
		return counts + "."
	}
}
