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
	queriesPart
	roundTripsPart
	noticesPart
	changesPart
	neededPlanPart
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

func (s *section) size() int {
	if len(s.items) == 0 {
		return 0
	}
	n := len(s.open) + len(s.shut)
	for _, item := range s.items {
		n += len(item)
	}
	return n
}

// titled puts the section under a heading, or folds it away behind one. The title is never the schema's text.
func (s section) titled(title string, folded bool) *section {
	if folded {
		s.open = "<details><summary>" + title + "</summary>\n\n" + s.open
		s.shut += "</details>\n\n"
	} else {
		s.open = "#### " + title + "\n\n" + s.open
	}
	return &s
}

// fit joins the sections, and over opts.Limit cuts the least important items and says so.
func fit(top string, sections []*section, bottom string, opts Options) string {
	size := len(top) + len(bottom)
	for _, s := range sections {
		size += s.size()
	}
	note := ""
	// Of two sections that are as important, the later one goes first.
	order := slices.Clone(sections)
	slices.Reverse(order)
	slices.SortStableFunc(order, func(a, b *section) int { return int(a.importance - b.importance) })
	for _, s := range order {
		for opts.Limit > 0 && size+len(note) > opts.Limit && len(s.items) > 0 {
			last := len(s.items) - 1
			size -= len(s.items[last])
			if last == 0 {
				size -= len(s.open) + len(s.shut)
			}
			s.items = s.items[:last]
			s.cut++
			note = leftOut(sections, opts)
		}
	}
	var b strings.Builder
	b.WriteString(top + note)
	for _, s := range sections {
		if len(s.items) > 0 {
			b.WriteString(s.open + strings.Join(s.items, "") + s.shut)
		}
	}
	return b.String() + bottom
}

func leftOut(sections []*section, opts Options) string {
	var parts []string
	cut := map[string]int{}
	for _, s := range sections {
		cut[s.noun] += s.cut
	}
	for _, s := range sections {
		switch {
		case s.cut > 0 && s.name != "":
			parts = append(parts, s.name)
		case s.cut > 0 && cut[s.noun] > 0:
			parts = append(parts, words.Plural(cut[s.noun], s.noun))
			delete(cut, s.noun)
		}
	}
	return "_Left out to fit the size limit: " + strings.Join(parts, ", ") + ". See " +
		link("the full report", opts.FullReport) + "._\n\n"
}
