package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/words"
)

// String names the server truthfully: an embedded engine only takes on another version's defaults.
func (s Server) String() string {
	if s.imitates() {
		return fmt.Sprintf("%s with %s's defaults", s.release(), s.Requested)
	}
	return cmp.Or(s.release(), s.Requested)
}

// release is the version that ran, without its build number.
func (s Server) release() string {
	parts := strings.Split(s.Actual, ".")
	return strings.Join(parts[:min(3, len(parts))], ".")
}

func (s Server) imitates() bool {
	return s.Actual != "" && s.Sandbox == "embedded" && !strings.HasPrefix(s.Actual+".", s.Requested+".")
}

// Disruption says what a change of this class does to a running system.
func (c Class) Disruption() string {
	switch c {
	case Create:
		return "no disruption"
	case Metadata:
		return "in place"
	case Rewrite:
		return "rolling"
	case Replace:
		return "ingestion pauses"
	case Rebuild:
		return "table is swapped"
	case Drop:
		return "destroys"
	}
	return "unknown disruption"
}

// Count returns the number of findings of that severity that are not accepted.
func (r *Report) Count(severity Severity) int {
	return count(r.Findings, func(f Finding) bool { return f.Severity == severity && f.Allowed == "" })
}

var notInVersions = regexp.MustCompile(`[^0-9a-z., ]`)

// Headline is the result in one line. It holds no text from the schema.
func (r *Report) Headline() string {
	if r.Verdict != Pass && r.Verdict != Fail {
		return "Could not check"
	}
	var tally []string
	for _, severity := range []Severity{Error, Warning, Notice} {
		if n := r.Count(severity); n > 0 {
			tally = append(tally, words.Plural(n, string(severity)))
		}
	}
	if n := count(r.Findings, func(f Finding) bool { return f.Allowed != "" }); n > 0 {
		tally = append(tally, words.Plural(n, "accepted finding"))
	}
	found := cmp.Or(strings.Join(tally, ", "), "no findings")
	switch {
	case len(r.Upgrades) > 0:
		found += " in the whole schema on ClickHouse " + notInVersions.ReplaceAllString(strings.Join(r.Upgrades, ", "), "")
	case len(r.Changes) > 0:
		found += " in " + words.Plural(len(r.Changes), "change")
	case len(tally)+r.notRehearsed() == 0:
		found = "no schema change"
	}
	if n := r.notRehearsed(); n > 0 {
		found += fmt.Sprintf("; %d not rehearsed", n)
	} else if r.Verdict == Pass && len(r.Changes) > 0 && r.onlyApplied() {
		found += "; only applied"
	}
	switch {
	case r.Verdict == Fail && r.NeedsPlan != "":
		return "Failed: " + found + "; the plan must be run in its order"
	case r.Verdict == Fail:
		return "Failed: " + found
	case r.NeedsPlan != "":
		return "Passed only if the plan is run in its order: " + found
	}
	return "Passed: " + found
}

// rehearsedOn is a sentence that names the servers, or "" when none was started.
func (r *Report) rehearsedOn() string {
	if len(r.Servers) == 0 {
		return ""
	}
	var names, imitated []string
	for _, s := range r.Servers {
		names = append(names, s.String())
		if s.imitates() {
			imitated = append(imitated, s.Requested+"'s")
		}
	}
	where := "in containers"
	if r.Servers[0].Sandbox == "embedded" {
		where = "embedded"
	}
	if engine := r.Servers[0].release(); len(imitated) > 1 && len(imitated) == len(names) {
		names = []string{fmt.Sprintf("%s with %s defaults", engine, words.List(imitated))}
	}
	return fmt.Sprintf("Rehearsed on ClickHouse %s (%s).", strings.Join(names, " and "), where)
}

func (r *Report) serverName(requested string) string {
	for _, s := range r.Servers {
		if s.Requested == requested {
			return s.String()
		}
	}
	return requested
}

// Ranked returns the findings in the order that a reviewer needs: the heaviest first,
// position loss before its peers, and accepted ones last.
func (r *Report) Ranked() []Finding {
	rank := func(f Finding) int {
		n := 2 * slices.Index([]Severity{Error, Warning, Notice}, f.Severity)
		if !strings.HasPrefix(f.Rule, "position-") {
			n++
		}
		if f.Allowed != "" {
			n += 10
		}
		return n
	}
	return slices.SortedStableFunc(slices.Values(r.Findings), func(a, b Finding) int { return rank(a) - rank(b) })
}

// stopWriters is a sentence that names the tables whose clients must pause, or "".
func (r *Report) stopWriters() string {
	if len(r.WritersToStop) == 0 {
		return ""
	}
	return "Stop the clients that insert into " + words.List(r.WritersToStop) + " while the plan runs."
}

// change is what follows a difference's field, with each value cut to limit and written by show.
func (d Detail) change(limit int, show func(string) string) string {
	switch before, after := excerpt(d.Before, d.After, limit); {
	case before != "" && after != "":
		return ": " + show(before) + " → " + show(after)
	case after != "":
		return ": added " + show(after)
	case before != "":
		return ": removed " + show(before)
	}
	return ""
}

// remarks are the layouts and the notes, a sentence each.
func (r *Report) remarks() []string {
	var lines []string
	for _, l := range r.Layouts {
		if l.Path == "." {
			l.Path = ""
		}
		sentence := fmt.Sprintf("Read %s as %s", cmp.Or(l.Path, "the root folder"), l.Kind)
		if l.Why != "" {
			sentence += ": " + strings.TrimSuffix(l.Why, ".")
		}
		lines = append(lines, sentence+".")
	}
	return append(lines, r.Notes...)
}

// script writes steps as SQL that can be pasted into a client.
func script(steps []Step) string {
	var lines []string
	for _, step := range steps {
		var about []string
		if step.Manual {
			about = append(about, "By hand")
		}
		if step.File != "" {
			about = append(about, place(step.File, step.Line))
		}
		if step.Why != "" {
			about = append(about, step.Why)
		}
		if step.Gap != "" {
			about = append(about, "not rehearsed", step.Gap)
		}
		if len(about) > 0 {
			lines = append(lines, "-- "+oneLine(strings.Join(about, ": ")))
		}
		if step.Manual {
			lines = append(lines, step.SQL)
		} else {
			lines = append(lines, step.SQL+";")
		}
	}
	return strings.Join(lines, "\n")
}

func place(file string, line int) string {
	if line <= 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

func count[T any](items []T, match func(T) bool) int {
	n := 0
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}
