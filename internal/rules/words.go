package rules

import (
	"fmt"
	"regexp"
	"slices"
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

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}

// fewOf joins the first few items as a sentence does, and counts the rest.
func fewOf[T any](items []T) string {
	const most = 5
	if len(items) <= most+1 {
		return list(items)
	}
	var words []string
	for _, item := range items[:most] {
		words = append(words, fmt.Sprint(item))
	}
	return list(append(words, fmt.Sprintf("%d more", len(items)-most)))
}

// lines names some lines of a file, as in "lines 3 and 7".
func lines(numbers []int) string {
	const shown = 8
	switch {
	case len(numbers) == 1:
		return fmt.Sprint("line ", numbers[0])
	case len(numbers) > shown:
		return fmt.Sprintf("%d lines, from %d to %d", len(numbers), numbers[0], numbers[len(numbers)-1])
	}
	return "lines " + list(numbers)
}

func capital(sentence string) string { return strings.ToUpper(sentence[:1]) + sentence[1:] }

// pauseHint ends the fix of a finding that stopped clients would not have.
func pauseHint(p *Pass) string {
	return fmt.Sprintf(" If clients are stopped while the steps run, merge this into %s first: writers: paused", p.Source.ConfigFile)
}

var plainScalar = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)

func yamlText(text string) string {
	if plainScalar.MatchString(text) {
		return text
	}
	return fmt.Sprintf("%q", text)
}
