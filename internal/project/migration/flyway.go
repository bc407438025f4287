package migration

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

var flyway = &Format{
	Name: "flyway",
	mark: nameMark(regexp.MustCompile(`^[VB]\d+([._]\d+)*__`), "files are named V1__name.sql"),
	file: regexp.MustCompile(`^(?:[VB](\d+(?:[._]\d+)*)|R)(?:__.*)?\.(?i:sql)$`),
	// Validation fails when an applied migration's description changes.
	recordsName: true,
	refine:      flywaySpecials,
	write: func(h History, d Draft) []File {
		name := h.version(d.Time, 0) + "__" + d.Name + ".sql"
		// Undo files need a paid edition, so only a folder that has some gets another.
		if len(d.Down) > 0 && slices.ContainsFunc(h.Names, IsDown) {
			return []File{{"V" + name, standardQuotes(join(d.Up))}, {"U" + name, standardQuotes(join(d.Down))}}
		}
		return []File{{"V" + name, wayBack(d.Down) + standardQuotes(join(d.Up))}}
	},
}

// standardQuotes writes a quote inside a string as two, since Flyway takes \' for the string's end.
func standardQuotes(text string) string {
	tokens, _ := lex.Scan(text)
	var edits []lex.Edit
	for _, t := range tokens {
		if t.Kind == lex.String && t.Text[0] == '\'' {
			body := strings.NewReplacer(`\\`, `\\`, `\'`, `''`).Replace(t.Text[1 : len(t.Text)-1])
			edits = append(edits, lex.Tokens{t}.Replace("'"+body+"'"))
		}
	}
	return lex.Apply(text, edits)
}

// SpansFolders reports whether the tool takes the files of a folder's subfolders as the same history.
func (f *Format) SpansFolders() bool { return f == flyway }

// flywaySpecials marks R files. A B file stands for the versions up to its own, and a server
// that has run those skips it, so it counts only when they are gone.
func flywaySpecials(sorted []Migration) []Migration {
	var kept []Migration
	for i, m := range sorted {
		name := path.Base(m.Path)
		if strings.HasPrefix(name, "B") {
			twin := i+1 < len(sorted) && slices.Equal(numbers(sorted[i+1].Version), numbers(m.Version))
			if len(kept) > 0 || twin {
				continue
			}
		}
		m.Repeatable = strings.HasPrefix(name, "R")
		kept = append(kept, m)
	}
	return kept
}
