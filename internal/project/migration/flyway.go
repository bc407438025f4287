package migration

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

var flywayFile = regexp.MustCompile(`^(?:[VB](\d+(?:[._]\d+)*)|R)(?:__.*)?\.(?i:sql)$`)

var flyway = &Tool{
	Name:   "flyway",
	Ledger: []string{"flyway_schema_history"},
	UsedIn: regexp.MustCompile(`(?i)flyway`),
	Detect: detectByName(regexp.MustCompile(`^[VB]\d+([._]\d+)*__`), "files are named V1__name.sql"),
	Order: Order{
		file:     flywayFile,
		downFile: regexp.MustCompile(`^U(\d+(?:[._]\d+)*)__`),
		callback: regexp.MustCompile(`^(before|after)(Each)?Migrate`),
		// Validation fails when an applied migration's description changes.
		recordsName:  true,
		SpansFolders: true,
		refine:       refineFlyway,
	},
	Parse:  parseFlyway,
	Verify: flywayChecksums.verify,
	Gaps:   placeholdersInComments,
	Write:  writeFlyway,

	escape: standardQuotes,
}

func isFlywayBaseline(m Migration) bool { return strings.HasPrefix(path.Base(m.Path), "B") }

// refineFlyway marks R files. A B file stands for the versions up to its own, and a server
// that has run those skips it, so it counts only when they are gone.
func refineFlyway(_ Folder, sorted []Migration) []Migration {
	var kept []Migration
	for i, m := range sorted {
		nextHasItsVersion := i+1 < len(sorted) && compareVersions(sorted[i+1].Version, m.Version) == 0
		if isFlywayBaseline(m) && (len(kept) > 0 || nextHasItsVersion) {
			continue
		}
		m.Repeatable = strings.HasPrefix(path.Base(m.Path), "R")
		kept = append(kept, m)
	}
	return kept
}

const (
	flywayLimits = `it knows neither \' in a string, nor backticks, heredocs, or comments that start with # or //`
	flywayFix    = "Write a quote in a string as '', put names in double quotes, and start comments with --"
)

var flywayMiscuts = miscuts{
	several: advice{
		"Flyway misses the end of the statement before this one, and sends both as one query: " + flywayLimits,
		flywayFix,
	},
	short: advice{"Flyway cuts the statement at this semicolon: " + flywayLimits, flywayFix},
	empty: advice{"Flyway sends this comment as a query, which the server refuses: " + flywayLimits, flywayFix},
}

// parseFlyway reads standard SQL, since Flyway has no parser of its own for ClickHouse.
func parseFlyway(text string, way Direction) Section {
	section := unmarked(text, way)
	standard := dialect{quotes: `'"`, lineComments: true, brackets: true, skipsEmpty: true}
	return section.sentAs(standard.cut(strings.TrimPrefix(section.Text, byteOrderMark), ";"), flywayMiscuts)
}

var flywayChecksums = checksums{
	// Flyway sums the lines without their ends.
	covered: func(m Migration) string { return strings.ReplaceAll(m.Text, "\n", "") },
	edited: advice{
		"Flyway keeps a checksum of each file that it has run, with its comments and spacing",
		"Restore the file, and make any change in a new migration. Otherwise each server needs flyway repair first",
	},
	waives: func(was, is Migration) bool { return isFlywayBaseline(is) && !isFlywayBaseline(was) },
	misses: func(was Migration, head History) bool {
		// By default Flyway passes over an applied version that is later than all its files.
		isPastTheLast := compareVersions(was.Version, head.last().Version) > 0
		replacesIt := func(m Migration) bool { return isFlywayBaseline(m) && compareVersions(was.Version, m.Version) <= 0 }
		return was.Repeatable || !isPastTheLast && !slices.ContainsFunc(head.Migrations, replacesIt)
	},
	removed: advice{
		"Flyway requires a file for each migration that it has run",
		"Restore the file. Otherwise each server needs flyway repair first, or ignoreMigrationPatterns=*:missing",
	},
}

var flywayPlaceholder = regexp.MustCompile(`\$\{[\w.-]+\}`)

// placeholdersInComments finds a ${NAME} that only a comment holds. Flyway needs a value for it all the same.
func placeholdersInComments(h History, m Migration) []Gap {
	tokens, _ := lex.Scan(m.Text) // a file that does not scan has a fault of its own
	for _, t := range tokens {
		if t.Kind != lex.Comment {
			continue
		}
		for _, at := range flywayPlaceholder.FindAllStringIndex(t.Text, -1) {
			name := t.Text[at[0]:at[1]]
			if strings.Contains(lex.Code(m.Text).String(), name) {
				continue
			}
			usesIt := func(other Migration) bool { return other.Path != m.Path && strings.Contains(other.Text, name) }
			if !slices.ContainsFunc(h.Migrations, usesIt) {
				return []Gap{{
					File: m.Path, Line: lex.LineAt(m.Text, t.Pos+at[0]),
					Consequence: fmt.Sprintf("whether Flyway has a value for %s was not checked", name),
					Cause:       "Flyway refuses a file with a placeholder that has no value, even in a comment.",
					Fix:         "Take the $ out of the comment.",
				}}
			}
		}
	}
	return nil
}

func writeFlyway(h History, d Draft) []File {
	name := h.version(d.Time, 0) + "__" + d.Name + ".sql"
	up := standardQuotes(join(d.Up))
	// Undo files need a paid edition, so only a folder that has some gets another.
	if len(d.Down) > 0 && slices.ContainsFunc(h.names, IsDown) {
		return []File{{Path: "V" + name, Text: up}, {Path: "U" + name, Text: standardQuotes(join(d.Down))}}
	}
	return []File{{Path: "V" + name, Text: wayBack(d.Down) + up}}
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
