package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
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
	opts Options
	// clean folds everything away: a result that needs no action is a few lines.
	clean bool
}

func writeMarkdown(w io.Writer, r *Report, opts Options) error {
	m := markdownWriter{r, opts, r.Verdict == Pass && r.Count(Error)+r.Count(Warning) == 0}
	sections, notices := m.findings()
	sections = append(sections, m.changes(), m.roundTrips(), m.picture(), m.plan(), notices, m.notes())
	_, err := io.WriteString(w, strings.TrimSuffix(fit(m.verdict(), sections, m.footer(), opts), "\n"))
	return err
}

func (m markdownWriter) short(s string) string {
	if m.opts.Limit == 0 {
		return s
	}
	return clip(Printable(s), textLimit)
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
	case m.clean && m.NeedsPlan == "":
		mark = "✅"
	case m.Verdict == Pass:
		mark = "⚠️"
	}
	headline := m.Headline()
	s := fmt.Sprintf("### %s chgate %s\n\n", mark, strings.ToLower(headline[:1])+headline[1:])
	if m.Error != "" {
		s += codeBlock("text", m.short(m.Error))
	}
	// After a failure the findings come first, and this goes with the plan.
	if m.NeedsPlan != "" && m.Verdict == Pass {
		s += paragraph(m.short(m.NeedsPlan)) + "\n\n"
	}
	return s
}

func (m markdownWriter) footer() string {
	var parts []string
	if len(m.Servers) > 0 {
		parts = append(parts, prose(m.rehearsedOn()))
	}
	if m.opts.Subject != "" {
		parts = append(parts, "Checked "+prose(m.short(m.opts.Subject))+".")
	}
	if m.opts.FullReport != "" {
		parts = append(parts, link("Full report", m.opts.FullReport))
	}
	if len(parts) == 0 {
		return ""
	}
	return "<sub>" + strings.Join(parts, " ") + "</sub>\n\n"
}

func (m markdownWriter) findings() (shown []*section, folded *section) {
	errors := &section{importance: errorsPart, noun: "error"}
	warnings := &section{importance: warningsPart, noun: "warning"}
	accepted := &section{importance: acceptedPart, noun: "accepted finding"}
	notices := &section{importance: noticesPart, noun: "notice"}
	for _, f := range m.Ranked() {
		into, mark := notices, "🔵"
		switch {
		case f.Allowed != "":
			into, mark = accepted, "☑️"
		case f.Severity == Error:
			into, mark = errors, "🔴"
		case f.Severity == Warning:
			into, mark = warnings, "🟡"
		}
		into.items = append(into.items, m.finding(mark, f))
	}
	return []*section{errors, warnings, accepted}, notices.titled(plural(len(notices.items), "notice"), true)
}

func (m markdownWriter) finding(mark string, f Finding) string {
	f = f.withParts()
	consequence, cause := m.short(f.Consequence), m.short(f.explanation())
	about := []string{string(f.Severity) + " " + code(f.Rule)}
	if f.File != "" {
		at := m.lineLink(place(f.File, f.Line), f.File, f.Line, f.InBase)
		if f.InBase {
			at += " in the base"
		}
		about = append([]string{at}, about...)
	}
	if f.Evidence != "" {
		about = append(about, string(f.Evidence))
	}
	s := fmt.Sprintf("#### %s %s\n\n%s", mark, cmp.Or(prose(consequence), code(f.Rule)), strings.Join(about, " · "))
	if cause := paragraph(cause); cause != "" {
		s += "<br>" + cause
	}
	s += "\n\n"
	if f.Allowed != "" {
		return s + "**Accepted:** " + paragraph(m.short(f.Allowed)) + "\n\n"
	}
	if fix := paragraph(m.short(joinLines(f.Remedy, f.acceptLead()))); fix != "" {
		s += "**Fix:** " + fix + "\n\n"
	}
	if f.Accept != "" {
		language := "yaml"
		if strings.HasPrefix(f.Accept, "--") {
			language = "sql"
		}
		s += codeBlock(language, m.short(f.Accept))
	}
	switch safe := script(f.FixPlan); {
	case m.opts.Limit > 0 && len(safe) > scriptLimit:
		// Half of a plan is worse than none.
		s += "A safe order of " + plural(len(f.FixPlan), "step") + " is in " + link("the full report", m.opts.FullReport) + ".\n\n"
	case safe != "":
		s += "<details><summary>A safe order: " + plural(len(f.FixPlan), "step") + "</summary>\n\n" + codeBlock("sql", safe) + "</details>\n\n"
	}
	return s
}

func (m markdownWriter) changes() *section {
	s := section{importance: changesPart, noun: "changed value", open: row("Object", "Class") + "|---|---|\n", shut: "\n"}
	var classes []string
	changes := m.changesByClass()
	var blanks []string
	if slices.ContainsFunc(changes, func(c Change) bool { return len(c.Details) > 0 }) {
		s.open, blanks = row("Object", "Class", "What", "Before", "After")+"|---|---|---|---|---|\n", []string{"", "", ""}
	}
	for i, c := range changes {
		if i == 0 || changes[i-1].Class != c.Class {
			classes = append(classes, fmt.Sprintf("%d %s", count(changes, func(o Change) bool { return o.Class == c.Class }), c.Class))
		}
		// A drop that a migration performs has its line in the head, among the plan's steps.
		inBase := c.Class == Drop && !slices.ContainsFunc(m.Plan, func(step Step) bool { return step.File == c.File })
		object := m.lineLink(clip(c.Object, cellLimit), c.File, c.Line, inBase)
		class := fmt.Sprintf("**%s**<br><sub>%s</sub>", c.Class, c.Class.Disruption())
		if len(c.Details) == 0 {
			s.items = append(s.items, row(append([]string{object, class}, blanks...)...))
		}
		for _, d := range c.Details {
			what := link(prose(clip(d.Field, cellLimit)), d.Docs)
			if d.Why != "" {
				what += "<br><sub>" + prose(m.short(d.Why)) + "</sub>"
			}
			before, after := excerpt(d.Before, d.After, cellLimit)
			s.items = append(s.items, row(object, class, what, code(before), code(after)))
			object, class = "", ""
		}
	}
	return s.titled("Changes: "+strings.Join(classes, ", "), m.clean)
}

func (m markdownWriter) roundTrips() *section {
	s := section{importance: roundTripsPart, noun: "round trip", shut: "\n",
		open: row("Source → sink", "ClickHouse", "Sent", "Delivered", "Duplicated", "Lost") + "|---|---|--:|--:|--:|--:|\n"}
	fault := func(n int) string {
		if n > 0 {
			return fmt.Sprintf("🔴 **%d**", n)
		}
		return "0"
	}
	var sound []string
	for _, t := range m.RoundTrips {
		duplicated := fault(t.Duplicated)
		if t.Stalled {
			duplicated = "🔴 **stalled**"
		}
		line := row(code(clip(t.Source, cellLimit))+" → "+code(clip(t.Sink, cellLimit)), prose(m.serverName(t.Server)),
			strconv.Itoa(t.Sent), strconv.Itoa(t.Delivered), duplicated, fault(t.Lost))
		if t.faulty() {
			s.items = append(s.items, line)
		} else {
			sound = append(sound, line)
		}
	}
	title := "Round trips"
	faults := len(s.items)
	if faults == 0 {
		title += ": no row lost or duplicated"
	}
	s.items = append(s.items, sound...)
	return s.titled(title, m.clean || faults == 0)
}

func (m markdownWriter) picture() *section {
	s := section{importance: picturePart, name: "the picture"}
	if len(m.Edges) > 0 {
		edges := drawable(m.Edges)
		picture := codeBlock("mermaid", mermaid(edges))
		if n := len(m.Edges) - len(edges); n > 0 {
			picture += "_Not drawn: " + plural(n, "more hop") + "._\n\n"
		}
		s.items = []string{picture}
	}
	if m.clean || !slices.ContainsFunc(m.Edges, func(e Edge) bool { return e.Fault != "" }) {
		return s.titled("Changed pipelines", true)
	}
	return &s
}

func (m markdownWriter) plan() *section {
	s := section{importance: planPart, name: "the plan"}
	if len(m.Plan) > 0 {
		s.items = []string{codeBlock("sql", script(m.Plan))}
	}
	if m.NeedsPlan != "" {
		s.importance = neededPlanPart
		if m.Verdict != Pass {
			s.open = paragraph(m.short(m.NeedsPlan)) + "\n\n"
		}
	}
	return s.titled("Plan: "+plural(len(m.Plan), "step"), m.NeedsPlan == "")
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
		title += ", and " + plural(len(m.Notes), "note") + " on the rehearsal"
	}
	return s.titled(title, true)
}
