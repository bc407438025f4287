package source

import (
	"maps"
	"path"
	"slices"
	"strings"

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
	diff := comparison{Change: c, base: base, head: head, added: map[string]bool{}, partners: map[string]migration.Migration{}}
	diff.compareBaselines()
	left := slices.Clone(base.side.Histories)
	for _, after := range head.side.Histories {
		var before migration.History
		if i := diff.earlier(left, after); i >= 0 {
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
	c.Refusals = append(c.Refusals, after.Verify(before)...)
}

// mayHaveConvertedLineEnds reports whether a history's line ends may be those of git's checkout, and so no edit.
func (c *comparison) mayHaveConvertedLineEnds(h migration.History) bool {
	comparesCommitWithCheckout := c.base.tree.Dir == "" && c.head.tree.Dir != ""
	hasPlainLineEnd := func(m migration.Migration) bool {
		return strings.Count(m.Saved, "\n") > strings.Count(m.Saved, "\r\n")
	}
	isAppliedWithPlainEnd := func(m migration.Migration) bool { return m.ID != "" || !c.added[m.Key()] && hasPlainLineEnd(m) }
	return comparesCommitWithCheckout && !slices.ContainsFunc(h.Migrations, isAppliedWithPlainEnd)
}

func withPlainLineEnds(h migration.History) migration.History {
	h.Migrations = slices.Clone(h.Migrations)
	for i, m := range h.Migrations {
		h.Migrations[i].Saved = lineEnds.Replace(m.Saved)
	}
	return h
}

// earlier finds a history among the base's: in the same folder, or in one that is gone and shares a file or a table.
func (c *comparison) earlier(base []migration.History, after migration.History) int {
	in := func(folder string) func(migration.History) bool {
		return func(h migration.History) bool { return h.Folder == folder }
	}
	if i := slices.IndexFunc(base, in(after.Folder)); i >= 0 {
		return i
	}
	return slices.IndexFunc(base, func(before migration.History) bool {
		if slices.ContainsFunc(c.head.side.Histories, in(before.Folder)) || len(before.Migrations) == 0 || len(after.Migrations) == 0 {
			return false
		}
		startAlike := path.Base(before.Migrations[0].Path) == path.Base(after.Migrations[0].Path)
		return startAlike || c.base.outline(filesOf(before.Migrations)...).founded().mostlyIn(c.head.outline(filesOf(after.Migrations)...).founded())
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
	switch same := sharedPieces(was, is); {
	case m.Repeatable:
		return is.statements, renamed || same < max(len(was.pieces), len(is.pieces))
	case renamed && p.twins[old.Key()]:
		edit.Kind, edit.OldFile, statements, runs = Untwinned, old.Path, is.statements, true
		c.Base.Statements = without(c.Base.Statements, was.statements)
	case renamed && p.confusesServers(m):
		edit.Kind, edit.OldFile = Renumbered, old.Path
	case renamed:
		edit.OldFile = old.Path
	case same == len(was.pieces) && same == len(is.pieces):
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
		if departed := edit.Departed(); len(departed) > 0 {
			r.files++
			gone = append(gone, departed...)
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
func (c *comparison) findSquash(after []migration.Migration, p pairing, misordered map[string]Misorder, replaced replacement) map[string]bool {
	if replaced.deleted == 0 {
		return nil
	}
	squash := map[string]bool{}
	var last []string
	for _, m := range after {
		if _, found := p.partners[m.Key()]; found {
			continue
		}
		statements := c.head.scripts[m.Key()].statements
		o := outlineOf(statements)
		repeats := o.created().shared(replaced.created) > 0 ||
			len(statements) > 0 && !slices.ContainsFunc(statements, func(s Statement) bool { return !replaced.statements[s.key()] })
		_, early := misordered[m.Key()]
		early = early || m.Version != "" && !p.tool.ByChangeset && p.tool.Compare(m, p.latest) <= 0
		switch {
		case !repeats:
		case early && (p.tool.KeepsOnlyLatest || !o.destroys()):
			squash[m.Key()] = true
		case !o.destroys() && o.unguarded().founded().shared(replaced.created) > 0:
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

// sharedPieces counts the statements that two files start with alike. It compares them
// as written, since a variable's new value is no edit to the file.
func sharedPieces(a, b script) int {
	n := 0
	for n < min(len(a.pieces), len(b.pieces)) && sameSQL(a.pieces[n].text, b.pieces[n].text) {
		n++
	}
	return n
}
