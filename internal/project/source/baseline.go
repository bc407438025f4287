package source

import (
	"path"
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
)

// checkBaseline keeps a change from hiding statements by calling their file the baseline. Such a file
// is read as any other, unless it is a new snapshot for the migrations to start from.
func (l *leftOut) checkBaseline() {
	base, head := l.base, l.head
	if base.isEmpty() {
		return
	}
	for _, file := range slices.Clone(head.baseline) {
		wasBaseline := !base.borrowed && slices.Contains(pathsOf(plainFiles(base.baseline)), file.Path)
		isNewSnapshot := !base.tree.Has(file.Path) && !wasBaseline && l.isSnapshot(file.File)
		if wasBaseline || isNewSnapshot || !l.isChanged(file.File) {
			continue
		}
		for _, r := range []*reader{base, head} {
			r.leaveOut(file.Path)
			r.include(file.Path)
		}
	}
}

// dropBorrowedBaseline is for a change that brings its first chgate.yml and a baseline. The base
// is given that baseline too, unless its own files create the same tables.
func (l *leftOut) dropBorrowedBaseline() {
	base := l.base
	for _, file := range slices.Clone(base.baseline) {
		if base.tree.Has(file.Path) {
			continue
		}
		if own := base.outline(plainFiles(base.files)...).createdAnew(); base.outline(file.File).created().shared(own) > 0 {
			base.leaveOut(file.Path)
		}
	}
}

// isSnapshot reports whether a file can be where a history starts: it creates tables, and follows no migration.
func (l *leftOut) isSnapshot(file migration.File) bool {
	hasMigrations := slices.ContainsFunc(slices.Concat(l.base.files, l.head.files), func(f sqlFile) bool {
		return migration.NamedAsMigration(f.Path) || l.head.config.Layout == config.Migrations
	})
	comesBefore := func(f sqlFile) bool {
		isSibling := path.Dir(f.Path) == path.Dir(file.Path)
		return isSibling && migration.NamedAsMigration(f.Path) && migration.Precedes(f.Path, file.Path)
	}
	followsOne := migration.NamedAsMigration(file.Path) && slices.ContainsFunc(l.head.files, comesBefore)
	o := l.head.outline(file)
	return hasMigrations && !followsOne && len(o.created()) > 0 && !slices.ContainsFunc(o, l.head.rewritesRows)
}
