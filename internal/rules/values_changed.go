package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/step"
	"chgate/internal/project/config"
	"chgate/internal/rows/compare"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/tally"
	"chgate/internal/scenario/readers"
	"chgate/internal/words"
)

var valuesChanged = &Rule{
	Name: "values-changed", Level: config.Warning,
	Summary:   "The same message or inserted row now stores another value in an existing column",
	symptomOf: []*Rule{readerBroken, groupShared, backlogUnreadable, ingestionStalled},
	find:      allOf(changedMessageValues, defaultRows, storedValuesChanged, oldRowsFollowSteps, answersChange),
}

// changedMessageValues finds the columns in which the same message leaves another value.
func changedMessageValues(p *Pass) []Finding { return valueFindings(p, false) }

// defaultRows finds the sinks that start to store the messages which do not parse.
func defaultRows(p *Pass) []Finding {
	var findings []Finding
	for _, row := range p.Evidence.Messages.DefaultRows {
		if slices.ContainsFunc(findings, func(f Finding) bool { return p.flowsInto(f.Object, row.Sink) }) {
			continue
		}
		f := p.at(row.Sink, "")
		if change, ok := p.culprit(row.Sink, func(change diff.Change) bool {
			return change.Has(diff.Query,
				diff.Argument)
		}); ok {
			f.Place = p.at(change.Name(), "SELECT").Place
		}
		f.Consequence = fmt.Sprintf("%s will store a row of defaults for each message that %s cannot parse",
			row.Sink, row.Queue)
		f.Cause = "In the error mode stream such a message becomes a row with _error set, " +
			"and no view on the way leaves it out."
		f.Measured = "a broken message left no row there in the base, and leaves one in the head."
		f.Fix = "Add WHERE length(_error) = 0 to the view."
		findings = append(findings, f)
	}
	return findings
}

func storedValuesChanged(p *Pass) []Finding {
	var findings []Finding
	for _, loss := range lossesOf(p, survival.ValuesChanged) {
		// A column whose new messages change too has its finding from those.
		loss.Columns = slices.DeleteFunc(slices.Clone(loss.Columns), func(column string) bool {
			return slices.ContainsFunc(p.Evidence.Traffic.Values, func(v tally.ValueChange) bool {
				return v.Sink == loss.Holder && v.Column == column
			})
		})
		isMismatch := func(f Finding) bool { return f.Rule == rollupMismatch && f.Object == loss.Holder }
		if len(loss.Columns) == 0 || slices.ContainsFunc(p.progress.earlier, isMismatch) {
			continue
		}
		f := atLoss(p, loss, loss.Columns[0])
		f.Consequence, f.Measured = fmt.Sprintf("stored values of %s change", columnList(loss)), showChange(loss)
		f.Fix = "If that is meant, check that new rows arrive in the same form, and that the table's readers expect it."
		if p.isWritten(loss.Step) {
			f.Cause = fmt.Sprintf("%s gives them new values.", p.Steps[loss.Step])
		}
		findings = append(findings, f)
	}
	return findings
}

// answersChange finds the listed queries that give another answer for the same stored rows.
func answersChange(p *Pass) []Finding {
	var findings []Finding
	changed := listedQueries(p, func(u *readers.Use) bool { _, differs := answerDifference(p, u); return differs })
	causeOf := func(u *readers.Use) readCause {
		d, _ := answerDifference(p, u)
		if cause, lost := lostNameAmong(p, u.Behind, strings.Join(d.MissingColumns, " ")); lost {
			return cause
		}
		return nearestChangeAmong(p, u.Behind, u.SQL)
	}
	for _, uses := range groupBy(changed, causeOf) {
		u, cause := uses[0], causeOf(uses[0])
		d, _ := answerDifference(p, u)
		f := atQuery(p, u, cause)
		f.Consequence = queryName(u) + " answers differently for the same rows"
		f.Cause = sentences(cause.sentence(), likewise(uses))
		f.Measured = answers(d)
		f.Fix = "If that is meant, check that whatever uses the answer expects it. " +
			"Otherwise give the new meaning a name of its own."
		findings = append(findings, f)
	}
	return findings
}

func answerDifference(p *Pass, u *readers.Use) (compare.Difference, bool) {
	worksOnBoth := u.InBase && u.InHead && u.Was.Works() && u.Is.Works()
	readsOtherRows := lists.Overlap(u.Behind, p.Evidence.Readers.OtherRows)
	if !worksOnBoth || u.Unstable || readsOtherRows {
		return compare.Difference{}, false
	}
	reordered := slices.ContainsFunc(p.Steps, func(s step.Step) bool { return s.Does(step.Copies) })
	d := u.Is.Since(u.Was)
	if reordered && p.Evidence.Readers.DependsOnOrder(u) {
		// Other values may follow from the new order alone, so the rows are only counted.
		d.Gone, d.Added = compare.Table{}, compare.Table{}
	}
	return d, d.Any() || d.RowsBefore != d.RowsAfter
}

// answers shows the two answers, by where they differ.
func answers(d compare.Difference) string {
	before, after := d.Example()
	switch counts := fmt.Sprintf("it gave %s, and now gives %d", words.Plural(d.RowsBefore, "row"), d.RowsAfter); {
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
