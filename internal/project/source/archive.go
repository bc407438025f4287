package source

import (
	"path"
	"slices"

	"chgate/internal/project/migration"
)

// archive is a folder of old migrations, below the history that has taken their place. No tool looks there.
type archive struct {
	migration.History
	// tool runs the history above it.
	tool string
}

// setArchivesAside takes out the histories that lie inside another's folder, and mostly create what that one does.
func (r *reader) setArchivesAside() {
	all := slices.Clone(r.side.Histories)
	r.side.Histories = slices.DeleteFunc(r.side.Histories, func(h migration.History) bool {
		i := slices.IndexFunc(all, func(above migration.History) bool {
			isBelow := h.Folder != above.Folder && inside(above.Folder, h.Folder)
			return isBelow && !r.areVariants(above, h) && r.tablesOf(h).mostlyIn(r.tablesOf(above))
		})
		if i < 0 {
			return false
		}
		tool := all[i].Tool.Name
		if all[i].Tool.IsPlain() {
			tool = "the runner of " + all[i].Folder
		}
		r.archives = append(r.archives, archive{h, tool})
		r.layouts = slices.DeleteFunc(r.layouts, func(l Layout) bool { return l.Path == h.Folder })
		return true
	})
}

// findNewInArchives lists the files of an archive that the base has nowhere, and that were thus written to be run.
func findNewInArchives(base, head *reader) []Stray {
	var strays []Stray
	for _, a := range head.archives {
		for _, m := range a.Migrations {
			isSame := func(old sqlFile) bool { return path.Base(old.Path) == path.Base(m.Path) && old.Text == m.Text }
			if !slices.ContainsFunc(base.files, isSame) {
				strays = append(strays, Stray{File: m.Path, Tool: a.tool, HasOwnVersion: true})
			}
		}
	}
	return strays
}
