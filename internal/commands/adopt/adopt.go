// Package adopt writes the two files with which a repository starts to use chgate.
// It fills them from a survey of the working tree, and overwrites nothing.
package adopt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/project/config"
	"chgate/internal/project/source"
)

// File is one that Write wrote, or found in place.
type File struct {
	Path string // from the top of the checkout
	Kept bool
}

// Write creates chgate.yml and the workflow, each unless it exists.
func Write(s *source.Discovery) ([]File, error) {
	folder, err := filepath.Rel(s.Top, s.Root)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(s.Top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var files []File
	for _, file := range []struct{ name, text string }{
		{filepath.Join(folder, config.DefaultName), configuration(s)},
		{filepath.Join(".github", "workflows", "chgate.yml"), workflow(filepath.ToSlash(folder))},
	} {
		err := create(root, file.name, file.text)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return files, err
		}
		files = append(files, File{Path: filepath.ToSlash(file.name), Kept: err != nil})
	}
	return files, nil
}

func create(root *os.Root, name, text string) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return errors.New(err.Error()) // a file in a folder's place must not pass for "exists"
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func configuration(s *source.Discovery) string {
	var out strings.Builder
	list := func(key string, paths []string) {
		if len(paths) > 0 {
			fmt.Fprintf(&out, "%s:\n", key)
		}
		for _, path := range paths {
			fmt.Fprintf(&out, "  - %s\n", strconv.Quote(path))
		}
	}
	list("schema", s.Schema)
	list("exclude", s.Exclude)
	fmt.Fprintf(&out, "layout: %s\n", layout(s.Layouts))
	if s.Runner != "" {
		fmt.Fprintf(&out, "runner: %s # what runs the migrations\n", s.Runner)
	}
	if s.Cloud {
		out.WriteString("cloud: true # a guess: delete this unless production is ClickHouse Cloud\n")
	}
	list("server-config", s.ServerConfig)
	list("format-schemas", s.FormatSchemas)
	if len(s.Variables) > 0 {
		out.WriteString("vars:\n")
	}
	for _, v := range s.Variables {
		key := v.Name
		if strings.HasPrefix(key, "?") {
			key = strconv.Quote(key)
		}
		if v.Needed {
			fmt.Fprintf(&out, "  %s: %s # a guess: put production's value here\n", key, strconv.Quote(v.Guess))
		} else {
			fmt.Fprintf(&out, "  # %s: \"\" # only inside strings, so it needs no value\n", v.Name)
		}
	}
	if s.Database != "" {
		fmt.Fprintf(&out, "database: %s # the one that bare table names belong to\n", strconv.Quote(s.Database))
	} else {
		out.WriteString("# database: default # the one that bare table names belong to\n")
	}
	if len(s.Queries) > 0 {
		out.WriteString("# These seem to hold the applications' queries. " +
			"List them, and each change is checked against them.\n# queries:\n")
	}
	for _, path := range s.Queries {
		fmt.Fprintf(&out, "#   - %s\n", strconv.Quote(path))
	}
	out.WriteString(defaultVersions)
	return out.String()
}

var defaultVersions = "# " + config.VersionsLine(config.Default(nil).Policy.ClickHouse) + " # the versions that production runs\n"

// SetVersions names some versions, in a configuration that Write has just written. TooNew is why not the default ones.
func SetVersions(s *source.Discovery, versions []string, tooNew source.Place) error {
	name := filepath.Join(s.Root, config.DefaultName)
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	line := fmt.Sprintf("%s # put production's here: %q, line %d, is too new for the defaults\n",
		config.VersionsLine(versions), tooNew.File, tooNew.Line)
	return os.WriteFile(name, []byte(strings.Replace(string(text), defaultVersions, line, 1)), 0o666)
}

// layout pins the one kind that was found. The key covers every path, so two kinds stay auto.
func layout(found []source.Layout) config.Layout {
	isDeclared := func(l source.Layout) bool { return l.Kind == string(config.Declarative) }
	switch migrations := slices.DeleteFunc(slices.Clone(found), isDeclared); len(migrations) {
	case 0:
		return config.Declarative
	case len(found):
		return config.Migrations
	}
	return config.Auto
}

// workflow has no paths filter: a required check that is skipped stays pending, and blocks the merge.
func workflow(folder string) string {
	text := `name: chgate

on:
  pull_request:
  merge_group:
  push:
    branches: [main] # also builds the cache that every pull request can use

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: chgate-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  chgate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/chgate@REF
`
	if folder != "." {
		text += "        with:\n          working-directory: " + strconv.Quote(folder) + "\n"
	}
	return text
}
