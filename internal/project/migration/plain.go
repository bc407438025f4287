package migration

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

var numberedFile = regexp.MustCompile(`(?i)^v?(\d+(?:[._-]\d+)*)(?:[._ -].*)?\.sql$`)

// Numbered stands in for the tool of files that start with a number and bear no tool's marks.
var Numbered = &Tool{
	Name:  "migrations",
	Order: Order{file: numberedFile, recordsName: true},
	Gaps:  recordingGaps,
	Write: writePlain,
}

// Pinned is Numbered for a folder that is known to hold migrations: a file with no number is one too.
var Pinned = &Tool{
	Name:  Numbered.Name,
	Order: Order{file: regexp.MustCompile(`(?is)^(?:v?(\d+(?:[._-]\d+)*)(?:[._ -].*)?\.sql|.*)$`), recordsName: true},
	Gaps:  recordingGaps,
	Write: writePlain,
}

// IsPlain reports whether no tool is known to run the files.
func (t *Tool) IsPlain() bool { return t.Name == Numbered.Name }

func writePlain(h History, d Draft) []File {
	return []File{{Path: h.plainName(h.version(d.Time, 0), d.Name), Text: wayBack(d.Down) + join(d.Up)}}
}

// plainName spells a file's name as the history's last one is spelled.
func (h History) plainName(version, name string) string {
	prefix, separator := "", "_"
	if last := h.last(); last.Version != "" {
		var rest string
		if prefix, rest, _ = strings.Cut(path.Base(last.Path), last.Version); strings.HasPrefix(rest, "-") {
			separator = "-"
		}
	}
	return prefix + version + separator + name + ".sql"
}

// DetectNumbered says whether a folder with no tool's marks holds migrations, and why or why not.
func DetectNumbered(folder Folder) (found bool, why string) {
	numbered, _ := Numbered.Sort(folder)
	switch {
	case len(numbered) == 0:
		return false, "no file is numbered or bears a migration tool's marks"
	case namedForMigrations(folder.Path):
		return true, "numbered files in a folder named for migrations"
	case slices.ContainsFunc(numbered, holdsAlter):
		return true, "numbered files that hold ALTER statements"
	}
	return false, "the numbered files hold no ALTER, and their folder is not named for migrations"
}

// namedForMigrations lets the innermost telling name decide, as in migrations/initdb.d.
func namedForMigrations(folder string) bool {
	for _, name := range slices.Backward(strings.Split(strings.ToLower(folder), "/")) {
		switch {
		case strings.Contains(name, "migrat"):
			return true
		case strings.Contains(name, "initdb") || name == "schema" || name == "schemas":
			return false
		}
	}
	return false
}

// holdsAlter looks for ALTER TABLE where a statement starts, which leaves out GRANT ALTER and ALTER USER.
func holdsAlter(m Migration) bool {
	code := lex.Code(m.Section(Up).Text)
	for i := range code {
		if (i == 0 || code[i-1].Is(";")) && code.HasAt(i, "ALTER", "TABLE") {
			return true
		}
	}
	return false
}

// NamedAsMigration reports whether a file's name is one that some tool would run.
func NamedAsMigration(file string) bool {
	name := path.Base(file)
	return numberedFile.MatchString(name) || flywayFile.MatchString(name)
}

// Precedes reports whether one numbered file sorts before another.
func Precedes(a, b string) bool {
	version := func(file string) Migration {
		return Migration{File: File{Path: file}, Version: Pinned.file.FindStringSubmatch(path.Base(file))[1]}
	}
	return Numbered.Compare(version(a), version(b)) < 0
}
