package migration

import (
	"regexp"
	"strings"
)

const chkitHeader = "-- chkit-migration-format"

var chkit = &Tool{
	Name:   "chkit",
	Ledger: []string{"_chkit_migrations"},
	UsedIn: regexp.MustCompile(`\bchkit\b`),
	Detect: detectByText(regexp.MustCompile(`(?m)^\s*--\s*chkit-migration-format:`), "chkit-", "files hold "+chkitHeader),
	Order:  Order{file: regexp.MustCompile(`(?i)^(\d*).*\.sql$`), byName: true, recordsName: true},
	Parse:  parseChkit,
	Verify: checksums{
		covered: Migration.AsSaved,
		edited:  advice{"chkit keeps a checksum of each file that it has run, with its comments and spacing", restoreTheFile},
	}.verify,
	Write: func(h History, d Draft) []File {
		text := chkitHeader + ": v1\n\n" + wayBack(d.Down) + join(d.Up)
		return []File{{Path: h.version(d.Time, 0) + "_" + d.Name + ".sql", Text: text}}
	},
}

const (
	chkitLimits = "it knows a -- comment only where that starts a line"
	chkitFix    = "Give the comment a line of its own, and start it with --"
)

var chkitMiscuts = miscuts{
	several: advice{
		"chkit takes a quote in a comment for the start of a string, and sends two statements as one query: " + chkitLimits,
		chkitFix,
	},
	short: advice{"chkit cuts the statement at this semicolon: " + chkitLimits, chkitFix},
	empty: advice{"chkit sends this comment as a query, which the server refuses: " + chkitLimits, chkitFix},
}

func parseChkit(text string, way Direction) Section {
	section := unmarked(text, way)
	var code strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(section.Text, byteOrderMark)) {
		if strings.HasPrefix(strings.TrimSpace(line), "--") {
			line = "\n"
		}
		code.WriteString(line)
	}
	return section.sentAs(dialect{quotes: "'\"`", escapable: `'"`}.cut(code.String(), ";"), chkitMiscuts)
}
