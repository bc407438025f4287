package tooltest

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// example is a history of two versions, with a folder and a table of its own, both called id.
type example struct {
	id, name string
	// want is ok, up, down or excused, as TestToolExamples in internal/project/source describes.
	want  string
	files map[string]string
}

func readExamples(t *testing.T, tool string) []example {
	archive, err := txtar.ParseFile("../internal/project/migration/testdata/" + tool + ".txtar")
	must(t, err)
	folders := map[string]map[string]string{}
	for _, f := range archive.Files {
		folder, file, _ := strings.Cut(f.Name, "/")
		if folders[folder] == nil {
			folders[folder] = map[string]string{}
			maps.Copy(folders[folder], folders["first"])
		}
		folders[folder][file] = string(f.Data)
	}
	delete(folders, "first")
	var examples []example
	for i, folder := range slices.Sorted(maps.Keys(folders)) {
		name, verdict, _ := strings.Cut(folder, ": ")
		e := example{id: fmt.Sprintf("t%02d", i), name: name, want: strings.Fields(verdict)[0], files: folders[folder]}
		for file, text := range e.files {
			e.files[file] = strings.NewReplacer("<BOM>", "\uFEFF", "<CR>", "\r", "TBL", e.id).Replace(text)
		}
		examples = append(examples, e)
	}
	return examples
}

// applied is the example's first version.
func (e example) applied() map[string]string {
	files := maps.Clone(e.files)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.Contains(name, "2_") })
	return files
}

// verdict is what chgate says of the example, in the words of want.
func (e example) verdict(findings []finding) string {
	verdict := "ok"
	for _, f := range findings {
		switch {
		case path.Dir(f.File) != e.id:
		case f.Rule == "migration-unrunnable":
			return "up"
		case f.Rule == "rollback-failed":
			verdict = "down"
		case f.Severity == "error":
			return f.Rule + ": " + f.Message
		}
	}
	return verdict
}

// TestExamples requires that the tool and chgate check refuse the same files, and that the tool and
// chgate up build the same tables from the others.
func TestExamples(t *testing.T) {
	forEachTool(t, func(t *testing.T, tool tool) {
		dir := t.TempDir()
		examples := readExamples(t, tool.name)
		for _, e := range examples {
			write(t, filepath.Join(dir, "base", e.id), e.applied())
			write(t, filepath.Join(dir, "head", e.id), e.files)
			if e.want == "ok" || e.want == "down" {
				write(t, filepath.Join(dir, "runnable", e.id), e.files)
			}
		}
		findings := check(t, dir)
		server := up(t, filepath.Join(dir, "runnable"))
		for _, e := range examples {
			t.Run(e.name, func(t *testing.T) {
				if got, want := e.verdict(findings), strings.Replace(e.want, "excused", "ok", 1); got != want {
					t.Errorf("chgate says %s, want %s", got, want)
				}
				if got, err := tool.verdict(t, server, dir, e); got != e.want {
					t.Errorf("%s says %s, want %s: %v", tool.name, got, e.want, err)
				}
			})
		}
	})
}

// verdict is how the example fares with the tool, and the tool's error.
func (tool tool) verdict(t *testing.T, server database, dir string, e example) (string, error) {
	folder := filepath.Join(dir, "head", e.id)
	db, setup, err := tool.migrate(t, server, folder)
	if err != nil {
		if _, _, err := tool.migrate(t, server, filepath.Join(dir, "base", e.id)); err != nil {
			return "excused", err
		}
		return "up", err
	}
	if got, want := db.definitions(t, e.id), server.definitions(t, e.id); got != want || got == "" {
		t.Errorf("%s built\n%s\nand chgate up\n%s", tool.name, got, want)
	}
	// An absent or empty way back is no finding, though the server refuses the empty query that some tools send.
	hasWayBack := slices.ContainsFunc(slices.Collect(maps.Keys(e.files)), func(name string) bool {
		return strings.Contains(name, "2_") && strings.Contains(e.files[name], "DROP COLUMN")
	})
	if hasWayBack {
		if err := setup.down(db, folder); err != nil {
			return "down", err
		}
	}
	return "ok", nil
}
