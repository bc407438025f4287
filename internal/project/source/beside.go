package source

import (
	"path"
	"slices"
	"sync"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
	"chgate/internal/sql/ddl"
)

// role is what a file that is no migration means to a side's histories.
type role int

const (
	declares   role = iota // part of a declared schema, which runs after the migrations
	precedes               // the same, but the migrations need it first
	bootstraps             // a script in a history's folder, from which that history starts
	copies                 // declares again what the migrations build
	ignored                // lies in a tool's folder under a name that the tool does not run
)

// roles are by file, but for copies, which go by folder. Both sides give a file the same role.
type roles struct {
	files map[string]role
	// isCopy is by folder, and isStray by file.
	isCopy, isStray map[string]bool
}

// assignRoles settles the files beside the migrations. The base goes first, as it does for layouts.
func assignRoles(base, head *reader) {
	all := roles{files: map[string]role{}, isCopy: map[string]bool{}, isStray: map[string]bool{}}
	baseNeeds := base.findPrerequisites(all)
	head.findPrerequisites(all)
	for _, file := range head.besideMigrations() {
		if all.files[file.Path] != bootstraps || base.tree.Has(file.Path) || len(base.side.Histories) == 0 {
			continue
		}
		if head.outline(file).provides(baseNeeds) {
			// The change only brings into the repository what servers have had all along.
			base.baseline = append(base.baseline, sqlFile{File: file})
		} else {
			delete(all.files, file.Path)
		}
	}
	for _, file := range head.baseline {
		// So does a new baseline that creates what the base's migrations have always needed.
		isNew := !base.tree.Has(file.Path) && !slices.Contains(pathsOf(plainFiles(base.baseline)), file.Path)
		if isNew && head.outline(file.File).provides(baseNeeds) {
			base.baseline = append(base.baseline, file)
		}
	}
	for _, r := range []*reader{base, head} {
		for _, file := range r.declared {
			if _, known := all.isStray[file.Path]; !known {
				all.isStray[file.Path] = r.isStray(file)
			}
		}
	}
	base.findCopies(all)
	// A change that deletes the whole declared copy changes no server, so the base does without it too.
	inCopy := func(file migration.File) bool { return all.isCopy[path.Dir(file.Path)] }
	if !head.isEmpty() && !slices.ContainsFunc(head.declared, inCopy) {
		base.declared = slices.DeleteFunc(slices.Clone(base.declared), func(file migration.File) bool {
			return inCopy(file) && all.files[file.Path] == declares
		})
	}
	base.takeRoles(all)
	head.takeRoles(all)
}

// besideMigrations are the declared files, and those with no number that layout: migrations has made migrations.
func (r *reader) besideMigrations() []migration.File {
	files := slices.Clone(r.declared)
	for _, h := range r.side.Histories {
		for _, m := range h.Migrations {
			if isUnnumbered(h, m) {
				files = append(files, m.File)
			}
		}
	}
	return files
}

func isUnnumbered(h migration.History, m migration.Migration) bool {
	return h.Tool.IsPlain() && m.Version == ""
}

func (r *reader) migrationOutline() outline {
	var all outline
	for _, h := range r.side.Histories {
		for _, m := range h.Migrations {
			if !isUnnumbered(h, m) {
				all = append(all, r.outline(m.File)...)
			}
		}
	}
	return all
}

func (r *reader) historyOf(file string) (migration.History, bool) {
	for _, h := range r.side.Histories {
		if h.Holds(file) {
			return h, true
		}
	}
	return migration.History{}, false
}

// findPrerequisites marks the files that create what the migrations use and never create. It returns those objects.
func (r *reader) findPrerequisites(all roles) names {
	files := r.besideMigrations()
	if len(r.side.Histories) == 0 || len(files) == 0 && !r.isBase {
		return nil
	}
	migrations := r.migrationOutline()
	missing := slices.Concat(r.outline(plainFiles(r.baseline)...), migrations).needed()
	createdAnew := migrations.createdAnew()
	for name := range createdAnew {
		missing[ddl.Name{Database: name.Database}] = name.Database != r.config.Database
	}
	for _, s := range migrations {
		if s.Verb == ddl.Create && s.Kind == ddl.Database {
			delete(missing, s.Name())
		}
	}
	// A prerequisite may have its own, so the search goes on until it finds no more.
	for found := true; found; {
		found = false
		files = slices.DeleteFunc(files, func(file migration.File) bool {
			o := r.outline(file)
			// A copy of the schema creates the database too, and cannot run first.
			created := o.created()
			createsOnlyOtherTables := len(created) > 0 && created.shared(missing) == 0
			if createsOnlyOtherTables || !o.provides(missing) {
				return false
			}
			all.files[file.Path], found = precedes, true
			if _, inHistory := r.historyOf(file.Path); inHistory {
				all.files[file.Path] = bootstraps
			}
			for name := range o.needed() {
				missing[name] = missing[name] || !createdAnew[name]
			}
			return true
		})
	}
	return missing
}

// provides reports whether the statements create one of the objects or databases.
func (o outline) provides(objects names) bool {
	return slices.ContainsFunc(o, func(s ddl.Statement) bool { return s.Verb == ddl.Create && objects[s.Name()] })
}

// findCopies marks the folders whose declared files mostly repeat what the migrations create.
func (r *reader) findCopies(all roles) {
	if len(r.side.Histories) == 0 {
		return
	}
	folders, groups := byFolder(slices.DeleteFunc(slices.Clone(r.declared), func(file migration.File) bool {
		return all.files[file.Path] != declares || all.isStray[file.Path]
	}))
	migrated := sync.OnceValue(func() names { return r.migrationOutline().created() })
	for _, folder := range folders {
		all.isCopy[folder] = r.outline(groups[folder]...).created().mostlyIn(migrated())
	}
}

// isStray reports whether a file in a tool's folder is one that nothing runs. A file of plain
// declarations is taken to be deployed by other means, unless layout: says that there are none.
func (r *reader) isStray(file migration.File) bool {
	h, inHistory := r.historyOf(file.Path)
	named := slices.ContainsFunc(r.config.Schema, func(v config.Value) bool { return v.Text == file.Path })
	if !inHistory || h.Tool.IsPlain() || named || h.Tool.IsCallback(file.Path) {
		return false
	}
	return r.pinned == config.Migrations || migration.NamedAsMigration(file.Path) || !r.outline(file).onlyDeclares()
}

// takeRoles moves each file to where its role puts it.
func (r *reader) takeRoles(all roles) {
	for _, file := range r.besideMigrations() {
		if all.files[file.Path] == bootstraps {
			r.baseline = append(r.baseline, sqlFile{File: file})
		}
	}
	startsHistory := func(m migration.Migration) bool { return all.files[m.Path] == bootstraps }
	for i, h := range r.side.Histories {
		r.side.Histories[i].Migrations = slices.DeleteFunc(h.Migrations, startsHistory)
	}
	r.roles = map[string]role{}
	for _, file := range r.declared {
		switch assigned := all.files[file.Path]; {
		case assigned != declares:
			r.roles[file.Path] = assigned
		case all.isStray[file.Path]:
			r.roles[file.Path] = ignored
		case all.isCopy[path.Dir(file.Path)] && len(r.side.Histories) > 0:
			r.roles[file.Path] = copies
		}
	}
}

// declaredAs lists the files beside the migrations that have a role.
func (r *reader) declaredAs(wanted role) []migration.File {
	hasOtherRole := func(file migration.File) bool { return r.roles[file.Path] != wanted }
	return slices.DeleteFunc(slices.Clone(r.declared), hasOtherRole)
}

// findChangedStrays lists the files that a change adds or edits in a tool's folder, and that the tool does not run.
func findChangedStrays(base, head *reader) []Stray {
	var strays []Stray
	for _, file := range head.declaredAs(ignored) {
		if h, found := head.historyOf(file.Path); found && base.peek(file.Path).Text != file.Text {
			strays = append(strays, Stray{File: file.Path, Tool: h.Tool.Name, HasOwnVersion: h.LacksVersionOf(file.Path)})
		}
	}
	return strays
}
