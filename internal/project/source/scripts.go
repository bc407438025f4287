package source

import (
	"slices"

	"chgate/internal/project/migration"
)

// Script is one migration as its tool sees it: a file, or a changeset of a Liquibase file.
type Script struct {
	File string
	// Line is that of a changeset's --changeset comment, and 0 for a whole file.
	Line int
	// Folder is that of its history.
	Folder string
	Tool   *migration.Tool
	// New marks a migration that a server at the base has yet to run.
	New bool
	// Text is the whole file as it is saved, with any byte order mark and carriage returns.
	// For a changeset it is the lines from its --changeset comment to the next.
	Text string
	// IsTemplate marks a Go template. The tool is given what that renders, and not Text.
	IsTemplate bool
	// BaseText is the Text of the same migration in the base, if it has one.
	BaseText string
	Up, Down []Statement
	// UpParts and DownParts are the runs of whole lines that hold each direction, without the marks that
	// open them. DownParts lie in DownFile, if there is one.
	UpParts, DownParts []Span
	// DownFile and DownText are the way back, where it has a file of its own.
	DownFile, DownText string
	// DownFault says why the way back could not be read in full.
	DownFault *InputError
}

// listScripts gives the head's migrations, each with its way back.
func (c *comparison) listScripts() []Script {
	r := c.head
	var scripts []Script
	for _, h := range r.side.Histories {
		downFiles := slices.DeleteFunc(slices.Clone(r.tree.Under(h.Folder)), func(file string) bool {
			return !migration.IsDown(file) || !h.Holds(file)
		})
		for _, m := range h.Migrations {
			up := r.scripts[m.Key()]
			s := Script{
				File: m.Path, Line: m.Line, Folder: h.Folder, Tool: h.Tool, New: c.added[m.Key()], Text: m.AsSaved(),
				Up: up.statements, UpParts: up.parts, DownFile: h.Tool.DownFile(m, downFiles),
				IsTemplate: up.isRendered,
			}
			if old, found := c.partners[m.Key()]; found && !s.New {
				s.BaseText = old.AsSaved()
			}
			r.readDown(&s, m)
			scripts = append(scripts, s)
		}
	}
	return scripts
}

// readDown reads as it would a base, since a way back that cannot be read must not stop the check.
func (r *reader) readDown(s *Script, m migration.Migration) {
	lenient := r.lenient()
	var down script
	if s.DownFile == "" {
		down = lenient.parseSection(m.File, m.Section(migration.Down), Statement{Migration: true})
	} else if data, ok := lenient.bytes(r.tree, s.DownFile); ok {
		undo := m.UndoneBy(newFile(s.DownFile, data))
		s.DownText = undo.Saved
		down = lenient.parseSection(undo.File, undo.Section(migration.Up), Statement{Migration: true})
	}
	s.Down, s.DownParts, s.IsTemplate = down.statements, down.parts, s.IsTemplate || down.isRendered
	r.expansion, r.indexed = lenient.expansion, lenient.indexed
	if faults := lenient.side.Faults; len(faults) > 0 {
		s.DownFault = &faults[0]
	}
}

// WaysBack are the statements that would undo the new migrations.
func (c *Change) WaysBack() []Statement {
	var statements []Statement
	for _, s := range c.Scripts {
		if s.New {
			statements = append(statements, s.Down...)
		}
	}
	return statements
}
