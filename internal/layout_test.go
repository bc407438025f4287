// Package internal_test holds the order of the folders under internal.
package internal_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// order lists the folders as a check goes through them. The source of each may import only those before it.
var order = []string{
	"lists", "words", "sql", "project", "model", "engine", "rows", "scenario", "rules", "fix", "check", "commands", "testkit",
}

// folderOf gives the folder under internal that a path from the module's root lies in, if there is one.
func folderOf(path string) (folder string, isInternal bool) {
	rest, isInternal := strings.CutPrefix(path, "internal/")
	folder, _, _ = strings.Cut(rest, "/")
	return folder, isInternal
}

// importsOfSource maps each Go file that is no test to the module's packages that it imports, as paths from the root.
func importsOfSource(t *testing.T) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git"):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		path = strings.TrimPrefix(filepath.ToSlash(path), "../")
		imports[path] = nil
		for _, spec := range file.Imports {
			name, _ := strconv.Unquote(spec.Path.Value)
			if own, isOwn := strings.CutPrefix(name, "chgate/"); isOwn {
				imports[path] = append(imports[path], own)
			}
		}
		return nil
	})
	if err != nil || len(imports) == 0 {
		t.Fatalf("found no source: %v", err)
	}
	return imports
}

func TestAFolderImportsOnlyThoseBeforeIt(t *testing.T) {
	for file, imports := range importsOfSource(t) {
		folder, isInternal := folderOf(file)
		if !isInternal {
			continue
		}
		if !slices.Contains(order, folder) {
			t.Errorf("%s is in none of the folders %v", file, order)
		}
		for _, imported := range imports {
			if other, ok := folderOf(imported); ok && slices.Index(order, other) > slices.Index(order, folder) {
				t.Errorf("%s imports %s, which comes after %s", file, imported, folder)
			}
		}
	}
}

func TestOnlyTestsLinkTheTestkit(t *testing.T) {
	const testkit = "internal/testkit/"
	for file, imports := range importsOfSource(t) {
		for _, imported := range imports {
			if strings.HasPrefix(imported, testkit) && !strings.HasPrefix(file, testkit) {
				t.Errorf("%s imports %s", file, imported)
			}
		}
	}
}
