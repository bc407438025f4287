package migration

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"chgate/internal/project/tree"
)

// amended gives the files that differ once some statements are replaced. Every statement is one word in capitals.
func amended(t *testing.T, tool *Tool, texts map[string]string, replacements map[string]Replacement) map[string]string {
	t.Helper()
	folder := Folder{Path: ".", Tree: tree.Empty().With(texts)}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if path.Ext(name) == ".sql" {
			folder.Files = append(folder.Files, File{Path: name, Text: texts[name], Saved: texts[name]})
		}
	}
	h, _ := tool.Read(folder)
	var splices []Splice
	for _, m := range h.Migrations {
		for _, word := range []string{"ONE", "TWO"} {
			r, isReplaced := replacements[word]
			if !isReplaced {
				r.Instead = word
			}
			if pos := strings.Index(m.Saved, word); pos >= 0 {
				splices = append(splices, Splice{File: m.File, Pos: pos, End: pos + len(word), Replacement: r})
			}
		}
	}
	files, err := h.Amend(splices)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, file := range files {
		got[file.Path] = file.Text
		if parse := tool.Parse; parse != nil && path.Ext(file.Path) == ".sql" && len(parse.Faults(file.Text, Up)) > 0 {
			t.Errorf("%s cannot run %q", tool.Name, file.Text)
		}
	}
	return got
}

func TestAmendKeepsTheFormat(t *testing.T) {
	type files = map[string]string
	type edits = map[string]Replacement
	const begin, end = "-- +goose StatementBegin\n", "-- +goose StatementEnd\n"
	around := Replacement{Before: []string{"A"}, Instead: "B", After: []string{"C"}}
	for name, c := range map[string]struct {
		tool         *Tool
		before, want files
		edits        edits
	}{
		"comments stay with their statement": {
			tool: Numbered, before: files{"1_a.sql": "-- above\nONE; -- beside\nTWO"},
			edits: edits{"ONE": around, "TWO": {Instead: "TWO", After: []string{"D"}}},
			want:  files{"1_a.sql": "A;\n\n-- above\nB; -- beside\n\nC;\n\nTWO;\n\nD;"},
		},
		"a byte order mark and carriage returns": {
			tool: Numbered, before: files{"1_a.sql": "\uFEFF-- above\r\nONE;\r\nTWO;\r\n"},
			edits: edits{"ONE": {Instead: "A\nB"}, "TWO": {}},
			want:  files{"1_a.sql": "\uFEFF-- above\r\nA\r\nB;\r\n"},
		},
		"a comment on what is gone gets a note": {
			tool: Numbered, before: files{"1_a.sql": "-- above\nONE;\nTWO;\n"}, edits: edits{"ONE": {Note: "-- gone"}},
			want: files{"1_a.sql": "-- above\n-- gone\nTWO;\n"},
		},
		"a block of goose holds one statement": {
			tool: goose, before: files{"1_a.sql": "-- +goose Up\n" + begin + "ONE;\n" + end + begin + "TWO;\n" + end},
			edits: edits{"ONE": {}, "TWO": {Instead: "A", After: []string{"B"}}},
			want:  files{"1_a.sql": "-- +goose Up\n" + begin + "A;\n" + end + "\n" + begin + "B;\n" + end},
		},
		"split lines": {
			tool: uptrace, before: files{"1_a.up.sql": "ONE;\n--bun:split\nTWO;\n"},
			edits: edits{"ONE": {}, "TWO": {Instead: "A", After: []string{"B"}}},
			want:  files{"1_a.up.sql": "A;\n\n--bun:split\n\nB;\n"},
		},
		"golang-migrate takes no comment at the end, and no semicolon in one": {
			tool: golangMigrate, before: files{"1_a.up.sql": "ONE;\n-- above\nTWO;\n"},
			edits: edits{"ONE": {Instead: "-- a; b\nA"}, "TWO": {}},
			want:  files{"1_a.up.sql": "-- a, b\nA;\n-- above\nSELECT 1;\n"},
		},
		"files take the free versions": {
			tool: golangMigrate, before: files{"10_a.up.sql": "ONE;\n", "20_b.up.sql": "TWO;\n"},
			edits: edits{"ONE": {Instead: "ONE", After: []string{"A"}}, "TWO": {Instead: "TWO", After: []string{"B"}}},
			want:  files{"11_b_step.up.sql": "A;\n", "21_b_step.up.sql": "B;\n"},
		},
		"with no free version, statements move on": {
			tool: golangMigrate, before: files{"1_a.up.sql": "ONE;\n", "2_b.up.sql": "TWO;\n"}, edits: edits{"ONE": around},
			want: files{"1_a.up.sql": "A;\n", "2_b.up.sql": "B;\n", "3_b_step_1.up.sql": "C;\n", "4_b_step_2.up.sql": "TWO;\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, amended(t, c.tool, c.before, c.edits)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAmendKeepsOnlyACurrentSumCurrent(t *testing.T) {
	sumOf := func(text string) string { return (&atlasSums{}).with(File{Path: "1_a.sql", Text: text}) }
	for sum, want := range map[string]string{sumOf("ONE;\n"): sumOf("A;\n"), sumOf("stale"): ""} {
		files := map[string]string{"1_a.sql": "ONE;\n", atlasSumFile: sum}
		if got := amended(t, atlas, files, map[string]Replacement{"ONE": {Instead: "A"}})[atlasSumFile]; got != want {
			t.Errorf("got the sum %q, want %q", got, want)
		}
	}
}
