package source

import (
	"slices"
	"strings"

	"chgate/internal/project/migration"
)

// askTool notes what a history's tool would refuse, and what it would do that cannot be told.
func (c *comparison) askTool(before, after migration.History) {
	for _, m := range after.Migrations {
		if c.added[m.Key()] {
			c.Gaps = append(c.Gaps, after.Gaps(m)...)
		}
	}
	if c.mayHaveConvertedLineEnds(after) {
		before, after = withPlainLineEnds(before), withPlainLineEnds(after)
	}
	for _, fault := range after.Verify(before) {
		// A file that has only become the baseline is still there for the tool, and none has run one that cannot be read.
		isNotMissed := c.head.tree.Has(fault.File) || c.base.scripts[fault.File].broken
		if fault.Kind != migration.Removed || !isNotMissed {
			c.Refusals = append(c.Refusals, fault)
		}
	}
}

// mayHaveConvertedLineEnds reports whether a history's line ends may be those of git's checkout, and so no edit.
func (c *comparison) mayHaveConvertedLineEnds(h migration.History) bool {
	comparesCommitWithCheckout := c.base.tree.Dir == "" && c.head.tree.Dir != ""
	isAppliedWithPlainEnd := func(m migration.Migration) bool {
		saved := m.AsSaved()
		return !c.added[m.Key()] && strings.Count(saved, "\n") > strings.Count(saved, "\r\n")
	}
	return comparesCommitWithCheckout && !slices.ContainsFunc(h.Migrations, isAppliedWithPlainEnd)
}

func withPlainLineEnds(h migration.History) migration.History {
	h.Migrations = slices.Clone(h.Migrations)
	for i, m := range h.Migrations {
		h.Migrations[i].Saved = lineEnds.Replace(m.Saved)
	}
	return h
}

// RefusedFolders are the faults for which a tool runs no file of a folder, on any server.
func (c *Change) RefusedFolders() []ToolFault {
	var faults []ToolFault
	for _, f := range c.Refusals {
		if f.Kind == migration.FolderRefused {
			faults = append(faults, ToolFault{Place: Place{f.File, f.Line}, Migration: f.File, Why: f.Why, Fix: f.Fix})
		}
	}
	return faults
}

// RefusedEdits are the edits and removals for which a tool stops on the servers that have run the base.
// A migration that none could finish, or that is only given another version, has a finding of its own kind.
func (c *Change) RefusedEdits() []migration.Fault {
	return slices.DeleteFunc(slices.Clone(c.Refusals), func(f migration.Fault) bool {
		explainsIt := func(e Edit) bool {
			isOwnKind := e.Kind == Repaired || e.Kind == Untwinned || e.Kind == Renumbered
			return isOwnKind && (e.File == f.File || e.OldFile == f.File)
		}
		return f.Kind == migration.FolderRefused || slices.ContainsFunc(c.Edited, explainsIt)
	})
}
