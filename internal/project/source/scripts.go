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
	// Tool is the history's format, as in Layout.Kind.
	Tool string
	// New marks a migration that a server at the base has yet to run.
	New bool
	// Text is the whole file as it is saved, with any byte order mark and carriage returns.
	// For a changeset it is the lines from its --changeset comment to the next.
	Text string
	// BaseText is the Text of the same migration in the base, if it has one.
	BaseText string
	Up, Down []Statement
	// DownFile and DownText are the way back, where it has a file of its own.
	DownFile, DownText string
	// DownFault says why the way back could not be read in full.
	DownFault *InputError
	// Unsummed marks a file that the folder's atlas.sum lacks, or has with another checksum.
	Unsummed bool
}

// listScripts gives the head's migrations, each with its way back.
func (c *comparison) listScripts() []Script {
	r := c.head
	var scripts []Script
	for _, h := range r.side.Histories {
		downFiles := slices.DeleteFunc(slices.Clone(r.tree.Under(h.Folder)), func(file string) bool {
			return !migration.IsDown(file) || !h.Holds(file)
		})
		unsummed := h.Unsummed()
		for _, m := range h.Migrations {
			s := Script{
				File: m.Path, Line: m.Line, Folder: h.Folder, Tool: h.Format.Name, New: c.added[m.Key()], Text: r.savedText(m),
				Up: r.scripts[m.Key()].statements, DownFile: h.Format.DownFile(m, downFiles), Unsummed: unsummed[m.Path],
			}
			if old, found := c.partners[m.Key()]; found && !s.New {
				s.BaseText = c.base.savedText(old)
			}
			r.readDown(&s, m)
			scripts = append(scripts, s)
		}
	}
	return scripts
}

func (r *reader) savedText(m migration.Migration) string {
	if m.ID != "" {
		return m.Text
	}
	saved, _ := r.tree.Read(m.Path) // it has been read once
	return string(saved)
}

// readDown reads as it would a base, since a way back that cannot be read must not stop the check.
func (r *reader) readDown(s *Script, m migration.Migration) {
	lenient := r.lenient()
	if s.DownFile == "" {
		s.Down = lenient.parseSection(m.Path, m.Down(), Statement{Migration: true}).statements
	} else if saved, ok := lenient.bytes(r.tree, s.DownFile); ok {
		s.DownText = string(saved)
		s.Down = lenient.parse(migration.File{Path: s.DownFile, Text: decode(saved)}, Statement{Migration: true}).statements
	}
	r.expansion = lenient.expansion
	if faults := lenient.side.Faults; len(faults) > 0 {
		s.DownFault = &faults[0]
	}
}
