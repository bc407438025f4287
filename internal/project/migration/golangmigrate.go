package migration

import (
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

var golangMigrateFile = regexp.MustCompile(`(?i)^(\d+)_.*\.up\.sql$`)

var golangMigrate = &Format{
	Name: "golang-migrate",
	mark: nameMark(golangMigrateFile, "files are named VERSION_NAME.up.sql"),
	file: golangMigrateFile,
	write: func(h History, d Draft) []File {
		// Its driver takes several statements in a file only with x-multi-statement=true.
		drafts := []Draft{d}
		if !slices.ContainsFunc(h.Migrations, holdsSeveral) {
			drafts = oneEach(d)
		}
		var files []File
		for n, d := range drafts {
			name := h.version(d.Time, n) + "_" + d.Name
			files = append(files, File{name + ".up.sql", forBlindSplit(join(d.Up))})
			if len(d.Down) > 0 {
				files = append(files, File{name + ".down.sql", forBlindSplit(join(d.Down))})
			}
		}
		return files
	},
}

func holdsSeveral(m Migration) bool {
	code := lex.Code(m.Text)
	end := code.Find(";")
	return end >= 0 && end < len(code)-1
}

// forBlindSplit rids comments and strings of semicolons, since x-multi-statement splits at every one.
func forBlindSplit(text string) string {
	tokens, _ := lex.Scan(text)
	var edits []lex.Edit
	for _, t := range tokens {
		switch {
		case t.Kind == lex.Comment:
			edits = append(edits, lex.Tokens{t}.Replace(strings.ReplaceAll(t.Text, ";", ",")))
		case t.Kind == lex.String && strings.Contains(t.Text, ";"):
			edits = append(edits, lex.Tokens{t}.Replace(strings.ReplaceAll(lex.Quote(t.Value()), ";", `\x3B`)))
		}
	}
	return lex.Apply(text, edits)
}
