package source

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/project/migration"
)

var (
	// numberedCode matches names such as 00002_trim.go, V2__Trim.java and Alembic's 1975ea83b712_trim.py.
	numberedCode = regexp.MustCompile(`^([vVmM]?\d[\d.]*[_-]|\d{8}|R__|[\da-f]{12}_).*` +
		`\.(go|rb|py|exs?|[cm]?[jt]s|java|kts?|scala|groovy|clj|php|cs|rs|sh|tmpl|tpl|j2|jinja2?)$`)
	testCode        = regexp.MustCompile(`[._](test|spec)\.\w+$`)
	migrationFolder = regexp.MustCompile(`(?i)(^|/)[^/]*(migrat|alembic|changelog|liquibase)`)
	clickHouseWord  = regexp.MustCompile(`(?i)click[_-]?house|MergeTree`)
	// jvmSources is where Maven and Gradle keep the classes that belong with a folder of resources.
	jvmSources = regexp.MustCompile(`(^|/)(java|kotlin|scala|groovy)/`)
	// A Liquibase changeset in XML, YAML or JSON has changes of its own, unless it only names a file of SQL.
	markupChangeset = regexp.MustCompile(`<changeSet\b|\bchangeSet"?\s*:`)
	markupSQLFile   = regexp.MustCompile(`<sqlFile\b|\bsqlFile"?\s*:`)
)

// findUnreadMigrations gives a gap for each migration that the change adds in another language than SQL.
func findUnreadMigrations(base, head *reader) []migration.Gap {
	inSchema := setOf(pathsOf(plainFiles(slices.Concat(head.baseline, head.files))))
	var gaps []migration.Gap
	for _, file := range head.tree.Under(".") {
		isAdded := isNewCode(base, head, file) || addsChangesets(base, head, file)
		if isAdded && !inSchema[file] && !base.excludes(file) && head.migratesSchema(head.peek(file)) {
			gaps = append(gaps, migration.Gap{
				File: file, Line: 1,
				Consequence: fmt.Sprintf("what %s does was not tried", file),
				Cause:       "It is a new migration that is not written in SQL, and chgate runs nobody's code.",
				Fix: "Record what it sends with `chgate record`, or write it in SQL. " +
					"If it is no ClickHouse migration, list its folder under exclude: in " + head.configFile + ".",
			})
		}
	}
	return gaps
}

func isNewCode(base, head *reader, file string) bool {
	name := path.Base(file)
	if base.tree.Has(file) || !numberedCode.MatchString(name) || testCode.MatchString(name) {
		return false
	}
	movedHere := func(old string) bool {
		return path.Base(old) == name && !head.tree.Has(old) && base.peek(old).Text == head.peek(file).Text
	}
	return !slices.ContainsFunc(base.tree.Under("."), movedHere)
}

func addsChangesets(base, head *reader, file string) bool {
	if !hasExtension(file, ".xml", ".yml", ".yaml", ".json") {
		return false
	}
	if !migrationFolder.MatchString(file) && !head.isBesideChangesets(file) {
		return false
	}
	count := func(r *reader) int {
		text := r.peek(file).Text
		return len(markupChangeset.FindAllStringIndex(text, -1)) - len(markupSQLFile.FindAllStringIndex(text, -1))
	}
	inHead := count(head)
	return inHead > 0 && inHead > count(base)
}

// isBesideChangesets reports whether a file lies where a changelog would: with Liquibase's files, or just above.
func (r *reader) isBesideChangesets(file string) bool {
	return slices.ContainsFunc(r.side.Histories, func(h migration.History) bool {
		return h.Tool.ByChangeset && (h.Holds(file) || path.Dir(file) == path.Dir(h.Folder))
	})
}

// migratesSchema tells a migration of this schema from one of another database in the same repository.
func (r *reader) migratesSchema(file migration.File) bool {
	_, inHistory := r.historyOf(file.Path)
	_, withResources := r.historyOf(jvmSources.ReplaceAllString(file.Path, "${1}resources/"))
	isChangelog := !numberedCode.MatchString(path.Base(file.Path)) && r.isBesideChangesets(file.Path)
	switch {
	case inHistory || withResources || isChangelog:
		return true
	case !migrationFolder.MatchString(file.Path) || asideFolder.MatchString(file.Path):
		return false
	case clickHouseWord.MatchString(file.Path) || clickHouseWord.MatchString(file.Text):
		return true
	}
	return len(r.side.Histories) == 0 && r.isDumpOf(file)
}

// isDumpOf reports whether the declared schema looks like what a framework dumps after it has run a migration.
func (r *reader) isDumpOf(file migration.File) bool {
	// The project is the folder that holds the migrations' own, as db holds db/migrate.
	project := path.Dir(file.Path[:migrationFolder.FindStringIndex(file.Path)[1]])
	declared := pathsOf(r.declared)
	// A project that names ClickHouse in its paths, or that has a second dump, has other databases too.
	isOtherDump := func(name string) bool {
		isDump := isSQL(name) || path.Base(name) == "schema.rb"
		return isDump && path.Dir(name) == project && !slices.Contains(declared, name)
	}
	if slices.ContainsFunc(declared, clickHouseWord.MatchString) || slices.ContainsFunc(r.tree.Under(project), isOtherDump) {
		return false
	}
	if slices.ContainsFunc(declared, func(name string) bool { return path.Dir(name) == project }) {
		return true
	}
	words := setOf(wordPattern.FindAllString(strings.ToLower(file.Text), -1))
	for table := range r.outline(r.declared...).created() {
		if words[strings.ToLower(table.Object)] {
			return true
		}
	}
	return false
}

var wordPattern = regexp.MustCompile(`\w+`)
