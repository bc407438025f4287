package rules

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/step"
	"chgate/internal/rows/survival"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// discardedInserts finds the steps whose rows the server takes for a repeat of an earlier insert, though they are none.
func discardedInserts(p *Pass) []Finding {
	var findings []Finding
	// Several runs may have shown the same step.
	discarded := slices.Concat(p.Evidence.Steps.Discarded, p.Evidence.Stored.Discarded)
	slices.Sort(discarded)
	for _, index := range slices.Compact(discarded) {
		s := p.Steps[index]
		token := s.DeduplicationToken()
		lost := lists.Where(lossesOf(p, survival.RowsDeleted), func(loss survival.Loss) bool {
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
		f.Fix = giveOwnToken
		f.Cures = ownToken(s, index)
		findings = append(findings, f)
	}
	return append(findings, reusedTokens(p)...)
}

// reusedTokens finds the INSERTs that have the token of an applied migration's. Whether the table still remembers that
// depends on how much has been inserted since.
func reusedTokens(p *Pass) []Finding {
	var findings []Finding
	for index, s := range p.Steps {
		token := s.DeduplicationToken()
		if s.Stmt.Verb != ddl.Insert || token == "" {
			continue
		}
		table := p.Timeline.Storing(s.Object, index)
		if table == nil || table.Base == nil || table.Base.DeduplicationWindow() == 0 {
			continue
		}
		for _, applied := range step.All(p.Source.Base.Statements) {
			isOtherInsert := applied.Stmt.Verb == ddl.Insert && applied.Stmt.Tokens.Key() != s.Stmt.Tokens.Key()
			if isOtherInsert && applied.Object == s.Object && applied.DeduplicationToken() == token {
				f := p.atStep(s.Object, index)
				f.Consequence = fmt.Sprintf("the server can discard the rows of %s, with no error", s)
				f.Cause = fmt.Sprintf("%s had the same insert_deduplication_token. "+
					"For as long as the table remembers that, it takes this one for a retry.", applied)
				f.Fix, f.Doubtful, f.Cures = giveOwnToken, true, ownToken(s, index)
				findings = append(findings, f)
				break
			}
		}
	}
	return findings
}

const giveOwnToken = "Give each INSERT an insert_deduplication_token of its own."

// ownToken is the cure of an INSERT that spells a token: the step's number is added to that.
func ownToken(s step.Step, index int) []Cure {
	tokens := s.Stmt.Tokens
	at := tokens.Find(step.TokenSetting, "=")
	if at < 0 || tokens.At(at+2).Kind != lex.String {
		return nil
	}
	own := lex.Quote(fmt.Sprintf("%s-%d", tokens[at+2].Value(), index+1))
	sql := lex.Apply(s.Stmt.SQL, []lex.Edit{tokens[at+2 : at+3].Replace(own)})
	return []Cure{{SQL: sql, At: s.Source, Where: Instead}}
}

// isDiscarded reports whether rows are lost because the server discarded a copy of them. discardedInserts reports that.
func isDiscarded(p *Pass, loss survival.Loss) bool {
	return loss.Kind == survival.RowsDeleted && lists.Overlap(loss.Copies, p.Evidence.Stored.Discarded)
}
