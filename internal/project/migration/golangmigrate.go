package migration

import (
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// The direction in a name must be in lower case: the tool passes over 1_a.UP.sql.
var (
	upFile   = regexp.MustCompile(`^(\d+)_.*\.up\.(?i:sql)$`)
	downFile = regexp.MustCompile(`^(\d+)_`)
)

var golangMigrate = &Tool{
	Name:           "golang-migrate",
	Ledger:         []string{"schema_migrations"},
	UsedIn:         regexp.MustCompile(`golang-migrate|migrate/migrate|\bmigrate\s+-+(path|source|database)\b`),
	Detect:         detectByName(upFile, "files are named VERSION_NAME.up.sql"),
	Order:          Order{file: upFile, downFile: downFile, KeepsOnlyLatest: true},
	Parse:          unlessSplitByUptrace(parseAtEverySemicolon),
	ParseOtherwise: unlessSplitByUptrace(parseAsOneQuery),
	Write:          writeGolangMigrate,

	takesOne: lacksMultiStatement,
	escape:   withoutInnerSemicolons,
}

var golangMigrateEmpty = advice{
	"golang-migrate sends what is here as a query of its own, and the server refuses one that holds no statement",
	"Move the comment above the last statement, or delete the spare semicolon; " +
		"a file with nothing to do needs a statement such as SELECT 1",
}

// parseAsOneQuery is the driver's default.
func parseAsOneQuery(text string, way Direction) Section {
	return unmarked(text, way).sentAs([]query{{text: text, line: 1}}, miscuts{
		several: advice{
			"golang-migrate sends the file as one query, and the server takes one statement in a query. " +
				"x-multi-statement=true would cut it, but could not run the earlier files",
			"Give each statement a file of its own",
		},
		empty: golangMigrateEmpty,
	})
}

// parseAtEverySemicolon is the driver with x-multi-statement=true, which a file of several statements needs.
func parseAtEverySemicolon(text string, way Direction) Section {
	var queries []query
	line := 1
	for piece := range strings.SplitAfterSeq(text, ";") {
		if strings.TrimSpace(piece) != "" {
			queries = append(queries, query{text: piece, line: line, atSemicolon: strings.HasSuffix(piece, ";")})
		}
		line += strings.Count(piece, "\n")
	}
	return unmarked(text, way).sentAs(queries, miscuts{
		short: advice{
			"golang-migrate needs x-multi-statement=true for files of several statements, and then cuts at every semicolon, " +
				"also at the one in this comment or string. The server refuses the pieces",
			`Take the semicolon out of the comment; in a string, write it as \x3B`,
		},
		empty: golangMigrateEmpty,
	})
}

// writeGolangMigrate puts several statements in a file only where the history shows that x-multi-statement is on.
func writeGolangMigrate(h History, d Draft) []File {
	drafts := []Draft{d}
	if lacksMultiStatement(h) {
		drafts = oneEach(d)
	}
	var files []File
	for n, d := range drafts {
		name := h.version(d.Time, n) + "_" + d.Name
		files = append(files, File{Path: name + ".up.sql", Text: withoutInnerSemicolons(join(d.Up))})
		if len(d.Down) > 0 {
			files = append(files, File{Path: name + ".down.sql", Text: withoutInnerSemicolons(join(d.Down))})
		}
	}
	return files
}

func lacksMultiStatement(h History) bool { return !slices.ContainsFunc(h.Migrations, holdsSeveral) }

func holdsSeveral(m Migration) bool {
	code := lex.Code(m.Text)
	end := code.Find(";")
	return end >= 0 && end < len(code)-1
}

// withoutInnerSemicolons rids comments and strings of semicolons, since x-multi-statement splits at every one.
func withoutInnerSemicolons(text string) string {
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
