package source

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
	"chgate/internal/project/tree"
)

// match is the files that a path stands for.
type match struct {
	tree  *tree.Tree
	files []string
	// folder holds them all.
	folder string
	// named is set if the path spells out the files' names or their extension.
	named bool
	// brokenLinks are the links that may be folders, and cannot be followed.
	brokenLinks []tree.Entry
}

// add takes a file that lies in a folder, if wanted says so.
func (m *match) add(entry tree.Entry, wanted bool) {
	if wanted {
		m.files = append(m.files, entry.Path)
	}
	if entry.Err != nil && path.Ext(entry.Name) == "" {
		m.brokenLinks = append(m.brokenLinks, entry)
	}
}

// isSchema reports whether one of the files can be part of a schema.
func (m match) isSchema(file string) bool {
	// macOS leaves a binary ._NAME beside each file in an archive or on a share.
	return (isSQL(file) || m.named && !isFormatSchema(file)) && !strings.HasPrefix(path.Base(file), "._")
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
	if len(t.Under(target)) > 0 || !strings.ContainsAny(pattern, "*?[{") {
		m := match{tree: t, folder: target}
		for _, entry := range t.Walk(target) {
			m.add(entry, true)
		}
		return m, nil
	}
	folder, glob := doublestar.SplitPattern(pattern)
	if folder, err = t.Resolve(folder); err != nil {
		return match{}, err
	}
	m := match{tree: t, folder: folder}
	for _, entry := range t.Walk(folder) {
		name := relative(folder, entry.Name)
		if wanted := covers(glob, name); wanted || covers(path.Dir(glob), name) {
			m.add(entry, wanted)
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
		r.ok(inputf(r.placeOf(value), "the path %s matches no file; "+
			"paths are relative to the side's root, and leave out what git ignores", value.Text))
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
	migration.File
	target string // its path with links followed
	listed string // the schema path that brought it in
}

// selectFiles reads the baseline and the schema's files, each once, in the order of the paths.
func (r *reader) selectFiles() {
	seen := map[string]bool{}
	read := func(listed string, m match, isBaseline bool) (files []sqlFile) {
		for _, name := range m.files {
			if !m.isSchema(name) || !isBaseline && r.excludes(name) {
				continue
			}
			target, err := m.tree.Resolve(name)
			if !r.ok(placed(Place{File: name}, err)) || seen[target] {
				continue
			}
			seen[target] = true
			if data, ok := r.bytes(m.tree, name); ok {
				files = append(files, sqlFile{File: newFile(name, data), target: target, listed: listed})
			}
		}
		return files
	}
	if baseline := r.config.Baseline; baseline.Text != "" {
		r.baseline = read(baseline.Text, r.locateSupport(baseline), true)
	}
	for _, value := range r.config.Schema {
		m := r.locate(value)
		r.files = append(r.files, read(value.Text, m, false)...)
		for _, link := range m.brokenLinks {
			if !r.isBase && !r.excludes(link.Path) {
				r.ok(inputf(Place{File: link.Path}, "%v, so any SQL behind it cannot be checked; "+
					"copy the files in, or list the link under exclude: in %s", link.Err, r.configFile))
			}
		}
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
