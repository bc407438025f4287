package migration

import "strings"

// dialect is what a tool's own lexer knows of SQL. Where that is less than the server knows, the
// tool cuts inside a string or a comment, or misses the end of a statement.
type dialect struct {
	quotes string
	// escapable are the quotes inside which a backslash escapes the next character.
	escapable string
	// lineComments is set if -- hides the rest of its line.
	lineComments bool
	// brackets is set if a semicolon between round brackets ends nothing.
	brackets bool
	// skipsEmpty is set if a piece that holds only comments is not sent.
	skipsEmpty bool
}

// piece is the text between two delimiters.
type piece struct {
	pos, end int
	hasCode  bool
}

// pieces splits text at each delimiter that the dialect takes for code.
func (d dialect) pieces(text, delimiter string) []piece {
	var pieces []piece
	open, depth := piece{}, 0
	for open.end < len(text) {
		rest := text[open.end:]
		if depth == 0 && strings.HasPrefix(rest, delimiter) {
			next := open.end + len(delimiter)
			pieces, open = append(pieces, open), piece{pos: next, end: next}
			continue
		}
		size, isCode := d.next(rest)
		open.end, open.hasCode = open.end+size, open.hasCode || isCode
		switch {
		case d.brackets && rest[0] == '(':
			depth++
		case d.brackets && rest[0] == ')':
			depth = max(depth-1, 0)
		}
	}
	return append(pieces, open)
}

// cut gives the queries that the tool makes of text.
func (d dialect) cut(text, delimiter string) []query {
	var queries []query
	line := 1
	for _, p := range d.pieces(text, delimiter) {
		q := query{text: text[p.pos:p.end], line: line, atSemicolon: p.end < len(text)}
		line += strings.Count(q.text, "\n") + strings.Count(delimiter, "\n")
		isBlank := strings.Trim(q.text, "; \t\r\n") == ""
		if !p.hasCode && (d.skipsEmpty || isBlank) {
			continue
		}
		// The server sees no delimiter, but only a semicolon shows whether the cut fell inside a token.
		if q.atSemicolon {
			q.text += ";"
		}
		queries = append(queries, q)
	}
	return queries
}

// next measures the comment, quoted text or single byte that starts text. What is never closed runs to the end.
func (d dialect) next(text string) (size int, isCode bool) {
	switch c := text[0]; {
	case d.lineComments && strings.HasPrefix(text, "--"):
		return through(text, 2, "\n"), false
	case strings.HasPrefix(text, "/*"):
		return through(text, 2, "*/"), false
	case strings.IndexByte(d.quotes, c) < 0:
		return 1, c > ' '
	}
	escapes := strings.IndexByte(d.escapable, text[0]) >= 0
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return i + 1, true
		}
		if escapes && text[i] == '\\' {
			i++
		}
	}
	return len(text), true
}

func through(text string, from int, closer string) int {
	if i := strings.Index(text[from:], closer); i >= 0 {
		return from + i + len(closer)
	}
	return len(text)
}
