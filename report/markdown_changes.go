package report

import (
	"fmt"
	"slices"
	"strings"
)

// mostDetails and mostUsers are what one row of the table shows. The text and the JSON report have all.
const (
	mostDetails = 12
	mostUsers   = 5
)

// changes is a table with a row for each object. A column that would be empty is left out.
func (m markdownWriter) changes() *section {
	subjects := m.subjects()
	type column struct {
		title string
		cell  func(subject) string
	}
	columns := slices.DeleteFunc([]column{
		{"Object", m.objectCell}, {"Class", classCell}, {"What changes", m.detailsCell}, {"Used by", usersCell}, {"Tried", m.triedCell},
	}, func(c column) bool {
		return !slices.ContainsFunc(subjects, func(s subject) bool { return c.cell(s) != "" })
	})
	line := func(cell func(column) string) string {
		var cells []string
		for _, c := range columns {
			cells = append(cells, cell(c))
		}
		return row(cells...)
	}
	table := section{importance: changesPart, noun: "changed object", shut: "\n",
		open: line(func(c column) string { return c.title }) + strings.Repeat("|---", len(columns)) + "|\n"}
	var classes []string
	for i, s := range subjects {
		table.items = append(table.items, line(func(c column) string { return c.cell(s) }))
		if s.Class != "" && (i == 0 || subjects[i-1].Class != s.Class) {
			classes = append(classes, fmt.Sprintf("%d %s", count(m.Changes, func(c Change) bool { return c.Class == s.Class }), s.Class))
		}
	}
	if len(classes) == 0 {
		return table.titled("What was tried", true)
	}
	return table.titled("Changes: "+strings.Join(classes, ", "), true)
}

func (m markdownWriter) objectCell(s subject) string {
	// A drop that a migration performs has its line in the head, among the plan's steps.
	inBase := s.Class == Drop && !slices.ContainsFunc(m.Plan, func(step Step) bool { return step.File == s.File })
	return m.lineLink(clip(s.Object, cellLimit), s.File, s.Line, inBase)
}

func classCell(s subject) string {
	if s.Class == "" || s.Class == Create {
		return string(s.Class)
	}
	return fmt.Sprintf("**%s**<br><sub>%s</sub>", s.Class, s.Class.Disruption())
}

// detailsCell has a line for each difference. Differences in a row that share an explanation give it once.
func (m markdownWriter) detailsCell(s subject) string {
	var lines []string
	shown := s.Details[:min(len(s.Details), mostDetails)]
	for i, d := range shown {
		lines = append(lines, link(prose(clip(d.Field, cellLimit)), d.Docs)+d.change(cellLimit, code))
		if isLast := i+1 == len(shown) || shown[i+1].Why != d.Why; isLast && d.Why != "" {
			lines = append(lines, "<sub>"+prose(m.short(d.Why))+"</sub>")
		}
	}
	if more := len(s.Details) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "<br>")
}

func usersCell(s subject) string {
	var lines []string
	for _, user := range s.UsedBy[:min(len(s.UsedBy), mostUsers)] {
		lines = append(lines, code(clip(user, cellLimit)))
	}
	if more := len(s.UsedBy) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "<br>")
}

func (m markdownWriter) triedCell(s subject) string {
	if s.coverage == nil {
		return ""
	}
	var lines []string
	if tried := s.coverage.tried(); tried != "" {
		lines = append(lines, prose(tried))
	}
	for _, gap := range s.coverage.Gaps {
		lines = append(lines, "🟡 <sub>"+prose(m.short(gap))+"</sub>")
	}
	return strings.Join(lines, "<br>")
}

func (m markdownWriter) queries() *section {
	s := section{importance: queriesPart, noun: "query diff"}
	for _, c := range m.Changes {
		for _, d := range c.Details {
			if d.isQueryChange() {
				s.items = append(s.items, m.lineLink(clip(c.Object, cellLimit), c.File, c.Line, false)+"\n\n"+codeBlock("diff", strings.Join(d.queryDiff(), "\n")))
			}
		}
	}
	return s.titled(fmt.Sprintf("Changed queries: %d", len(s.items)), true)
}
