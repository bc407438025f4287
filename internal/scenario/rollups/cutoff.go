package rollups

import (
	"time"

	"chgate/internal/rows/generate"
	"chgate/internal/sql/lex"
)

// cutOff is a fixed time from which a view takes rows, as in `at >= '2026-03-01'`. A backfill is then meant to bring
// the rows before it, so the table's definition is the view without it.
type cutOff struct {
	literal lex.Tokens
	at      time.Time
}

// cutOffsIn finds the dates that stand after > or >=, alone or as the first argument of a conversion.
func cutOffsIn(query lex.Tokens) []cutOff {
	var found []cutOff
	for i, token := range query {
		if !token.Is(">", ">=") {
			continue
		}
		next := i + 1
		for query.At(next).IsName() && query.At(next+1).Is("(") {
			next += 2
		}
		literal := query.At(next)
		// A shorter number is more likely an amount than a year.
		mayBeDate := literal.Kind == lex.String || literal.Kind == lex.Number && len(literal.Text) >= len("200601")
		if at, isDate := generate.DateOf(literal.Value()); mayBeDate && isDate {
			found = append(found, cutOff{query[next : next+1], at})
		}
	}
	return found
}

// removal moves the cut-off to before any row.
func (c cutOff) removal() lex.Edit {
	if c.literal[0].Kind == lex.Number {
		return c.literal.Replace("0")
	}
	return c.literal.Replace("'1970-01-02'")
}

// cutOff is the latest of the table's views' cut-offs. It reports false if they have none.
func (r rollup) cutOff() (latest cutOff, found bool) {
	for _, view := range r.views {
		for _, cut := range cutOffsIn(lex.Code(view.Query)) {
			if cut.at.After(latest.at) {
				latest, found = cut, true
			}
		}
	}
	return latest, found
}
