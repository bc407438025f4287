package runner

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"chgate/internal/project/source"
)

// An archive in testdata holds one tool's examples, as files named "EXAMPLE: VERDICT/FILE". Version 1 is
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

func archives(t testing.TB) []string {
	files, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(files) != len(tools) {
		t.Fatalf("want an archive for each of %d tools, got %v, %v", len(tools), files, err)
	}
	return files
}

// load reads files as a change that adds those of version 2.
func load(t *testing.T, files map[string]string) []source.Script {
	dir := t.TempDir()
	for name, text := range files {
		sides := []string{"base", "head"}
		if strings.Contains(name, "2_") {
			sides = sides[1:]
		}
		for _, side := range sides {
			file := filepath.Join(dir, side, name)
			if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	change, err := source.Load(t.Context(), source.Request{Dir: dir, Base: "base", Head: "head"})
	if err != nil {
		t.Fatal(err)
	}
	return change.Scripts
}

func verdict(faults []Fault) string {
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

func TestExamples(t *testing.T) {
	for _, archive := range archives(t) {
		for name, files := range examples(t, archive) {
			t.Run(filepath.Base(archive)+"/"+name, func(t *testing.T) {
				_, want, _ := strings.Cut(strings.Replace(name, "excused", "ok", 1), ": ")
				scripts := load(t, files)
				if !slices.ContainsFunc(scripts, func(s source.Script) bool { return s.New }) {
					t.Fatal("the example's file is not read as a new migration")
				}
				if faults := Check(scripts); verdict(faults) != want {
					t.Errorf("got %s, want %s: %+v", verdict(faults), want, faults)
				}
			})
		}
	}
}

func TestOneFaultListsItsRepeats(t *testing.T) {
	text := "-- a; it's b; c\nSELECT 1;\nSELECT 'x;\ny';\nSELECT 2;\n-- d; e\nSELECT 3;\n"
	faults := Check([]source.Script{{File: "1_a.up.sql", Tool: "golang-migrate", New: true, Text: text}})
	if len(faults) != 1 || faults[0].Line != 1 || !slices.Equal(faults[0].Again, []int{3, 6}) {
		t.Errorf("got %+v, want one fault at line 1, again at 3 and 6", faults)
	}
}

func TestEvidence(t *testing.T) {
	const two, noDown = "-- migrate:up\nSELECT 1;\nSELECT 2;\n-- migrate:down\n", "-- migrate:up\nSELECT 1;\n"
	script := func(folder, text string, isNew bool) source.Script {
		return source.Script{Folder: folder, Tool: "dbmate", Text: text, New: isNew}
	}
	edited := func(before, after string) source.Script {
		return source.Script{Folder: "a", Tool: "dbmate", BaseText: before, Text: after}
	}
	unsummed := func(isNew bool) source.Script { return source.Script{Tool: "atlas", New: isNew, Unsummed: true} }
	for name, test := range map[string]struct {
		scripts []source.Script
		want    string
	}{
		"of another folder":     {[]source.Script{script("a", two, false), script("b", two, true)}, "up 3"},
		"of another kind":       {[]source.Script{script("a", noDown, false), script("a", two, true)}, "up 3"},
		"from a new file":       {[]source.Script{script("a", two, true), script("a", two, true)}, "up 3, up 3"},
		"from an edit":          {[]source.Script{edited(noDown+"-- migrate:down\n", two)}, "up 3"},
		"from a repaired file":  {[]source.Script{edited(noDown, noDown+"-- migrate:down\n"), script("a", noDown, true)}, "up 1"},
		"that an edit leaves":   {[]source.Script{edited(two, two+"-- a note\n"), script("a", two, true)}, "ok"},
		"of a sum that is kept": {[]source.Script{{Tool: "atlas"}, unsummed(true)}, "up 1"},
		"of a stale sum":        {[]source.Script{unsummed(false), unsummed(true)}, "ok"},
		"of no tool":            {[]source.Script{{Tool: "migrations", Text: two, New: true}}, "ok"},
	} {
		if got := verdict(Check(test.scripts)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestInlineDataIsNotSQL(t *testing.T) {
	text := "-- migrate:up\nINSERT INTO t FORMAT CSV\n1,it's; fine\n2,b\n-- migrate:down\n"
	if faults := Check([]source.Script{{Tool: "dbmate", Text: text, New: true}}); len(faults) > 0 {
		t.Errorf("got %+v", faults)
	}
}

// FuzzCheck requires that a fault is explained and lies in the file, and that a file excuses its own copy.
func FuzzCheck(f *testing.F) {
	for _, archive := range archives(f) {
		for _, files := range examples(f, archive) {
			for name, text := range files {
				if strings.Contains(name, "2_") {
					f.Add(text)
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for tool := range tools {
			added := source.Script{File: "f.sql", Tool: tool, Text: text, New: true, Down: []source.Statement{{}}}
			for _, fault := range Check([]source.Script{added}) {
				if fault.Why == "" || fault.Fix == "" || fault.Line < 1 || fault.Line > strings.Count(text, "\n")+1 {
					t.Errorf("%s: %+v", tool, fault)
				}
			}
			applied := added
			applied.New, added.Down = false, nil
			if faults := Check([]source.Script{applied, added}); len(faults) > 0 {
				t.Errorf("%s refuses what it has run: %+v", tool, faults)
			}
		}
	})
}
