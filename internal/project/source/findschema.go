package source

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/project/migration"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

var (
	clickHouseSQL = regexp.MustCompile(`(?i)\bengine\s*=?\s*` +
		`(\S*MergeTree|Kafka|Distributed|S3Queue|AzureQueue|RabbitMQ|NATS|FileLog|Null)\b` +
		`|\bLowCardinality\s*\(|\bon\s+cluster\b|\bcreate\s+dictionary\b|\bmaterialized\s+view\s[^;]{1,200}?\sto\s`)
	createdTable  = regexp.MustCompile(`(?i)\bcreate\s+(or\s+replace\s+)?table\s`)
	createdOther  = regexp.MustCompile(`(?i)\bcreate\s+(or\s+replace\s+)?(view|materialized|function|database)\b`)
	otherDatabase = regexp.MustCompile(`(?i)(^|[^a-z])(postgres(ql)?|pg|psql|mysql|mariadb|sqlite|mssql)([^a-z]|$)`)
	asideFolder   = regexp.MustCompile(`(?i)(^|/)(tests?|testdata|fixtures|examples?|vendor|third_party)(/|$)`)
)

// isAside reports whether a folder is for tests, examples or the code of others.
func (f *folder) isAside() bool { return asideFolder.MatchString(f.Path) }

func (f *folder) holds(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(f.Files, func(file migration.File) bool { return pattern.MatchString(file.Text) })
}

// isClickHouse reports whether a statement defines something in ClickHouse's dialect.
func (f *folder) isClickHouse() bool {
	return slices.ContainsFunc(f.Files, func(file migration.File) bool {
		if !clickHouseSQL.MatchString(file.Text) {
			return false
		}
		code := lex.Code(file.Text)
		defines := slices.ContainsFunc(code, func(t lex.Token) bool { return t.Is("CREATE", "ALTER") })
		return defines && clickHouseSQL.MatchString(code.String())
	})
}

func inside(folder, name string) bool {
	return folder == "." || strings.HasPrefix(name+"/", folder+"/")
}

// findSchema picks the folders that hold ClickHouse's dialect, since a repository often has another database's SQL too.
func findSchema(r *reader) (paths, unusable []string) {
	hasCode := func(file migration.File) bool { return len(lex.Code(file.Text)) > 0 }
	all := slices.DeleteFunc(r.folders(), func(f *folder) bool { return !slices.ContainsFunc(f.Files, hasCode) })
	found := slices.DeleteFunc(slices.Clone(all), func(f *folder) bool { return !f.isClickHouse() })
	if main := slices.DeleteFunc(slices.Clone(found), (*folder).isAside); len(main) > 0 {
		found = main
	}
	r.guessVariables()
	for _, f := range all {
		f.decision = r.decide(f.Folder)
	}
	// Migrations that only ALTER show no dialect, so they count when they build on the tables that were found.
	for _, f := range all {
		buildsOn := func(other *folder) bool { return other.tool == nil && f.tool != nil && r.buildsOn(f, other) }
		isCandidate := !slices.Contains(found, f) && !f.isAside() && !f.holds(createdTable) &&
			!otherDatabase.MatchString(path.Base(f.Path))
		if isCandidate && isNear(f, found) && slices.ContainsFunc(found, buildsOn) {
			found = append(found, f)
		}
	}
	chosen := map[string]bool{}
	for _, f := range found {
		// A history cannot run from an empty server if it builds on a declared schema that already holds its result.
		holdsItsResult := func(other *folder) bool { return other.tool == nil && r.buildsOn(f, other) && r.repeats(f, other) }
		if f.tool != nil && slices.ContainsFunc(found, holdsItsResult) {
			unusable = append(unusable, f.Path)
		} else {
			chosen[f.Path] = true
		}
	}
	// Views and functions read alike in every dialect, so they count when they lie next to the tables.
	for _, f := range all {
		beside := func(other *folder) bool {
			sharesParent := path.Dir(f.Path) != "." && inside(path.Dir(f.Path), other.Path)
			return sharesParent && chosen[other.Path] && other.tool == nil
		}
		holdsOnlyViews := f.holds(createdOther) && !f.holds(createdTable) && !otherDatabase.MatchString(path.Base(f.Path))
		if slices.ContainsFunc(found, beside) && !f.isAside() && holdsOnlyViews {
			chosen[f.Path] = true
		}
	}
	return shortestPaths(all, chosen), unusable
}

// findForeignFiles lists the files that lie among ClickHouse's, and that are named for another database and create its tables.
func findForeignFiles(r *reader) []string {
	var foreign []string
	for _, file := range r.files {
		alone := folder{Folder: migration.Folder{Files: []migration.File{file.File}}}
		if otherDatabase.MatchString(path.Base(file.Path)) && alone.holds(createdTable) && !alone.holds(anyEngine) {
			foreign = append(foreign, file.Path)
		}
	}
	return foreign
}

var anyEngine = regexp.MustCompile(`\bENGINE\b|(?i:\bengine\s*=)`)

// isNear reports whether a folder lies in or beside one of the others.
func isNear(f *folder, others []*folder) bool {
	return slices.ContainsFunc(others, func(other *folder) bool { return inside(path.Dir(other.Path), f.Path) })
}

// bareNames drops the databases, since a survey does not know yet which one bare names belong to.
func (n names) bareNames() names {
	bare := names{}
	for name := range n {
		bare[ddl.Name{Object: name.Object}] = true
	}
	return bare
}

func (r *reader) outlineUp(history *folder) outline {
	migrations, others := history.tool.Sort(history.Folder)
	return r.outline(slices.Concat(others, filesOf(migrations))...)
}

// buildsOn reports whether a history uses tables that it does not create, and that a declared folder does.
func (r *reader) buildsOn(history, declared *folder) bool {
	o := r.outlineUp(history)
	missing := o.needed().bareNames()
	for name := range o.createdAnew().bareNames() {
		delete(missing, name)
	}
	return missing.shared(r.outline(declared.Files...).created().bareNames()) > 0
}

// repeats reports whether a declared folder has a table or a column that a history adds.
func (r *reader) repeats(history, declared *folder) bool {
	tables := map[string]*ddl.Object{}
	for _, s := range r.outline(declared.Files...) {
		if s.Object != nil && isRelation(s) {
			tables[s.Name().Object] = s.Object
		}
	}
	o := r.outlineUp(history)
	for name := range o.createdAnew() {
		if tables[name.Object] != nil {
			return true
		}
	}
	for _, s := range o {
		for _, action := range s.Actions() {
			if table := tables[s.Name().Object]; table != nil && action.HasAt(0, "ADD", "COLUMN") {
				if _, has := table.Column(action.At(2).Value()); has {
					return true
				}
			}
		}
	}
	return false
}

// shortestPaths names the chosen folders and no others. It takes a parent in the place of several,
// so that a folder which is added beside them later is checked too.
func shortestPaths(all []*folder, chosen map[string]bool) []string {
	count := func(parent string) (taken, left int) {
		for _, f := range all {
			if inside(parent, f.Path) && chosen[f.Path] {
				taken++
			} else if inside(parent, f.Path) {
				left++
			}
		}
		return taken, left
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		taken, left := count(name)
		if left > 0 {
			paths = append(paths, path.Join(name, "*.sql"))
			continue
		}
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			if more, left := count(parent); left == 0 && more > taken {
				name, taken = parent, more
			}
		}
		if !slices.ContainsFunc(paths, func(earlier string) bool { return inside(earlier, name) }) {
			paths = append(paths, name)
		}
	}
	return paths
}
