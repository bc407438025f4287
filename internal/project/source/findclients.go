package source

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/project/migration"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

var (
	dashboardPath = regexp.MustCompile(`(?i)(dashboard|grafana).*\.json$`)
	notQueries    = regexp.MustCompile(`(?i)migrat|postgres|mysql|sqlite`)
)

// findQueryFolders looks for folders whose SQL mostly reads or fills the schema's tables, and for Grafana dashboards.
func findQueryFolders(r *reader) []string {
	tables := map[string]bool{}
	for name := range r.outline(plainFiles(r.files)...).created() {
		tables[name.Object] = true
	}
	listed := setOf(pathsOf(plainFiles(r.files)))
	var files []migration.File
	var found []string
	for _, name := range r.tree.Under(".") {
		switch {
		case listed[name] || asideFolder.MatchString(name) || notQueries.MatchString(name):
		case isSQL(name):
			files = append(files, r.peek(name))
		case dashboardPath.MatchString(name) && strings.Contains(r.peek(name).Text, "grafana-clickhouse-datasource"):
			found = append(found, path.Join(path.Dir(name), "*.json"))
		}
	}
	folders, groups := byFolder(files)
	for _, folder := range folders {
		isQuery := func(code lex.Tokens) bool { return usesTable(code, tables) }
		using := slices.DeleteFunc(slices.Clone(groups[folder]), func(file migration.File) bool {
			return holdsStatement(file.Text, defines) || !holdsStatement(file.Text, isQuery)
		})
		switch holdsSchema := slices.ContainsFunc(r.files, func(f sqlFile) bool { return inside(folder, f.Path) }); {
		case 2*len(using) <= len(groups[folder]):
		case holdsSchema:
			found = append(found, pathsOf(using)...)
		default:
			found = append(found, folder)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func usesTable(code lex.Tokens, tables map[string]bool) bool {
	for i, t := range code {
		if t.Is("FROM", "JOIN", "INTO") {
			if name, _ := ddl.NameAt(code, i+1, ""); tables[name.Object] {
				return true
			}
		}
	}
	return false
}

// findDatabase gives the database of bare names, where the schema names one table both with it and without.
func findDatabase(r *reader) string {
	o := r.outline(plainFiles(r.files)...)
	created, needed := o.created(), o.needed()
	var found []string
	for _, pair := range [][2]names{{created, needed}, {needed, created}} {
		for name := range pair[0] {
			bare := ddl.Name{Database: r.config.Database, Object: name.Object}
			areTwoTables := created[name] && created[bare]
			if name != bare && name.Database != "" && pair[1][bare] && !areTwoTables {
				found = append(found, name.Database)
			}
		}
	}
	slices.Sort(found)
	if found = slices.Compact(found); len(found) != 1 || found[0] == "system" {
		return ""
	}
	return found[0]
}
