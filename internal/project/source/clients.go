package source

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
)

// setClientFilesAside takes the files under queries: and fixtures: out of both sides' schemas.
// What the head lists holds for the base too, so that listing a file changes nothing. But a
// listing that arrives with the change cannot hide a file of the schema.
func setClientFilesAside(base, head *reader) {
	ownQueries, ownFixtures := base.config.Queries, base.config.Fixtures
	if base.borrowed {
		ownQueries, ownFixtures = nil, nil
	}
	own := slices.Concat(ownQueries, ownFixtures)
	for _, value := range slices.Concat(head.config.Queries, head.config.Fixtures) {
		head.locate(value)
	}
	base.queries = base.clientFiles(slices.Concat(ownQueries, head.config.Queries), ".sql", ".json")
	base.fixtures = base.clientFiles(slices.Concat(ownFixtures, head.config.Fixtures), ".sql")
	head.queries = head.clientFiles(head.config.Queries, ".sql", ".json")
	head.fixtures = head.clientFiles(head.config.Fixtures, ".sql")
	for _, r := range []*reader{base, head} {
		r.setAside(setOf(r.clientFiles(own, ".sql")))
	}
	head.unlistedQueries = stillListed(base, head, ownQueries)
}

// stillListed are the head's files of queries that the base's paths cover and the head's do not.
// The application goes on sending them, so a change cannot take them out of its own check.
func stillListed(base, head *reader, basePaths []config.Value) []string {
	asBase := &reader{tree: head.tree, config: base.config}
	known := setOf(head.queries, head.fixtures, pathsOf(plainFiles(head.files)))
	return slices.DeleteFunc(asBase.clientFiles(basePaths, ".sql", ".json"), func(file string) bool {
		arrivesExcluded := !base.tree.Has(file) && head.excludes(file)
		return known[file] || arrivesExcluded
	})
}

// setAside settles each file that is both under schema: and listed. Those in settled were listed before the change.
func (r *reader) setAside(settled map[string]bool) {
	listed := setOf(r.queries, r.fixtures)
	schemaFolders := map[string]bool{}
	for _, file := range r.files {
		if !listed[file.Path] {
			schemaFolders[path.Dir(file.Path)] = true
		}
	}
	r.files = slices.DeleteFunc(r.files, func(file sqlFile) bool {
		if !listed[file.Path] {
			return settled[file.Path] && !holdsStatement(file.Text, defines) // it has left the list
		}
		besideSchema := schemaFolders[path.Dir(file.Path)]
		isMigration := besideSchema && migration.NamedAsMigration(file.Path) && holdsStatement(file.Text, writesOrDefines)
		isPlaced := besideSchema || file.listed != "." || r.other.Has(file.Path) || migration.NamedAsMigration(file.Path)
		isSchema := isMigration || isPlaced && holdsStatement(file.Text, defines)
		listed[file.Path] = settled[file.Path] || !isSchema
		return listed[file.Path]
	})
	isSchema := func(file string) bool { return !listed[file] }
	r.queries, r.fixtures = slices.DeleteFunc(r.queries, isSchema), slices.DeleteFunc(r.fixtures, isSchema)
}

// clientFiles lists the files of some paths, each once.
func (r *reader) clientFiles(paths []config.Value, extensions ...string) []string {
	var files []string
	seen := map[string]bool{}
	for _, value := range paths {
		m, _ := find(r.tree, value.Text) // locate reports any error
		for _, file := range m.files {
			wanted := m.named || hasExtension(file, extensions...)
			if wanted && !seen[file] && !strings.HasPrefix(path.Base(file), "._") && !r.excludes(file) {
				seen[file] = true
				files = append(files, file)
			}
		}
	}
	return files
}

func setOf(lists ...[]string) map[string]bool {
	set := map[string]bool{}
	for _, item := range slices.Concat(lists...) {
		set[item] = true
	}
	return set
}

func (r *reader) readClientFiles() {
	read := func(key, file string, into *[]Statement) {
		text, _ := r.text(r.tree, file)
		if *into = append(*into, r.parse(migration.File{Path: file, Text: text}, Statement{}).statements...); len(*into) > maxQueries && r.err == nil {
			r.err = inputf((*into)[maxQueries].Place, "%s: has more than the limit of %d statements", key, maxQueries)
		}
	}
	for _, file := range r.queries {
		if !hasExtension(file, ".json") {
			read("queries", file, &r.side.Queries)
		} else if len(r.side.Dashboards) == maxDashboards && r.err == nil {
			r.err = inputf(Place{File: file}, "queries: has more than the limit of %d dashboards", maxDashboards)
		} else if text, ok := r.text(r.tree, file); ok {
			r.side.Dashboards = append(r.side.Dashboards, File{Path: file, Text: text})
		}
	}
	for _, file := range r.fixtures {
		read("fixtures", file, &r.side.Fixtures)
	}
	if len(r.unlistedQueries) > 0 {
		r.readUnlistedQueries()
	}
}

// readUnlistedQueries passes over what cannot be read, as in a base: to unlist such a file is a repair.
func (r *reader) readUnlistedQueries() {
	lenient := &reader{tree: r.tree, isBase: true, rules: r.rules, configFile: r.configFile, config: r.config, queries: r.unlistedQueries}
	lenient.readClientFiles()
	r.ok(lenient.err)
	r.side.Queries = append(r.side.Queries, lenient.side.Queries...)
	for _, dashboard := range lenient.side.Dashboards {
		if json.Valid([]byte(dashboard.Text)) {
			r.side.Dashboards = append(r.side.Dashboards, dashboard)
		}
	}
}

// readProduction gives the side's own survey, if it has one.
func (r *reader) readProduction() File {
	value := r.config.Production
	if value.Text == "" {
		return File{}
	}
	switch m := r.locate(value); {
	case len(m.files) > 1:
		r.ok(inputf(r.placeOf(value), "production: must name one file, and %s matches %d", value.Text, len(m.files)))
	case len(m.files) == 1:
		if text, ok := r.text(r.tree, m.files[0]); ok {
			return File{Path: m.files[0], Text: text}
		}
	}
	return File{}
}
