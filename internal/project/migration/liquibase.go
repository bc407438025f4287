package migration

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	liquibaseHeader = regexp.MustCompile(`(?i)^\s*--\s*liquibase\s*formatted`)
	changesetLine   = regexp.MustCompile(`(?i)^\s*--\s*changeset\s+("[^"]+"|[^:]+):\s*("[^"]+"|\S+)(.*)`)
	propertyLine    = regexp.MustCompile(`(?i)^\s*--\s*property\s+(.*)`)
	rollbackLine    = regexp.MustCompile(`(?i)^\s*--\s*rollback (.*)`)
	rollbackBlock   = regexp.MustCompile(`(?i)^\s*/\*\s*liquibase\s*rollback\s*$`)
	// noRollback also takes a pointer to another changeset, which is not followed.
	noRollback  = regexp.MustCompile(`(?i)^\s*(not required|empty)\b|changesetId:`)
	ignoreLines = regexp.MustCompile(`(?i)^--\s*ignoreLines:(\w+)`)
	attribute   = regexp.MustCompile(`(\w+):("[^"]*"|\S*)`)
)

var liquibase = &Format{
	Name: "liquibase",
	mark: func(folder Folder) string {
		if slices.ContainsFunc(folder.Files, func(f File) bool { return liquibaseHeader.MatchString(f.Text) }) {
			return "files start with --liquibase formatted sql"
		}
		return ""
	},
	file:        regexp.MustCompile(`(?i)^(?:v?(\d+(?:[._-]\d+)*))?.*$`),
	recordsName: true,
	byChangeset: true,
	refine: func(files []Migration) (all []Migration) {
		for _, file := range files {
			all = append(all, changesets(file)...)
		}
		return all
	},
	write: writeChangeset,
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
	up, down    Script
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
		up, down := splitRollback(lines[start+1 : end])
		m := file
		m.Text = strings.Join(lines[start:end], "")
		m.Repeatable = strings.EqualFold(options["runonchange"], "true") || strings.EqualFold(options["runalways"], "true")
		m.Changeset = Changeset{
			ID: match[1] + ":" + match[2], Line: start + 1,
			logicalPath: cmp.Or(options["logicalfilepath"], attributes(header)["logicalfilepath"]),
			up:          Script{Text: withSemicolons(up, options["enddelimiter"]), Skipped: start + 1, Defaults: properties},
			down:        Script{Text: withSemicolons(down, options["rollbackenddelimiter"]), Skipped: start + 1, Defaults: properties},
		}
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

// splitRollback parts a changeset's body into its way up and its way back. Both keep every line in its place.
func splitRollback(lines []string) (up, down string) {
	ups, downs := make([]string, len(lines)), make([]string, len(lines))
	inBlock := false
	for i, line := range lines {
		line = strings.TrimSuffix(line, "\n")
		switch match := rollbackLine.FindStringSubmatch(line); {
		case inBlock:
			var closes bool
			downs[i], closes = strings.CutSuffix(strings.TrimRight(line, " \t"), "*/")
			inBlock = !closes
		case rollbackBlock.MatchString(line):
			inBlock = true
		case match == nil:
			ups[i] = line
		case !noRollback.MatchString(match[1]):
			downs[i] = match[1]
		}
	}
	return strings.Join(ups, "\n"), strings.Join(downs, "\n")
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
	if file, extends := h.Extended(); extends {
		return []File{{path.Base(file.Path), strings.TrimRight(file.Text, "\r\n") + "\n\n" + text}}
	}
	return []File{{h.plainName(version, d.Name), "--liquibase formatted sql\n\n" + text}}
}

// Extended is the file that the next migration is added to, for a changelog whose files are not numbered.
func (h History) Extended() (File, bool) {
	if !h.Format.byChangeset || h.last().Version != "" || !liquibaseHeader.MatchString(strings.TrimPrefix(h.Last.Text, "\ufeff")) {
		return File{}, false
	}
	return h.Last, true
}
