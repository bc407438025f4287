package migration

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Script is the part of a file that runs on the way up.
type Script struct {
	// Text has the file's lines, with those that never run left blank, and a
	// semicolon where a tool's mark ends a statement.
	Text string
	// Envsub holds the lines on which goose expands $NAME.
	Envsub map[int]bool
	// Skipped counts the file's lines before Text.
	Skipped int
	// Defaults are the values that the file gives its own variables.
	Defaults map[string]string
}

var (
	downFile    = regexp.MustCompile(`(?i:(^|\.)down\.sql)$|^U\d[\d._]*__`)
	downVersion = regexp.MustCompile(`^U(\d+(?:[._]\d+)*)__|^(\d+)_`)
	// sectionMark also takes sql-migrate's marks, so that its down sections never run.
	sectionMark = regexp.MustCompile(`(?i)^\s*--\s*(?:\+goose\s+|\+migrate\s+|migrate:|migration:|bun:)(up|down|split|statementbegin|statementend|envsub\s+on|envsub\s+off)(?:\s|$)`)
)

// IsDown reports whether a file only undoes a migration.
func IsDown(file string) bool { return downFile.MatchString(path.Base(file)) }

// Up takes the down sections out of a file. It knows every tool's marks at once,
// so that none is run whatever layout the folder was given.
func Up(text string) Script { return section(atlasStatements(text, "migration.sql"), false) }

// down is the way back that a file holds beside its way up.
func down(text string) Script {
	if _, archive := atlasDirective(text, "txtar"); archive {
		return Script{Text: atlasStatements(text, "down.sql")}
	}
	return section(text, true)
}

// DownFile finds, among the paths of a history's down files, the one that undoes a migration. It gives "" for none.
func (f *Format) DownFile(m Migration, paths []string) string {
	stem := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(m.Path), ".sql"), ".up")
	if i := slices.IndexFunc(paths, func(file string) bool { return strings.EqualFold(file, stem+".down.sql") }); i >= 0 {
		return paths[i]
	}
	// These tools pair the files by version, whatever the rest of their names.
	if f != flyway && f != golangMigrate && f != uptrace || m.Version == "" {
		return ""
	}
	for _, file := range paths {
		version := downVersion.FindStringSubmatch(path.Base(file))
		if version != nil && slices.Equal(numbers(version[1]+version[2]), numbers(m.Version)) {
			return file
		}
	}
	return ""
}

func section(text string, wantDown bool) Script {
	script := Script{Envsub: map[int]bool{}}
	var out strings.Builder
	out.Grow(len(text))
	number, down, envsub := 0, false, false
	for line := range strings.Lines(text) {
		number++
		if mark := markOf(line); mark != "" {
			switch mark {
			case "up", "down":
				down = mark == "down"
			case "envsub on", "envsub off":
				envsub = mark == "envsub on"
			}
			if !strings.HasPrefix(mark, "envsub") {
				line = ";\n"
			}
		} else if down != wantDown {
			line = "\n"
		}
		if envsub {
			script.Envsub[number] = true
		}
		out.WriteString(line)
	}
	script.Text = out.String()
	return script
}

func markOf(line string) string {
	if !strings.Contains(line, "--") {
		return ""
	}
	match := sectionMark.FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	return strings.ToLower(strings.Join(strings.Fields(match[1]), " "))
}
