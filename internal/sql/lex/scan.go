package lex

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is text that cannot be split into tokens.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// LineAt is the line, counted from 1, that holds the byte at offset.
func LineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(max(offset, 0), len(text))], "\n")
}

// Scan returns every token of text, comments included. With an *Error, it also
// returns the tokens before the fault.
func Scan(text string) (Tokens, error) {
	tokens := make(Tokens, 0, len(text)/5)
	for pos := 0; ; {
		t, err := After(text, pos)
		if t.Kind == None {
			return tokens, err
		}
		tokens = append(tokens, t)
		pos = t.End()
	}
}

// After returns the first token at or after pos. Its kind is None at the end of
// text, and with an *Error.
func After(text string, pos int) (Token, error) {
	for pos < len(text) {
		if r, size := utf8.DecodeRuneInString(text[pos:]); unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' {
			pos += size
			continue
		}
		kind, size := next(text[pos:])
		if size < 0 {
			return Token{}, &Error{Line: LineAt(text, pos), Cause: unclosed(kind, text[pos])}
		}
		return Token{Kind: kind, Text: text[pos : pos+size], Pos: pos}, nil
	}
	return Token{}, nil
}

// Code returns the tokens of text without its comments. It is for text that has
// been scanned once already, or that the server wrote, and stops at any fault.
func Code(text string) Tokens {
	all, _ := Scan(text)
	code := all[:0]
	for _, t := range all {
		if t.Kind != Comment {
			code = append(code, t)
		}
	}
	return code
}

func unclosed(kind Kind, opener byte) string {
	if kind == Comment {
		return "the comment opened with /* is never closed"
	}
	return fmt.Sprintf("the quote %c is never closed", opener)
}

// next measures the token at the start of text. The size is negative if it never closes.
func next(text string) (Kind, int) {
	switch c := text[0]; {
	case c == '$' && heredoc(text) > 0:
		return String, heredoc(text)
	case isDigit(c):
		return number(text)
	case isWordByte(c):
		return Word, word(text)
	case c == ',' || c == '(' || c == ')': // the commonest symbols
		return Symbol, 1
	case hasPrefix(text, "--", "//", "# ", "#!"):
		return Comment, span(text, func(c byte) bool { return c != '\n' })
	case hasPrefix(text, "/*"):
		return Comment, blockComment(text)
	case c == '\'':
		return String, quoted(text)
	case c == '"' || c == '`':
		return Quoted, quoted(text)
	case hasPrefix(text, "<=>"):
		return Symbol, 3
	case hasPrefix(text, "<=", ">=", "!=", "<>", "==", "||", "::", "->"):
		return Symbol, 2
	}
	return Symbol, 1
}

func hasPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func span(text string, accept func(byte) bool) int {
	n := 0
	for n < len(text) && accept(text[n]) {
		n++
	}
	return n
}

func word(text string) int {
	for i, r := range text {
		if i > 0 && (unicode.IsSpace(r) || r < 0x80 && !isWordByte(byte(r))) {
			return i
		}
	}
	return len(text)
}

// Block comments nest, as they do on the server.
func blockComment(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func quoted(text string) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\', text[i] == text[0] && i+1 < len(text) && text[i+1] == text[0]:
			i++
		case text[i] == text[0]:
			return i + 1
		}
	}
	return -1
}

// heredoc measures $tag$…$tag$, or gives 0.
func heredoc(text string) int {
	n := 1 + span(text[1:], func(c byte) bool { return c != '$' && c < 0x80 && isWordByte(c) })
	if n == len(text) || text[n] != '$' {
		return 0
	}
	tag := text[:n+1]
	body := strings.Index(text[len(tag):], tag)
	if body < 0 {
		return 0
	}
	return body + 2*len(tag)
}

// A name may start with a digit, as in db.1min_totals.
func number(text string) (Kind, int) {
	digits := func(from int) int {
		return from + span(text[from:], func(c byte) bool { return isDigit(c) || c == '_' })
	}
	if hasPrefix(text, "0x", "0X", "0b", "0B") {
		return Number, word(text)
	}
	n := digits(0)
	// The server writes 1.0 as "1.". Before a name or another dot, the dot is not the number's, as in t.1.name.
	if rest, dotted := strings.CutPrefix(text[n:], "."); dotted && !startsName(rest) && !hasPrefix(rest, ".", "*") {
		n = digits(n + 1)
	}
	if hasPrefix(text[n:], "e", "E") {
		exponent := n + 1
		if hasPrefix(text[exponent:], "+", "-") {
			exponent++
		}
		if exponent < len(text) && isDigit(text[exponent]) {
			n = digits(exponent)
		}
	}
	if whole := word(text); whole > n {
		return Word, whole
	}
	return Number, n
}

func startsName(text string) bool {
	return hasPrefix(text, "`", `"`) || text != "" && isWordByte(text[0]) && !isDigit(text[0])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}
