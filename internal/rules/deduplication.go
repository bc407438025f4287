package rules

import (
	"fmt"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/rows/survival"
	"chgate/internal/sql/lex"
)

// discardedInserts finds the steps whose rows the server takes for a repeat of an earlier insert, though they are none.
func discardedInserts(p *Pass) []Finding {
	var findings []Finding
	for _, index := range p.Evidence.Stored.Discarded {
		s := p.Steps[index]
		token := s.DeduplicationToken()
		lost := where(lossesOf(p, survival.RowsDeleted), func(loss survival.Loss) bool {
			return slices.Contains(loss.Copies, index)
		})
		isRetry := slices.ContainsFunc(p.Steps[:index], func(earlier step.Step) bool {
			return earlier.Stmt.Tokens.Key() == s.Stmt.Tokens.Key()
		})
		if isRetry && len(lost) == 0 {
			continue
		}
		f := p.atStep(s.Object, index)
		f.Measured = "the server counted blocks of it as duplicates."
		for _, loss := range lost {
			f.Object, f.aliases = loss.Table, append(f.aliases, s.Object)
			f.allowSites = append(f.allowSites, atLoss(p, loss, "").allowSites...)
			f.Measured = fmt.Sprintf("%d of %d seeded rows of %s were gone, such as %s.",
				loss.Rows, loss.Seeded, loss.Table, showRow(loss.Before))
		}
		f.reach = slices.Concat(p.andBelow(f.Object), p.andBelow(s.Object))
		f.Consequence = fmt.Sprintf("the server discards rows of %s, with no error", s)
		f.Cause = "An earlier step inserted the same rows, and the table still remembers them, so it takes these for a retry."
		if token != "" {
			f.Cause = "An earlier step had the same insert_deduplication_token, so the table takes this one for a retry."
		}
		f.Fix = "Give each INSERT an insert_deduplication_token of its own."
		if sql, ok := withOwnToken(s, index); ok {
			f.Cures = []Cure{{SQL: sql, At: s.Source, Where: Instead}}
		}
		findings = append(findings, f)
	}
	return findings
}

// withOwnToken is an INSERT that spells a token, with the step's number added to that.
func withOwnToken(s step.Step, index int) (string, bool) {
	tokens := s.Stmt.Tokens
	at := tokens.Find(step.TokenSetting, "=")
	if at < 0 || tokens.At(at+2).Kind != lex.String {
		return "", false
	}
	own := lex.Quote(fmt.Sprintf("%s-%d", tokens[at+2].Value(), index+1))
	return lex.Apply(s.Stmt.SQL, []lex.Edit{tokens[at+2 : at+3].Replace(own)}), true
}

// isDiscarded reports whether rows are lost because the server discarded a copy of them. discardedInserts reports that.
func isDiscarded(p *Pass, loss survival.Loss) bool {
	return loss.Kind == survival.RowsDeleted && overlap(loss.Copies, p.Evidence.Stored.Discarded)
}
