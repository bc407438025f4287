package source

import (
	"path"
	"slices"

	"chgate/internal/project/migration"
)

// findVariants groups the folders that hold one history in several forms, such as for a cluster and for one node.
// A server runs one folder of each group.
func findVariants(sides ...*reader) (groups [][]string) {
	for _, r := range sides {
		histories := r.side.Histories
		for i, a := range histories {
			for _, b := range histories[i+1:] {
				if r.areVariants(a, b) {
					groups = joinGroups(groups, a.Folder, b.Folder)
				}
			}
		}
	}
	return groups
}

// areVariants reports whether two histories start alike or are for different tools, and create mostly the same tables.
func (r *reader) areVariants(a, b migration.History) bool {
	if len(a.Migrations) == 0 || len(b.Migrations) == 0 {
		return false
	}
	start, otherStart := a.Migrations[0], b.Migrations[0]
	startAlike := a.Tool.VersionKey(start) == a.Tool.VersionKey(otherStart) || description(start) == description(otherStart)
	areForTwoTools := a.Tool.Name != b.Tool.Name && !a.Tool.IsPlain() && !b.Tool.IsPlain()
	if !startAlike && !areForTwoTools {
		return false
	}
	first, second := r.tablesOf(a), r.tablesOf(b)
	return first.mostlyIn(second) || second.mostlyIn(first)
}

// tablesOf are the tables, views and dictionaries that a history brings into being.
func (r *reader) tablesOf(h migration.History) names {
	return r.outline(filesOf(h.Migrations)...).createdAnew()
}

func joinGroups(groups [][]string, a, b string) [][]string {
	joined := []string{a, b}
	groups = slices.DeleteFunc(groups, func(group []string) bool {
		overlaps := slices.Contains(group, a) || slices.Contains(group, b)
		if overlaps {
			joined = append(joined, group...)
		}
		return overlaps
	})
	slices.Sort(joined)
	return append(groups, slices.Compact(joined))
}

// otherVariants lists, for each way to deploy the groups, the folders that it does without.
func otherVariants(groups [][]string) (omitted [][]string) {
	for n := 0; slices.ContainsFunc(groups, func(group []string) bool { return n < len(group) }); n++ {
		var folders []string
		for _, group := range groups {
			at := min(n, len(group)-1)
			folders = slices.Concat(folders, group[:at], group[at+1:])
		}
		omitted = append(omitted, folders)
	}
	return omitted
}

// without is a copy of an arranged reader that lacks some histories, and the files beside them.
func (r *reader) without(folders []string) *reader {
	rest := *r
	rest.declared = slices.DeleteFunc(slices.Clone(r.declared), func(file migration.File) bool {
		h, inHistory := r.historyOf(file.Path)
		return inHistory && slices.Contains(folders, h.Folder)
	})
	rest.baseline, rest.side.Faults, rest.side.Histories = slices.Clone(r.baseline), slices.Clone(r.side.Faults), nil
	for _, h := range r.side.Histories {
		if !slices.Contains(folders, h.Folder) {
			h.Migrations = slices.Clone(h.Migrations)
			rest.side.Histories = append(rest.side.Histories, h)
		}
	}
	return &rest
}

// historyNotIn names a folder of migrations that the other side lacks.
func (s Side) historyNotIn(other Side) string {
	for _, h := range s.Histories {
		if !slices.ContainsFunc(other.Histories, func(o migration.History) bool { return o.Folder == h.Folder }) {
			return h.Folder
		}
	}
	return ""
}

// VariantOf is the number of the first variant that has a migration's file. That of the change itself is 0, as is any other file's.
func (c *Change) VariantOf(file string) int {
	holdsIt := func(h migration.History) bool {
		return slices.ContainsFunc(h.Migrations, func(m migration.Migration) bool { return path.Dir(m.Path) == path.Dir(file) })
	}
	hasIt := func(variant *Change) bool { return slices.ContainsFunc(variant.Head.Histories, holdsIt) }
	if hasIt(c) {
		return 0
	}
	return 1 + slices.IndexFunc(c.Variants, hasIt)
}
