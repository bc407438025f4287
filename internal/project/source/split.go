package source

import (
	"errors"
	"strings"

	"chgate/internal/project/migration"
	"chgate/internal/sql/lex"
)

// piece is a statement as it is written.
type piece struct {
	text string
	// line and column are where it starts. The column counts bytes from 0.
	line, column int
	// notes are the comments that may hold directives, in order.
	notes []note
}

// note is a comment that mentions chgate.
type note struct {
	text   string
	line   int
	offset int // as in Directive, but in the piece's text
}

// splitter cuts a file at its semicolons, in one pass.
type splitter struct {
	file, text string
	pieces     []piece
	notes      []note // of the open statement, or above the next

	counted, line int // the line that holds the byte at counted
	lineStart     int // the offset of that line
	closedLine    int // where the last statement ended

	// The open statement.
	first, last            lex.Token
	firstLine, firstColumn int
	depth                  int
	// inserting holds while FORMAT could still start inline data.
	inserting bool
	// spanning is the line of its first quoted text that holds a line break.
	spanning int
}

// split returns the statements of a file's section. With an error, they are the ones before the fault.
func split(file string, section migration.Section) ([]piece, error) {
	text := section.Text
	s := splitter{file: file, text: text, line: section.Skipped + 1}
	for pos := 0; ; {
		t, err := lex.After(text, pos)
		if fault, ok := errors.AsType[*lex.Error](err); ok {
			fault.Line += section.Skipped
			return s.pieces, s.unclosed(fault)
		}
		pos = t.End()
		switch {
		case t.Kind == lex.None:
			s.close(len(text))
			return s.pieces, nil
		case t.Kind == lex.Comment:
			s.comment(t)
		case t.Is(";"):
			s.close(t.Pos)
		case s.startsData(t):
			// The data is in no language that the lexer knows, so it counts as part of the format's name.
			pos = dataEnd(text, pos)
			s.last = lex.Token{Kind: lex.String, Text: text[t.Pos:pos], Pos: t.Pos}
			s.close(pos)
		default:
			if err := s.add(t); err != nil {
				return s.pieces, err
			}
		}
		if len(s.pieces) > maxStatements {
			return nil, tooManyStatements(Place{file, s.line})
		}
	}
}

func tooManyStatements(at Place) error {
	return inputf(at, "the side has more than the limit of %d statements", maxStatements)
}

// lineAt must be given offsets that never go back.
func (s *splitter) lineAt(pos int) int {
	passed := s.text[s.counted:pos]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		s.line, s.lineStart = s.line+strings.Count(passed, "\n"), s.counted+last+1
	}
	s.counted = pos
	return s.line
}

func (s *splitter) add(t lex.Token) error {
	if s.first.Kind == lex.None {
		s.first, s.firstLine, s.inserting = t, s.lineAt(t.Pos), t.Is("INSERT")
		s.firstColumn = t.Pos - s.lineStart
	}
	s.last = t
	switch t.Kind {
	case lex.Symbol:
		switch t.Text {
		case "(", "[", "{":
			s.depth++
		case ")", "]", "}":
			s.depth = max(0, s.depth-1)
		}
	case lex.Word:
		s.inserting = s.inserting && (s.depth > 0 || !t.Is("VALUES", "SELECT"))
	case lex.String, lex.Quoted:
		if s.spanning == 0 && strings.Contains(t.Text, "\n") {
			s.spanning = s.lineAt(t.Pos)
		}
	}
	switch {
	case s.depth > maxNesting:
		return inputf(Place{s.file, s.lineAt(t.Pos)}, "brackets nest deeper than the limit of %d", maxNesting)
	case t.Text == "\x00":
		return inputf(Place{s.file, s.lineAt(t.Pos)}, "the file holds a NUL byte; save it as UTF-8 text")
	}
	return nil
}

// startsData reports whether t is the NAME of INSERT … FORMAT NAME. Values is SQL, and
// the other words follow a table that is called format.
func (s *splitter) startsData(t lex.Token) bool {
	return s.inserting && s.depth == 0 && s.last.Is("FORMAT") && t.Kind == lex.Word &&
		!t.Is("VALUES", "SELECT", "WITH", "SETTINGS", "FORMAT", "FROM")
}

// dataEnd finds the end of inline data: a blank line, as in clickhouse-client, or a semicolon that ends a line.
func dataEnd(text string, from int) int {
	end, pos := from, from
	for line := range strings.Lines(text[from:]) {
		content := strings.TrimRight(line, " \t\n")
		if content == "" && pos > from {
			break
		}
		if data, ended := strings.CutSuffix(content, ";"); ended {
			if data != "" {
				end = pos + len(data)
			}
			break
		}
		if content != "" {
			end = pos + len(strings.TrimSuffix(line, "\n"))
		}
		pos += len(line)
	}
	return end
}

func (s *splitter) comment(t lex.Token) {
	if !strings.Contains(t.Text, "chgate:") {
		return
	}
	n := note{text: t.Text, line: s.lineAt(t.Pos), offset: -1}
	switch {
	case s.first.Kind != lex.None:
		n.offset = t.Pos - s.first.Pos
	case n.line == s.closedLine:
		before := &s.pieces[len(s.pieces)-1]
		n.offset = len(before.text)
		before.notes = append(before.notes, n)
		return
	}
	s.notes = append(s.notes, n)
}

func (s *splitter) close(pos int) {
	if s.first.Kind == lex.None {
		return
	}
	p := piece{text: s.text[s.first.Pos:s.last.End()], line: s.firstLine, column: s.firstColumn, notes: s.notes}
	for i := range p.notes {
		p.notes[i].offset = min(p.notes[i].offset, len(p.text))
	}
	s.pieces, s.closedLine = append(s.pieces, p), s.lineAt(pos)
	s.first, s.last, s.notes, s.depth, s.inserting, s.spanning = lex.Token{}, lex.Token{}, nil, 0, false, 0
}

// unclosed looks past the lexer's answer. A missing quote pairs up the later ones wrongly, so
// the lexer blames the file's last, while the fault is where quoted text first runs past a line's end.
func (s *splitter) unclosed(fault *lex.Error) error {
	if s.spanning > 0 && strings.Contains(fault.Cause, "quote") {
		return inputf(Place{s.file, s.spanning}, "a quote is never closed: the one that opens on this line runs past its end")
	}
	return inputf(Place{s.file, fault.Line}, "%s", fault.Cause)
}
