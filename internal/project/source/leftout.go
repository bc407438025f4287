package source

import (
	"path"
	"slices"

	"chgate/internal/project/migration"
	"chgate/internal/sql/ddl"
)

// leftOut settles the files that a change's own configuration takes out of the check.
type leftOut struct {
	base, head *reader
	// newlyListed are the objects that only the head's listed files create.
	newlyListed names
	// used are the objects that the changed files name.
	used names
}

// settleLeftOut keeps a change from escaping its check by exclude:, baseline: or schema:. A file
// that it leaves out is still read if the change adds, edits or uses it. It returns the others.
func settleLeftOut(base, head *reader) (unlisted []string) {
	l := leftOut{base: base, head: head, used: names{}}
	l.checkBaseline()
	defer l.dropBorrowedBaseline()
	files := l.candidates()
	inBase := setOf(pathsOf(plainFiles(slices.Concat(base.baseline, base.files))))
	isMoreThanDeleted := func(f migration.File) bool { return head.tree.Has(f.Path) || !inBase[f.Path] }
	if !slices.ContainsFunc(files, isMoreThanDeleted) {
		return nil
	}
	isLeft := setOf(pathsOf(files))
	isLeftOrBorrowed := func(f sqlFile) bool { return isLeft[f.Path] || !base.tree.Has(f.Path) }
	staying := slices.DeleteFunc(slices.Concat(base.baseline, base.files), isLeftOrBorrowed)
	listed := plainFiles(slices.Concat(head.baseline, head.files))
	l.newlyListed = head.outline(listed...).created()
	for name := range base.outline(plainFiles(staying)...).created() {
		delete(l.newlyListed, name)
	}
	l.noteUses(slices.DeleteFunc(slices.Concat(listed, files), func(f migration.File) bool { return !l.isChanged(f) }))
	folders, groups := byFolder(files)
	for _, folder := range folders {
		unlisted = append(unlisted, l.settleFolder(groups[folder])...)
	}
	return unlisted
}

func pathsOf(files []migration.File) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}

// peek reads a file that may not belong to the schema. One that cannot be read is empty, and no fault.
func (r *reader) peek(name string) migration.File {
	data, _ := r.tree.Read(name)
	return newFile(name, data)
}

func (l *leftOut) isChanged(file migration.File) bool {
	return !l.base.tree.Has(file.Path) || l.base.peek(file.Path).Text != file.Text
}

func (l *leftOut) noteUses(changed []migration.File) {
	for _, s := range l.head.outline(changed...) {
		databases := []string{l.head.config.Database, s.Name().Database}
		ddl.Candidates(s.Tokens, databases, func(name ddl.Name) { l.used[name] = true })
		if s.Kind == ddl.Database && s.Verb != ddl.Create {
			l.used[s.Name()] = true
		}
	}
}

func (l *leftOut) isUsed(objects names) bool {
	for name := range objects {
		if l.used[name] || l.used[ddl.Name{Database: name.Database}] {
			return true
		}
	}
	return false
}

// candidates are the files that would be checked, but for the change to the configuration, and those that
// the change deletes. Their text is the head's.
func (l *leftOut) candidates() []migration.File {
	base, head := l.base, l.head
	if base.isEmpty() {
		return nil
	}
	seen := setOf(head.queries, head.fixtures, base.queries, base.fixtures)
	for _, file := range slices.Concat(head.baseline, head.files) {
		seen[file.Path], seen[file.target] = true, true
	}
	var files []migration.File
	add := func(name string) {
		if !seen[name] && (head.tree.Has(name) || base.tree.Has(name)) {
			seen[name] = true
			files = append(files, head.peek(name))
		}
	}
	for _, file := range slices.Concat(base.baseline, base.files) {
		if !seen[file.target] {
			add(file.Path)
		}
	}
	for _, value := range slices.Concat(base.config.Schema, head.config.Schema) {
		m, _ := find(head.tree, value.Text) // selectFiles reports any error
		if base.borrowed {
			old, _ := find(base.tree, value.Text)
			m.files = slices.Concat(m.files, old.files)
		}
		for _, name := range m.files {
			if m.isSchema(name) && (base.borrowed || !base.excludes(name)) {
				add(name)
			}
		}
	}
	for _, name := range l.outsideFirstPaths() {
		add(name)
	}
	return files
}

// outsideFirstPaths are the files that a first chgate.yml does not list, in the base's folders of ClickHouse SQL.
// A folder that repeats the listed tables is a copy or a variant of the schema, and may be left out.
func (l *leftOut) outsideFirstPaths() []string {
	if !l.base.borrowed || l.base.configNamed || l.base.pathsGiven {
		return nil
	}
	var files []migration.File
	for _, name := range l.base.tree.Under(".") {
		if isSQL(name) && !asideFolder.MatchString(name) {
			files = append(files, l.base.peek(name))
		}
	}
	var paths []string
	folders, groups := byFolder(files)
	for _, dir := range folders {
		if f := (folder{Folder: migration.Folder{Files: groups[dir]}}); !f.isClickHouse() {
			continue
		}
		inFolder := func(name string) bool { return path.Dir(name) == dir }
		elsewhere := slices.DeleteFunc(plainFiles(l.base.files), func(f migration.File) bool { return inFolder(f.Path) })
		if l.base.outline(groups[dir]...).created().shared(l.base.outline(elsewhere...).created()) > 0 {
			continue
		}
		for _, name := range slices.Concat(l.head.tree.Under(dir), l.base.tree.Under(dir)) {
			if inFolder(name) && (match{}).isSchema(name) {
				paths = append(paths, name)
			}
		}
	}
	return paths
}

// settleFolder decides for one folder's files. Migrations build on each other, so they are read or left out together.
func (l *leftOut) settleFolder(files []migration.File) (unlisted []string) {
	base, head := l.base, l.head
	isOther := func(f migration.File) bool { return !migration.NamedAsMigration(f.Path) }
	migrations := slices.DeleteFunc(slices.Clone(files), isOther)
	historyMoved, historyMatters := l.assess(migrations...)
	for _, file := range files {
		moved, matters := historyMoved, historyMatters
		if isOther(file) {
			moved, matters = l.assess(file)
		}
		inBase := base.tree.Has(file.Path)
		switch {
		case moved && inBase:
			base.include(file.Path)
		case matters:
			head.include(file.Path)
			base.include(file.Path)
		case base.leaveOut(file.Path):
			unlisted = append(unlisted, file.Path)
		}
	}
	return unlisted
}

// assess says whether other files have taken the place of these, and whether the change edits or uses them.
func (l *leftOut) assess(files ...migration.File) (moved, matters bool) {
	created := names{}
	for _, file := range files {
		for name := range l.base.outline(l.base.peek(file.Path)).created() {
			created[name] = true
		}
	}
	return created.shared(l.newlyListed) > 0, slices.ContainsFunc(files, l.isChanged) || l.isUsed(created)
}

func (r *reader) isEmpty() bool { return len(r.tree.Under(".")) == 0 }

// include adds a file to the schema, among those of its folder, if the side has it.
func (r *reader) include(name string) {
	has := func(f sqlFile) bool { return f.Path == name }
	if !r.tree.Has(name) || slices.ContainsFunc(r.files, has) || slices.ContainsFunc(r.baseline, has) {
		return
	}
	data, ok := r.bytes(r.tree, name)
	if !ok {
		return
	}
	file := sqlFile{File: newFile(name, data), target: name, listed: path.Dir(name)}
	at := len(r.files)
	for i, other := range r.files {
		if path.Dir(other.Path) != path.Dir(name) {
			continue
		}
		if file.listed, at = other.listed, i+1; other.Path > name {
			at = i
			break
		}
	}
	r.files = slices.Insert(r.files, at, file)
}

// leaveOut takes a file from the side, and reports whether it was there.
func (r *reader) leaveOut(name string) bool {
	has, before := func(f sqlFile) bool { return f.Path == name }, len(r.files)+len(r.baseline)
	r.files, r.baseline = slices.DeleteFunc(r.files, has), slices.DeleteFunc(r.baseline, has)
	return len(r.files)+len(r.baseline) < before
}
