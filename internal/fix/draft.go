package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/project/migration"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// draft is a repair while it is made.
type draft struct {
	pipeline
	Repair
	// err says why a statement that it edits has to stay as it is.
	err error
}

func newDraft(p pipeline, r Repair) *draft {
	r.Replacements = map[source.Slot]migration.Replacement{}
	return &draft{pipeline: p, Repair: r}
}

func (d *draft) sayf(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); !slices.Contains(d.Says, sentence) {
		d.Says = append(d.Says, sentence)
	}
}

// edit changes what stands in a statement's place, which at first is the statement itself.
func (d *draft) edit(at source.Statement, change func(*migration.Replacement)) {
	d.err = cmp.Or(d.err, d.Source.CannotRewrite(at))
	r, isEdited := d.Replacements[at.Slot()]
	if !isEdited {
		r.Instead = at.Written()
	}
	change(&r)
	d.Replacements[at.Slot()] = r
}

func (d *draft) replace(at source.Statement, text string) {
	d.edit(at, func(r *migration.Replacement) { r.Instead = text })
}

func (d *draft) addBefore(at source.Statement, text string) {
	d.edit(at, func(r *migration.Replacement) { r.Before = append(r.Before, text) })
}

func (d *draft) addAfter(at source.Statement, text string) {
	d.edit(at, func(r *migration.Replacement) { r.After = append(r.After, text) })
}

func (d *draft) remove(at source.Statement, why string) {
	d.edit(at, func(r *migration.Replacement) { r.Instead, r.Note = "", strings.TrimSpace(commented(why, "")) })
}

// lift takes a statement out with its comments, and gives those.
func (d *draft) lift(at source.Statement) string {
	d.edit(at, func(r *migration.Replacement) { r.Instead, r.Moved = "", true })
	return d.Source.CommentsAbove(at)
}

// dropIdleWaysBack takes out the way back of each migration that is left with nothing to do.
func (d *draft) dropIdleWaysBack() {
	stays := func(s source.Statement) bool {
		r, isEdited := d.Replacements[s.Slot()]
		return !isEdited || r.Instead != "" || len(r.Before)+len(r.After) > 0
	}
	for _, script := range d.Source.Scripts {
		if script.New && len(script.Up) > 0 && !slices.ContainsFunc(script.Up, stays) {
			for _, down := range script.Down {
				d.remove(down, "There is nothing to undo.")
			}
		}
	}
}

// commentWidth is the length at which a comment goes on in the next line.
const commentWidth = 116

// commented puts a comment above a statement.
func commented(why, sql string) string {
	var lines []string
	for word := range strings.FieldsSeq(why) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < commentWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, "-- "+word)
		}
	}
	return strings.Join(append(lines, sql), "\n")
}

func insertAt(pos int, text string) lex.Edit { return lex.Edit{Pos: pos, End: pos, Text: text} }

// headEnd is the offset after a statement's names and its ON CLUSTER clause, which is where a missing clause goes.
func headEnd(s ddl.Statement) int { return s.Tokens.At(len(s.Tokens) - len(s.Body) - 1).End() }

// nameTokens are those that name what a CREATE makes.
func nameTokens(s ddl.Statement) lex.Tokens {
	start := slices.IndexFunc(s.Tokens, func(t lex.Token) bool { return t.Is("TABLE", "VIEW", "DICTIONARY") }) + 1
	if s.Guarded {
		start += len([]string{"IF", "NOT", "EXISTS"})
	}
	_, size := ddl.NameAt(s.Tokens, start, "")
	return s.Tokens[start : start+size]
}

// writtenPart is some tokens of a statement as its file has them, with their variables.
func writtenPart(s source.Statement, tokens lex.Tokens) string {
	part := tokens.Replace("")
	return s.Written(lex.Edit{End: part.Pos}, lex.Edit{Pos: part.End, End: len(s.SQL)})
}

// textOf is the SQL from the first of some tokens to the last, with its line breaks and comments.
func textOf(sql string, tokens lex.Tokens) string {
	return sql[tokens[0].Pos:tokens[len(tokens)-1].End()]
}
