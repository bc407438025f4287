package source

import (
	"path"
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
)

// checkBaseline reads as any other file one that the change both writes and calls the baseline,
// unless it is a new snapshot for the migrations to start from.
func (l *leftOut) checkBaseline() {
	base, head := l.base, l.head
	for _, file := range slices.Clone(head.baseline) {
		wasBaseline := !base.borrowed && slices.Contains(pathsOf(plainFiles(base.baseline)), file.Path)
		if base.isEmpty() || wasBaseline || !l.isChanged(file.File) || !base.tree.Has(file.Path) && l.isSnapshot(file.File) {
			continue
		}
		for _, r := range []*reader{base, head} {
			r.leaveOut(file.Path)
			r.include(file.Path)
		}
	}
}

// takeBackSnapshot leaves a base without the baseline that a first chgate.yml lends it, if its own files create the same tables.
func (l *leftOut) takeBackSnapshot() {
	for _, file := range slices.Clone(l.base.baseline) {
		if !l.base.tree.Has(file.Path) && l.base.outline(file.File).created().shared(l.base.outline(plainFiles(l.base.files)...).founded()) > 0 {
			l.base.leaveOut(file.Path)
		}
	}
}

func (l *leftOut) isSnapshot(file migration.File) bool {
	hasMigrations := slices.ContainsFunc(slices.Concat(l.base.files, l.head.files), func(f sqlFile) bool {
		return migration.NamedAsMigration(f.Path) || l.head.config.Layout == config.Migrations
	})
	followsOne := migration.NamedAsMigration(file.Path) && slices.ContainsFunc(l.head.files, func(f sqlFile) bool {
		return path.Dir(f.Path) == path.Dir(file.Path) && migration.NamedAsMigration(f.Path) && migration.Precedes(f.Path, file.Path)
	})
	o := l.head.outline(file)
	return hasMigrations && !followsOne && len(o.created()) > 0 && !slices.ContainsFunc(o, ChangesRows)
}
