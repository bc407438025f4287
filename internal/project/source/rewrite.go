package source

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/project/migration"
	"chgate/internal/sql/lex"
)

// Edited is the statement after some edits of its SQL, which do not overlap. A variable within an edit is gone.
func (st Statement) Edited(edits ...lex.Edit) Statement {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b lex.Edit) int { return b.Pos - a.Pos })
	for _, e := range edits {
		e.End = min(e.End, len(st.SQL))
		st.SQL = st.SQL[:e.Pos] + e.Text + st.SQL[e.End:]
		isWithin := func(v Substitution) bool { return e.Pos < v.End && v.Pos < e.End }
		st.Variables = slices.DeleteFunc(slices.Clone(st.Variables), isWithin)
		for i, v := range st.Variables {
			if growth := len(e.Text) - (e.End - e.Pos); v.Pos >= e.End {
				st.Variables[i].Pos, st.Variables[i].End = v.Pos+growth, v.End+growth
			}
		}
	}
	return st
}

// Written is the statement as a file has it, with its variables' templates, after some edits of its SQL.
func (st Statement) Written(edits ...lex.Edit) string {
	st = st.Edited(edits...)
	for _, v := range slices.Backward(st.Variables) {
		st.SQL = st.SQL[:v.Pos] + v.Template + st.SQL[v.End:]
	}
	return st.SQL
}

// Slot identifies a statement by where it is written.
type Slot struct {
	File string
	Span Span
}

// Slot is where the statement is written.
func (st Statement) Slot() Slot { return Slot{st.File, st.Span} }

// CommentsAbove is the lines of comment directly above a statement of a new migration, or of its way back.
func (c *Change) CommentsAbove(st Statement) string {
	saved := c.savedFile(st.File).Saved
	if st.Span.End > len(saved) {
		return ""
	}
	return strings.ReplaceAll(migration.CommentsAbove(saved, st.Span.Pos), "\r\n", "\n")
}

func (c *Change) savedFile(name string) migration.File {
	for _, h := range c.Head.Histories {
		if i := slices.IndexFunc(h.Migrations, func(m migration.Migration) bool { return m.Path == name }); i >= 0 {
			return h.Migrations[i].File
		}
	}
	if i := slices.IndexFunc(c.Scripts, func(s Script) bool { return s.DownFile == name }); i >= 0 {
		return migration.File{Path: name, Saved: c.Scripts[i].DownText}
	}
	return migration.File{}
}

// TakesOne reports whether a migration's tool sends only one statement for each file.
func (c *Change) TakesOne(file string) bool {
	return slices.ContainsFunc(c.Head.Histories, func(h migration.History) bool { return h.Holds(file) && h.TakesOne() })
}

// CannotRewrite says why a statement must stay as it is, or gives nil.
func (c *Change) CannotRewrite(st Statement) error {
	holdsIt := func(m migration.Migration) bool { return m.Path == st.File }
	inBase := func(h migration.History) bool { return slices.ContainsFunc(h.Migrations, holdsIt) }
	sharesSlot := func(other Statement) bool { return other.Slot() == st.Slot() && other.SQL != st.SQL }
	isItsRecording := func(s Script) bool {
		_, isRecorded := s.Recording()
		return isRecorded && s.File == st.File
	}
	switch {
	case !st.Migration || slices.ContainsFunc(c.Base.Histories, inBase):
		return fmt.Errorf("%s is not a migration that the change adds, and only those are rewritten", st.File)
	case slices.ContainsFunc(c.Scripts, isItsRecording):
		return fmt.Errorf("%s is a recording: change the code that sent it, and record again", st.File)
	case st.Span == Span{}:
		return fmt.Errorf("%s is not saved as UTF-8", st.File)
	case slices.ContainsFunc(c.Migrations, sharesSlot):
		return fmt.Errorf("%s:%d runs several statements with PARALLEL WITH", st.File, st.Line)
	}
	return nil
}

// Rewrite gives the files of the new migrations with some statements replaced, each with its old text as Saved.
// It writes nothing.
func (c *Change) Rewrite(replacements map[Slot]migration.Replacement) ([]migration.File, error) {
	var files []migration.File
	for _, h := range c.Head.Histories {
		var splices []migration.Splice
		isAmended := false
		add := func(statements []Statement, way migration.Direction) {
			for _, st := range statements {
				s := migration.Splice{File: c.savedFile(st.File), Pos: st.Span.Pos, End: st.Span.End, Way: way}
				replacement, isReplaced := replacements[st.Slot()]
				if !isReplaced {
					replacement.Instead = strings.ReplaceAll(s.File.Saved[s.Pos:s.End], "\r\n", "\n")
				}
				s.Replacement, isAmended = replacement, isAmended || isReplaced
				splices = append(splices, s)
			}
		}
		for _, script := range c.Scripts {
			if script.New && script.Folder == h.Folder {
				add(script.Up, migration.Up)
				add(script.Down, migration.Down)
			}
		}
		if !isAmended {
			continue
		}
		amended, err := h.Amend(splices)
		if err != nil {
			return nil, err
		}
		files = append(files, amended...)
	}
	return files, nil
}
