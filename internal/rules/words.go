package rules

import (
	"fmt"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/report"
)

// differs says what becomes of one field of an object.
func differs(name ddl.Name, d report.Detail) string {
	field := d.Field
	if !strings.Contains(field, "_") && !strings.HasPrefix(field, "column ") || strings.Contains(field, " of ") || field == "column order" {
		field = "the " + field
	}
	switch {
	case d.Before == "":
		return fmt.Sprintf("In %s, %s is new: %s.", name, field, cut(d.After, 120))
	case d.After == "":
		return fmt.Sprintf("In %s, %s is removed.", name, field)
	}
	return fmt.Sprintf("In %s, %s changes from %q to %q.", name, field, cut(d.Before, 120), cut(d.After, 120))
}

// plural counts things, as in "1 row" and "2 rows".
func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// list joins names as a sentence does.
func list[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	if len(texts) < 2 {
		return strings.Join(texts, "")
	}
	return strings.Join(texts[:len(texts)-1], ", ") + " and " + texts[len(texts)-1]
}

// show quotes a stored value, cut to a length that a sentence can carry.
func show(value string) string {
	if value == `\N` {
		return "NULL"
	}
	return fmt.Sprintf("%q", cut(value, 40))
}

func cut(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		return string(runes[:length]) + "…"
	}
	return text
}
