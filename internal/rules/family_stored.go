package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/rows/survival"
	"chgate/internal/rows/tally"
)

// storedRules are the rules on stored rows.
var storedRules = family{
	causes: []*Rule{rowsCollapsed},
	others: []*Rule{rowsLeftBehind, tooManyPartitions, defaultUnstable},
	extends: map[*Rule]func(*Case) []Finding{
		applyFailed:        func(c *Case) []Finding { return append(c.refusedMidMutation(), c.refusedAtExtremes()...) },
		destructiveChange:  (*Case).copiedMidMutation,
		messagesDuplicated: (*Case).storedRowsDoubled,
		valuesChanged:      (*Case).storedValuesChanged,
	},
}

const waitForMutation = "Add SETTINGS mutations_sync = 2 to %s, so that it waits. On a large table, leave the rest to a later change."

func (c *Case) refusedMidMutation() []Finding {
	var findings []Finding
	for _, pair := range c.Unawaited {
		if pair.Refusal == "" {
			continue
		}
		f := c.atStep(pair.Table, pair.Step)
		f.Consequence = fmt.Sprintf("the server refuses %s while a mutation is under way", c.Steps[pair.Step])
		f.Cause = fmt.Sprintf("%s returns at once, and does its work in the background.", c.Steps[pair.Mutation])
		f.Measured, f.Fix = pair.Refusal, fmt.Sprintf(waitForMutation, c.Steps[pair.Mutation])
		findings = append(findings, f)
	}
	return findings
}

// copiedMidMutation finds the copies that race with a mutation. The result is wrong for good only if the mutated table then goes.
func (c *Case) copiedMidMutation() []Finding {
	var findings []Finding
	course := survival.Course(c.Base, c.Steps)
	for _, pair := range c.Unawaited {
		life := course.Of(pair.Table)
		isKnown := slices.ContainsFunc(c.Losses, func(loss survival.Loss) bool {
			return loss.Step == pair.Mutation && loss.Kind != survival.ValuesChanged
		})
		if pair.Refusal != "" || life == nil || isKnown {
			continue
		}
		f := c.atStep(pair.Table, pair.Step)
		f.Consequence = fmt.Sprintf("the copy of %s can miss what a mutation before it changes", pair.Table)
		f.Cause = fmt.Sprintf("%s returns at once, so %s reads rows that it has not reached yet.", c.Steps[pair.Mutation], c.Steps[pair.Step])
		f.Fix, f.Doubtful = fmt.Sprintf(waitForMutation, c.Steps[pair.Mutation]), len(life.With(step.Drops)) == 0
		findings = append(findings, f)
	}
	return findings
}

func (c *Case) refusedAtExtremes() []Finding {
	var findings []Finding
	for _, failure := range c.Extremes {
		s := c.Steps[failure.Step]
		f := c.atStep(s.Object, failure.Step)
		f.Consequence = fmt.Sprintf("the server refuses %s if a row holds values at the very edge of their types", s)
		if e := failure.Extreme; e.Column != "" {
			f.Consequence = fmt.Sprintf("the server refuses %s if %s.%s holds %s", s, e.Table, e.Column, show(e.Value))
		}
		f.Cause, f.Measured, f.Doubtful = "It runs on every ordinary row.", failure.Reason(), true
		f.Fix = "Check that production holds no such value, or use a function that cannot fail."
		findings = append(findings, f)
	}
	return findings
}

func (c *Case) storedRowsDoubled() []Finding {
	var findings []Finding
	for _, loss := range c.lossesOf(survival.RowsDoubled) {
		isCounted := slices.ContainsFunc(c.duplicatingTrips(), func(trip tally.Trip) bool { return trip.Sink == loss.Holder && !c.backfillsNewTable(trip) })
		repeatsAbove := slices.ContainsFunc(c.lossesOf(survival.RowsDoubled), func(above survival.Loss) bool {
			return above.Step == loss.Step && above.Table != loss.Table && slices.Contains(c.below(above.Table), loss.Table)
		})
		if isCounted || repeatsAbove {
			continue
		}
		f := c.atLoss(loss, "")
		f.Consequence = fmt.Sprintf("stored rows of %s are stored twice", loss.Table)
		f.Measured = fmt.Sprintf("%d of %d seeded rows were there again, such as %s.", loss.Rows, loss.Seeded, showRow(loss.Before))
		if !slices.Equal(loss.Before, loss.After) {
			f.Consequence, f.Measured = fmt.Sprintf("stored rows of %s are counted twice", loss.Table), showChange(loss)
		}
		f.Fix = "Copy each row once. Let no two conditions overlap, and create a view only after its source is filled."
		if c.isWritten(loss.Step) {
			f.Cause = fmt.Sprintf("%s brings rows that the table already has.", c.Steps[loss.Step])
		}
		findings = append(findings, f)
	}
	for _, loss := range c.lossesOf(survival.RowsRevived) {
		f := c.atLoss(loss, "ENGINE")
		f.Consequence = fmt.Sprintf("rows of %s that were replaced or cancelled come back for good", loss.Table)
		f.Cause = "The copy takes the rows that no merge has removed yet, and the new table's engine never will."
		f.Measured, f.Fix = fmt.Sprintf("%s was there again.", showRow(loss.Before)), "Read the old table with FINAL."
		// chgate's own plan answers for this, and not the change.
		if c.isWritten(loss.Step) {
			findings = append(findings, f)
		}
	}
	return findings
}

func (c *Case) storedValuesChanged() []Finding {
	var findings []Finding
	for _, loss := range c.lossesOf(survival.ValuesChanged) {
		loss.Columns = slices.DeleteFunc(slices.Clone(loss.Columns), func(column string) bool {
			return slices.ContainsFunc(c.Values, func(v tally.ValueChange) bool { return v.Sink == loss.Holder && v.Column == column })
		})
		if len(loss.Columns) == 0 {
			continue
		}
		f := c.atLoss(loss, loss.Columns[0])
		f.Consequence, f.Measured = fmt.Sprintf("stored values of %s change", columnList(loss)), showChange(loss)
		f.Fix = "If that is meant, check that new rows arrive in the same form, and that the table's readers expect it."
		if c.isWritten(loss.Step) {
			f.Cause = fmt.Sprintf("%s gives them new values.", c.Steps[loss.Step])
		}
		findings = append(findings, f)
	}
	return findings
}
