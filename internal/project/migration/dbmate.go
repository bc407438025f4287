package migration

import (
	"regexp"
	"slices"
	"strings"
)

var dbmate = &Tool{
	Name:     "dbmate",
	Ledger:   []string{"schema_migrations"},
	UsedIn:   regexp.MustCompile(`\bdbmate\b`),
	StrictIn: regexp.MustCompile(`(?m)^[^#\n]*(DBMATE_STRICT\W+(true|1)\b|\bdbmate\b.*--strict)`),
	Detect:   detectByText(regexp.MustCompile(`(?m)^\s*--\s*migrate:up\b`), "migrate:up", "files hold -- migrate:up"),
	Order: Order{
		file: regexp.MustCompile(`(?i)^(\d+).*\.sql$`), byName: true, FillsGaps: true,
		dumpMark: "-- Dbmate schema migrations",
	},
	Parse: parseDbmate,
	Write: writeDbmate,

	// Only its later versions take several sections in a file, so the history has to show that this one does.
	takesOne: func(h History) bool {
		return !slices.ContainsFunc(h.Migrations, func(m Migration) bool { return len(m.Section(Up).Parts) > 1 })
	},
	separator: func(h History, _ string) string {
		options := dbmateOptions(h)
		return "\n\n-- migrate:down" + options + "\n" + nothing + ";\n\n-- migrate:up" + options + "\n"
	},
}

var dbmateMark = marksOf(regexp.MustCompile(`^--\s*migrate:(up|down)(\s|$)`))

var dbmateMiscuts = miscuts{
	several: advice{
		"dbmate sends a section as one query, and the server takes one statement in a query",
		"Give each statement a file of its own, or its own pair of -- migrate:up and -- migrate:down",
	},
	empty: advice{
		"dbmate sends this section though it holds no statement, and the server refuses an empty query",
		"Put a statement in it, such as SELECT 1, or delete the file",
	},
}

var (
	dbmateNoUp = advice{
		"dbmate takes only -- comments before -- migrate:up, and refuses a file without that line",
		"Start the file with -- migrate:up, in lower case and with no indent",
	}
	dbmateOrderMark = advice{
		"dbmate does not skip the byte order mark that starts the file, and refuses its first line",
		"Save the file as UTF-8 without a byte order mark",
	}
	dbmateNoDown = advice{
		"dbmate refuses a file in which no -- migrate:down follows a -- migrate:up",
		"Add the line -- migrate:down after the statement; its section may be empty",
	}
	dbmateSecondDown = advice{
		"dbmate refuses a second -- migrate:down for one -- migrate:up",
		"Delete this line, or put a -- migrate:up section before it",
	}
)

// parseDbmate sends each section, from its mark to the next, as one query.
func parseDbmate(text string, way Direction) Section {
	if fault := checkDbmateMarks(text); fault != nil {
		return refused(text, way, fault)
	}
	section := byMarks(text, way, dbmateMark)
	lines := strings.SplitAfter(text, "\n")
	var queries []query
	for _, part := range section.Parts {
		markLine := part.First - 1
		queries = append(queries, query{text: strings.Join(lines[markLine-1:part.End-1], ""), line: markLine})
	}
	return section.sentAs(queries, dbmateMiscuts)
}

// checkDbmateMarks requires pairs of an up and a down mark, with only comments before the first.
func checkDbmateMarks(text string) *Fault {
	if strings.HasPrefix(text, byteOrderMark) {
		return dbmateOrderMark.at(1, notText)
	}
	last, lastLine, number := noMark, 0, 0
	for line := range strings.Lines(text) {
		number++
		code := strings.TrimSpace(line)
		isComment := code == "" || strings.HasPrefix(code, "--")
		switch mark := dbmateMark(line); {
		case last == noMark && !isComment:
			return dbmateNoUp.at(number, missingMark)
		case mark == startsUp && last == startsUp:
			return dbmateNoDown.at(lastLine, missingDownMark)
		case mark == startsDown && last == noMark:
			return dbmateNoUp.at(number, missingMark)
		case mark == startsDown && last == startsDown:
			return dbmateSecondDown.at(number, misplacedMark)
		case mark != noMark:
			last, lastLine = mark, number
		}
	}
	switch last {
	case noMark:
		return dbmateNoUp.at(1, missingMark)
	case startsUp:
		return dbmateNoDown.at(lastLine, missingDownMark)
	}
	return nil
}

// dbmateOptions are those that the history's last file has after its marks.
func dbmateOptions(h History) string {
	if strings.Contains(h.last().Text, "migrate:up transaction:false") {
		return " transaction:false"
	}
	return ""
}

// writeDbmate gives each statement a file, since a section is one query.
func writeDbmate(h History, d Draft) []File {
	options := dbmateOptions(h)
	var files []File
	for n, d := range oneEach(d) {
		text := "-- migrate:up" + options + "\n" + join(d.Up) + "\n-- migrate:down" + options + "\n" + join(d.Down)
		files = append(files, File{Path: h.version(d.Time, n) + "_" + d.Name + ".sql", Text: text})
	}
	return files
}
