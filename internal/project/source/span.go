package source

import (
	"strings"
	"unicode/utf8"

	"chgate/internal/project/migration"
)

// Span is a range of a file's bytes as they are saved, with any byte order mark and carriage returns.
type Span struct{ Pos, End int }

// lineIndex has the offset at which each line of a saved file starts, and then the file's length.
// It is empty for a file in UTF-16, whose bytes are not those of its text.
type lineIndex []int

func indexLines(saved string) lineIndex {
	if first, size := utf8.DecodeRuneInString(saved); first == utf8.RuneError && size <= 1 {
		return nil
	}
	index := lineIndex{len(saved) - len(strings.TrimPrefix(saved, "\uFEFF"))}
	for pos := range len(saved) {
		isLoneReturn := saved[pos] == '\r' && !strings.HasPrefix(saved[pos+1:], "\n")
		if saved[pos] == '\n' || isLoneReturn {
			index = append(index, pos+1)
		}
	}
	return append(index, len(saved))
}

// linesOf keeps the last file's index, since each changeset of a file asks for it.
func (r *reader) linesOf(file migration.File) lineIndex {
	if r.indexed.saved != file.Saved {
		r.indexed.saved, r.indexed.lines = file.Saved, indexLines(file.Saved)
	}
	return r.indexed.lines
}

// position is a byte of a section: its line in the file, and its offset in the section's text of that line.
type position struct{ line, column int }

func (index lineIndex) offset(section migration.Section, at position) int {
	if len(index) == 0 {
		return 0
	}
	return index[min(at.line, len(index))-1] + section.Indent[at.line-section.Skipped] + at.column
}

func (index lineIndex) spanOf(section migration.Section, p piece) Span {
	start, end := position{p.line, p.column}, position{p.line, p.column + len(p.text)}
	if breaks := strings.Count(p.text, "\n"); breaks > 0 {
		end = position{p.line + breaks, len(p.text) - strings.LastIndexByte(p.text, '\n') - 1}
	}
	return Span{index.offset(section, start), index.offset(section, end)}
}

// partsOf gives the whole lines that belong to a section.
func (index lineIndex) partsOf(section migration.Section) []Span {
	if len(index) == 0 {
		return nil
	}
	startOf := func(line int) int { return index[min(section.Skipped+line, len(index))-1] }
	var parts []Span
	for _, lines := range section.Parts {
		parts = append(parts, Span{startOf(lines.First), startOf(lines.End)})
	}
	return parts
}
