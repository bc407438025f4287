package report

import (
	"fmt"
	"regexp"
	"strings"
)

// Backslashes are not enough on GitHub: it finds mentions, references, emoji and maths in the
// rendered text, and spares only code. So a word is either plainly a word, or it becomes code.
// That also sets names such as shop.queue apart from the prose around them.
var (
	plainWord = regexp.MustCompile(`^(?:[0-9]+(?:[.,][0-9]+)*(?:%|'s)?|[[:alnum:][:^ascii:]]+(?:['-][[:alnum:][:^ascii:]]+)*)$`)
	reference = regexp.MustCompile(`(?i)gh-[0-9]|\b[0-9a-f]{7,40}\b`)
	digits    = regexp.MustCompile(`^[0-9]+$`)
	listStart = regexp.MustCompile(`^([0-9]+)([.)])( |$)`)
	backticks = regexp.MustCompile("`+")
)

// prose turns plain text into one line of Markdown that shows the same text.
func prose(s string) string {
	words := strings.Fields(oneLine(s))
	for i, word := range words {
		rest := strings.TrimLeft(word, `("'`)
		core := strings.TrimRight(rest, `.,;:?!)"'`)
		// Keep what closes a call or a quote inside the word, as in now() or a='b'.
		for len(core) < len(rest) && closes(core, rest[len(core)]) {
			core = rest[:len(core)+1]
		}
		isEquals := word == "=" && i > 0
		becomesLink := reference.MatchString(core) && !digits.MatchString(core)
		if core != "" && !isEquals && (!plainWord.MatchString(core) || becomesLink) {
			words[i] = word[:len(word)-len(rest)] + code(core) + rest[len(core):]
		}
	}
	return listStart.ReplaceAllString(strings.Join(words, " "), `$1\$2$3`)
}

func closes(core string, next byte) bool {
	switch next {
	case ')':
		return strings.Count(core, "(") > strings.Count(core, ")")
	case '\'', '"':
		return strings.Count(core, string(next))%2 == 1
	}
	return false
}

// paragraph is prose that keeps its line breaks.
func paragraph(s string) string { return paragraphWithCode(s, "") }

// paragraphWithCode is a paragraph in which one piece of a line is a single code span.
func paragraphWithCode(s, piece string) string {
	var lines []string
	for line := range strings.Lines(s) {
		markdown := prose(line)
		if before, after, found := strings.Cut(line, piece); found && piece != "" {
			markdown = strings.TrimSpace(prose(before) + " " + code(piece) + " " + prose(after))
		}
		if markdown != "" {
			lines = append(lines, markdown)
		}
	}
	return strings.Join(lines, "<br>")
}

// code makes a code span of any text.
func code(s string) string {
	s = oneLine(s)
	if s == "" {
		return ""
	}
	fence := fenceFor(s, 1)
	if strings.Trim(s, "` ") != s {
		s = " " + s + " "
	}
	return fence + s + fence
}

func codeBlock(language, s string) string {
	s = strings.TrimRight(Printable(s), "\n")
	fence := fenceFor(s, 3)
	return fence + language + "\n" + s + "\n" + fence + "\n\n"
}

func fenceFor(s string, least int) string {
	for _, run := range backticks.FindAllString(s, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// row joins cells of Markdown. A pipe ends a cell even inside a code span.
func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// link points Markdown at a web address. Any other address leaves it as it is.
func link(markdown, address string) string {
	if markdown == "" || !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		return markdown
	}
	var b strings.Builder
	for _, c := range []byte(address) {
		if c <= ' ' || c >= 0x7f || strings.IndexByte("\"'()<>[\\]`|", c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return "[" + markdown + "](" + b.String() + ")"
}
