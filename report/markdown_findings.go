package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/words"
)

const (
	// mostOpen findings stand before the folds, and no more than mostPerRule of them are of one rule.
	mostOpen = 5
	// In a list longer than mostInFull, only the first mostPerRule findings of a rule are given in full.
	mostInFull  = 10
	mostPerRule = 2
)

// findings gives the sections that a reviewer sees at once, and those that are folded.
func (m markdownWriter) findings() (open, folded []*section) {
	var accepted []Finding
	standing := map[Severity][]Finding{}
	for _, f := range m.Ranked() {
		switch {
		case f.Allowed != "":
			accepted = append(accepted, f)
		case f.Severity == Error || f.Severity == Warning:
			standing[f.Severity] = append(standing[f.Severity], f)
		default:
			standing[Notice] = append(standing[Notice], f)
		}
	}
	// With fail-on: warning, the warnings may be all that fails the check.
	warningsFail := m.Verdict == Fail && len(standing[Error]) == 0
	for _, group := range []struct {
		findings   []Finding
		importance importance
		mark, noun string
		leads      bool
	}{
		{standing[Error], errorsPart, "🔴", "error", true},
		{standing[Warning], warningsPart, "🟡", "warning", warningsFail},
		{accepted, acceptedPart, "☑️", "accepted finding", true},
		{standing[Notice], noticesPart, "🔵", "notice", false},
	} {
		lead, rest := section{importance: group.importance, noun: group.noun}, section{importance: group.importance,
			noun: group.noun}
		var foldedRules, briefs []string
		seen := map[string]int{}
		for _, f := range group.findings {
			seen[f.Rule]++
			isRepeat := len(group.findings) > mostInFull && seen[f.Rule] > mostPerRule
			switch {
			case isRepeat:
				briefs = append(briefs, m.brief(group.mark, f))
			case group.leads && len(lead.items) < mostOpen && seen[f.Rule] <= mostPerRule:
				lead.items = append(lead.items, m.finding(group.mark, f))
				continue
			default:
				rest.items = append(rest.items, m.finding(group.mark, f))
			}
			foldedRules = append(foldedRules, f.Rule)
		}
		rest.items = append(rest.items, briefs...)
		noun := group.noun
		if len(lead.items) > 0 {
			noun = "more " + noun
		}
		title := fmt.Sprintf("%s %s: %s", group.mark, words.Plural(len(rest.items), noun), ruleCounts(foldedRules))
		open, folded = append(open, &lead), append(folded, rest.titled(title, true))
	}
	return open, folded
}

var notInRuleName = regexp.MustCompile(`[^a-z-]`)

// ruleCounts names each rule once, as in "clients-break, not-rehearsed (2)". The names are safe in HTML.
func ruleCounts(rules []string) string {
	var names []string
	for i, rule := range rules {
		if slices.Index(rules, rule) < i {
			continue
		}
		name := notInRuleName.ReplaceAllString(rule, "")
		if n := count(rules, func(other string) bool { return other == rule }); n > 1 {
			name += fmt.Sprintf(" (%d)", n)
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

func (m markdownWriter) title(f Finding) string {
	return cmp.Or(prose(m.short(f.headline())), code(f.Rule))
}

// about gives a finding's line and its rule.
func (m markdownWriter) about(f Finding) []string {
	about := []string{string(f.Severity) + " " + code(f.Rule)}
	if f.File == "" {
		return about
	}
	at := m.lineLink(place(f.File, f.Line), f.File, f.Line, f.InBase)
	if f.InBase {
		at += " in the base"
	}
	return append([]string{at}, about...)
}

// brief is a finding in one line.
func (m markdownWriter) brief(mark string, f Finding) string {
	s := mark + " " + m.title(f) + " · " + strings.Join(m.about(f), " · ")
	if f.Allowed != "" {
		s += " · accepted: " + prose(m.short(f.Allowed))
	}
	return s + "\n\n"
}

func (m markdownWriter) finding(mark string, f Finding) string {
	about := m.about(f)
	if f.Evidence != "" {
		about = append(about, string(f.Evidence))
	}
	s := fmt.Sprintf("#### %s %s\n\n%s", mark, m.title(f), strings.Join(about, " · "))
	if explanation := paragraph(m.short(f.explanation())); explanation != "" {
		s += "<br>" + explanation
	}
	s += "\n\n"
	if f.Allowed != "" {
		return s + "**Accepted:** " + paragraph(m.short(f.Allowed)) + "\n\n"
	}
	if fix := paragraphWithCode(m.short(f.advice()), f.Paste); fix != "" {
		s += "**Fix:** " + fix + "\n\n"
	}
	if f.Accept != "" {
		language := "yaml"
		if strings.HasPrefix(f.Accept, "--") {
			language = "sql"
		}
		s += codeBlock(language, m.short(f.Accept))
	}
	return s + m.safeOrder(f.FixPlan)
}

// safeOrder shows the steps that a finding offers, once in a report.
func (m markdownWriter) safeOrder(steps []Step) string {
	sql, count := script(steps), words.Plural(len(steps), "step")
	switch {
	case sql == "":
		return ""
	case m.opts.Limit > 0 && len(sql) > scriptLimit:
		// A plan that is cut short could be pasted and run, so a long one is left out whole.
		return "A safe order of " + count + " is in " + link("the full report", m.opts.FullReport) + ".\n\n"
	case m.safeOrders.repeats(sql):
		return "The safe order is that of another finding.\n\n"
	}
	return "<details><summary>A safe order: " + count + "</summary>\n\n" + codeBlock("sql", sql) + "</details>\n\n"
}
