package source

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"chgate/internal/project/migration"
)

// comparison finds the new, edited and misordered migrations of a change.
type comparison struct {
	*Change
	base, head *reader
	// added has the keys of the migrations that a server at the base has yet to run.
	added map[string]bool
	// partners has the base's form of each migration that both sides have, by its key in the head.
	partners map[string]migration.Migration
}

func (c *Change) compareHistories(base, head *reader) {
	diff := comparison{
		Change: c, base: base, head: head, added: map[string]bool{}, partners: map[string]migration.Migration{},
	}
	diff.compareBaselines()
	left := slices.Clone(base.side.Histories)
	for _, after := range head.side.Histories {
		var before migration.History
		if i := diff.findInBase(left, after); i >= 0 {
			before = left[i]
			left = slices.Delete(left, i, i+1)
		}
		diff.compareHistory(before, after)
		diff.askTool(before, after)
	}
	for _, before := range left {
		diff.compareHistory(before, migration.History{Tool: before.Tool})
	}
	c.Scripts = diff.listScripts()
}

// findInBase finds a history among the base's: in the same folder, or in one that is gone and shares a file or a table.
func (c *comparison) findInBase(base []migration.History, after migration.History) int {
	in := func(folder string) func(migration.History) bool {
		return func(h migration.History) bool { return h.Folder == folder }
	}
	if i := slices.IndexFunc(base, in(after.Folder)); i >= 0 {
		return i
	}
	return slices.IndexFunc(base, func(before migration.History) bool {
		folderStays := slices.ContainsFunc(c.head.side.Histories, in(before.Folder))
		if folderStays || len(before.Migrations) == 0 || len(after.Migrations) == 0 {
			return false
		}
		startAlike := path.Base(before.Migrations[0].Path) == path.Base(after.Migrations[0].Path)
		return startAlike || c.base.tablesOf(before).mostlyIn(c.head.tablesOf(after))
	})
}

func (c *comparison) compareBaselines() {
	whole := func(r *reader) (s script, places []Place) {
		for _, file := range r.baseline {
			s.statements = append(s.statements, r.scripts[file.Path].statements...)
			for _, p := range r.scripts[file.Path].pieces {
				s.pieces, places = append(s.pieces, p), append(places, Place{file.Path, p.line})
			}
		}
		return s, places
	}
	before, beforePlaces := whole(c.base)
	after, afterPlaces := whole(c.head)
	edit := Edit{Baseline: true, Was: before.statements, Is: after.statements}
	switch same := sharedPieces(before, after); {
	case len(c.Base.Statements) == 0 && len(c.head.side.Histories) > 0:
		// No server has anything yet, so the migrations need the baseline to run first.
		for _, file := range c.head.baseline {
			c.add(migration.Migration{File: file.File}, c.head.scripts[file.Path].statements)
		}
	case same < len(afterPlaces) && len(c.Base.Statements) > 0:
		edit.Place = afterPlaces[same]
		c.Edited = append(c.Edited, edit)
	case same < len(beforePlaces):
		edit.Place, edit.Removed = beforePlaces[same], true
		c.Edited = append(c.Edited, edit)
	}
}

func (c *comparison) compareHistory(before, after migration.History) {
	p := c.pair(after.Tool, before.Migrations, after.Migrations)
	maps.Copy(c.partners, p.partners)
	first := len(c.Edited)
	// What each new or repeated migration has still to run, by key.
	pending := map[string][]Statement{}
	for _, m := range after.Migrations {
		if old, found := p.partners[m.Key()]; !found {
			pending[m.Key()] = c.head.scripts[m.Key()].statements
		} else if statements, runs := c.compareMigration(p, old, m); runs {
			pending[m.Key()] = statements
		}
	}
	for _, m := range before.Migrations {
		if was := c.base.scripts[m.Key()]; !p.kept[m.Key()] && !m.Repeatable && !was.broken {
			c.Edited = append(c.Edited, Edit{Place: was.start(m), Kind: Deleted, Removed: true, Was: was.statements})
		}
	}
	replaced := replacedBy(c.Edited[first:])
	misordered := p.misordered(after.Migrations)
	squash := c.findSquash(after.Migrations, p, misordered, replaced)
	for _, m := range after.Migrations {
		statements, runs := pending[m.Key()]
		if squash[m.Key()] {
			c.Edited = append(c.Edited, Edit{Place: c.head.scripts[m.Key()].start(m), Kind: Squash, Is: statements})
		} else if runs {
			c.add(m, statements)
			if fault, found := misordered[m.Key()]; found {
				if strict := after.Tool.StrictIn; strict != nil {
					fault.StrictIn = cmp.Or(c.base.fileHolding(setupFile, strict), c.head.fileHolding(setupFile, strict))
				}
				c.Misordered = append(c.Misordered, fault)
			}
		}
	}
}

// compareMigration notes how a migration that both sides have differs, and gives what servers will run of it.
func (c *comparison) compareMigration(p pairing, old, m migration.Migration) (statements []Statement, runs bool) {
	was, is := c.base.scripts[old.Key()], c.head.scripts[m.Key()]
	edit := Edit{Place: is.start(m), Was: was.statements, Is: is.statements}
	renamed := p.tool.Identity(old) != p.tool.Identity(m)
	// A template gives other statements once a variable has another value, and that is no edit to the file.
	isSameTemplate := is.isRendered && !was.broken && old.Text == m.Text
	switch same := sharedPieces(was, is); {
	case m.Repeatable:
		return is.statements, renamed || same < max(len(was.pieces), len(is.pieces))
	case renamed && p.sharedVersion[old.Key()]:
		edit.Kind, edit.OldFile, statements, runs = Untwinned, old.Path, is.statements, true
		c.Base.Statements = without(c.Base.Statements, was.statements)
	case renamed && p.breaksOldServers(m):
		edit.Kind, edit.OldFile = Renumbered, old.Path
	case renamed:
		edit.OldFile = old.Path
	case same == len(was.pieces) && same == len(is.pieces), isSameTemplate:
		return nil, false
	case was.broken && same == len(was.pieces):
		// No server got past the fault, so the repaired rest is still to run.
		edit.Kind, statements, runs = Repaired, is.statements[min(len(was.statements), len(is.statements)):], true
		edit.Line = is.pieces[same].line
	case same < len(is.pieces):
		edit.Line = is.pieces[same].line
	default:
		edit.Place, edit.Removed = Place{old.Path, was.pieces[same].line}, true
	}
	c.Edited = append(c.Edited, edit)
	return statements, runs
}

// start is the place of a migration's first statement.
func (s script) start(m migration.Migration) Place {
	if len(s.pieces) > 0 {
		return Place{m.Path, s.pieces[0].line}
	}
	return Place{m.Path, max(m.Line, 1)}
}

func (c *comparison) add(m migration.Migration, statements []Statement) {
	if !slices.Contains(c.Added, m.Path) {
		c.Added = append(c.Added, m.Path)
	}
	c.added[m.Key()] = true
	c.Migrations = append(c.Migrations, statements...)
}

// sharedPieces counts the statements that two files start with alike. It compares them
// as written, since a variable's new value is no edit to the file.
func sharedPieces(a, b script) int {
	n := 0
	for n < min(len(a.pieces), len(b.pieces)) && sameSQL(a.pieces[n].text, b.pieces[n].text) {
		n++
	}
	return n
}
