package source

import (
	"slices"

	"chgate/internal/project/migration"
)

// replacement is what a change takes out of a history.
type replacement struct {
	files, deleted int
	created        names
	statements     map[string]bool
}

func replacedBy(edits []Edit) replacement {
	r := replacement{statements: map[string]bool{}}
	var gone []Statement
	for _, edit := range edits {
		if removed := edit.RemovedStatements(); len(removed) > 0 {
			r.files++
			gone = append(gone, removed...)
		}
		if edit.Kind == Deleted {
			r.deleted++
		}
	}
	for _, s := range gone {
		r.statements[s.key()] = true
	}
	r.created = outlineOf(gone).created()
	return r
}

// findSquash picks the new files that stand for deleted ones, and that are not meant for servers which ran those.
// A file that could destroy rows there, or that can run there and sorts last, is rehearsed like any other.
func (c *comparison) findSquash(
	after []migration.Migration, p pairing, misordered map[string]Misorder, replaced replacement,
) map[string]bool {
	if replaced.deleted == 0 {
		return nil
	}
	squash := map[string]bool{}
	// last are the files that repeat deleted ones, sort after them, and would fail on a server that has their tables.
	var last []string
	for _, m := range after {
		if _, found := p.partners[m.Key()]; found {
			continue
		}
		statements := c.head.scripts[m.Key()].statements
		o := outlineOf(statements)
		isOwn := func(s Statement) bool { return !replaced.statements[s.key()] }
		onlyRepeats := len(statements) > 0 && !slices.ContainsFunc(statements, isOwn)
		repeats := onlyRepeats || o.created().shared(replaced.created) > 0
		_, isMisordered := misordered[m.Key()]
		hasOldVersion := m.Version != "" && !p.tool.ByChangeset && p.tool.Compare(m, p.latest) <= 0
		early, destroys := isMisordered || hasOldVersion, o.destroys(c.head.rewritesRows)
		switch {
		case !repeats:
		case early && (p.tool.KeepsOnlyLatest || !destroys):
			squash[m.Key()] = true
		case !destroys && o.unguarded().createdAnew().shared(replaced.created) > 0:
			last = append(last, m.Key())
		}
	}
	// As many files as before are the old ones under new numbers, and servers would run them again.
	if len(last) < replaced.files {
		for _, key := range last {
			squash[key] = true
		}
	}
	return squash
}
