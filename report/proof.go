package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/words"
)

const notRehearsedRule = "not-rehearsed"

// notRehearsed counts what has a gap: objects, and statements or files that are about no object.
func (r *Report) notRehearsed() int {
	gaps := map[string]bool{}
	for _, c := range r.Coverage {
		if len(c.Gaps) > 0 {
			gaps[c.Object] = true
		}
	}
	for _, f := range r.Findings {
		if f.Rule == notRehearsedRule {
			gaps[cmp.Or(f.Object, place(f.File, f.Line))] = true
		}
	}
	if len(gaps) > 0 {
		return len(gaps)
	}
	return count(r.Plan, func(s Step) bool { return s.Gap != "" })
}

// onlyApplied reports whether no row, message or read went through any object.
func (r *Report) onlyApplied() bool {
	return len(r.Coverage) > 0 && !slices.ContainsFunc(r.Coverage, func(c Coverage) bool { return len(c.Tried) > 0 })
}

// proof says in one line how much the rehearsal tried, or is "" for a report with no coverage.
// With countTrials it says on how many objects each trial ran. It holds no text from the schema.
func (r *Report) proof(countTrials bool) string {
	total := len(r.Coverage)
	if total == 0 {
		return ""
	}
	gaps := count(r.Coverage, func(c Coverage) bool { return len(c.Gaps) > 0 })
	full := count(r.Coverage, func(c Coverage) bool { return len(c.Gaps) == 0 && len(c.Tried) > 0 })
	shares := []string{fmt.Sprintf("Rehearsed %d of %s in full", full, words.Plural(total, "object"))}
	if gaps > 0 {
		shares = append(shares, fmt.Sprintf("%d with a gap", gaps))
	}
	if applied := total - full - gaps; applied > 0 {
		shares = append(shares, fmt.Sprintf("%d only applied", applied))
	}
	var tried, counted []string
	alike := true
	for _, trial := range allTrials {
		if n := count(r.Coverage, func(c Coverage) bool { return slices.Contains(c.Tried, trial) }); n > 0 {
			tried, counted = append(tried, trial.inWords()), append(counted, fmt.Sprintf("%s on %d", trial.inWords(), n))
			alike = alike && n == total
		}
	}
	if countTrials && !alike {
		tried = counted
	}
	if len(tried) == 0 {
		return strings.Join(shares, ", ") + ". No rows, traffic or reads were tried."
	}
	return strings.Join(shares, ", ") + ". Tried " + words.List(tried) + "."
}

func (t Trial) inWords() string {
	switch t {
	case TriedRows:
		return "stored rows"
	case TriedOtherNode:
		return "another node"
	}
	return string(t)
}

// tried lists the object's trials in words.
func (c Coverage) tried() string {
	var names []string
	for _, trial := range c.Tried {
		names = append(names, trial.inWords())
	}
	if len(names)+len(c.Gaps) == 0 {
		return "only applied"
	}
	return strings.Join(names, ", ")
}

// subject is one line of the list of changes: a changed object, or one that a step only acts on.
type subject struct {
	Change
	coverage *Coverage // nil if the report has none for it
}

var heaviestFirst = []Class{Drop, Rebuild, Replace, Rewrite, Metadata, Create}

// subjects returns the changes, the heaviest class first, and then the other objects that have coverage.
func (r *Report) subjects() []subject {
	coverage, changed := map[string]*Coverage{}, map[string]bool{}
	for i, c := range r.Coverage {
		coverage[c.Object] = &r.Coverage[i]
	}
	var subjects []subject
	for _, c := range r.Changes {
		subjects, changed[c.Object] = append(subjects, subject{c, coverage[c.Object]}), true
	}
	slices.SortStableFunc(subjects, func(a, b subject) int {
		return slices.Index(heaviestFirst, a.Class) - slices.Index(heaviestFirst, b.Class)
	})
	for _, c := range r.Coverage {
		if !changed[c.Object] {
			subjects = append(subjects, subject{Change{Object: c.Object}, coverage[c.Object]})
		}
	}
	return subjects
}
