package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/rows/compare"
	"chgate/internal/sql/ddl"
	"chgate/internal/words"
)

// differs is a sentence on the difference with this index in an object's change.
func differs(name ddl.Name, change diff.Change, index int) string {
	const longest = 120
	d, field := change.Details()[index], change.Differences[index].FieldInSentence()
	switch before, after := words.Cut(d.Before, longest), words.Cut(d.After, longest); {
	case before == "":
		return fmt.Sprintf("In %s, %s is new: %s.", name, field, after)
	case after == "":
		return fmt.Sprintf("In %s, %s is removed.", name, field)
	default:
		return fmt.Sprintf("In %s, %s changes from %q to %q.", name, field, before, after)
	}
}

// show quotes a stored value, cut to a length that a sentence can carry.
func show(value string) string {
	if value == `\N` {
		return "NULL"
	}
	return fmt.Sprintf("%q", words.Cut(compare.Steady(value), 40))
}

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}

// fewOf joins the first few items as a sentence does, and counts the rest.
func fewOf[T any](items []T) string {
	const most = 5
	if len(items) <= most+1 {
		return words.List(items)
	}
	var shown []string
	for _, item := range items[:most] {
		shown = append(shown, fmt.Sprint(item))
	}
	return words.List(append(shown, fmt.Sprintf("%d more", len(items)-most)))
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
	return "lines " + words.List(numbers)
}

func capital(sentence string) string { return strings.ToUpper(sentence[:1]) + sentence[1:] }

// pauseHint is the workaround for a finding that stopped clients would not have.
func pauseHint(p *Pass) string {
	return fmt.Sprintf("If clients are stopped while the steps run, merge this into %s first: writers: paused",
		p.Source.ConfigFile)
}

// markerAdvice is how a copy and a view share a table's rows while clients insert. A cut-off time would leave a hole.
const markerAdvice = "Mark the stored rows with a column, copy only those, and let a view forward the others. " +
	"chgate explain backfill-overlaps has the steps."

// inputOf names what a sink's rows are made from.
func inputOf(p *Pass, sink ddl.Name) string {
	if len(p.Head.Feeders(sink)) > 0 {
		return "message"
	}
	return "inserted row"
}

var plainScalar = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)

func yamlText(text string) string {
	if plainScalar.MatchString(text) {
		return text
	}
	return fmt.Sprintf("%q", text)
}
