package migration

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Order is which files a tool runs, in which order, and what a server remembers of them.
type Order struct {
	// file matches the name of a file that the tool runs. Its first group is the version.
	file *regexp.Regexp
	// downFile, if set, matches a way back that the tool pairs by version alone. Its first group is the version.
	downFile *regexp.Regexp
	// callback, if set, matches a file that the tool runs around the migrations.
	callback *regexp.Regexp
	// dumpMark, if set, is a line of the file in which the tool writes down the schema after a run.
	dumpMark string
	// byName orders files by their names as text, not by their versions as numbers.
	byName bool
	// recordsName is set where a server remembers a migration by its whole name, not its version.
	recordsName bool
	// ByChangeset is set where a file holds several migrations, and the tool runs any that a server lacks.
	// The files keep the order in which they are given.
	ByChangeset bool
	// KeepsOnlyLatest is set where a server remembers no more than the last version that it ran.
	KeepsOnlyLatest bool
	// FillsGaps is set where the tool runs a new file that sorts before applied ones.
	FillsGaps bool
	// SpansFolders is set where the files of a folder's subfolders belong to the same history.
	SpansFolders bool
	// refine, if set, corrects the ordered list for the tool's special files.
	refine func(Folder, []Migration) []Migration
}

// Sort returns a folder's migrations in the order that the tool runs them, and the
// files that are not the tool's. A file that is the tool's but never runs is in neither.
func (t *Tool) Sort(folder Folder) (migrations []Migration, others []File) {
	for _, file := range folder.Files {
		switch match := t.file.FindStringSubmatch(path.Base(file.Path)); {
		case IsDown(file.Path):
		case match != nil:
			migrations = append(migrations, Migration{File: file, Version: match[1], parse: t.Parse})
		case !t.IsDump(file):
			others = append(others, file)
		}
	}
	slices.SortStableFunc(migrations, t.Compare)
	if t.refine != nil {
		migrations = t.refine(folder, migrations)
	}
	return migrations, others
}

// Compare orders two migrations as the tool does.
func (o Order) Compare(a, b Migration) int {
	byName := strings.Compare(path.Base(a.Path), path.Base(b.Path))
	switch {
	case o.ByChangeset:
		return 0
	case o.byName:
		return byName
	case a.Version == "" || b.Version == "": // those with no version come last
		return cmp.Or(cmp.Compare(len(b.Version), len(a.Version)), byName)
	}
	return cmp.Or(compareVersions(a.Version, b.Version), byName)
}

// VersionKey is equal for two migrations with the same version, however it is spelled.
func (o Order) VersionKey(m Migration) string {
	switch {
	case o.ByChangeset:
		return cmp.Or(m.logicalPath, path.Base(m.Path)) + "::" + m.ID
	case m.Version == "":
		return path.Base(m.Path)
	case o.byName:
		return m.Version
	}
	return strings.Join(numbers(m.Version), ".")
}

// Identity is what a server remembers of a migration that it has run.
func (o Order) Identity(m Migration) string {
	if o.recordsName && !o.ByChangeset {
		return path.Base(m.Path)
	}
	return o.VersionKey(m)
}

// IsDump reports whether a file is only the tool's copy of what the migrations build.
func (o Order) IsDump(file File) bool {
	return o.dumpMark != "" && strings.Contains(file.Text, "\n"+o.dumpMark+"\n")
}

// IsCallback reports whether the tool runs a file before or after the migrations.
func (o Order) IsCallback(file string) bool {
	return o.callback != nil && o.callback.MatchString(path.Base(file))
}

// anyDownFile knows every tool's name for a way back, so that none is run whatever layout the folder was given.
var anyDownFile = regexp.MustCompile(`(?i:(^|\.)down\.sql)$|^U\d[\d._]*__`)

// IsDown reports whether a file only undoes a migration.
func IsDown(file string) bool { return anyDownFile.MatchString(path.Base(file)) }

// DownFile finds, among the paths of a history's down files, the one that undoes a migration. It gives "" for none.
func (o Order) DownFile(m Migration, paths []string) string {
	stem := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(m.Path), ".sql"), ".up")
	for _, file := range paths {
		if strings.EqualFold(file, stem+".down.sql") {
			return file
		}
	}
	if o.downFile == nil || m.Version == "" {
		return ""
	}
	for _, file := range paths {
		if match := o.downFile.FindStringSubmatch(path.Base(file)); match != nil && compareVersions(match[1], m.Version) == 0 {
			return file
		}
	}
	return ""
}

// compareVersions compares part by part, as numbers of any length.
func compareVersions(a, b string) int {
	return slices.CompareFunc(numbers(a), numbers(b), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
}

// numbers splits a version into parts with no leading zeros, and drops zeros at its end: 1.0 is 1.
func numbers(version string) []string {
	parts := strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' })
	for i, part := range parts {
		parts[i] = strings.TrimLeft(part, "0")
	}
	for len(parts) > 0 && parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	return parts
}
