package source

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"chgate/internal/project/migration"
	"chgate/internal/sql/lex"
)

// script is a file, both as it is written and as it runs.
type script struct {
	pieces     []piece
	statements []Statement
	// parts are the lines that the pieces were read from.
	parts []Span
	// broken marks a file whose pieces stop at a fault.
	broken bool
	// isRendered marks a Go template. Its pieces are what it gave, and have no place among the file's bytes.
	isRendered bool
}

// readStatements fills the side in the order of application.
func (r *reader) readStatements(ctx context.Context) {
	r.scripts = map[string]script{}
	add := func(m migration.Migration, like Statement) {
		if r.err != nil || !r.ok(ctx.Err()) {
			return
		}
		s := r.parseSection(m.File, m.Section(migration.Up), like)
		if like.Baseline || like.Migration {
			r.scripts[m.Key()] = s
		}
		r.side.Statements = append(r.side.Statements, s.statements...)
		if len(r.side.Statements) > maxStatements {
			r.err = tooManyStatements(r.side.Statements[maxStatements].Place)
		}
	}
	for _, file := range r.baseline {
		add(migration.Migration{File: file.File}, Statement{Baseline: true})
	}
	for _, file := range r.declaredAs(precedes) {
		add(migration.Migration{File: file}, Statement{})
	}
	for _, history := range r.side.Histories {
		for _, m := range history.Migrations {
			add(m, Statement{Migration: true})
		}
	}
	for _, file := range r.declared {
		if role := r.roles[file.Path]; role == declares || role == copies {
			add(migration.Migration{File: file}, Statement{Copy: role == copies})
		}
	}
}

// parse reads one file, whose statements start as copies of next. USE and SET last to the
// file's end, as they do when a client runs it.
func (r *reader) parse(file migration.File, next Statement) script {
	return r.parseSection(file, migration.ByAnyMarks(file.Text, migration.Up), next)
}

func (r *reader) parseSection(file migration.File, section migration.Section, next Statement) script {
	e := expander{
		file: file.Path, configFile: r.configFile, vars: r.config.Vars,
		envsub: section.Envsub, defaults: section.Defaults, added: &r.expansion,
	}
	s, err := r.cut(e, section)
	lines := r.linesOf(file)
	s.parts, s.broken = lines.partsOf(section), !r.ok(err)
	next.Database = r.config.Database
	for _, p := range s.pieces {
		st := next
		if st.Place = (Place{file.Path, p.line}); !s.isRendered {
			st.Span = lines.spanOf(section, p)
		}
		if st.SQL, st.Variables, err = e.expand(p.text, p.line); !r.ok(err) {
			continue
		}
		st.Directives = append(slices.Clip(st.Directives), r.directivesOf(p, st, e)...)
		st.trim()
		if st.SQL != "" && !next.fold(st.SQL) {
			s.statements = append(s.statements, st.parallelParts()...)
			next.Directives = nil
			continue
		}
		if len(next.Settings) > maxSettings {
			s.broken = !r.ok(inputf(st.Place, "the file sets more than the limit of %d settings", maxSettings))
			break
		}
		// A line above a USE or a SET is meant for the statement that they prepare.
		for i := len(next.Directives); i < len(st.Directives); i++ {
			st.Directives[i].Offset = -1
		}
		next.Directives = st.Directives
	}
	return s
}

// cut gives a section's pieces, after rendering it if it is a Go template. That of a query has no values to take.
func (r *reader) cut(e expander, section migration.Section) (script, error) {
	if !isGoTemplate(section.Text, e.vars) || slices.Contains(r.queries, e.file) {
		pieces, err := split(e.file, section)
		return script{pieces: pieces}, err
	}
	rendered, err := renderGoTemplate(e, section.Text, section.Skipped)
	if err != nil {
		return script{isRendered: true}, err
	}
	section.Text = rendered.text
	pieces, err := split(e.file, section)
	rendered.place(pieces, section.Skipped)
	return script{pieces: pieces, isRendered: true}, err
}

func (r *reader) directivesOf(p piece, st Statement, e expander) []Directive {
	var all []Directive
	for _, n := range p.notes {
		n.offset = shifted(n.offset, st.Variables)
		found, err := directives(st.File, n, r.rules)
		for i, d := range found {
			if d.Kind == RenamedFrom && err == nil {
				found[i].Argument, _, err = e.expand(d.Argument, d.Line)
			}
		}
		// A malformed directive in the base is no fault: the base's directives have no effect on this change.
		if !r.isBase {
			r.ok(err)
		}
		all = append(all, found...)
	}
	return all
}

// trim removes the spaces that an empty value leaves at either end of the SQL.
func (st *Statement) trim() {
	if len(st.Variables) == 0 {
		return // inline data may end in a tab
	}
	lead := len(st.SQL) - len(strings.TrimLeftFunc(st.SQL, unicode.IsSpace))
	st.Line += strings.Count(st.SQL[:lead], "\n")
	st.SQL = strings.TrimSpace(st.SQL)
	move := func(offset int) int { return min(max(offset-lead, 0), len(st.SQL)) }
	for i, v := range st.Variables {
		st.Variables[i].Pos, st.Variables[i].End = move(v.Pos), move(v.End)
	}
	for i, d := range st.Directives {
		if d.Offset >= 0 {
			st.Directives[i].Offset = move(d.Offset)
		}
	}
}

// fold takes in a USE or a SET. Any other form of those, such as SET ROLE or
// one with a missing semicolon, is left for the server.
func (st *Statement) fold(sql string) bool {
	if first, _ := lex.After(sql, 0); !first.Is("USE", "SET") {
		return false
	}
	code := lex.Code(sql)
	if code[0].Is("USE") {
		name := code[len(code)-1]
		isWhole := len(code) == 2 || len(code) == 3 && code[1].Is("DATABASE")
		if !isWhole || !name.IsName() {
			return false
		}
		st.Database = name.Value()
		return true
	}
	items := code.From(1).List()
	if len(items) == 0 || slices.ContainsFunc(items, func(item lex.Tokens) bool { return !isAssignment(item) }) {
		return false
	}
	st.Settings = slices.Clone(st.Settings)
	for _, item := range items[:min(len(items), maxSettings+1)] {
		name := lex.Ident(item[0].Value()) + " = "
		st.Settings = slices.DeleteFunc(st.Settings, func(old string) bool { return strings.HasPrefix(old, name) })
		if !item.At(2).Is("DEFAULT") {
			st.Settings = append(st.Settings, name+item.From(2).String())
		}
	}
	return true
}

func isAssignment(item lex.Tokens) bool {
	value := 2
	if item.At(value).Is("-", "+") {
		value++
	}
	return item[0].IsName() && item.At(1).Is("=") && item.Close(value) == len(item)-1
}
