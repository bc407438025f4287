// Package migration knows the migration tools: their marks, their order, and how they name and write a file.
// It works on names and text, and reads nothing itself.
package migration

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Format is one tool's convention for a folder of migrations.
type Format struct {
	Name string
	// mark says what shows that a folder is this tool's, or gives "".
	mark func(Folder) string
	// file matches the name of a file that the tool runs. Its first group is the version.
	file *regexp.Regexp
	// byName orders files by their names as text, not by their versions as numbers.
	byName bool
	// recordsName is set where a server remembers a migration by its whole name, not its version.
	recordsName bool
	// byChangeset is set where a file holds several migrations, and the tool runs any that a server lacks.
	// The files keep the order in which they are given.
	byChangeset bool
	// refine, if set, corrects the ordered list for the tool's special files.
	refine func([]Migration) []Migration
	write  func(h History, d Draft) []File
}

// formats are tried in this order. Atlas can keep its sum beside another tool's files, so it comes late.
var formats = []*Format{liquibase, uptrace, golangMigrate, goose, dbmate, chkit, flyway, atlas}

// File is a path from the side's root, with its text.
type File struct{ Path, Text string }

// Folder is the SQL files of one folder.
type Folder struct {
	Path  string
	Files []File
	// Summed is set if the folder has an atlas.sum.
	Summed bool
}

// Migration is a file that a tool runs, or a changeset of one.
type Migration struct {
	File
	// Version is as the name spells it. It is empty for a file that has none.
	Version string
	// Repeatable marks a file that the tool runs again whenever it changes.
	Repeatable bool
	Changeset
}

// Key is unique among a side's migrations.
func (m Migration) Key() string {
	if m.ID == "" {
		return m.Path
	}
	return fmt.Sprintf("%s::%s::%d", m.Path, m.ID, m.repeat)
}

// Up is the migration's way up.
func (m Migration) Up() Script {
	if m.ID != "" {
		return m.up
	}
	return Up(m.Text)
}

// Down is the way back that the migration's own file holds.
func (m Migration) Down() Script {
	if m.ID != "" {
		return m.down
	}
	return down(m.Text)
}

// Detect finds the tool whose marks a folder bears, and says which. It gives nil for none.
func Detect(folder Folder) (format *Format, why string) {
	for _, format := range formats {
		if why := format.mark(folder); why != "" {
			return format, why
		}
	}
	return nil, ""
}

func nameMark(pattern *regexp.Regexp, why string) func(Folder) string {
	return func(folder Folder) string {
		if slices.ContainsFunc(folder.Files, func(f File) bool { return pattern.MatchString(path.Base(f.Path)) }) {
			return why
		}
		return ""
	}
}

func textMark(pattern *regexp.Regexp, word, why string) func(Folder) string {
	return func(folder Folder) string {
		if slices.ContainsFunc(folder.Files, func(f File) bool { return strings.Contains(f.Text, word) && pattern.MatchString(f.Text) }) {
			return why
		}
		return ""
	}
}

// Sort returns the migrations among files in the order that the tool runs them, and
// the files that are not the tool's. A file that is the tool's but never runs is in neither.
func (f *Format) Sort(files []File) (migrations []Migration, others []File) {
	for _, file := range files {
		switch match := f.file.FindStringSubmatch(path.Base(file.Path)); {
		case IsDown(file.Path):
		case match != nil:
			migrations = append(migrations, Migration{File: file, Version: match[1]})
		case !isDbmateDump(file):
			others = append(others, file)
		}
	}
	slices.SortStableFunc(migrations, f.Compare)
	if f.refine != nil {
		migrations = f.refine(migrations)
	}
	return migrations, others
}

// Compare orders two migrations as the tool does.
func (f *Format) Compare(a, b Migration) int {
	byName := strings.Compare(path.Base(a.Path), path.Base(b.Path))
	switch {
	case f.byChangeset:
		return 0
	case f.byName:
		return byName
	case a.Version == "" || b.Version == "": // those with no version come last
		return cmp.Or(cmp.Compare(len(b.Version), len(a.Version)), byName)
	}
	return cmp.Or(slices.CompareFunc(numbers(a.Version), numbers(b.Version), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	}), byName)
}

// VersionKey is equal for two migrations with the same version, however it is spelled.
func (f *Format) VersionKey(m Migration) string {
	switch {
	case f.byChangeset:
		return cmp.Or(m.logicalPath, path.Base(m.Path)) + "::" + m.ID
	case m.Version == "":
		return path.Base(m.Path)
	case f.byName:
		return m.Version
	}
	return strings.Join(numbers(m.Version), ".")
}

// Identity is what a server remembers of a migration that it has run.
func (f *Format) Identity(m Migration) string {
	if f.recordsName && !f.byChangeset {
		return path.Base(m.Path)
	}
	return f.VersionKey(m)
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

// Holds reports whether a file lies where the history's tool looks.
func (h History) Holds(file string) bool {
	below := h.Folder == "." || strings.HasPrefix(file, h.Folder+"/")
	return path.Dir(file) == h.Folder || below && h.Format.SpansFolders()
}

// ByChangeset reports whether the tool takes its order from a changelog, and not from versions.
func (f *Format) ByChangeset() bool { return f.byChangeset }

// KeepsOnlyLatest reports whether a server remembers no more than the last version that it ran.
func (f *Format) KeepsOnlyLatest() bool { return f == golangMigrate }

// IsPlain reports whether no tool is known to run the files.
func (f *Format) IsPlain() bool { return f == Numbered || f == Pinned }
