// Package lex splits ClickHouse SQL into tokens and statements.
// It knows quoting, comments and brackets, and no grammar: the server is the parser.
package lex

import (
	"strconv"
	"strings"
)

// Kind is the lexical class of a token.
type Kind uint8

// The kinds of token. None is what reading past either end of Tokens gives.
const (
	None    Kind = iota
	Word         // a keyword or a bare identifier
	Quoted       // an identifier in backticks or double quotes
	String       // a literal in single quotes, or a $tag$ heredoc
	Number       // a numeric literal, without its sign
	Symbol       // an operator or one punctuation mark
	Comment      // a line or block comment, with its markers
)

// Token is a piece of SQL text.
type Token struct {
	Kind Kind
	Text string // as written, with any quotes
	Pos  int    // byte offset in the scanned text
}

// End is the offset just after the token.
func (t Token) End() int { return t.Pos + len(t.Text) }

// Is reports whether the token is one of these keywords, in any letter case, or symbols.
func (t Token) Is(texts ...string) bool {
	if t.Kind != Word && t.Kind != Symbol {
		return false
	}
	for _, text := range texts {
		if len(t.Text) == len(text) && strings.EqualFold(t.Text, text) {
			return true
		}
	}
	return false
}

// IsName reports whether the token can name something.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == Quoted }

// Value is the token's text with quotes and escapes removed.
func (t Token) Value() string {
	switch {
	case t.Kind == String && t.Text[0] == '$':
		tag := strings.IndexByte(t.Text[1:], '$') + 2
		return t.Text[tag : len(t.Text)-tag]
	case t.Kind == String || t.Kind == Quoted:
		return unescape(t.Text[1:len(t.Text)-1], t.Text[0])
	}
	return t.Text
}

// unescape follows parseComplexEscapeSequence in ClickHouse's ReadHelpers.cpp: an
// unknown escape keeps its backslash, so that '\d' works in a regular expression.
func unescape(body string, quote byte) string {
	const letters, controls = "abefnrtv0", "\a\b\x1b\f\n\r\t\v\x00"
	var out strings.Builder
	for i := 0; i < len(body); i++ {
		c := body[i]
		if i+1 == len(body) || (c != '\\' && c != quote) {
			out.WriteByte(c)
			continue
		}
		i++
		next := body[i]
		hex, err := strconv.ParseUint(body[min(i+1, len(body)):min(i+3, len(body))], 16, 8)
		switch control := strings.IndexByte(letters, next); {
		case next == 'x' && err == nil:
			out.WriteByte(byte(hex))
			i += 2
		case control >= 0:
			out.WriteByte(controls[control])
		case strings.IndexByte("\\'\"`/=", next) >= 0:
			out.WriteByte(next)
		case next != 'N':
			out.WriteByte('\\')
			out.WriteByte(next)
		}
	}
	return out.String()
}

var (
	stringEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\x00", `\0`)
	nameEscapes   = strings.NewReplacer(`\`, `\\`, "`", "\\`", "\n", `\n`, "\r", `\r`, "\t", `\t`, "\x00", `\0`)
)

// Quote writes text as a string literal.
func Quote(text string) string { return "'" + stringEscapes.Replace(text) + "'" }

// Ident writes a name as an identifier, in backticks only where it needs them.
func Ident(name string) string {
	plain := name != "" && !isDigit(name[0]) && !strings.ContainsFunc(name, func(r rune) bool {
		return r >= 0x80 || r == '$' || !isWordByte(byte(r))
	})
	if plain && !(Token{Kind: Word, Text: name}).Is(reserved...) {
		return name
	}
	return "`" + nameEscapes.Replace(name) + "`"
}

// reserved are the words that the server reads as something else where a name may stand.
var reserved = []string{
	"null", "true", "false", "inf", "nan", "infinity", "distinct", "all", "top", "table", "select", "from",
	"values", "index", "projection", "constraint", "primary", "foreign", "if", "not", "case", "interval",
}
