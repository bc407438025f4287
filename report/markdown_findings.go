package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"chgate/internal/words"
)

const (
	// mostInFull errors are explained in plain sight, each of another rule.
	mostInFull = 2
	// mostPerRule findings of one rule are explained at all. More would say the same again.
	mostPerRule = 3
	// longestOpenDiff is the most lines of a fix that stand unfolded.
	longestOpenDiff = 40
)

// findings gives what a reviewer sees at once: the first errors in full, and a line for each other finding that is no
// notice. The explanations of those lines are for a fold.
func (m markdownWriter) findings() (open []*section, explained *section) {
	inFull := &section{importance: errorsPart, noun: "leading error"}
	errors := &section{importance: errorsPart, noun: "error"}
	warnings := &section{importance: warningsPart, noun: "warning"}
	accepted := &section{importance: acceptedPart, noun: "accepted finding"}
	explained = &section{importance: explanationsPart, noun: "explanation"}
	seen := map[string]int{}
	for _, f := range m.Ranked() {
		switch {
		case f.Allowed != "":
			accepted.items = append(accepted.items, m.brief(f))
			continue
		case f.Severity == Error && seen[f.Rule] == 0 && len(inFull.items) < mostInFull:
			inFull.items = append(inFull.items, m.finding(f))
			seen[f.Rule]++
			continue
		case f.Severity == Error:
			errors.items = append(errors.items, m.brief(f))
		case f.Severity == Warning:
			warnings.items = append(warnings.items, m.brief(f))
		default:
			continue
		}
		if seen[f.Rule]++; seen[f.Rule] <= mostPerRule || m.opts.Whole {
			explained.items = append(explained.items, m.finding(f))
		}
	}
	return []*section{inFull, errors, warnings, accepted}, explained
}

func (m markdownWriter) notices() *section {
	s := &section{importance: noticesPart, noun: "notice"}
	for _, f := range m.Ranked() {
		switch {
		case f.Severity != Notice || f.Allowed != "":
		case m.opts.Whole:
			s.items = append(s.items, m.finding(f))
		default:
			s.items = append(s.items, m.brief(f))
		}
	}
	return s
}

func mark(f Finding) string {
	switch {
	case f.Allowed != "":
		return "☑️"
	case f.Severity == Error:
		return "🔴"
	case f.Severity == Warning:
		return "🟡"
	}
	return "🔵"
}

func (m markdownWriter) title(f Finding) string {
	return mark(f) + " " + cmp.Or(prose(m.short(f.withShortPaths(f.headline()))), code(f.Rule))
}

// about gives a finding's line and its rule, and its versions unless it holds for all.
func (m markdownWriter) about(f Finding) string {
	var about []string
	if f.File != "" {
		at := m.lineLink(place(path.Base(f.File), f.Line), f.File, f.Line, f.InBase)
		if isLink := strings.HasPrefix(at, "["); !isLink || len(f.AlsoAt) > 0 {
			at = m.lineLink(place(f.File, f.Line), f.File, f.Line, f.InBase)
		}
		if f.InBase {
			at += " in the base"
		}
		if len(f.AlsoAt) > 0 {
			at += ", also " + someNames(f.otherPlaces(), mostUsers)
		}
		about = append(about, at)
	}
	about = append(about, code(f.Rule))
	if 0 < len(f.Servers) && len(f.Servers) < len(m.Servers) {
		about = append(about, "only on "+prose(words.List(f.Servers)))
	}
	return strings.Join(about, " · ")
}

// brief is a finding as its consequence alone.
func (m markdownWriter) brief(f Finding) string {
	s := m.title(f) + " <sub>" + m.about(f) + "</sub>"
	if f.Before != "" || f.After != "" {
		s += "<br>**Before:** " + code(m.short(f.Before)) + "<br>**After:** " + code(m.short(f.After))
	}
	if f.Allowed != "" {
		s += "<br>**Accepted:** " + prose(m.short(f.Allowed))
	}
	return s + "\n\n"
}

func (m markdownWriter) finding(f Finding) string {
	s := fmt.Sprintf("#### %s\n\n%s", m.title(f), m.about(f))
	if explanation := paragraph(m.short(f.withShortPaths(m.withServersInShort(f).explanation()))); explanation != "" {
		s += "<br>" + explanation
	}
	// The fix has a section of its own, which takes the place of advice.
	if f.Fixed {
		if f.Accept != "" {
			s += "<br>" + prose(f.acceptLead()) + " " + code(m.short(f.Accept))
		}
		return s + "\n\n"
	}
	s += "\n\n"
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
	return s
}

// withShortPaths is a text of the finding without what its own place says: a line of its file is only a number, and
// a file beside it has no folder.
func (f Finding) withShortPaths(text string) string {
	if f.File == "" {
		return text
	}
	text = strings.NewReplacer(" ("+place(f.File, f.Line)+")", "", "("+f.File+":", "(line ").Replace(text)
	folder, _ := path.Split(f.File)
	pieces := strings.Split(text, " ")
	for i, piece := range pieces {
		bare := strings.TrimPrefix(piece, "(")
		if name, isInside := strings.CutPrefix(bare, folder); isInside && path.Ext(name) != "" && !strings.Contains(name, "/") {
			pieces[i] = strings.TrimSuffix(piece, bare) + name
		}
	}
	return strings.Join(pieces, " ")
}

// otherPlaces is AlsoAt, with each path from the nearest folder that it shares with the finding's own.
func (f Finding) otherPlaces() []string {
	var places []string
	for _, other := range f.AlsoAt {
		if line, inSameFile := strings.CutPrefix(other, f.File+":"); inSameFile {
			other = "line " + line
		}
		for folder := range strings.SplitAfterSeq(f.File, "/") {
			rest, isShared := strings.CutPrefix(other, folder)
			if !isShared {
				break
			}
			other = rest
		}
		places = append(places, other)
	}
	return places
}

// withServersInShort leaves the servers' full names to the footer. Only measurements that differ say whose they are.
func (m markdownWriter) withServersInShort(f Finding) Finding {
	if len(m.Servers) == 0 {
		return f
	}
	f.Measurements = slices.Clone(f.Measurements)
	for i, measured := range f.Measurements {
		var versions []string
		for _, s := range m.Servers {
			if len(f.Measurements) > 1 && slices.Contains(measured.Servers, s.String()) {
				versions = append(versions, s.Requested)
			}
		}
		f.Measurements[i].Servers = versions
	}
	return f
}

// fix shows the rewritten files as a diff, with what they went through.
func (m markdownWriter) fix() *section {
	s := &section{importance: fixPart, name: "the fix, which `chgate fix` writes"}
	if m.Fix == nil {
		return s
	}
	text := "#### 🔧 " + m.fixTitle() + "\n\n"
	if edits := paragraph(m.short(strings.Join(m.Fix.Edits, "\n"))); edits != "" {
		text += edits + "\n\n"
	}
	how := "To take it, run `chgate fix`."
	if m.opts.Suggestion != "" {
		how = "To take it, commit " + link("the suggested change", m.opts.Suggestion) + " or run `chgate fix`."
	}
	text += m.Fix.proof() + " " + how + "\n\n"
	switch diff := m.Fix.shownDiff(); {
	case m.opts.Limit > 0 && len(diff) > m.opts.Limit/2:
		text += "Its diff is too long to show here: `chgate fix --dry-run` prints it.\n\n"
	case strings.Count(diff, "\n") > longestOpenDiff:
		text += folded("The diff of "+words.Plural(len(m.Fix.Files), "file"), codeBlock("diff", diff))
	default:
		text += codeBlock("diff", diff)
	}
	s.items = []string{text}
	return s
}
