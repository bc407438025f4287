package report

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/words"
)

// mostDetails and mostUsers are what the list shows of one object. The text and the JSON report have all.
const (
	mostDetails = 12
	mostUsers   = 5
)

// changes is a list with an item for each object. A table would be too wide for real names.
func (m markdownWriter) changes() *section {
	list := section{importance: changesPart, noun: "changed object", shut: "\n"}
	var classes []string
	subjects := m.subjects()
	for i, s := range subjects {
		lines := slices.Concat([]string{m.subjectLine(s)}, m.detailLines(s), usersLine(s), m.gapLines(s))
		list.items = append(list.items, "- "+strings.Join(lines, "\n  - ")+"\n")
		if s.Class != "" && (i == 0 || subjects[i-1].Class != s.Class) {
			classes = append(classes, fmt.Sprintf("%d %s", count(m.Changes, func(c Change) bool {
				return c.Class == s.Class
			}), s.Class))
		}
	}
	if len(classes) == 0 {
		return list.titled("What was tried", true)
	}
	return list.titled("Changes: "+strings.Join(classes, ", "), true)
}

func (m markdownWriter) subjectLine(s subject) string {
	// A drop that a migration performs has its line in the head, among the plan's steps.
	inBase := s.Class == Drop && !slices.ContainsFunc(m.Plan, func(step Step) bool { return step.File == s.File })
	parts := []string{m.lineLink(words.Cut(s.Object, cellLimit), s.File, s.Line, inBase), "not changed"}
	if s.Class != "" {
		parts[1] = fmt.Sprintf("**%s** (%s)", s.Class, s.Class.Disruption())
	}
	if s.coverage != nil && s.coverage.tried() != "" {
		parts = append(parts, "tried: "+prose(s.coverage.tried()))
	}
	return strings.Join(parts, " · ")
}

// detailLines has a line for each difference. Differences in a row that share an explanation give it once.
func (m markdownWriter) detailLines(s subject) []string {
	var lines []string
	shown := s.Details[:min(len(s.Details), mostDetails)]
	for i, d := range shown {
		line := link(prose(words.Cut(d.Field, cellLimit)), d.Docs) + d.change(cellLimit, code)
		if isFirst := i == 0 || shown[i-1].Why != d.Why; isFirst && d.Why != "" {
			line += " <sub>" + prose(m.short(d.Why)) + "</sub>"
		}
		lines = append(lines, line)
	}
	if more := len(s.Details) - len(shown); more > 0 {
		lines = append(lines, "and "+words.Plural(more, "more difference"))
	}
	return lines
}

func usersLine(s subject) []string {
	var users []string
	for _, user := range s.UsedBy[:min(len(s.UsedBy), mostUsers)] {
		users = append(users, code(words.Cut(user, cellLimit)))
	}
	if more := len(s.UsedBy) - len(users); more > 0 {
		users = append(users, fmt.Sprintf("%d more", more))
	}
	if len(users) == 0 {
		return nil
	}
	return []string{"used by " + words.List(users)}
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

func (m markdownWriter) queries() *section {
	s := section{importance: queriesPart, noun: "query diff"}
	for _, c := range m.Changes {
		var diffs []string
		for _, d := range c.Details {
			if d.isQueryChange() {
				diffs = append(diffs, codeBlock("diff", strings.Join(d.queryDiff(), "\n")))
			}
		}
		if len(diffs) > 0 {
			s.items = append(s.items, m.lineLink(words.Cut(c.Object, cellLimit), c.File, c.Line,
				false)+"\n\n"+strings.Join(diffs, ""))
		}
	}
	return s.titled(fmt.Sprintf("Changed queries: %d", len(s.items)), true)
}
