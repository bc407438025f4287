package report

import (
	"regexp"
	"strconv"
	"strings"

	"chgate/internal/words"
)

// Printable spells out the characters that could steer a terminal or reorder text,
// as Go escapes. Line feeds and tabs stay.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if r == '\n' || r == '\t' || strconv.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

var lineBreak = regexp.MustCompile(`[ \t]*\n[ \t\n]*|\t`)

func oneLine(s string) string { return lineBreak.ReplaceAllString(Printable(s), " ") }

// excerpt shortens two long values around their first difference, which a plain cut could hide.
func excerpt(before, after string, limit int) (string, string) {
	b, a := []rune(oneLine(before)), []rune(oneLine(after))
	same := 0
	for same < min(len(b), len(a)) && b[same] == a[same] {
		same++
	}
	if skip := same - limit/4; skip > 1 && max(len(b), len(a)) > limit {
		b, a = append([]rune("…"), b[skip:]...), append([]rune("…"), a[skip:]...)
	}
	// The ellipsis counts towards the limit.
	return words.Cut(string(b), limit-1), words.Cut(string(a), limit-1)
}
