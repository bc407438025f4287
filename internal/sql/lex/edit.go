package lex

import (
	"slices"
	"strings"
)

// Edit replaces the bytes from Pos to End with Text.
type Edit struct {
	Pos, End int
	Text     string
}

// Replace is the edit that puts text in the place of these tokens, of which there is at least one.
func (ts Tokens) Replace(text string) Edit {
	return Edit{Pos: ts[0].Pos, End: ts[len(ts)-1].End(), Text: text}
}

// Apply makes the edits, and skips one that overlaps an earlier one. Where an edit
// removes lines it leaves their line breaks, so that line numbers still hold.
func Apply(text string, edits []Edit) string {
	slices.SortStableFunc(edits, func(a, b Edit) int { return a.Pos - b.Pos })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		if e.Pos < done {
			continue
		}
		out.WriteString(text[done:e.Pos])
		out.WriteString(e.Text)
		out.WriteString(strings.Repeat("\n", max(0, strings.Count(text[e.Pos:e.End], "\n")-strings.Count(e.Text, "\n"))))
		done = e.End
	}
	return out.String() + text[done:]
}
