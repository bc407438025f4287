package runner

import (
	"strings"

	"chgate/internal/sql/lex"
)

// refusedByServer finds the queries that are not exactly one statement, which is all that ClickHouse takes.
func (m mode) refusedByServer(queries []query) []Fault {
	var faults []Fault
	for i := 0; i < len(queries); i++ {
		q := queries[i]
		r := read(q.text)
		switch {
		case q.atSemicolon && r.endsInside(i == len(queries)-1):
			faults = append(faults, *m.short.at(q.lineAt(len(q.text)-1), cutShort))
			i = rejoined(queries, i)
		case r.second >= 0:
			faults = append(faults, *m.several.at(q.lineAt(r.second), severalStatements))
		case r.empty():
			faults = append(faults, *m.empty.at(q.lineAt(len(q.text)-len(strings.TrimLeft(q.text, " \t\r\n"))), noStatement))
		}
	}
	return faults
}

func (q query) lineAt(offset int) int { return q.line + lex.LineAt(q.text, offset) - 1 }

// maxPieces bounds the work of rejoined, which reads the pieces again for each one that it adds.
const maxPieces = 32

// rejoined gives the last piece of the statement that was cut short at i. The pieces between
// start inside a string or a comment, so their own faults would only be symptoms.
func rejoined(queries []query, i int) int {
	var text strings.Builder
	text.WriteString(queries[i].text)
	for end := i + 1; end < min(i+maxPieces, len(queries)); end++ {
		text.WriteString(queries[end].text)
		if !read(text.String()).endsInside(false) {
			return end
		}
	}
	return len(queries)
}

// reading is a query as the server's lexer sees it.
type reading struct {
	// first and last are tokens that are not comments.
	first, last lex.Token
	// second is the offset of a second statement, or -1.
	second int
	// unclosed is set if the text ends inside quotes or a block comment.
	unclosed bool
	// data is set if rows in some input format follow an INSERT. They are not SQL, and end the reading.
	data bool
}

func read(text string) reading {
	r := reading{second: -1}
	takesData := false
	for pos := 0; ; {
		t, err := lex.After(text, pos)
		pos = t.End()
		switch {
		case t.Kind == lex.None:
			r.unclosed = err != nil
			return r
		case t.Kind == lex.Word && strings.HasPrefix(t.Text, "$$"):
			// The lexer takes a heredoc that is never closed for a word.
			r.unclosed = true
			return r
		case t.Kind == lex.Comment:
			continue
		case r.first.Kind == lex.None:
			r.first, takesData = t, t.Is("INSERT")
		case r.last.Is(";") && !t.Is(";") && r.second < 0:
			r.second = t.Pos
		case t.Is("VALUES", "SELECT", ";"):
			takesData = false
		case takesData && r.last.Is("FORMAT") && t.Kind == lex.Word:
			r.data = true
			return r
		}
		r.last = t
	}
}

func (r reading) empty() bool { return r.first.Kind == lex.None && !r.unclosed || r.first.Is(";") }

// endsInside reports whether the semicolon that ends a query lies in a string or a comment.
// A line comment that ends the file's last statement loses nothing by that.
func (r reading) endsInside(isLast bool) bool {
	if r.data || r.unclosed {
		return r.unclosed
	}
	harmless := isLast && r.first.Kind != lex.None
	return !r.last.Is(";") && !harmless
}
