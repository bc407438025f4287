package migration

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	liquibaseHeader = regexp.MustCompile(`(?i)^\s*--\s*liquibase\s*formatted`)
	changesetLine   = regexp.MustCompile(`(?i)^\s*--\s*changeset\s+("[^"]+"|[^:]+):\s*("[^"]+"|\S+)(.*)`)
	changesetWord   = regexp.MustCompile(`(?i)^\s*--\s*changeset`)
	propertyLine    = regexp.MustCompile(`(?i)^\s*--\s*property\s+(.*)`)
	rollbackLine    = regexp.MustCompile(`(?i)^\s*--\s*rollback (.*)`)
	rollbackBlock   = regexp.MustCompile(`(?i)^\s*/\*\s*liquibase\s*rollback\s*$`)
	// noRollback also takes a pointer to another changeset, which is not followed.
	noRollback       = regexp.MustCompile(`(?i)^\s*(not required|empty)\b|changesetId:`)
	ignoreLines      = regexp.MustCompile(`(?i)^--\s*ignoreLines:(\w+)`)
	preconditionLine = regexp.MustCompile(`(?im)^[ \t]*--\s*precondition-`)
	validChecksum    = regexp.MustCompile(`(?im)^[ \t]*--\s*validCheckSum:? +(\S+)`)
	// notSQL are the other lines that Liquibase takes out of a changeset.
	notSQL    = regexp.MustCompile(`(?i)^\s*--\s*(comment:? |validCheckSum|precondition|property\s|ignoreLines:)`)
	attribute = regexp.MustCompile(`(\w+):("[^"]*"|\S*)`)
)

var liquibase = &Tool{
	Name:   "liquibase",
	Ledger: []string{"DATABASECHANGELOG", "DATABASECHANGELOGLOCK"},
	UsedIn: regexp.MustCompile(`(?i)liquibase`),
	Detect: detectByFile(
		func(f File) bool { return liquibaseHeader.MatchString(f.Text) }, "files start with --liquibase formatted sql"),
	Order: Order{
		file:        regexp.MustCompile(`(?i)^(?:v?(\d+(?:[._-]\d+)*))?.*$`),
		recordsName: true,
		ByChangeset: true,
		refine:      changesetsInOrder,
	},
	Parse:  parseChangeset,
	Verify: liquibaseChecksums.verify,
	Gaps:   changesetConditions,
	Write:  writeChangeset,
}

// Changeset is what sets a part of a Liquibase file apart from a whole file.
type Changeset struct {
	// ID is author:id, and Line is that of the --changeset comment.
	ID   string
	Line int
	// repeat counts the earlier changesets of the file that have the same ID.
	repeat int
	// logicalPath is the name that a server records in the place of the file's.
	logicalPath string
	// properties are the values that the file gives its own variables.
	properties map[string]string
	// isLeftOut is set if the changelog names other files of the folder one by one, and not this one.
	isLeftOut bool
}

var changelogName = regexp.MustCompile(`(?i)(changelog|master)[^/]*\.(xml|ya?ml|json)$`)

// changesetsInOrder takes the files as a changelog in the folder, or just above it, names them.
// Those that it does not name come last, by name, as with includeAll.
func changesetsInOrder(folder Folder, files []Migration) []Migration {
	var changelog strings.Builder
	above := path.Dir(folder.Path)
	for _, file := range folder.Tree.Under(above) {
		if dir := path.Dir(file); (dir == folder.Path || dir == above) && changelogName.MatchString(file) {
			changelog.WriteString(folder.read(file))
		}
	}
	words := strings.FieldsFunc(changelog.String(), func(c rune) bool { return strings.ContainsRune("/\"' \r\n,{}", c) })
	// Ranks are negative, so that a file with none sorts last.
	rank := map[string]int{}
	for i, word := range slices.Backward(words) {
		rank[word] = i - len(words)
	}
	rankOf := func(m Migration) int { return rank[path.Base(m.Path)] }
	slices.SortStableFunc(files, func(a, b Migration) int { return rankOf(a) - rankOf(b) })
	namesEach := len(files) > 0 && rankOf(files[0]) < 0 && !strings.Contains(changelog.String(), "includeAll")
	var all []Migration
	for _, file := range files {
		file.isLeftOut = namesEach && rankOf(file) == 0
		all = append(all, changesets(file)...)
	}
	return all
}

// changesets cuts a file up. Each part's Text runs from its --changeset line to the next.
// A file that is not formatted is one changeset, as it is to Liquibase.
func changesets(file Migration) []Migration {
	if !liquibaseHeader.MatchString(file.Text) {
		return []Migration{file}
	}
	lines := withoutIgnoredLines(slices.Collect(strings.Lines(file.Text)))
	header, _, _ := strings.Cut(strings.TrimSpace(file.Text), "\n")
	properties := map[string]string{}
	var starts []int
	for i, line := range lines {
		if changesetLine.MatchString(line) {
			starts = append(starts, i)
		} else if match := propertyLine.FindStringSubmatch(line); match != nil {
			p := attributes(match[1])
			properties[p["name"]] = cmp.Or(properties[p["name"]], p["value"]) // the first one holds
		}
	}
	var all []Migration
	seen := map[string]int{}
	for i, start := range starts {
		end := len(lines)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		match := changesetLine.FindStringSubmatch(lines[start])
		options := attributes(match[3])
		if strings.EqualFold(options["ignore"], "true") || !runsOnClickHouse(options["dbms"]) {
			continue
		}
		m := file
		m.Text = strings.Join(lines[start:end], "")
		m.Repeatable = strings.EqualFold(options["runonchange"], "true") || strings.EqualFold(options["runalways"], "true")
		m.ID, m.Line, m.properties = match[1]+":"+match[2], start+1, properties
		m.logicalPath = cmp.Or(options["logicalfilepath"], attributes(header)["logicalfilepath"])
		m.repeat = seen[m.ID]
		seen[m.ID]++
		all = append(all, m)
	}
	return all
}

// attributes reads name:value pairs. The names are in lower case.
func attributes(text string) map[string]string {
	found := map[string]string{}
	for _, match := range attribute.FindAllStringSubmatch(text, -1) {
		found[strings.ToLower(match[1])] = strings.Trim(match[2], `"`)
	}
	return found
}

func runsOnClickHouse(dbms string) bool {
	names := strings.Split(strings.ToLower(dbms), ",")
	if slices.Contains(names, "!clickhouse") {
		return false
	}
	onlyExcludes := !slices.ContainsFunc(names, func(name string) bool { return name != "" && name[0] != '!' })
	return onlyExcludes || slices.Contains(names, "clickhouse") || slices.Contains(names, "all")
}

// withoutIgnoredLines blanks what --ignoreLines covers: a number of lines, or those from start to end.
func withoutIgnoredLines(lines []string) []string {
	left := 0
	for i, line := range lines {
		switch match := ignoreLines.FindStringSubmatch(line); {
		case match == nil && left > 0:
			lines[i], left = "\n", left-1
		case match == nil:
		case match[1] == "start":
			left = len(lines)
		default:
			left, _ = strconv.Atoi(match[1]) // zero for "end"
		}
	}
	return lines
}

// changesetOptions reads the line that opens a changeset. It gives nil for a file that is not formatted.
func changesetOptions(text string) map[string]string {
	first, _, _ := strings.Cut(text, "\n")
	if match := changesetLine.FindStringSubmatch(first); match != nil {
		return attributes(match[3])
	}
	return nil
}

// changesetSQL keeps the lines of a changeset that Liquibase takes for its SQL, or for its rollback.
func changesetSQL(text string, way Direction) Section {
	section := Section{Indent: map[int]int{}}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	kept := make([]string, len(lines))
	keep := func(i int, belongsTo Direction, sql string) {
		if belongsTo == way {
			kept[i] = sql
			section.include(i + 1)
		}
	}
	inBlock := false
	for i, line := range lines {
		switch rollback := rollbackLine.FindStringSubmatch(line); {
		case i == 0:
		case inBlock:
			sql, closes := strings.CutSuffix(strings.TrimRight(line, " \t"), "*/")
			keep(i, Down, sql)
			inBlock = !closes
		case rollbackBlock.MatchString(line):
			inBlock = true
		case rollback == nil && !notSQL.MatchString(line):
			keep(i, Up, line)
		case rollback != nil && !noRollback.MatchString(rollback[1]):
			keep(i, Down, rollback[1])
			section.Indent[i+1] = len(line) - len(rollback[1])
		}
	}
	section.Text = strings.Join(kept, "\n")
	return section
}

var liquibaseMiscuts = miscuts{
	several: advice{
		"Liquibase sends this statement and the one before it as one query, and the server takes one statement in a query",
		"Take splitStatements:false or endDelimiter off the changeset, or give each statement a changeset of its own",
	},
	short: advice{
		"Liquibase cuts the statement at this semicolon: it knows neither heredocs nor comments that start with # or //",
		"Give the statement a changeset of its own, with splitStatements:false",
	},
	empty: advice{"Liquibase sends this comment as a query, which the server refuses", "Start the comment with --"},
}

var (
	liquibaseUnnamed = advice{
		"Liquibase refuses the file, since a comment that starts with changeset must name an author and an id",
		"Write --changeset AUTHOR:ID",
	}
	liquibaseNoSQL   = advice{"Liquibase refuses a changeset that holds no SQL", "Put a statement in it, or delete it"}
	liquibaseDialect = dialect{quotes: "'\"`", escapable: `'`, lineComments: true, skipsEmpty: true}
)

// parseChangeset reads one changeset, from its --changeset line on, or a whole file that is not formatted.
func parseChangeset(text string, way Direction) Section {
	options := changesetOptions(text)
	if options == nil {
		section := unmarked(text, way)
		return section.sentAs(liquibaseDialect.cut(strings.TrimPrefix(section.Text, byteOrderMark), ";"), liquibaseMiscuts)
	}
	splits, delimiter := options["splitstatements"], options["enddelimiter"]
	if way == Down {
		splits, delimiter = options["rollbacksplitstatements"], options["rollbackenddelimiter"]
	}
	section := changesetSQL(text, way)
	sql := section.Text
	section.Text = withSemicolons(sql, delimiter)
	unnamed := slices.IndexFunc(strings.Split(sql, "\n"), changesetWord.MatchString)
	switch {
	case unnamed >= 0:
		section.refusal = liquibaseUnnamed.at(unnamed+1, unknownMark)
	case way == Up && strings.TrimSpace(sql) == "":
		section.refusal = liquibaseNoSQL.at(1, noStatement)
	case strings.EqualFold(splits, "false"):
		return section.sentAs([]query{{text: sql, line: 1}}, liquibaseMiscuts)
	case isPlainDelimiter(delimiter):
		return section.sentAs(liquibaseDialect.cut(sql, cmp.Or(delimiter, ";")), liquibaseMiscuts)
	}
	return section
}

// isPlainDelimiter leaves out the delimiters that Liquibase matches as patterns, as words or only at the start of a line.
func isPlainDelimiter(delimiter string) bool {
	return delimiter != "/" && strings.Trim(delimiter, ";/@#%") == ""
}

// withSemicolons puts a semicolon in the place of an endDelimiter that ends a line.
func withSemicolons(text, delimiter string) string {
	delimiter = strings.TrimPrefix(delimiter, `\n`)
	if delimiter == "" {
		return text
	}
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(delimiter, "?"))
	// A word or a slash could also end a line of SQL, so it must stand alone.
	if delimiter == "/" || !notInName.MatchString(delimiter) {
		pattern = `^[ \t]*` + pattern
	}
	return regexp.MustCompile(`(?im)`+pattern+`[ \t]*$`).ReplaceAllLiteralString(text, ";")
}

var liquibaseChecksums = checksums{
	covered: summedSQL,
	edited: advice{
		"Liquibase keeps a checksum of each changeset that it has run. " +
			"A plain comment counts, also one just above the next --changeset line",
		"Restore the changeset, and write remarks as --comment: lines. To keep the edit, add --validCheckSum: ANY to it",
	},
	// A checksum that the change adds is taken to be the right one.
	waives: func(was, is Migration) bool {
		return slices.ContainsFunc(validChecksum.FindAllStringSubmatch(is.Text, -1), func(line []string) bool {
			acceptsAny := strings.HasSuffix(strings.ToLower(line[1]), "any")
			return acceptsAny || !strings.Contains(was.Text, line[1])
		})
	},
}

// summedSQL is a changeset's way up, with the file's properties put in and with no spacing.
func summedSQL(m Migration) string {
	sql := m.Text
	if m.ID != "" {
		sql = changesetSQL(m.Text, Up).Text
	}
	for name, value := range m.properties {
		// A value that refers to another property is left alone, so that the order does not matter.
		if !strings.Contains(value, "${") {
			sql = strings.ReplaceAll(sql, "${"+name+"}", value)
		}
	}
	return strings.Join(strings.Fields(sql), "")
}

// changesetConditions finds what may keep Liquibase from running a changeset that is rehearsed as if it runs.
func changesetConditions(_ History, m Migration) []Gap {
	gap := Gap{
		File: m.Path, Line: max(m.Line, 1),
		Consequence: fmt.Sprintf("%s was rehearsed as if it runs, and Liquibase may not run it", cmp.Or(m.ID, m.Path)),
	}
	options := changesetOptions(m.Text)
	switch precondition := preconditionLine.FindStringIndex(m.Text); {
	case m.isLeftOut:
		gap.Cause = "The changelog names the folder's files one by one, and does not name this one."
		gap.Fix = "Include the file in the changelog."
	case precondition != nil && m.ID != "":
		gap.Line += strings.Count(m.Text[:precondition[0]], "\n")
		gap.Cause = "Its precondition depends on the server. Where that fails, Liquibase skips the changeset or stops."
		gap.Fix = "Check the precondition on production, or use IF EXISTS or IF NOT EXISTS in its place."
	case cmp.Or(options["context"], options["contextfilter"], options["labels"]) != "":
		gap.Cause = "Its context or labels are matched against the options that Liquibase is started with."
		gap.Fix = "Check that production's options select it, and that no later changeset needs it where they do not."
	default:
		return nil
	}
	return []Gap{gap}
}

// writeChangeset starts a new file where the files are numbered, and otherwise extends the last.
func writeChangeset(h History, d Draft) []File {
	version := h.version(d.Time, 0)
	id := d.Time.UTC().Format("20060102150405") + "-" + d.Name
	lines := []string{"--changeset chgate:" + id + "\n", join(d.Up)}
	for line := range strings.Lines(join(d.Down)) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, "--rollback "+line)
		}
	}
	text := strings.Join(lines, "")
	if file, extends := h.extendedChangelog(); extends {
		return []File{{Path: path.Base(file.Path), Text: strings.TrimRight(file.Saved, "\r\n") + "\n\n" + text}}
	}
	return []File{{Path: h.plainName(version, d.Name), Text: "--liquibase formatted sql\n\n" + text}}
}

// extendedChangelog is the file that the next changeset is added to, where the files are not numbered.
func (h History) extendedChangelog() (file File, extends bool) {
	if len(h.Migrations) == 0 || h.last().Version != "" {
		return File{}, false
	}
	newest := h.Migrations[len(h.Migrations)-1]
	return newest.File, newest.ID != ""
}
