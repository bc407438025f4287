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

type markdownWriter struct {
	*Report
	opts       Options
	safeOrders shown
}

// writeMarkdown leads with the verdict, what was proved and the errors, and folds the rest.
func writeMarkdown(w io.Writer, r *Report, opts Options) error {
	m := markdownWriter{r, opts, shown{}}
	open, folded := m.findings()
	sections := slices.Concat(open, folded, []*section{m.changes(), m.queries(), m.roundTrips(), m.picture(), m.plan(),
		m.notes()})
	_, err := io.WriteString(w, strings.TrimSuffix(fit(m.verdict(), sections, m.footer(), opts), "\n"))
	return err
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
	if proof := m.proof(); proof != "" {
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

func (m markdownWriter) roundTrips() *section {
	trips := m.sharedTrips()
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
		s.items = append(s.items, line(route, prose(words.List(t.servers)),
			strconv.Itoa(t.Sent), strconv.Itoa(t.Filtered), strconv.Itoa(t.Delivered), duplicated, fault(t.Lost)))
	}
	if faults := count(trips, sharedTrip.faulty); faults > 0 {
		return s.titled(fmt.Sprintf("Round trips: %d of %d went wrong", faults, len(trips)), true)
	}
	return s.titled("Round trips: no row lost or duplicated", true)
}

func (m markdownWriter) picture() *section {
	s := section{importance: picturePart, name: "the picture"}
	if len(m.Edges) > 0 {
		edges := drawable(m.Edges)
		picture := codeBlock("mermaid", mermaid(edges))
		if n := len(m.Edges) - len(edges); n > 0 {
			picture += "_Not drawn: " + words.Plural(n, "more hop") + "._\n\n"
		}
		s.items = []string{picture}
	}
	return s.titled("Changed pipelines", true)
}

func (m markdownWriter) plan() *section {
	s := section{importance: planPart, name: "the plan"}
	if len(m.Plan) > 0 {
		s.items = []string{codeBlock("sql", script(abridged(m.Plan)))}
	}
	if m.NeedsPlan != "" {
		s.importance = neededPlanPart
	}
	if m.Verdict != Pass {
		s.open = m.conditions()
	}
	passDependsOnIt := m.Verdict == Pass && m.NeedsPlan != ""
	return s.titled("Plan: "+words.Plural(len(m.Plan), "step"), !passDependsOnIt)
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

func (m markdownWriter) notes() *section {
	s := section{importance: remarksPart, noun: "note", shut: "\n"}
	if len(m.Servers)+len(m.Notes) > 0 {
		for _, remark := range m.remarks() {
			s.items = append(s.items, "- "+cmp.Or(prose(m.short(remark)), "…")+"\n")
		}
	}
	title := "How the schema was read"
	if len(m.Notes) > 0 {
		title += ", and " + words.Plural(len(m.Notes), "note") + " on the rehearsal"
	}
	return s.titled(title, true)
}
