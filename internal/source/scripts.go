package source

import (
	"slices"

	"chgate/internal/migrate"
)

// Script is one migration as its tool sees it: a file, or a changeset of a Liquibase file.
type Script struct {
	File string
	// Tool is the history's format, as in Layout.Kind.
	Tool string
	// New marks a migration that a server at the base has yet to run.
	New bool
	// Text is the whole file as it is saved, with any byte order mark and carriage returns.
	Text     string
	Up, Down []Statement
	// DownFile and DownText are the way back, where it has a file of its own.
	DownFile, DownText string
	// DownFault says why the way back could not be read in full.
	DownFault *InputError
}

// listScripts gives the side's migrations, each with its way back.
func (r *reader) listScripts(added []string) []Script {
	var scripts []Script
	for _, h := range r.side.Histories {
		downFiles := slices.DeleteFunc(slices.Clone(r.tree.Under(h.Folder)), func(file string) bool {
			return !migrate.IsDown(file) || !h.Holds(file)
		})
		for _, m := range h.Migrations {
			saved, _ := r.tree.Read(m.Path) // it has been read once
			s := Script{
				File: m.Path, Tool: h.Format.Name, New: slices.Contains(added, m.Path), Text: string(saved),
				Up: r.scripts[m.Path].statements, DownFile: h.Format.DownFile(m, downFiles),
			}
			r.readDown(&s, m)
			scripts = append(scripts, s)
		}
	}
	return scripts
}

// readDown reads as it would a base, since a way back that cannot be read must not stop the check.
func (r *reader) readDown(s *Script, m migrate.Migration) {
	lenient := &reader{tree: r.tree, isBase: true, rules: r.rules, configFile: r.configFile, config: r.config, expansion: r.expansion}
	if s.DownFile == "" {
		s.Down = lenient.parseSection(m.Path, migrate.Down(m.Text), Statement{Migration: true}).statements
	} else if saved, ok := lenient.bytes(r.tree, s.DownFile); ok {
		s.DownText = string(saved)
		s.Down = lenient.parse(migrate.File{Path: s.DownFile, Text: decode(saved)}, Statement{Migration: true}).statements
	}
	r.expansion = lenient.expansion
	if faults := lenient.side.Faults; len(faults) > 0 {
		s.DownFault = &faults[0]
	}
}
