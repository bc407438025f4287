package migration

import (
	"regexp"
	"slices"
	"strings"
)

// splitLine ends a statement in the files of chmigrate, the tool of Uptrace's ClickHouse client.
// Its sibling bun spells it as bunSplitLine.
const (
	splitLine    = "--migration:split"
	bunSplitLine = "--bun:split"
)

var (
	anySplitLine     = regexp.MustCompile(`(?m)^--(?:migration|bun):split\r?$`)
	uptraceDirective = regexp.MustCompile(`^--(?:migration|bun):(.*?)\r?\n?$`)
)

var uptrace = &Tool{
	Name:   "bun",
	Ledger: []string{"ch_migrations", "ch_migration_locks"},
	UsedIn: regexp.MustCompile(`uptrace/(bun|go-clickhouse)`),
	Detect: func(folder Folder) string {
		if golangMigrate.Detect(folder) == "" {
			return ""
		}
		return detectByFile(func(f File) bool { return hasSplitLine(f.Text) }, "files hold "+splitLine)(folder)
	},
	Order: Order{file: upFile, downFile: downFile},
	Parse: parseUptrace,
	Write: writeUptrace,

	separator: uptraceSeparator,
	emptyQuery: regexp.MustCompile(`(?m)(?P<keep>\A|^--\w+:split\r?\n)(?P<comments>(?:(?:-- .*)?\r?\n)*)` +
		`--\w+:split(?:\r?\n){0,2}`),
}

func hasSplitLine(text string) bool {
	return strings.Contains(text, ":split") && anySplitLine.MatchString(text)
}

// unlessSplitByUptrace is for the tool whose files are named alike. Until a change brings
// a folder's first split line, nothing shows that the folder is not that tool's.
func unlessSplitByUptrace(parse Parser) Parser {
	return func(text string, way Direction) Section {
		if hasSplitLine(text) {
			return parseUptrace(text, way)
		}
		return parse(text, way)
	}
}

var uptraceMiscuts = miscuts{
	several: advice{
		"uptrace's tool cuts only at --migration:split, and the server takes one statement in a query",
		"Put the line --migration:split, with no spaces, between the statements",
	},
	empty: advice{
		"uptrace's tool sends this part though it holds no statement, and the server refuses an empty query",
		"Delete the spare --migration:split",
	},
}

var uptraceUnknown = advice{
	"uptrace's tool knows no directive but split, and refuses the file",
	"Write --migration:split, with nothing after it",
}

func parseUptrace(text string, way Direction) Section {
	var queries []query
	start, startLine := 0, 1
	pos, number := 0, 0
	for line := range strings.Lines(text) {
		number++
		if directive := uptraceDirective.FindStringSubmatch(line); directive != nil {
			if directive[1] != "split" {
				return refused(text, way, uptraceUnknown.at(number, unknownMark))
			}
			queries = append(queries, query{text: text[start:pos], line: startLine})
			start, startLine = pos+len(line), number+1
		}
		pos += len(line)
	}
	if start < len(text) {
		queries = append(queries, query{text: text[start:], line: startLine})
	}
	return byMarks(text, way, marksOf(uptraceDirective)).sentAs(queries, uptraceMiscuts)
}

func uptraceSeparator(h History, _ string) string {
	if slices.ContainsFunc(h.Migrations, func(m Migration) bool { return strings.Contains(m.Text, bunSplitLine) }) {
		return "\n\n" + bunSplitLine + "\n\n"
	}
	return "\n\n" + splitLine + "\n\n"
}

func writeUptrace(h History, d Draft) []File {
	apart := func(statements []string) string {
		parts := make([]string, len(statements))
		for i := range statements {
			parts[i] = strings.TrimSpace(join(statements[i : i+1]))
		}
		return strings.Join(parts, uptraceSeparator(h, "")) + "\n"
	}
	name := h.version(d.Time, 0) + "_" + strings.ToLower(d.Name) // it refuses capitals
	files := []File{{Path: name + ".up.sql", Text: apart(d.Up)}}
	if len(d.Down) > 0 {
		files = append(files, File{Path: name + ".down.sql", Text: apart(d.Down)})
	}
	return files
}
