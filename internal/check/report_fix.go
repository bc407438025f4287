package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
	"chgate/internal/sql/secret"
	"chgate/report"
)

// report marks the findings that the best candidate removes, and gives the others their reasons.
func (s *search) report(r *report.Report) {
	fixed := &report.Fix{}
	for i, f := range r.Findings {
		key := newFaultKey(f.Rule, f.Object)
		switch wasFault := s.original.has(key) && f.Severity != report.Notice && f.Allowed == ""; {
		case wasFault && !s.best.removes(s.original, key):
			r.Findings[i].NoFix = s.reasons[key]
		case wasFault:
			f.Fixed = true
			r.Findings[i], fixed.Solves = f.Composed(), union(fixed.Solves, []string{f.Rule})
		}
	}
	if len(fixed.Solves) == 0 {
		return
	}
	for _, path := range slices.Sorted(maps.Keys(s.best.files)) {
		fixed.Files = append(fixed.Files, s.best.files[path])
	}
	for _, repair := range s.best.repairs {
		fixed.Edits = union(fixed.Edits, repair.Says)
	}
	for _, f := range s.best.newFaults(s.original) {
		warning := fmt.Sprintf("%s must not run twice, and its tool leaves no room for a guard [%s].", f.File, f.Rule.Name)
		fixed.Edits = union(fixed.Edits, []string{warning})
	}
	for _, rehearsal := range s.best.rehearsals {
		fixed.Servers = append(fixed.Servers, rehearsal.Server.Requested)
		fixed.RoundTrips = append(fixed.RoundTrips, rehearsal.roundTrips()...)
		for _, covered := range rehearsal.coverage(rehearsal.changes()) {
			fixed.Tried |= report.TrialsOf(covered.Tried...)
		}
	}
	r.Fix = fixed
}

// joinFixes adds another variant's fix. Two that write one file in two ways were each proved without the other, so the
// second is then taken out of its report.
func joinFixes(first *report.Fix, other *report.Report) *report.Fix {
	if first == nil || other.Fix == nil {
		return cmp.Or(first, other.Fix)
	}
	if disagree(first, other.Fix) {
		for i := range other.Findings {
			other.Findings[i].Fixed = false
		}
		return first
	}
	a, b := *first, other.Fix
	a.Solves, a.Files, a.Edits = union(a.Solves, b.Solves), union(a.Files, b.Files), union(a.Edits, b.Edits)
	a.Tried |= b.Tried
	return &a
}

func disagree(a, b *report.Fix) bool {
	return slices.ContainsFunc(a.Files, func(file report.FixedFile) bool {
		return slices.ContainsFunc(b.Files, func(other report.FixedFile) bool { return other.Path == file.Path && other != file })
	})
}

// maskFix hides the secrets in a fix's files, and gives the files as they were.
func maskFix(fix *report.Fix, mask *secret.Mask) []report.FixedFile {
	files := slices.Clone(fix.Files)
	for i, file := range files {
		fix.Files[i].Text, fix.Files[i].Before = mask.Text(hideInFile(file.Text)), mask.Text(hideInFile(file.Before))
	}
	fix.Masked = !slices.Equal(files, fix.Files)
	return files
}

// hideInFile hides what is private in a file's statements, and in its comments, which may hold old statements.
func hideInFile(text string) string {
	tokens, _ := lex.Scan(text)
	var edits []lex.Edit
	for i, t := range tokens {
		if body := strings.TrimLeft(t.Text, "-/*#"); t.Kind == lex.Comment {
			edits = append(edits, tokens[i:i+1].Replace(t.Text[:len(t.Text)-len(body)]+secret.HideInText(secret.Hide(body))))
		}
	}
	return secret.Hide(lex.Apply(text, edits))
}
