package survival

import (
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// infer judges the steps that pick rows, where they picked none of the seeded ones. Production may well hold such rows.
func (h *History) infer(life *Life, measured []Loss) []Loss {
	var losses []Loss
	add := func(kind Kind, act Act, columns ...string) {
		isKnown := func(l Loss) bool { return l.Step == act.Step }
		if !slices.ContainsFunc(measured, isKnown) && !slices.ContainsFunc(losses, isKnown) {
			losses = append(losses, Loss{Table: life.Was, Holder: life.Name, Step: act.Step, Kind: kind, Columns: columns})
		}
	}
	holder := life
	if successor := h.Successor(life); life.Last().Table == nil && successor != nil && len(life.CopiedBy) > 0 {
		holder = successor
	}
	for _, act := range holder.With(step.DeletesRows, step.Overwrites) {
		before, after := holder.At(act.Step-1), holder.At(act.Step)
		if !act.Partial || after.Step != act.Step || !picksRows(h.Steps[act.Step], act) || len(before.Stored.Since(after.Stored).Rows) > 0 {
			continue
		}
		switch {
		case act.Kind == step.DeletesRows:
			add(RowsDeleted, act)
		case life.Readings[0].Stored.Index(act.Column) < 0 || isFill(act):
		case act.Value.Mentions(act.Column):
			add(ValuesChanged, act, act.Column)
		default:
			add(ValuesOverwritten, act, act.Column)
		}
	}
	losesRows := slices.ContainsFunc(measured, func(l Loss) bool { return l.Kind == RowsDeleted })
	if life.Last().Table == nil && len(life.CopiedBy) == 1 && !losesRows && leavesRowsOut(life.Readings[0], life.CopiedBy[0]) {
		add(RowsDeleted, life.CopiedBy[0])
		for i := range losses {
			losses[i].Copies = life.copySteps()
		}
	}
	return losses
}

// picksRows reports whether an effect is on the rows that a condition or a partition names.
// The seeds have pairs for a DEDUPLICATE, and a partition that is replaced may get the same rows back.
func picksRows(s step.Step, act Act) bool {
	if len(act.Where) > 0 {
		return slices.ContainsFunc(act.Where, func(t lex.Token) bool { return t.IsName() && !t.Is("true", "false") })
	}
	isMove := s.Does(step.Copies) || act.Words.At(0).Is("MATERIALIZE")
	namesPart := act.Words.Find("PARTITION") >= 0 || act.Words.Find("PART") >= 0
	return namesPart && act.Words.Find("DEDUPLICATE") < 0 && !isMove
}

// isFill reports whether an UPDATE sets a column only where it is empty.
func isFill(act Act) bool {
	where := act.Where
	for where.Find("OR") < 0 && where.Find("AND") >= 0 {
		if asksEmpty(where[:where.Find("AND")], act.Column) {
			return true
		}
		where = where.From(where.Find("AND") + 1)
	}
	return asksEmpty(where, act.Column)
}

func asksEmpty(test lex.Tokens, column string) bool {
	has := func(match func(lex.Token) bool) bool { return slices.ContainsFunc(test, match) }
	isLiteral := func(t lex.Token) bool { return t.Kind == lex.String || t.Kind == lex.Number }
	negates := has(func(t lex.Token) bool { return t.Is("NOT", "!=", "<>", ">", "<", ">=", "notEmpty", "isNotNull") })
	namesEmpty := has(func(t lex.Token) bool { return t.Is("NULL", "empty", "isNull") || isLiteral(t) })
	namesValue := has(func(t lex.Token) bool { return isLiteral(t) && !compare.IsEmpty(t.Value()) })
	return test.Mentions(column) && namesEmpty && !namesValue && !negates
}

// leavesRowsOut reports whether a copy that took every seeded row has a limit, or a filter that no seed could be built against.
// That is one on the inside of a text or a container: numbers and times are seeded on both sides of each literal.
func leavesRowsOut(seeded Reading, copied Act) bool {
	query := copied.Value
	limit := query.Find("LIMIT")
	if limit >= 0 && query.From(limit).Find("BY") < 0 || query.Find("SAMPLE") >= 0 {
		return true
	}
	if slices.ContainsFunc(copied.Where, func(t lex.Token) bool { return t.Is("SELECT") }) {
		return false
	}
	return slices.ContainsFunc(seeded.Table.Columns, func(column ddl.Column) bool {
		isOwn := slices.Contains(seeded.Table.Engine.OwnArgs(), column.Name)
		t := chtype.Parse(column.Type)
		return copied.Where.Mentions(column.Name) && !isOwn && t.Is(chtype.String, chtype.Map, chtype.Array, chtype.JSON, chtype.Tuple) &&
			slices.ContainsFunc(copied.Where, func(t lex.Token) bool { return t.Kind == lex.String && t.Value() != "" })
	})
}

// Implied judges a table that has no readings by its steps alone. A copy is taken to save all that it reads.
func (h *History) Implied(life *Life, table *ddl.Object) []Loss {
	var losses []Loss
	for _, act := range life.Acts {
		column, _ := table.Column(act.Column)
		isSaved := slices.ContainsFunc(life.CopiedBy, func(copied Act) bool { return copied.Step <= act.Step })
		loss := Loss{Table: life.Was, Holder: life.Name, Step: act.Step}
		switch {
		case act.Kind == step.Drops && !isSaved, act.Kind == step.DeletesRows && !isSaved:
			loss.Kind = RowsDeleted
		case column.Name == "" || !column.Stored():
			continue
		case act.Kind == step.DropsColumn:
			loss.Kind, loss.Columns = ValuesDeleted, []string{act.Column}
		case act.Kind == step.Overwrites && !act.Words.At(0).Is("MATERIALIZE") && !isFill(act) && !act.Value.Mentions(act.Column):
			loss.Kind, loss.Columns = ValuesOverwritten, []string{act.Column}
		default:
			continue
		}
		losses = append(losses, loss)
	}
	return losses
}
