package migration

import (
	"strings"

	"chgate/internal/sql/lex"
)

// query is text that a tool sends to the server in one request.
type query struct {
	text string
	line int
	// atSemicolon is set if the tool took the query's last character for the end of a statement.
	atSemicolon bool
}

// miscuts words the faults of a query that holds several statements, none, or part of one.
type miscuts struct{ several, empty, short advice }

// byteOrderMark starts some files that were saved on Windows. Some tools skip it, and others refuse the file.
const byteOrderMark = "\uFEFF"

var notUTF8 = advice{"The tool sends the file's bytes as they are, and they are not UTF-8", "Save the file as UTF-8"}

// Faults lists what stops one direction of a migration, from its text as it is saved.
func (parse Parser) Faults(saved string, way Direction) []Fault {
	if strings.Contains(saved, "\x00") {
		return []Fault{*notUTF8.at(1, notText)}
	}
	section := parse(saved, way)
	if section.refusal != nil {
		return []Fault{*section.refusal}
	}
	return section.miscuts.refusedByServer(section.queries)
}

// refusedByServer finds the queries that are not exactly one statement, which is all that ClickHouse takes.
func (m miscuts) refusedByServer(queries []query) []Fault {
	var faults []Fault
	for i := 0; i < len(queries); i++ {
		q := queries[i]
		r := lexQuery(q.text)
		switch {
		case q.atSemicolon && r.endsInside(i == len(queries)-1):
			faults = append(faults, *m.short.at(q.lineAt(len(q.text)-1), cutShort))
			i = lastPiece(queries, i)
		case r.second >= 0:
			faults = append(faults, *m.several.at(q.lineAt(r.second), severalStatements))
		case r.empty():
			leadingSpace := len(q.text) - len(strings.TrimLeft(q.text, " \t\r\n"))
			faults = append(faults, *m.empty.at(q.lineAt(leadingSpace), noStatement))
		}
	}
	return faults
}

func (q query) lineAt(offset int) int { return q.line + lex.LineAt(q.text, offset) - 1 }

// maxPieces bounds the work of lastPiece, which reads the pieces again for each one that it adds.
const maxPieces = 32

// lastPiece gives the last piece of the statement that was cut short at i. The pieces between
// start inside a string or a comment, so their own faults would only be symptoms.
func lastPiece(queries []query, i int) int {
	var text strings.Builder
	text.WriteString(queries[i].text)
	for end := i + 1; end < min(i+maxPieces, len(queries)); end++ {
		text.WriteString(queries[end].text)
		if !lexQuery(text.String()).endsInside(false) {
			return end
		}
	}
	return len(queries)
}

// lexedQuery is a query as the server's lexer sees it.
type lexedQuery struct {
	// first and last are tokens that are not comments.
	first, last lex.Token
	// second is the offset of a second statement, or -1.
	second int
	// unclosed is set if the text ends inside quotes or a block comment.
	unclosed bool
	// data is set if rows in some input format follow an INSERT. They are not SQL, and end the reading.
	data bool
}

func lexQuery(text string) lexedQuery {
	r := lexedQuery{second: -1}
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

func (r lexedQuery) empty() bool { return r.first.Kind == lex.None && !r.unclosed || r.first.Is(";") }

// endsInside reports whether the semicolon that ends a query lies in a string or a comment.
// A line comment that ends the file's last statement loses nothing by that.
func (r lexedQuery) endsInside(isLast bool) bool {
	if r.data || r.unclosed {
		return r.unclosed
	}
	harmless := isLast && r.first.Kind != lex.None
	return !r.last.Is(";") && !harmless
}
