package lex

import (
	"slices"
	"strings"
)

// Tokens is a run of tokens from one text. Reading outside it is safe and gives nothing.
type Tokens []Token

// At is the token at i, or a token of kind None.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// From is the tokens from i on.
func (ts Tokens) From(i int) Tokens { return ts[min(i, len(ts)):] }

// HasAt reports whether these keywords or symbols stand in a row from i on.
func (ts Tokens) HasAt(i int, phrase ...string) bool {
	for n, text := range phrase {
		if !ts.At(i + n).Is(text) {
			return false
		}
	}
	return true
}

// Close is the index of the bracket that closes the one at i, or len(ts).
// For any other token it is i, so that Close(i)+1 steps over one element.
func (ts Tokens) Close(i int) int {
	depth := 0
	for ; i < len(ts); i++ {
		if ts[i].Kind == Symbol {
			switch ts[i].Text {
			case "(", "[", "{":
				depth++
			case ")", "]", "}":
				depth--
			}
		}
		if depth <= 0 {
			return i
		}
	}
	return len(ts)
}

// Inside is the tokens between the bracket at i and its partner.
func (ts Tokens) Inside(i int) Tokens {
	if end := ts.Close(i); end > i && i < len(ts) {
		return ts[i+1 : end]
	}
	return nil
}

// Find is the index of the first such phrase outside brackets, or -1.
func (ts Tokens) Find(phrase ...string) int {
	for i := 0; i < len(ts); i = ts.Close(i) + 1 {
		if ts.HasAt(i, phrase...) && !ts.At(i-1).Is(".") {
			return i
		}
	}
	return -1
}

// List splits at the commas outside brackets, and leaves out empty items.
func (ts Tokens) List() []Tokens {
	var items []Tokens
	for len(ts) > 0 {
		end := ts.Find(",")
		if end < 0 {
			end = len(ts)
		}
		if end > 0 {
			items = append(items, ts[:end])
		}
		ts = ts.From(end + 1)
	}
	return items
}

// String writes the tokens on one line, with one space wherever the text had a gap.
func (ts Tokens) String() string {
	var out strings.Builder
	for i, t := range ts {
		if i > 0 && t.Pos != ts[i-1].End() {
			out.WriteByte(' ')
		}
		out.WriteString(t.Text)
	}
	return out.String()
}

// Key is equal for two runs that differ only in spacing and in how they quote.
func (ts Tokens) Key() string {
	parts := make([]string, len(ts))
	for i, t := range ts {
		switch t.Kind {
		case String:
			parts[i] = Quote(t.Value())
		case Quoted:
			parts[i] = Ident(t.Value())
		default:
			parts[i] = t.Text
		}
	}
	return strings.Join(parts, " ")
}

// Mentions reports whether the name is among the identifiers.
func (ts Tokens) Mentions(name string) bool {
	return slices.ContainsFunc(ts, func(t Token) bool { return t.IsName() && t.Value() == name })
}
