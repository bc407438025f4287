package source

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chgate/internal/config"
	"chgate/internal/migrate"
	"chgate/internal/tree"
)

// match is the files that a path stands for.
type match struct {
	tree  *tree.Tree
	files []string
	// folder holds them all.
	folder string
	// named is set if the path spells out the files' names or their extension.
	named bool
}

// find looks up a file, a folder or a glob, in that order.
func find(t *tree.Tree, pattern string) (match, error) {
	target, err := t.Resolve(pattern)
	if err != nil {
		return match{}, err
	}
	if t.Has(target) {
		return match{tree: t, files: []string{target}, folder: path.Dir(target), named: true}, nil
	}
	if files := t.Under(target); len(files) > 0 || !strings.ContainsAny(pattern, "*?[{") {
		return match{tree: t, files: files, folder: target}, nil
	}
	folder, glob := doublestar.SplitPattern(pattern)
	if folder, err = t.Resolve(folder); err != nil {
		return match{}, err
	}
	m := match{tree: t, folder: folder}
	for _, file := range t.Under(folder) {
		if covers(glob, relative(folder, file)) {
			m.files = append(m.files, file)
		}
	}
	m.named = path.Ext(glob) != "" && !slices.ContainsFunc(m.files, func(file string) bool {
		return path.Ext(file) != path.Ext(glob)
	})
	return m, nil
}

// covers reports whether a glob matches a file or one of its folders. The case of .sql does not count.
func covers(glob, file string) bool {
	if isSQL(file) && doublestar.MatchUnvalidated(glob, strings.TrimSuffix(file, path.Ext(file))+".sql") {
		return true
	}
	for ; file != "."; file = path.Dir(file) {
		if file == glob || doublestar.MatchUnvalidated(glob, file) {
			return true
		}
	}
	return false
}

func relative(folder, file string) string { return strings.TrimPrefix(file, folder+"/") }

func hasExtension(file string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(file)))
}

func isSQL(file string) bool { return hasExtension(file, ".sql") }

// locate finds a path of the configuration, which must exist on at least one side.
func (r *reader) locate(value config.Value) match {
	m, err := find(r.tree, value.Text)
	if !r.ok(placed(r.placeOf(value), err)) || len(m.files) > 0 || r.isBase || value.Text == "." {
		return m
	}
	if other, _ := find(r.other, value.Text); len(other.files) == 0 {
		r.ok(inputf(r.placeOf(value), "the path %s matches no file; paths are relative to the side's root, and leave out what git ignores", value.Text))
	}
	return m
}

// locateSupport is locate for a file that describes the deployment. One that arrives with
// chgate.yml holds for the base too, so that adopting chgate changes nothing.
func (r *reader) locateSupport(value config.Value) match {
	m := r.locate(value)
	if len(m.files) == 0 && r.borrowed {
		m, _ = find(r.other, value.Text) // the head reports any error
	}
	return m
}

// sqlFile is a file of the schema.
type sqlFile struct {
	migrate.File
	target string // its path with links followed
	listed string // the schema path that brought it in
}

// selectFiles reads the baseline and the schema's files, each once, in the order of the paths.
func (r *reader) selectFiles() {
	seen := map[string]bool{}
	read := func(listed string, m match, exclude []config.Value) (files []sqlFile) {
		for _, name := range m.files {
			wanted := isSQL(name) || m.named && !isFormatSchema(name)
			// macOS leaves a binary ._NAME beside each file in an archive or on a share.
			if !wanted || strings.HasPrefix(path.Base(name), "._") ||
				slices.ContainsFunc(exclude, func(glob config.Value) bool { return covers(glob.Text, name) }) {
				continue
			}
			target, err := m.tree.Resolve(name)
			if !r.ok(placed(Place{File: name}, err)) || seen[target] {
				continue
			}
			seen[target] = true
			if text, ok := r.text(m.tree, name); ok {
				files = append(files, sqlFile{File: migrate.File{Path: name, Text: text}, target: target, listed: listed})
			}
		}
		return files
	}
	if baseline := r.config.Baseline; baseline.Text != "" {
		r.baseline = read(baseline.Text, r.locateSupport(baseline), nil)
	}
	for _, value := range r.config.Schema {
		r.files = append(r.files, read(value.Text, r.locate(value), r.config.Exclude)...)
	}
}

func (r *reader) excludes(file string) bool {
	return slices.ContainsFunc(r.config.Exclude, func(glob config.Value) bool { return covers(glob.Text, file) })
}

func (r *reader) pathList() string {
	var paths []string
	for _, value := range r.config.Schema {
		paths = append(paths, value.Text)
	}
	if slices.Equal(paths, []string{"."}) {
		return "the repository"
	}
	return strings.Join(paths, ", ")
}
