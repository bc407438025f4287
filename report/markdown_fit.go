package report

import (
	"slices"
	"strings"

	"chgate/internal/words"
)

// importance orders the sections for cutting: the lowest goes first.
type importance int

const (
	remarksPart importance = iota
	planPart
	picturePart
	roundTripsPart
	noticesPart
	changesPart
	explanationsPart
	neededPlanPart
	fixPart
	acceptedPart
	warningsPart
	errorsPart
)

// section is a part of the Markdown that can lose items from its end and stay well formed.
type section struct {
	importance importance
	// open and shut are the Markdown before and after the items.
	open, shut string
	items      []string
	// noun names an item. A section with a name instead has one item, and goes whole.
	noun, name string
	// cut counts the items that were left out.
	cut int
}

func (s *section) String() string {
	if len(s.items) == 0 {
		return ""
	}
	return s.open + strings.Join(s.items, "") + s.shut
}

// fold is sections behind one click, or in plain sight if it has no title. A title is never the schema's text.
type fold struct {
	title    string
	sections []*section
}

func (f fold) String() string {
	var b strings.Builder
	for _, s := range f.sections {
		b.WriteString(s.String())
	}
	if b.Len() == 0 || f.title == "" {
		return b.String()
	}
	return folded(f.title, b.String())
}

func folded(title, markdown string) string {
	return "<details><summary>" + title + "</summary>\n\n" + markdown + "</details>\n\n"
}

// size is the length of some Markdown. As a limit, a zero allows any length.
type size struct{ bytes, words int }

func sizeOf(markdown string) size { return size{len(markdown), len(strings.Fields(markdown))} }

func (s size) plus(other size) size  { return size{s.bytes + other.bytes, s.words + other.words} }
func (s size) minus(other size) size { return size{s.bytes - other.bytes, s.words - other.words} }

func (s size) exceeds(limit size) bool {
	return limit.bytes > 0 && s.bytes > limit.bytes || limit.words > 0 && s.words > limit.words
}

// page is the whole Markdown. Its top and its bottom are never cut.
type page struct {
	top, bottom string
	folds       []fold
}

func (p page) body() string {
	var b strings.Builder
	for _, f := range p.folds {
		b.WriteString(f.String())
	}
	return b.String()
}

func (p page) size() size { return sizeOf(p.top + p.body() + p.bottom) }

// fit writes the page. Over the limit it cuts the least important items, and sends the reader elsewhere for them.
func (p page) fit(limit size, elsewhere string) string {
	var sections []*section
	for _, f := range p.folds {
		sections = append(sections, f.sections...)
	}
	// Of two sections that are as important, the later one goes first.
	order := slices.Clone(sections)
	slices.Reverse(order)
	slices.SortStableFunc(order, func(a, b *section) int { return int(a.importance - b.importance) })
	note, total := "", p.size()
	for _, s := range order {
		for len(s.items) > 0 && total.plus(sizeOf(note)).exceeds(limit) {
			last := len(s.items) - 1
			total = total.minus(sizeOf(s.items[last]))
			s.items, s.cut = s.items[:last], s.cut+1
			if last == 0 {
				// What stood around the items has gone with them.
				total = p.size()
			}
			note = "_Left out: " + leftOut(sections) + ". See " + elsewhere + "._\n\n"
		}
	}
	return p.top + p.body() + note + p.bottom
}

func leftOut(sections []*section) string {
	var parts []string
	for _, s := range sections {
		switch {
		case s.cut > 0 && s.name != "":
			parts = append(parts, s.name)
		case s.cut > 0:
			parts = append(parts, words.Plural(s.cut, s.noun))
		}
	}
	return strings.Join(parts, ", ")
}
