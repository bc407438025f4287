package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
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
	if len(r.Changes) > 0 {
		t.heading("Changes")
	}
	for _, c := range r.changesByClass() {
		fmt.Fprintf(t, "  %s: %s (%s)", t.paint(bold, oneLine(c.Object)), c.Class, c.Class.Disruption())
		if c.File != "" {
			fmt.Fprint(t, "  ", t.paint(faint, oneLine(place(c.File, c.Line))))
		}
		t.WriteByte('\n')
		for _, d := range c.Details {
			fmt.Fprint(t, "    ", oneLine(d.Field))
			switch before, after := excerpt(d.Before, d.After, textValueLimit); {
			case before != "" && after != "":
				fmt.Fprintf(t, ": %s → %s", before, after)
			case after != "":
				fmt.Fprintf(t, ": added %s", after)
			case before != "":
				fmt.Fprintf(t, ": removed %s", before)
			}
			t.WriteByte('\n')
			if d.Why != "" {
				fmt.Fprintln(t, "     ", t.paint(faint, oneLine(d.Why)))
			}
		}
	}
}

func (t *textWriter) roundTrips(r *Report) {
	var servers []string
	trips := map[string][]RoundTrip{}
	for _, trip := range r.RoundTrips {
		if trips[trip.Server] == nil {
			servers = append(servers, trip.Server)
		}
		trips[trip.Server] = append(trips[trip.Server], trip)
	}
	for _, server := range servers {
		t.heading("Round trips on " + oneLine(r.serverName(server)))
		for _, trip := range trips[server] {
			duplicated := t.fault(trip.Duplicated, "duplicated")
			if trip.Stalled {
				duplicated = t.paint(red, "stalled")
			}
			fmt.Fprintf(t, "  %s → %s: %d sent, %d delivered, %s, %s\n",
				oneLine(trip.Source), oneLine(trip.Sink), trip.Sent, trip.Delivered, duplicated, t.fault(trip.Lost, "lost"))
		}
	}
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
	f = f.withParts()
	t.gap()
	fmt.Fprintf(t, "%s %s %s %s\n", t.paint(bold, oneLine(cmp.Or(place(f.File, f.Line), f.Object, "chgate"))+":"),
		t.paint(style, label+":"), oneLine(f.Consequence), t.paint(faint, "["+oneLine(f.Rule)+"]"))
	t.indented("  ", f.explanation())
	if f.InBase {
		t.indented("  ", "The line is in the base.")
	}
	if f.Allowed != "" {
		t.indented("  ", "Accepted: "+f.Allowed)
		return
	}
	if fix := joinLines(f.Remedy, f.acceptLead()); fix != "" {
		t.indented("  ", "Fix: "+fix)
	}
	t.indented("    ", f.Accept)
	if len(f.FixPlan) > 0 {
		t.indented("  ", "A safe order:")
		t.indented("    ", script(f.FixPlan))
	}
}

func (t *textWriter) verdict(r *Report) {
	style := red
	if r.Verdict == Pass {
		style = green
	}
	t.gap()
	fmt.Fprintln(t, t.paint(style, r.Headline()))
	t.indented("  ", r.Error)
	t.indented("  ", r.NeedsPlan)
	t.indented("  ", r.rehearsedOn())
}
