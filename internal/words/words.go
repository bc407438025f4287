// Package words has the few pieces of English that findings and reports share. It imports nothing of chgate.
package words

import (
	"fmt"
	"strings"
)

// Plural counts things, as in "1 row" and "2 rows".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// List joins items as a sentence does, as in "a, b and c".
func List[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	if len(texts) < 2 {
		return strings.Join(texts, "")
	}
	return strings.Join(texts[:len(texts)-1], ", ") + " and " + texts[len(texts)-1]
}

// Cut keeps the first characters of a long text, and ends it with an ellipsis.
func Cut(text string, keep int) string {
	if runes := []rune(text); len(runes) > keep {
		return string(runes[:keep]) + "…"
	}
	return text
}
