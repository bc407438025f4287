package source

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"chgate/internal/project/migration"
)

// An archive in package migration's testdata holds one tool's examples, as files named "EXAMPLE: VERDICT/FILE". Version 1 is
// applied, and comes from "first" unless the example has its own. A verdict is "ok", "up LINE", "down LINE",
// or "excused" for what the tool refuses in the applied file too. The module tooltest gives them to the real tools.
func examples(t testing.TB, archive string) map[string]map[string]string {
	a, err := txtar.ParseFile(archive)
	if err != nil {
		t.Fatal(err)
	}
	unescape := strings.NewReplacer("<BOM>", "\uFEFF", "<CR>", "\r")
	all := map[string]map[string]string{}
	for _, f := range a.Files {
		example, file, _ := strings.Cut(f.Name, "/")
		if all[example] == nil {
			all[example] = map[string]string{}
			maps.Copy(all[example], all["first"])
		}
		all[example][file] = unescape.Replace(string(f.Data))
	}
	delete(all, "first")
	return all
}

func archives() []string {
	var files []string
	for _, name := range migration.Names() {
		if len(migration.Named(name).Setups()) > 0 {
			files = append(files, "../migration/testdata/"+name+".txtar")
		}
	}
	return files
}

// scriptsOf reads files as a change that adds those of version 2.
func scriptsOf(t *testing.T, head files) []Script {
	base := head.with(nil)
	maps.DeleteFunc(base, func(name, _ string) bool { return strings.Contains(name, "2_") })
	return mustLoad(t, base, head).Scripts
}

func verdict(faults []ToolFault) string {
	var words []string
	for _, f := range faults {
		way := "up"
		if f.Down {
			way = "down"
		}
		words = append(words, fmt.Sprint(way, " ", f.Line))
	}
	if len(words) == 0 {
		return "ok"
	}
	return strings.Join(words, ", ")
}

func TestToolExamples(t *testing.T) {
	for _, archive := range archives() {
		for name, files := range examples(t, archive) {
			t.Run(filepath.Base(archive)+"/"+name, func(t *testing.T) {
				_, want, _ := strings.Cut(strings.Replace(name, "excused", "ok", 1), ": ")
				scripts := scriptsOf(t, files)
				if !slices.ContainsFunc(scripts, func(s Script) bool { return s.New }) {
					t.Fatal("the example's file is not read as a new migration")
				}
				if faults := CheckScripts(scripts); verdict(faults) != want {
					t.Errorf("got %s, want %s: %+v", verdict(faults), want, faults)
				}
			})
		}
	}
}

func TestOneFaultListsItsRepeats(t *testing.T) {
	text := "-- a; it's b; c\nSELECT 1;\nSELECT 'x;\ny';\nSELECT 2;\n-- d; e\nSELECT 3;\n"
	faults := CheckScripts([]Script{{File: "1_a.up.sql", Tool: migration.Named("golang-migrate"), New: true, Text: text}})
	if len(faults) != 1 || faults[0].Line != 1 || !slices.Equal(faults[0].Again, []int{3, 6}) {
		t.Errorf("got %+v, want one fault at line 1, again at 3 and 6", faults)
	}
}

func TestAppliedFilesAreEvidence(t *testing.T) {
	const two, noDown = "-- migrate:up\nSELECT 1;\nSELECT 2;\n-- migrate:down\n", "-- migrate:up\nSELECT 1;\n"
	script := func(folder, text string, isNew bool) Script {
		return Script{Folder: folder, Tool: migration.Named("dbmate"), Text: text, New: isNew}
	}
	edited := func(before, after string) Script {
		return Script{Folder: "a", Tool: migration.Named("dbmate"), BaseText: before, Text: after}
	}
	for name, test := range map[string]struct {
		scripts []Script
		want    string
	}{
		"of another folder":    {[]Script{script("a", two, false), script("b", two, true)}, "up 3"},
		"of another kind":      {[]Script{script("a", noDown, false), script("a", two, true)}, "up 3"},
		"from a new file":      {[]Script{script("a", two, true), script("a", two, true)}, "up 3, up 3"},
		"from an edit":         {[]Script{edited(noDown+"-- migrate:down\n", two)}, "up 3"},
		"from a repaired file": {[]Script{edited(noDown, noDown+"-- migrate:down\n"), script("a", noDown, true)}, "up 1"},
		"that an edit leaves":  {[]Script{edited(two, two+"-- a note\n"), script("a", two, true)}, "ok"},
		"of no tool":           {[]Script{{Tool: migration.Numbered, Text: two, New: true}}, "ok"},
	} {
		if got := verdict(CheckScripts(test.scripts)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestInlineDataIsNotSQL(t *testing.T) {
	text := "-- migrate:up\nINSERT INTO t FORMAT CSV\n1,it's; fine\n2,b\n-- migrate:down\n"
	if faults := CheckScripts([]Script{{Tool: migration.Named("dbmate"), Text: text, New: true}}); len(faults) > 0 {
		t.Errorf("got %+v", faults)
	}
}

// FuzzCheckScripts requires that a fault is explained and lies in the file, and that a file excuses its own copy.
func FuzzCheckScripts(f *testing.F) {
	for _, archive := range archives() {
		for _, files := range examples(f, archive) {
			for name, text := range files {
				if strings.Contains(name, "2_") {
					f.Add(text)
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, tool := range migration.Names() {
			added := Script{File: "f.sql", Tool: migration.Named(tool), Text: text, New: true, Down: []Statement{{}}}
			for _, fault := range CheckScripts([]Script{added}) {
				if fault.Why == "" || fault.Fix == "" || fault.Line < 1 || fault.Line > strings.Count(text, "\n")+1 {
					t.Errorf("%s: %+v", tool, fault)
				}
			}
			applied := added
			applied.New, added.Down = false, nil
			if faults := CheckScripts([]Script{applied, added}); len(faults) > 0 {
				t.Errorf("%s refuses what it has run: %+v", tool, faults)
			}
		}
	})
}
