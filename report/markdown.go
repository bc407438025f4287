package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/words"
)

const (
	// cellLimit keeps a table readable. The plan and the JSON report hold the whole value.
	cellLimit = 100
	// Under a size limit, one huge text must not push out everything else.
	textLimit   = 2000
	scriptLimit = 8000
)

// wordsOfHarmless bounds the report of a change that needs nobody's attention, with all that is folded.
const wordsOfHarmless = 80

type markdownWriter struct {
	*Report
	opts Options
}

// writeMarkdown shows the verdict, each error and warning, and the fix. The rest is folded, or left out where the
// pull request's own diff tells as much.
func writeMarkdown(w io.Writer, r *Report, opts Options) error {
	worthReading := *r
	worthReading.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Minor && !opts.Whole })
	m := markdownWriter{&worthReading, opts}

	limit := size{bytes: opts.Limit}
	if m.isHarmless() && !opts.Whole {
		limit.words = wordsOfHarmless
	}
	page := m.page(m.changes())
	for _, shorterList := range []func() *section{m.changedFields, m.changedNames} {
		if limit.words > 0 && page.size().words > limit.words {
			page = m.page(shorterList())
		}
	}
	_, err := io.WriteString(w, strings.TrimSuffix(page.fit(limit, m.fullReport()), "\n"))
	return err
}

func (m markdownWriter) page(changes *section) page {
	open, explained := m.findings()
	background := []*section{m.notices(), changes, m.roundTrips(), m.picture(), m.notes()}
	return page{top: m.verdict(), bottom: m.footer(), folds: []fold{
		{sections: append(open, m.fix())},
		{title: "Why, and what to do", sections: []*section{explained}},
		{title: m.backgroundTitle(), sections: background},
		m.plan(),
	}}
}

// isHarmless reports whether the change passes with nothing for a reviewer to weigh or a deployment to heed.
func (m markdownWriter) isHarmless() bool {
	onlyNotices := m.Count(Notice) == len(m.Findings)
	return m.Verdict == Pass && onlyNotices && m.notRehearsed() == 0 && m.conditions() == "" && m.Fix == nil
}

func (m markdownWriter) fullReport() string {
	if m.opts.FullReport == "" {
		return "the text report"
	}
	return link("the full report", m.opts.FullReport)
}

func (m markdownWriter) short(s string) string {
	if m.opts.Limit == 0 {
		return s
	}
	return words.Cut(Printable(s), textLimit)
}

func (m markdownWriter) lineLink(label, file string, line int, inBase bool) string {
	if m.opts.Link == nil || file == "" {
		return code(label)
	}
	return link(code(label), m.opts.Link(file, line, inBase))
}

func (m markdownWriter) verdict() string {
	mark := "❌"
	switch {
	case m.Verdict == Pass && m.Count(Error)+m.Count(Warning)+m.notRehearsed() == 0 && m.NeedsPlan == "":
		mark = "✅"
	case m.Verdict == Pass:
		mark = "⚠️"
	}
	headline := m.Headline()
	s := fmt.Sprintf("### %s chgate %s\n\n", mark, strings.ToLower(headline[:1])+headline[1:])
	if m.Error != "" {
		s += codeBlock("text", m.short(m.Error))
	}
	if proof := m.proof(m.opts.Whole); proof != "" {
		s += proof + "\n\n"
	}
	// After a failure the findings come first, and these go with the plan.
	if m.Verdict == Pass {
		s += m.conditions()
	}
	return s
}

// conditions says what the deployment must do for the result to hold.
func (m markdownWriter) conditions() string {
	if text := paragraph(m.short(joinLines(m.NeedsPlan, m.stopWriters()))); text != "" {
		return text + "\n\n"
	}
	return ""
}

func (m markdownWriter) footer() string {
	var parts []string
	if len(m.Servers) > 0 {
		parts = append(parts, prose(m.rehearsedOn()))
	}
	if m.opts.Subject != "" {
		parts = append(parts, "Checked "+prose(m.short(m.opts.Subject))+".")
	}
	if m.Chgate != "" {
		parts = append(parts, "chgate "+code(m.short(m.Chgate))+".")
	}
	if m.opts.FullReport != "" {
		parts = append(parts, link("Full report", m.opts.FullReport))
	}
	if len(parts) == 0 {
		return ""
	}
	return "<sub>" + strings.Join(parts, " ") + "</sub>\n\n"
}

// roundTrips is a table of those that went wrong.
func (m markdownWriter) roundTrips() *section {
	trips := m.sharedTrips()
	if !m.opts.Whole {
		trips = trips[:count(trips, sharedTrip.faulty)]
	}
	agree := m.serversAgree(trips)
	filters := slices.ContainsFunc(trips, func(t sharedTrip) bool { return t.Filtered > 0 })
	line := func(route, servers, sent, filtered, delivered, duplicated, lost string) string {
		cells := []string{route}
		if !agree {
			cells = append(cells, servers)
		}
		if cells = append(cells, sent); filters {
			cells = append(cells, filtered)
		}
		return row(append(cells, delivered, duplicated, lost)...)
	}
	header := line("Source → sink", "ClickHouse", "Sent", "Filtered", "Delivered", "Duplicated", "Lost") +
		line("---", "---", "--:", "--:", "--:", "--:", "--:")
	s := section{importance: roundTripsPart, noun: "round trip", open: header, shut: "\n"}
	fault := func(n int) string {
		if n > 0 {
			return fmt.Sprintf("🔴 **%d**", n)
		}
		return "0"
	}
	for _, t := range trips {
		duplicated := fault(t.Duplicated)
		if t.Stalled {
			duplicated = "🔴 **stalled**"
		}
		route := t.route(func(name string) string { return code(words.Cut(name, cellLimit)) })
		s.items = append(s.items, line(route, prose(words.List(t.versions)),
			strconv.Itoa(t.Sent), strconv.Itoa(t.Filtered), strconv.Itoa(t.Delivered), duplicated, fault(t.Lost)))
	}
	return &s
}

// picture draws the pipelines if it can show where, among several views, a fault lies.
func (m markdownWriter) picture() *section {
	s := &section{importance: picturePart, name: "the picture"}
	hasFault := slices.ContainsFunc(m.Edges, func(e Edge) bool { return e.Fault != "" })
	hasSeveralViews := count(m.Edges, func(e Edge) bool { return e.To.Kind == ViewNode }) > 1
	if len(m.Edges) > 0 && (m.opts.Whole || hasFault && hasSeveralViews) {
		edges := drawable(m.Edges)
		picture := codeBlock("mermaid", mermaid(edges))
		if n := len(m.Edges) - len(edges); n > 0 {
			picture += "_Not drawn: " + words.Plural(n, "more hop") + "._\n\n"
		}
		s.items = []string{picture}
	}
	return s
}

// plan shows the steps if the pull request does not spell them out: it does for migrations, and for new objects.
func (m markdownWriter) plan() fold {
	s := &section{importance: planPart, name: "the plan"}
	isPlanned := slices.ContainsFunc(m.Plan, func(step Step) bool { return step.File == "" })
	onlyCreates := !slices.ContainsFunc(m.Changes, func(c Change) bool { return c.Class != Create })
	if len(m.Plan) > 0 && (m.opts.Whole || isPlanned && !onlyCreates || m.conditions() != "") {
		s.items = []string{codeBlock("sql", script(abridged(m.Plan)))}
	}
	if m.NeedsPlan != "" {
		s.importance = neededPlanPart
	}
	if m.Verdict != Pass {
		s.open = m.conditions()
	}
	title := "Plan: " + words.Plural(len(m.Plan), "step")
	if passDependsOnIt := m.Verdict == Pass && m.NeedsPlan != ""; passDependsOnIt {
		s.open, title = "#### "+title+"\n\n", ""
	}
	return fold{title: title, sections: []*section{s}}
}

// abridged shortens a long plan. A migration's statement is in the pull request already, so its start is enough.
func abridged(steps []Step) []Step {
	if len(script(steps)) <= scriptLimit {
		return steps
	}
	steps = slices.Clone(steps)
	for i, step := range steps {
		if step.File != "" && !step.Manual {
			steps[i].SQL = words.Cut(oneLine(step.SQL), cellLimit)
		}
	}
	return steps
}

// notes say where the rehearsal differs from production. After a failure they also say how the schema was read.
func (m markdownWriter) notes() *section {
	// The rule keeps this list apart from one before it.
	s := &section{importance: remarksPart, noun: "note", open: "---\n\n", shut: "\n"}
	remarks := m.Notes
	if len(m.Servers)+len(m.Notes) > 0 && (m.opts.Whole || m.Verdict != Pass) {
		remarks = m.remarks()
	}
	for _, remark := range remarks {
		s.items = append(s.items, "- "+cmp.Or(prose(m.short(remark)), "…")+"\n")
	}
	return s
}
