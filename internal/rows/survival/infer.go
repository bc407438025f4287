package survival

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
)

// infer judges the steps that pick rows, where they picked none of the seeded ones. Production may well hold such rows.
func (h *History) infer(tracked *TableHistory, measured []Loss) []Loss {
	var losses []Loss
	add := func(kind Kind, effect timeline.StepEffect, columns ...string) {
		isKnown := func(l Loss) bool { return l.Step == effect.Step }
		if !slices.ContainsFunc(measured, isKnown) && !slices.ContainsFunc(losses, isKnown) {
			losses = append(losses, tracked.newLoss(kind, effect.Step, columns...))
		}
	}
	holder := tracked
	if successor := h.successor(tracked); tracked.isGone() && successor != nil && len(tracked.CopiedBy) > 0 {
		holder = successor
	}
	for _, effect := range holder.With(step.DeletesRows, step.Overwrites) {
		before, after := holder.At(effect.Step-1), holder.At(effect.Step)
		matchedNoSeed := after.Step == effect.Step && len(before.Stored.Since(after.Stored).Rows) == 0
		if !effect.Partial || !picksRows(h.steps[effect.Step], effect) || !matchedNoSeed {
			continue
		}
		switch {
		case effect.Kind == step.DeletesRows:
			add(RowsDeleted, effect)
		case tracked.Readings[0].Stored.Index(effect.Column) < 0 || onlyFillsEmpty(effect):
			// No value of the base is at stake.
		case effect.Assigned.Mentions(effect.Column):
			add(ValuesChanged, effect, effect.Column)
		default:
			add(ValuesOverwritten, effect, effect.Column)
		}
	}
	losesRows := slices.ContainsFunc(measured, func(l Loss) bool { return l.Kind == RowsDeleted })
	if tracked.isGone() && !losesRows && tracked.isCopiedInPart() {
		add(RowsDeleted, tracked.CopiedBy[0])
		for i := range losses {
			losses[i].Copies = stepsOf(tracked.CopiedBy)
		}
	}
	return losses
}

// picksRows reports whether an effect is on the rows that a condition or a partition names.
// The seeds have pairs for a DEDUPLICATE, and a partition that is replaced may get the same rows back.
func picksRows(s step.Step, effect timeline.StepEffect) bool {
	if effect.Condition.IsSet() {
		return effect.Condition.DependsOnRow()
	}
	keepsRows := s.Does(step.Copies) || effect.Action.Materializes() || effect.Action == step.Deduplicate
	return (effect.Partition != "" || effect.Part != "") && !keepsRows
}

// onlyFillsEmpty reports whether an UPDATE sets a column only where it is empty.
func onlyFillsEmpty(update timeline.StepEffect) bool {
	return update.Condition.AsksEmpty(update.Column, compare.IsEmpty)
}

// isCopiedInPart reports whether the table's one copy may leave rows out even if it took every seeded one. It then has
// a limit, takes a random sample, or has a filter that no seed could be built against. That is one on the inside of a
// text or a container: numbers and times are seeded around each literal.
func (t *TableHistory) isCopiedInPart() bool {
	if len(t.CopiedBy) != 1 {
		return false
	}
	seeded, copied := t.Readings[0], t.CopiedBy[0]
	if copied.Query.IsLimited() || slices.ContainsFunc(copied.Condition.Names(), query.IsRandom) {
		return true
	}
	if copied.Condition.HasSubquery() || !copied.Condition.HasText() {
		return false
	}
	return slices.ContainsFunc(seeded.Table.Columns, func(column ddl.Column) bool {
		belongsToEngine := slices.Contains(seeded.Table.Engine.OwnArgs(), column.Name)
		hasInside := chtype.Parse(column.Type).Is(chtype.String, chtype.Map, chtype.Array, chtype.JSON, chtype.Tuple)
		return hasInside && !belongsToEngine && copied.Condition.Mentions(column.Name)
	})
}

// Implied judges a table of the base that has no readings by its steps alone. A copy is taken to save all that it reads.
func Implied(table *timeline.Table) []Loss {
	var losses []Loss
	for _, effect := range table.Effects {
		column, _ := table.Base.Column(effect.Column)
		isSaved := len(table.CopiedBy) > 0 && table.CopiedBy[0].Step <= effect.Step
		keepsValues := effect.Action.Materializes() || onlyFillsEmpty(effect) || effect.Assigned.Mentions(effect.Column)
		loss := Loss{Table: table.Was, Holder: table.Name, Step: effect.Step}
		switch {
		case effect.Kind == step.Drops && !isSaved, effect.Kind == step.DeletesRows && !isSaved:
			loss.Kind = RowsDeleted
		case column.Name == "" || !column.Stored():
			continue
		case effect.Kind == step.DropsColumn:
			loss.Kind, loss.Columns = ValuesDeleted, []string{effect.Column}
		case effect.Kind == step.Overwrites && !keepsValues:
			loss.Kind, loss.Columns = ValuesOverwritten, []string{effect.Column}
		default:
			continue
		}
		losses = append(losses, loss)
	}
	return losses
}
