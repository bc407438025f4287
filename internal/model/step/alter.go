package step

import (
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// actions gives the effect of each ALTER action, by its first words. The first match counts.
var actions = []struct {
	action Action
	kind   Kind
}{
	{"ADD COLUMN", AddsColumn}, {"DROP COLUMN", DropsColumn}, {"RENAME COLUMN", RenamesColumn},
	{"MODIFY COLUMN", ModifiesColumn}, {"ALTER COLUMN", ModifiesColumn},
	{"CLEAR COLUMN", Overwrites}, {"MATERIALIZE COLUMN", Overwrites}, {"UPDATE", Overwrites},
	{"MODIFY TTL", Expires},

	{"DELETE", DeletesRows}, {"DROP PARTITION", DeletesRows}, {"DROP PART", DeletesRows},
	{"DETACH PARTITION", DeletesRows}, {"DETACH PART", DeletesRows},
	{"DROP DETACHED", DeletesRows}, {"REPLACE PARTITION", DeletesRows},
	{"ATTACH PARTITION", Copies}, {"ATTACH PART", Copies},

	{"MATERIALIZE INDEX", Rewrites}, {"MATERIALIZE PROJECTION", Rewrites},
	{"MATERIALIZE STATISTICS", Rewrites}, {"MATERIALIZE TTL", Rewrites},
	{"APPLY DELETED MASK", Rewrites}, {"APPLY PATCHES", Rewrites}, {"REWRITE PARTS", Rewrites},

	{"COMMENT COLUMN", Alters}, {"MODIFY COMMENT", Alters}, {"MODIFY QUERY", Alters}, {"MODIFY REFRESH", Alters},
	{"MODIFY SETTING", Alters}, {"RESET SETTING", Alters}, {"MODIFY SQL SECURITY", Alters}, {"MODIFY DEFINER", Alters},
	{"MODIFY ORDER BY", Alters}, {"MODIFY SAMPLE BY", Alters}, {"REMOVE SAMPLE BY", Alters}, {"REMOVE TTL", Alters},
	{"ADD INDEX", Alters}, {"DROP INDEX", Alters}, {"CLEAR INDEX", Alters},
	{"ADD PROJECTION", Alters}, {"DROP PROJECTION", Alters}, {"CLEAR PROJECTION", Alters},
	{"ADD CONSTRAINT", Alters}, {"DROP CONSTRAINT", Alters},
	{"ADD STATISTICS", Alters}, {"MODIFY STATISTICS", Alters}, {"DROP STATISTICS", Alters}, {"CLEAR STATISTICS", Alters},

	{"FREEZE", Maintains}, {"UNFREEZE", Maintains}, {"FETCH", Maintains}, {"FORGET PARTITION", Maintains}, {"MOVE", Maintains},
}

func alterEffects(s ddl.Statement, database string) []Effect {
	if !s.Tokens.At(0).Is("ALTER") {
		// CREATE INDEX and DROP INDEX are ALTERs of their table.
		action := Action("DROP INDEX")
		if s.Tokens.At(0).Is("CREATE") {
			action = CreateIndex
		}
		effect := Effect{Kind: Alters, Action: action, Object: s.Name(), Guarded: s.Tokens.Find("EXISTS") > 0, words: s.Tokens}
		effect.Element.Name = s.Tokens.At(s.Tokens.Find("ON") - 1).Value()
		return []Effect{effect}
	}
	var effects []Effect
	for _, words := range s.Actions() {
		effects = append(effects, actionEffects(Effect{Object: s.Name(), words: words}, database)...)
	}
	return effects
}

func actionEffects(effect Effect, database string) []Effect {
	words := effect.words
	rest := words
	for _, known := range actions {
		if phrase := strings.Fields(string(known.action)); words.HasAt(0, phrase...) {
			effect.Kind, effect.Action, rest = known.kind, known.action, words[len(phrase):]
			break
		}
	}
	if effect.Guarded = rest.At(0).Is("IF") && rest.Find("EXISTS") > 0; effect.Guarded {
		rest = rest.From(rest.Find("EXISTS") + 1)
	}
	effect.Partial = effect.Kind == DeletesRows || words.Find("IN", "PARTITION") > 0
	switch destination := words.Find("TO", "TABLE"); {
	case words.At(0).Is("UPDATE"):
		return assignments(effect, rest)
	case words.At(0).Is("DELETE"):
		effect.Condition = condition(words)
	case words.At(1).Is("COLUMN"):
		column, size := ddl.NameAt(rest, 0, "")
		effect.Column = column.String()
		if effect.Kind == RenamesColumn {
			column, _ = ddl.NameAt(rest, size+1, "")
			effect.NewColumn = column.String()
		}
		if effect.Kind == AddsColumn || effect.Kind == ModifiesColumn {
			effect.Definition = columnDefinition(rest, size)
			effect.TTL = effect.Definition.TTL
		}
		if rest.At(size).Is("REMOVE") {
			effect.Property = strings.ToUpper(rest.At(size + 1).Text)
		}
	case effect.Action == AddIndex, effect.Action == AddProjection, effect.Action == AddConstraint:
		effect.Element = ddl.Element{Name: rest.At(0).Value(), Definition: withoutPosition(rest.From(1)).String()}
	case words.At(1).Is("INDEX", "PROJECTION"):
		effect.Element.Name = rest.At(0).Value()
	case effect.Kind == Expires:
		effect.TTL = before(rest, "SETTINGS").String()
	case words.At(0).Is("REPLACE"):
		return []Effect{effect, {Kind: Copies, Action: effect.Action, Object: effect.Object, Partial: true, words: words}}
	case words.At(0).Is("MOVE") && destination > 0:
		to, _ := ddl.NameAt(words, destination+2, database)
		effect.Kind, effect.Partial = DeletesRows, true
		return []Effect{effect, {Kind: Copies, Action: effect.Action, Object: to, Partial: true, words: words}}
	}
	return []Effect{effect}
}

// columnDefinition reads what follows ADD COLUMN or MODIFY COLUMN. The name takes the first nameSize tokens.
func columnDefinition(words lex.Tokens, nameSize int) ddl.Column {
	rest := withoutPosition(words.From(nameSize))
	switch {
	case rest.At(0).Is("REMOVE", "MODIFY", "RESET"):
		rest = nil
	case rest.At(0).Is("TYPE"):
		rest = rest.From(1)
	}
	return ddl.ParseColumn(slices.Concat(words[:min(nameSize, len(words))], rest))
}

// withoutPosition cuts off FIRST or AFTER, and the statement's own SETTINGS. A column's settings are in brackets.
func withoutPosition(words lex.Tokens) lex.Tokens {
	if at := words.Find("SETTINGS"); at >= 0 && !words.At(at+1).Is("(") {
		words = words[:at]
	}
	if words.At(len(words) - 1).Is("FIRST") {
		return words[:len(words)-1]
	}
	return before(words, "AFTER")
}

// assignments gives one effect for each `column = value` of an UPDATE.
func assignments(effect Effect, words lex.Tokens) []Effect {
	effect.Kind, effect.Partial, effect.Condition = Overwrites, true, condition(words)
	var effects []Effect
	for _, assignment := range before(words, "WHERE", "IN PARTITION").List() {
		column, size := ddl.NameAt(assignment, 0, "")
		effect.Column, effect.Assigned = column.String(), Expr{assignment.From(size + 1)}
		effects = append(effects, effect)
	}
	if len(effects) == 0 {
		return []Effect{{Object: effect.Object, words: words}}
	}
	return effects
}
