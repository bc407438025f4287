package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"chgate/internal/words"
)

// The terminal's own palette, so that the colours suit any theme.
const (
	bold   = "1"
	faint  = "2"
	red    = "1;31"
	green  = "1;32"
	yellow = "1;33"
	cyan   = "1;36"
)

const textValueLimit = 160

type textWriter struct {
	strings.Builder
	color bool
}

// writeText ends with the findings and the verdict, since a terminal shows the end.
func writeText(w io.Writer, r *Report, opts Options) error {
	t := &textWriter{color: opts.Color}
	t.changes(r)
	if len(r.Plan) > 0 {
		t.heading("Plan")
		t.indented("  ", script(r.Plan))
	}
	t.roundTrips(r)
	if remarks := r.remarks(); len(remarks) > 0 && len(r.Servers)+len(r.Notes) > 0 {
		t.heading("Notes")
		t.indented("  ", strings.Join(remarks, "\n"))
	}
	for _, f := range r.Ranked() {
		t.finding(f)
	}
	t.fix(r)
	t.verdict(r)
	_, err := io.WriteString(w, t.String())
	return err
}

func (t *textWriter) paint(style, s string) string {
	if !t.color || s == "" {
		return s
	}
	return "\x1b[" + style + "m" + s + "\x1b[0m"
}

func (t *textWriter) gap() {
	if t.Len() > 0 {
		t.WriteByte('\n')
	}
}

func (t *textWriter) heading(title string) {
	t.gap()
	fmt.Fprintln(t, t.paint(bold, title))
}

func (t *textWriter) indented(indent, s string) {
	for line := range strings.Lines(Printable(s)) {
		fmt.Fprintln(t, strings.TrimRight(indent+line, " \n"))
	}
}

func (t *textWriter) changes(r *Report) {
	subjects := r.subjects()
	if len(subjects) > 0 {
		t.heading("Changes")
	}
	for _, s := range subjects {
		class := "not changed"
		if s.Class != "" {
			class = fmt.Sprintf("%s (%s)", s.Class, s.Class.Disruption())
		}
		fmt.Fprintf(t, "  %s: %s", t.paint(bold, oneLine(s.Object)), class)
		if s.File != "" {
			fmt.Fprint(t, "  ", t.paint(faint, oneLine(place(s.File, s.Line))))
		}
		t.WriteByte('\n')
		for _, d := range s.Details {
			t.detail(d)
		}
		if len(s.UsedBy) > 0 {
			t.indented("    ", "Used by: "+oneLine(strings.Join(s.UsedBy, ", ")))
		}
		if s.coverage == nil {
			continue
		}
		if tried := s.coverage.tried(); tried != "" {
			t.indented("    ", "Tried: "+tried)
		}
		for _, gap := range s.coverage.Gaps {
			fmt.Fprintln(t, "   ", t.paint(yellow, "Not tried:"), oneLine(gap))
		}
	}
}

func (t *textWriter) detail(d Detail) {
	if d.isQueryChange() {
		t.indented("    ", d.Field+":")
		t.indented("      ", strings.Join(d.queryDiff(), "\n"))
	} else {
		t.indented("    ", oneLine(d.Field)+d.change(textValueLimit, oneLine))
	}
	if d.Why != "" {
		fmt.Fprintln(t, "     ", t.paint(faint, oneLine(d.Why)))
	}
}

func (t *textWriter) roundTrips(r *Report) {
	var headings []string
	trips := map[string][]sharedTrip{}
	shared := r.sharedTrips()
	agree := r.serversAgree(shared)
	for _, trip := range shared {
		heading := "Round trips"
		if !agree {
			heading += " for " + oneLine(words.List(trip.versions))
		}
		if trips[heading] == nil {
			headings = append(headings, heading)
		}
		trips[heading] = append(trips[heading], trip)
	}
	for _, heading := range headings {
		t.heading(heading)
		for _, trip := range trips[heading] {
			fmt.Fprintf(t, "  %s: %s\n", trip.route(oneLine), t.counts(trip.RoundTrip))
		}
	}
}

func (t *textWriter) counts(trip RoundTrip) string {
	sent := fmt.Sprintf("%d sent", trip.Sent)
	if trip.Clients {
		sent = fmt.Sprintf("%d inserted", trip.Sent)
	}
	if trip.Filtered > 0 {
		sent += fmt.Sprintf(", %d filtered", trip.Filtered)
	}
	duplicated := t.fault(trip.Duplicated, "duplicated")
	if trip.Stalled {
		duplicated = t.paint(red, "stalled")
	}
	return fmt.Sprintf("%s, %d delivered, %s, %s", sent, trip.Delivered, duplicated, t.fault(trip.Lost, "lost"))
}

func (t *textWriter) fault(n int, what string) string {
	s := fmt.Sprintf("%d %s", n, what)
	if n > 0 {
		return t.paint(red, s)
	}
	return s
}

func (t *textWriter) finding(f Finding) {
	label, style := string(f.Severity), cyan
	switch {
	case f.Allowed != "":
		label, style = "accepted "+label, green
	case f.Severity == Error:
		style = red
	case f.Severity == Warning:
		style = yellow
	}
	t.gap()
	fmt.Fprintf(t, "%s %s %s %s\n", t.paint(bold, oneLine(cmp.Or(place(f.File, f.Line), f.Object, "chgate"))+":"),
		t.paint(style, label+":"), oneLine(f.headline()), t.paint(faint, "["+oneLine(f.Rule)+"]"))
	t.indented("  ", f.explanation())
	if f.InBase {
		t.indented("  ", "The line is in the base.")
	}
	if len(f.AlsoAt) > 0 {
		t.indented("  ", "The same at "+oneLine(words.List(f.AlsoAt))+".")
	}
	if f.Allowed != "" {
		t.indented("  ", "Accepted: "+f.Allowed)
		return
	}
	if fix := f.advice(); fix != "" {
		t.indented("  ", "Fix: "+fix)
	}
	t.indented("    ", f.Accept)
}

func (t *textWriter) fix(r *Report) {
	if r.Fix == nil {
		return
	}
	t.heading(r.fixTitle())
	t.indented("  ", strings.Join(r.Fix.Edits, "\n"))
	t.indented("  ", r.Fix.proof())
	t.indented("    ", r.Fix.shownDiff())
	t.indented("  ", "To write it, run chgate fix with the same arguments.")
}

func (t *textWriter) verdict(r *Report) {
	style := red
	switch {
	case r.Verdict == Pass && r.notRehearsed() > 0:
		style = yellow
	case r.Verdict == Pass:
		style = green
	}
	t.gap()
	fmt.Fprintln(t, t.paint(style, r.Headline()))
	t.indented("  ", r.Error)
	t.indented("  ", r.proof(true))
	t.indented("  ", r.NeedsPlan)
	t.indented("  ", r.stopWriters())
	t.indented("  ", r.rehearsedOn())
}
