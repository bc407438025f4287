package migration

import (
	"regexp"
	"strings"
)

// Direction tells a migration from its way back.
type Direction bool

// The directions.
const (
	Up   Direction = false
	Down Direction = true
)

// Parser reads one direction of a migration's text.
type Parser func(text string, way Direction) Section

// Section is one direction of a migration.
type Section struct {
	// Text has the file's lines, with those of another direction left blank, and a
	// semicolon where a tool's mark ends a statement. What it keeps stays in its column, less Indent.
	Text string
	// Skipped counts the file's lines before Text. The other fields count lines from the start of Text.
	Skipped int
	// Parts are the runs of lines that belong to the direction. An empty one is where a statement could go.
	Parts []Lines
	// Indent counts the bytes that Text lacks at the start of a line, such as Liquibase's --rollback.
	Indent map[int]int
	// Envsub holds the lines on which goose expands $NAME.
	Envsub map[int]bool
	// Defaults are the values that the file gives its own variables.
	Defaults map[string]string

	// queries are what the tool sends, and miscuts words what is wrong with one that is not a whole statement.
	queries []query
	miscuts miscuts
	// refusal is why the tool sends nothing.
	refusal *Fault
}

// Lines run from First up to End, which is not among them.
type Lines struct{ First, End int }

// sentAs adds what the tool sends.
func (s Section) sentAs(queries []query, wording miscuts) Section {
	s.queries, s.miscuts = queries, wording
	return s
}

// refused is for a text that its tool does not take. A script may run it all the same, so it is still read.
func refused(text string, way Direction, why *Fault) Section {
	section := ByAnyMarks(text, way)
	section.refusal = why
	return section
}

// mark is what a line means to a tool.
type mark int

const (
	noMark mark = iota
	startsUp
	startsDown
	// startsNeither opens lines that run in neither direction.
	startsNeither
	endsStatement
	envsubOn
	envsubOff
)

// marks has the words that follow a tool's prefix. The tools agree on their meaning.
var marks = map[string]mark{
	"up": startsUp, "down": startsDown, "envsub on": envsubOn, "envsub off": envsubOff,
	"split": endsStatement, "statementbegin": endsStatement, "statementend": endsStatement,
}

// marksOf gives the marks whose words are the first group of a pattern.
func marksOf(pattern *regexp.Regexp) func(line string) mark {
	return func(line string) mark {
		if !strings.Contains(line, "--") {
			return noMark
		}
		match := pattern.FindStringSubmatch(line)
		if match == nil {
			return noMark
		}
		return marks[strings.ToLower(strings.Join(strings.Fields(match[1]), " "))]
	}
}

// anyMark also takes sql-migrate's marks, so that its down sections never run.
var anyMark = marksOf(regexp.MustCompile(`(?i)^\s*--\s*(?:\+goose\s+|\+migrate\s+|migrate:|migration:|bun:)` +
	`(up|down|split|statementbegin|statementend|envsub\s+on|envsub\s+off)(?:\s|$)`))

// ByAnyMarks reads a file whose tool is not known. It knows every tool's marks at once, so that no way back is run.
func ByAnyMarks(text string, way Direction) Section {
	if _, isRecorded := ReadRecording(text); isRecorded {
		// The marks that a tool has sent along are mere comments: the server ran every statement.
		return unmarked(text, way)
	}
	if isAtlasArchive(text) {
		return byMarks(text, way, atlasArchiveMark)
	}
	return byMarks(withAtlasDelimiter(text), way, anyMark)
}

// unmarked reads a file that is all one way up, whatever its comments say.
func unmarked(text string, way Direction) Section {
	return byMarks(text, way, func(string) mark { return noMark })
}

// byMarks keeps the lines of one direction. Those before the first mark go up.
func byMarks(text string, way Direction, markOf func(line string) mark) Section {
	section := Section{Envsub: map[int]bool{}}
	var out strings.Builder
	out.Grow(len(text))
	number, isWanted, envsub, hasMarks := 0, way == Up, false, false
	for line := range strings.Lines(text) {
		number++
		mark := markOf(line)
		switch mark {
		case startsUp, startsDown, startsNeither:
			if !hasMarks && mark == startsUp {
				section.Parts = nil // what precedes the mark only introduces the file
			}
			hasMarks = true
			if isWanted = mark != startsNeither && (mark == startsDown) == (way == Down); isWanted {
				section.Parts = append(section.Parts, Lines{number + 1, number + 1})
			}
			out.WriteString(";\n")
			continue
		case envsubOn, envsubOff:
			envsub = mark == envsubOn
		case endsStatement:
			line = ";\n"
		}
		if !isWanted {
			out.WriteString("\n")
			continue
		}
		if envsub {
			section.Envsub[number] = true
		}
		section.include(number)
		out.WriteString(line)
	}
	section.Text = out.String()
	return section
}

// include adds a line to the parts.
func (s *Section) include(line int) {
	if n := len(s.Parts); n > 0 && s.Parts[n-1].End == line {
		s.Parts[n-1].End++
		return
	}
	s.Parts = append(s.Parts, Lines{line, line + 1})
}
