package migration

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Migration is a file that a tool runs, or a changeset of one.
type Migration struct {
	File
	// Version is as the name spells it. It is empty for a file that has none.
	Version string
	// Repeatable marks a file that the tool runs again whenever it changes.
	Repeatable bool
	Changeset
	// parse is its tool's. It is nil for a file that no known tool runs.
	parse Parser
}

// Key is unique among a side's migrations.
func (m Migration) Key() string {
	if m.ID == "" {
		return m.Path
	}
	return fmt.Sprintf("%s::%s::%d", m.Path, m.ID, m.repeat)
}

// AsSaved is the text that the tool is given: the file's exact bytes, or a changeset's lines.
func (m Migration) AsSaved() string {
	if m.ID != "" {
		return m.Text
	}
	return m.Saved
}

// Section is the migration's way up, or the way back that its own file holds.
func (m Migration) Section(way Direction) Section {
	if m.parse == nil {
		return ByAnyMarks(m.Text, way)
	}
	section := m.parse(m.Text, way)
	section.Skipped, section.Defaults = max(m.Line-1, 0), m.properties
	return section
}

// UndoneBy is the migration's way back, where that is a file of its own. All of it is its way Up.
func (m Migration) UndoneBy(file File) Migration { return Migration{File: file, parse: m.parse} }

// History is one folder's migrations.
type History struct {
	Folder string
	Tool   *Tool
	// Migrations are in the order of application.
	Migrations []Migration
	// names are those of all the folder's files, which includes the ones that never run or are excluded.
	names []string
	// sums is nil unless the folder has an atlas.sum.
	sums *atlasSums
}

// Read makes a history of a folder, and gives the files that are not the tool's.
func (t *Tool) Read(folder Folder) (h History, others []File) {
	h = History{Folder: folder.Path, Tool: t}
	h.Migrations, others = t.Sort(folder)
	for _, file := range folder.Tree.Under(folder.Path) {
		if path.Dir(file) == folder.Path {
			h.names = append(h.names, path.Base(file))
		}
	}
	h.sums = readAtlasSums(folder, h.names)
	return h, others
}

// Holds reports whether a file lies where the history's tool looks.
func (h History) Holds(file string) bool {
	isBelow := h.Folder == "." || strings.HasPrefix(file, h.Folder+"/")
	return path.Dir(file) == h.Folder || isBelow && h.Tool.SpansFolders
}

// LacksVersionOf reports whether a file's name starts with a version, and no migration has it.
func (h History) LacksVersionOf(file string) bool {
	match := numberedFile.FindStringSubmatch(path.Base(file))
	hasIt := func(m Migration) bool { return compareVersions(m.Version, match[1]) == 0 }
	return match != nil && !slices.ContainsFunc(h.Migrations, hasIt)
}

// Verify gives the reasons for which the tool refuses this history on a server that has run an earlier one.
func (h History) Verify(base History) []Fault {
	if h.Tool.hasOwnRunner {
		return nil
	}
	// Atlas can keep its sum beside the files of any tool.
	faults := verifyAtlasSum(base, h)
	if h.Tool.Verify != nil {
		faults = append(faults, h.Tool.Verify(base, h)...)
	}
	return faults
}

// Gaps says what cannot be told about a new migration of the history.
func (h History) Gaps(m Migration) []Gap {
	if h.Tool.Gaps == nil || h.Tool.hasOwnRunner && !h.Tool.TakesRecordings() {
		return nil
	}
	return h.Tool.Gaps(h, m)
}

const restoreTheFile = "Restore the file byte for byte, and make any change in a new migration"

// checksums is how a tool makes sure that the migrations which a server has run are still what they were.
type checksums struct {
	// covered gives the part of a migration's text that its checksum depends on.
	covered func(Migration) string
	edited  advice
	// waives, if set, reports whether the head's form of a migration asks the tool to take another checksum.
	waives func(was, is Migration) bool
	// misses, if set, reports whether the tool refuses a history that lacks an applied migration.
	misses  func(was Migration, head History) bool
	removed advice
}

func (c checksums) verify(base, head History) []Fault {
	byVersion := map[string][]Migration{}
	for _, m := range head.Migrations {
		key := head.Tool.VersionKey(m)
		byVersion[key] = append(byVersion[key], m)
	}
	// Several files may share a version. That is a fault of its own, and none of them is edited while one stays as it is.
	isKept := map[string]bool{}
	for _, was := range base.Migrations {
		version := head.Tool.VersionKey(was)
		isKept[version] = isKept[version] || slices.ContainsFunc(byVersion[version], func(is Migration) bool {
			isWaived := is.Repeatable || c.waives != nil && c.waives(was, is)
			return isWaived || c.covered(was) == c.covered(is)
		})
	}
	var faults []Fault
	for _, was := range base.Migrations {
		version := head.Tool.VersionKey(was)
		switch candidates := byVersion[version]; {
		case isKept[version]:
		case len(candidates) > 0:
			faults = append(faults, c.edited.in(candidates[0].Path, firstEditedLine(was, candidates[0]), Edited))
		case c.misses != nil && c.misses(was, head):
			faults = append(faults, c.removed.in(was.Path, 1, Removed))
		}
	}
	return faults
}

// firstEditedLine is a line of the migration's new form. It is the first if only the line ends differ.
func firstEditedLine(was, is Migration) int {
	first := max(is.Line, 1)
	if was.Text == is.Text {
		return first
	}
	same := 0
	for same < min(len(was.Text), len(is.Text)-1) && was.Text[same] == is.Text[same] {
		same++
	}
	return first + strings.Count(is.Text[:same], "\n")
}
