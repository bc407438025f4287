package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/words"
)

// The list shows so much of one object, and the short list of one class. The text and the JSON report have all.
const (
	mostDetails = 12
	mostUsers   = 5
	mostNames   = 8
)

// backgroundTitle counts the changes of each class, and the notices.
func (m markdownWriter) backgroundTitle() string {
	var classes []string
	for _, class := range heaviestFirst {
		if n := count(m.Changes, func(c Change) bool { return c.Class == class }); n > 0 {
			classes = append(classes, fmt.Sprintf("%d %s", n, class))
		}
	}
	title := "Details"
	if len(classes) > 0 {
		title = "Changes: " + strings.Join(classes, ", ")
	}
	if n := m.Count(Notice); n > 0 {
		title += "; " + words.Plural(n, "notice")
	}
	return title
}

// changes is a list with an item for each object. A table would be too wide for real names.
func (m markdownWriter) changes() *section {
	list := &section{importance: changesPart, noun: "changed object", shut: "\n"}
	for _, s := range m.subjects() {
		gaps := m.gapLines(s)
		if s.Class == "" && len(gaps) == 0 && !m.opts.Whole {
			continue
		}
		lines := slices.Concat([]string{m.subjectLine(s)}, m.detailLines(s), usersLine(s), gaps)
		list.items = append(list.items, "- "+strings.Join(lines, "\n  - ")+"\n")
	}
	return list
}

// changedFields is the list for a report that has no room for values: a line for each object, with what differs in it.
func (m markdownWriter) changedFields() *section {
	list := &section{importance: changesPart, noun: "changed object", shut: "\n"}
	for _, c := range m.Changes {
		var fields []string
		for _, d := range c.Details {
			fields = append(fields, prose(words.Cut(d.Field, cellLimit)))
		}
		what := cmp.Or(strings.Join(slices.Compact(fields), ", "), string(c.Class))
		list.items = append(list.items, fmt.Sprintf("- %s: %s\n", code(words.Cut(c.Object, cellLimit)), what))
	}
	return list
}

// changedNames is the shortest list: a line of names for each class.
func (m markdownWriter) changedNames() *section {
	list := &section{importance: changesPart, name: "some names", shut: "\n"}
	for _, class := range heaviestFirst {
		var names []string
		for _, c := range m.Changes {
			if c.Class == class {
				names = append(names, c.Object)
			}
		}
		if len(names) > 0 {
			list.items = append(list.items, fmt.Sprintf("- **%s**: %s\n", class, someNames(names, mostNames)))
		}
	}
	return list
}

// someNames lists the first few names as code, and counts the rest.
func someNames(names []string, most int) string {
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, code(words.Cut(name, cellLimit)))
	}
	if more := len(names) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("%d more", more))
	}
	return words.List(shown)
}

func (m markdownWriter) subjectLine(s subject) string {
	// A drop that a migration performs has its line in the head, among the plan's steps.
	inBase := s.Class == Drop && !slices.ContainsFunc(m.Plan, func(step Step) bool { return step.File == s.File })
	class := "not changed"
	if s.Class != "" {
		class = fmt.Sprintf("**%s** (%s)", s.Class, s.Class.Disruption())
	}
	line := m.lineLink(words.Cut(s.Object, cellLimit), s.File, s.Line, inBase) + ": " + class
	if m.opts.Whole && s.coverage != nil && s.coverage.tried() != "" {
		line += " · tried: " + prose(s.coverage.tried())
	}
	return line
}

// detailLines has a line for each difference. Differences in a row that share an explanation give it once.
func (m markdownWriter) detailLines(s subject) []string {
	var lines []string
	explains := m.opts.Whole || s.Class != Create && s.Class != Metadata
	// The statements that act on rows are in the pull request, so each kind of them is named once.
	actAlike := func(a, b Detail) bool { return a.actsOnRows() && b.actsOnRows() && a.Why == b.Why }
	details := slices.CompactFunc(slices.Clone(s.Details), actAlike)
	shown := details[:min(len(details), mostDetails)]
	for i, d := range shown {
		line := link(prose(words.Cut(d.Field, cellLimit)), d.Docs)
		if !d.isQueryChange() && !d.actsOnRows() {
			line += d.change(cellLimit, code)
		}
		if isFirst := i == 0 || shown[i-1].Why != d.Why; (explains || d.actsOnRows()) && isFirst && d.Why != "" {
			line += " <sub>" + prose(m.short(d.Why)) + "</sub>"
		}
		if d.isQueryChange() {
			block := strings.TrimSpace(codeBlock("diff", strings.Join(d.queryDiff(), "\n")))
			line += strings.ReplaceAll("\n"+block, "\n", "\n    ")
		}
		lines = append(lines, line)
	}
	if more := len(details) - len(shown); more > 0 {
		lines = append(lines, "and "+words.Plural(more, "more difference"))
	}
	return lines
}

func (d Detail) actsOnRows() bool { return d.Field == "rows" }

func usersLine(s subject) []string {
	if len(s.UsedBy) == 0 {
		return nil
	}
	return []string{"used by " + someNames(s.UsedBy, mostUsers)}
}

func (m markdownWriter) gapLines(s subject) []string {
	if s.coverage == nil {
		return nil
	}
	var lines []string
	for _, gap := range s.coverage.Gaps {
		lines = append(lines, "🟡 "+prose(m.short(gap)))
	}
	return lines
}
