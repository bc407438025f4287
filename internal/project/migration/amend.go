package migration

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// Splice is what takes the place of one statement of a new migration.
type Splice struct {
	// File has the statement between the offsets Pos and End of its Saved text.
	File     File
	Pos, End int
	Way      Direction
	Replacement
}

// Replacement is statements without their final semicolons. Each may have comments above it.
type Replacement struct {
	Before, After []string
	// Instead stays below the statement's own comments. If it is empty, the statement is taken out.
	Instead string
	// Note is the comment that says why it was taken out, to a reader of its own comments.
	Note string
	// Moved takes those comments out too, since they have gone elsewhere with the statement.
	Moved bool
}

func (r Replacement) statements() []string {
	return slices.DeleteFunc(slices.Concat(r.Before, []string{r.Instead}, r.After), func(s string) bool { return s == "" })
}

// nothing is a statement for a place that its tool does not allow to be empty.
const nothing = "SELECT 1"

// TakesOne reports whether a file of the history can hold only one statement.
func (h History) TakesOne() bool { return h.Tool.takesOne != nil && h.Tool.takesOne(h) }

// Amend rewrites new migrations in the tool's own format. It takes a splice for each of their statements, in order,
// and gives the files that differ, each with its new Text and its old Saved. It may add files.
func (h History) Amend(splices []Splice) ([]File, error) {
	var added []File
	if h.TakesOne() {
		var err error
		if added, err = h.spread(splices); err != nil {
			return nil, err
		}
	}
	var files []File
	byFile := map[string][]Splice{}
	for _, s := range splices {
		if byFile[s.File.Path] == nil {
			files = append(files, s.File)
		}
		byFile[s.File.Path] = append(byFile[s.File.Path], s)
	}
	for i, file := range files {
		files[i].Text = h.amendFile(byFile[file.Path])
	}
	files = append(slices.DeleteFunc(files, func(f File) bool { return f.Text == f.Saved }), added...)
	// A sum that is stale already is its author's to write.
	if len(files) > 0 && h.sums.areCurrent() {
		files = append(files, File{Path: path.Join(h.Folder, atlasSumFile), Text: h.sums.with(files...), Saved: h.sums.saved})
	}
	return files, nil
}

// amendFile makes one file's splices. Where the tool would not take the gap that a statement leaves, it is filled.
func (h History) amendFile(splices []Splice) string {
	faults := func(text string) int {
		if h.Tool.Parse == nil {
			return 0
		}
		return len(h.Tool.Parse.Faults(text, Up)) + len(h.Tool.Parse.Faults(text, Down))
	}
	text := h.spliced(splices)
	isGap := func(s Splice) bool { return len(s.statements()) == 0 }
	if !slices.ContainsFunc(splices, isGap) {
		return text
	}
	faultsAsSaved := faults(splices[0].File.Saved)
	hasNewFault := faults(text) > faultsAsSaved
	for i, s := range slices.Backward(splices) {
		runsSomething := func(other Splice) bool { return other.Way == s.Way && !isGap(other) }
		if isGap(s) && (hasNewFault || !slices.ContainsFunc(splices, runsSomething)) {
			splices[i].Instead = strings.TrimSpace(s.Note + "\n" + nothing)
			text = h.spliced(splices)
			hasNewFault = faults(text) > faultsAsSaved
		}
	}
	return text
}

// ending matches what follows a statement on its last line: its semicolon, and a comment.
var ending = regexp.MustCompile(`^(\s*;)?([ \t]*--[^\r\n]*)?`)

// blankLines matches the end of a line, and one blank line after it.
var blankLines = regexp.MustCompile(`^[ \t]*(\r?\n([ \t]*\r?\n)?)?`)

var nextLineIsFull = regexp.MustCompile(`^\r?\n\S`)

// blankEnd matches the blank lines that end a text, and has a group for the end of the line before them.
var blankEnd = regexp.MustCompile(`(\r?\n)\s+\z`)

func (h History) spliced(splices []Splice) string {
	splices = slices.SortedFunc(slices.Values(splices), func(a, b Splice) int { return a.Pos - b.Pos })
	saved := splices[0].File.Saved
	var out strings.Builder
	done, hasGap := 0, false
	for _, s := range splices {
		isUnchanged := len(s.Before)+len(s.After) == 0 && s.Instead == strings.ReplaceAll(saved[s.Pos:s.End], "\r\n", "\n")
		if isUnchanged {
			continue
		}
		start := max(s.Pos-len(CommentsAbove(saved, s.Pos)), done)
		text, end := h.inPlaceOf(s, saved[start:s.Pos])
		out.WriteString(saved[done:start] + text)
		done, hasGap = end, hasGap || len(s.statements()) == 0
	}
	text := out.String() + saved[done:]
	if endsInGap := hasGap && done == len(saved); endsInGap {
		text = blankEnd.ReplaceAllString(text, "$1")
	}
	if hasGap && h.Tool.emptyQuery != nil {
		text = h.Tool.emptyQuery.ReplaceAllString(text, "${keep}${comments}")
	}
	return text
}

// inPlaceOf gives the text for a statement and its comments, and the offset at which the file goes on.
func (h History) inPlaceOf(s Splice, comments string) (text string, end int) {
	saved := s.File.Saved
	after := ending.FindStringSubmatch(saved[s.End:])
	semicolon, remark, end := after[1], after[2], s.End+len(after[0])
	if comments = strings.ReplaceAll(comments, "\r\n", "\n"); s.Moved {
		comments = ""
	}
	if s.Instead == "" && comments != "" && s.Note != "" {
		comments += s.Note + "\n"
	}
	var parts []string
	for _, added := range s.Before {
		parts = append(parts, h.Tool.escaped(added)+";")
	}
	if s.Instead != "" {
		if len(s.After) > 0 {
			semicolon = cmp.Or(semicolon, ";")
		}
		parts, comments = append(parts, comments+h.Tool.escaped(s.Instead)+strings.TrimSpace(semicolon)+remark), ""
	} else if remark != "" {
		comments += strings.TrimSpace(remark) + "\n"
	}
	for _, added := range s.After {
		parts = append(parts, h.Tool.escaped(added)+";")
	}
	separator := "\n\n"
	if h.Tool.separator != nil {
		separator = h.Tool.separator(h, saved[:s.Pos])
	}
	text = comments + strings.Join(parts, separator)
	if len(parts) == 0 {
		end += len(blankLines.FindString(saved[end:]))
	} else if len(s.After) > 0 && h.Tool.separator == nil && nextLineIsFull.MatchString(saved[end:]) {
		text += "\n"
	}
	// Liquibase keeps a way back in comments, so each of its lines starts as the first does.
	if lead := saved[strings.LastIndexByte(saved[:s.Pos], '\n')+1 : s.Pos]; strings.HasPrefix(lead, "--") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\n\n", "\n"), "\n", "\n"+lead)
		end = s.End + len(after[0])
	}
	if strings.Contains(saved, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text, end
}

func (t *Tool) escaped(statement string) string {
	if t.escape == nil {
		return statement
	}
	return t.escape(statement)
}

// toolLine matches a comment that means something to one of the tools, and so must stay where it is.
var toolLine = regexp.MustCompile(`(?i)^--\s*(\+|(migrate|migration|bun|atlas|comment|property):|chkit-|liquibase\b|` +
	`changeset\b|rollback\b|precondition|validCheckSum|\S+\.sql --)`)

// CommentsAbove is the lines of comment that stand directly above the statement at an offset of a file.
func CommentsAbove(saved string, pos int) string {
	start := strings.LastIndexByte(saved[:pos], '\n') + 1
	if strings.Trim(saved[start:pos], " \t") != "" {
		return ""
	}
	first := pos
	for start > 0 && saved[:start] != byteOrderMark {
		above := strings.LastIndexByte(saved[:start-1], '\n') + 1
		above += len(saved[above:start]) - len(strings.TrimPrefix(saved[above:start], byteOrderMark))
		if line := strings.TrimSpace(saved[above:start]); !strings.HasPrefix(line, "--") || toolLine.MatchString(line) {
			break
		}
		start, first = above, above
	}
	return saved[first:pos]
}

// spread leaves at most one statement in each splice, for a tool that sends a file as one query, and gives the files
// for the others. Those take the free versions between the author's. Where none is free, statements move on to later files.
func (h History) spread(splices []Splice) ([]File, error) {
	var ups, downs []*Splice
	for i, s := range splices {
		if s.Way == Up {
			ups = append(ups, &splices[i])
		} else if len(ups) > 0 && !isNothing(ups[len(ups)-1].Instead) || len(s.statements()) > 1 {
			downs = append(downs, &splices[i])
		}
	}
	if err := spreadWayBack(downs); err != nil {
		return nil, err
	}
	hasWayBack := len(ups) < len(splices)
	var files []File
	var waiting []string
	for _, s := range ups {
		at := slices.IndexFunc(h.Migrations, func(m Migration) bool { return m.Path == s.File.Path })
		waiting = append(waiting, s.Before...)
		between, fits := h.filesBefore(at, s.File, waiting, hasWayBack)
		if fits {
			files, waiting = append(files, between...), nil
		}
		s.Before = waiting
		if waiting = s.statements(); len(waiting) > 0 {
			s.Instead, waiting = waiting[0], waiting[1:]
		}
		s.Before, s.After = nil, nil
	}
	if len(waiting) == 0 {
		return files, nil
	}
	last, _ := h.filesBefore(len(h.Migrations), ups[len(ups)-1].File, waiting, hasWayBack)
	return append(files, last...), nil
}

// spreadWayBack moves down statements on to the files that are undone next. It can add none.
func spreadWayBack(downs []*Splice) error {
	var waiting []string
	for _, s := range slices.Backward(downs) {
		if len(waiting) == 0 && len(s.statements()) <= 1 {
			continue
		}
		waiting = slices.DeleteFunc(append(waiting, s.statements()...), isNothing)
		s.Before, s.Instead, s.After, waiting = nil, waiting[0], nil, waiting[1:]
	}
	if len(waiting) > 0 {
		return errors.New("its tool sends one statement for each file, and the way back needs more than there are files")
	}
	return nil
}

func isNothing(statement string) bool { return lex.Code(statement).Key() == nothing }

// nameOfFile has a group for what a migration is called, without its version and its endings.
var nameOfFile = regexp.MustCompile(`^[\d_.-]*([^.]*)`)

// filesBefore gives a file to each statement, named after another. It reports whether they all sort before the
// migration at an index.
func (h History) filesBefore(at int, namesake File, statements []string, hasWayBack bool) (files []File, fits bool) {
	if len(statements) == 0 {
		return nil, true
	}
	d := Draft{Name: nameOfFile.FindStringSubmatch(path.Base(namesake.Path))[1] + "_step", Up: statements}
	if hasWayBack {
		d.Down = slices.Repeat([]string{nothing}, len(statements))
	}
	earlier := h
	earlier.Migrations = h.Migrations[:at]
	files = h.Tool.Write(earlier, d)
	for i, file := range files {
		files[i].Path = path.Join(h.Folder, file.Path)
	}
	if at == len(h.Migrations) {
		return files, true
	}
	added, _ := h.Tool.Sort(Folder{Files: files})
	last, next := added[len(added)-1], h.Migrations[at]
	return files, compareVersions(last.Version, next.Version) < 0 && h.Tool.Compare(last, next) < 0
}
