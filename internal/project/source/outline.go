package source

import (
	"maps"
	"path"
	"slices"

	"chgate/internal/project/migration"
	"chgate/internal/sql/ddl"
)

// names is a set of objects.
type names map[ddl.Name]bool

// shared counts the names that both sets hold.
func (n names) shared(other names) int {
	count := 0
	for name := range n {
		if other[name] {
			count++
		}
	}
	return count
}

// mostlyIn reports whether the other set holds more than half of the names.
func (n names) mostlyIn(other names) bool { return 2*n.shared(other) > len(n) }

// outline is what some SQL does, as far as its text tells. It serves to decide how files are read.
type outline []ddl.Statement

func outlineOf(statements []Statement) outline {
	o := make(outline, len(statements))
	for i, s := range statements {
		o[i] = ddl.Parse(s.SQL, s.Database)
	}
	return o
}

// lenient is a reader of the same side whose faults stop nothing.
func (r *reader) lenient() *reader {
	return &reader{
		tree: r.tree, isBase: true, rules: r.rules, configFile: r.configFile, config: r.config,
		expansion: r.expansion, indexed: r.indexed,
	}
}

// outline reads files in order, and passes over what it cannot read.
func (r *reader) outline(files ...migration.File) outline {
	if r.outlines == nil {
		r.outlines = map[string]outline{}
	}
	var all outline
	for _, file := range files {
		o, known := r.outlines[file.Text]
		if !known {
			o = outlineOf(r.lenient().parse(migration.File{Path: file.Path, Text: file.Text}, Statement{}).statements)
			r.outlines[file.Text] = o
		}
		all = append(all, o...)
	}
	return all
}

func filesOf(migrations []migration.Migration) []migration.File {
	files := make([]migration.File, len(migrations))
	for i, m := range migrations {
		files[i] = m.File
	}
	return files
}

func plainFiles(selected []sqlFile) []migration.File {
	files := make([]migration.File, len(selected))
	for i, file := range selected {
		files[i] = file.File
	}
	return files
}

// byFolder groups files, and gives the folders in order.
func byFolder(files []migration.File) (folders []string, groups map[string][]migration.File) {
	groups = map[string][]migration.File{}
	for _, file := range files {
		groups[path.Dir(file.Path)] = append(groups[path.Dir(file.Path)], file)
	}
	return slices.Sorted(maps.Keys(groups)), groups
}

func isRelation(s ddl.Statement) bool {
	return s.Kind == ddl.Table || s.Kind == ddl.View || s.Kind == ddl.MaterializedView || s.Kind == ddl.Dictionary
}

// created are the tables, views and dictionaries that the statements create, or rename something to.
func (o outline) created() names {
	created := names{}
	for _, s := range o {
		for _, name := range s.Makes() {
			if isRelation(s) {
				created[name] = true
			}
		}
	}
	return created
}

// createdAnew are those of created that the statements take not to exist yet: they do not drop or replace them first.
func (o outline) createdAnew() names {
	createdAnew, met := names{}, names{}
	for _, s := range o {
		for _, name := range s.Names {
			if isRelation(s) && s.Verb == ddl.Create && !s.OrReplace && !met[name] {
				createdAnew[name] = true
			}
			met[name] = true
		}
	}
	return createdAnew
}

// unguarded are the statements with no IF EXISTS or IF NOT EXISTS.
func (o outline) unguarded() outline {
	return slices.DeleteFunc(slices.Clone(o), func(s ddl.Statement) bool { return s.Guarded })
}

// needed are the objects and databases that the statements use before they create them.
func (o outline) needed() names {
	needed, made := names{}, names{}
	need := func(name ddl.Name) {
		if !made[name] {
			needed[name] = true
		}
	}
	for _, s := range o {
		for _, name := range s.Makes() {
			made[name] = true
		}
		for _, name := range s.Names {
			if s.Verb != ddl.Drop || !s.Guarded {
				need(name)
			}
		}
		for i, t := range s.Tokens {
			if t.IsName() && s.Tokens.At(i+1).Is("(") {
				need(ddl.Name{Object: t.Value()}) // it may be a user's function
			}
		}
		for _, name := range s.Needs(s.Name().Database) {
			need(name)
		}
	}
	return needed
}

// actsOn reports whether a statement changes, empties, replaces or removes one of the objects.
func (o outline) actsOn(objects names) bool {
	return slices.ContainsFunc(o, func(s ddl.Statement) bool {
		removes := s.Verb == ddl.Truncate || s.Verb == ddl.Drop
		emptiesDatabase := removes && s.Kind == ddl.Database && objects.hasIn(s.Name().Database)
		onlyAdds := s.Verb == ddl.Create && !s.OrReplace && !s.Guarded || IsSeed(s)
		namesOne := slices.ContainsFunc(s.Names, func(name ddl.Name) bool { return objects[name] })
		return emptiesDatabase || namesOne && !onlyAdds
	})
}

func (n names) hasIn(database string) bool {
	for name := range n {
		if name.Database == database {
			return true
		}
	}
	return false
}

// destroys reports whether a statement can take rows from an object that the statements have not created.
func (o outline) destroys(rewritesRows func(ddl.Statement) bool) bool {
	own := names{}
	for _, s := range o {
		replacesTable := s.Verb == ddl.Create && s.OrReplace && s.Kind == ddl.Table
		if (rewritesRows(s) || s.Verb == ddl.Drop || replacesTable) && !own[s.Name()] {
			return true
		}
		if s.Verb == ddl.Create && !s.Guarded {
			own[s.Name()] = true
		}
	}
	return false
}

// onlyDeclares reports whether there is a CREATE, and nothing but INSERTs and GRANTs besides.
func (o outline) onlyDeclares() bool {
	creates := func(s ddl.Statement) bool { return s.Verb == ddl.Create }
	doesMore := func(s ddl.Statement) bool { return !creates(s) && s.Verb != ddl.Insert && s.Verb != ddl.Grant }
	return slices.ContainsFunc(o, creates) && !slices.ContainsFunc(o, doesMore)
}

// rewritesRows reports whether a statement deletes, overwrites or moves stored rows.
func (r *reader) rewritesRows(s ddl.Statement) bool {
	mayRewrite := slices.Contains([]ddl.Verb{ddl.Truncate, ddl.Delete, ddl.Update, ddl.Optimize, ddl.Alter}, s.Verb)
	return mayRewrite && (r.rewrites == nil || r.rewrites(s))
}

// IsSeed reports whether a statement inserts rows that come from no table.
func IsSeed(s ddl.Statement) bool {
	from := s.Body.Find("FROM")
	return s.Verb == ddl.Insert && (from < 0 || s.Body.At(from+1).IsName() && s.Body.At(from+2).Is("("))
}
