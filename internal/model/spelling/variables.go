// Package spelling writes a planned statement as the project's files would. A plan is in the server's spelling, with
// a value in the place of each variable, and must not tie a migration to the values of one environment.
package spelling

import (
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// use is a run of tokens that one or more variables gave its text. A plan is in the server's
// spelling, so a use is found again by its value and by the word before it.
type use struct {
	value lex.Tokens
	// written is the run with its templates.
	written   string
	templates []string
	after     string
	// unique says that the statement has this value nowhere else, so it needs no word before it.
	unique bool
	// database marks the name of a database, which the server writes before every table.
	database bool
}

// usesIn finds the uses in a statement.
func usesIn(s source.Statement) []use {
	tokens := lex.Code(s.SQL)
	overlaps := func(v source.Substitution, run lex.Tokens) bool {
		return v.Pos < run[len(run)-1].End() && run[0].Pos < v.End
	}
	declared := ddl.Parse(s.SQL, s.Database).Name()
	var uses []use
	var plain lex.Tokens
	for i := 0; i < len(tokens); i++ {
		u, start, done := use{after: wordBefore(tokens, i)}, i, tokens[i].Pos
		for _, v := range s.Variables {
			if v.Pos < done || !overlaps(v, tokens[start:i+1]) {
				continue
			}
			for i+1 < len(tokens) && tokens[i+1].Pos < v.End {
				i++
			}
			u.written, u.templates, done = u.written+s.SQL[done:v.Pos]+v.Template, append(u.templates, v.Template), v.End
		}
		if len(u.templates) == 0 {
			plain = append(plain, tokens[i])
			continue
		}
		u.value, u.written = tokens[start:i+1], u.written+s.SQL[min(done, tokens[i].End()):tokens[i].End()]
		namesDatabase := tokens.At(i+1).Is(".") || declared == ddl.Name{Database: tokens[i].Value()}
		u.database = start == i && namesDatabase
		uses = append(uses, u)
	}
	for i, u := range uses {
		alsoSpelledOut := slices.ContainsFunc(plain, func(t lex.Token) bool { return sameToken(t, u.value[0]) })
		alsoFromAnother := slices.ContainsFunc(uses, func(other use) bool {
			return other.value.Key() == u.value.Key() && other.written != u.written
		})
		// A plan has numbers of its own, as in mutations_sync = 2.
		isNumber := u.value[0].Kind == lex.Number
		uses[i].unique = len(u.value) > 1 || !alsoSpelledOut && !alsoFromAnother && !isNumber
	}
	return uses
}

// wordBefore is the setting or keyword that the token at i belongs to. The server writes INTERVAL 1 DAY as toIntervalDay(1).
func wordBefore(tokens lex.Tokens, i int) string {
	if i--; tokens.At(i).Is("=", "(") {
		i--
	}
	word := strings.ToLower(tokens.At(i).Value())
	if strings.HasPrefix(word, "tointerval") {
		return "interval"
	}
	return word
}

func sameToken(a, b lex.Token) bool {
	return a.Value() == b.Value() && (a.Kind == b.Kind || a.IsName() && b.IsName())
}

// Variables puts templates back into a plan.
type Variables struct {
	sides []*schema.Schema
	// shared are the uses that name a database or an object, which any statement may mention.
	shared []use
}

// NewVariables learns the templates of the statements that declare these schemas.
func NewVariables(sides ...*schema.Schema) *Variables {
	v := &Variables{sides: sides}
	seen := map[string]bool{}
	for _, side := range sides {
		for _, o := range side.Objects() {
			for _, u := range usesOf(o) {
				names := len(u.value) == 1 && u.value[0].IsName() && u.value[0].Value() == o.Name.Object
				if key := u.value.Key(); (u.database || names) && !seen[key] {
					u.unique, u.after, seen[key] = false, ".", true
					v.shared = append(v.shared, u)
				}
			}
		}
	}
	return v
}

// Learn adds the templates of statements that declare nothing, such as a copy. They may turn up in any planned step.
func (v *Variables) Learn(statements []source.Statement) {
	for _, s := range statements {
		for _, u := range usesIn(s) {
			u.unique = false
			v.shared = append(v.shared, u)
		}
	}
}

// HasTemplate reports whether a statement writes this text with a variable in it.
func HasTemplate(s source.Statement, written string) bool {
	return slices.ContainsFunc(usesIn(s), func(u use) bool { return u.written == written })
}

func usesOf(o *schema.Object) []use {
	var uses []use
	if o != nil {
		for _, s := range o.Statements() {
			if len(s.Variables) > 0 {
				uses = append(uses, usesIn(s)...)
			}
		}
	}
	return uses
}

// Restore writes templates in the place of the values in a statement on an object: of all of them,
// or of the tokens that pick accepts. With today's values, the result is the same statement.
func (v *Variables) Restore(sql string, object ddl.Name, pick func(lex.Token) bool) string {
	var uses []use
	for _, side := range v.sides {
		uses = append(uses, usesOf(side.Get(object))...)
	}
	uses = append(uses, v.shared...)
	tokens, name := lex.Code(sql), ddl.Parse(sql, "").Name()
	// A plan's own Distributed tables, and its queries on system tables, have names in strings.
	hasQuotedNames := strings.Contains(sql, "'chgate:") && (tokens.Mentions("Distributed") || tokens.Mentions("system"))
	var edits []lex.Edit
	for i := 0; i < len(tokens); i++ {
		if pick != nil && !pick(tokens[i]) {
			continue
		}
		if written, found := v.quotedName(tokens[i]); found && hasQuotedNames {
			edits = append(edits, tokens[i:i+1].Replace(written))
			continue
		}
		isDatabase := tokens.At(i+1).Is(".") && !tokens.At(i-1).Is(".") || name == ddl.Name{Database: tokens[i].Value()}
		for _, u := range uses {
			run := tokens[i:min(i+len(u.value), len(tokens))]
			suffix, isCopy := strings.CutPrefix(tokens[i].Text, u.value[0].Text+"_chgate_")
			inItsPlace := u.database == isDatabase && (u.database || u.unique || u.after == wordBefore(tokens, i))
			switch {
			case inItsPlace && slices.EqualFunc(run, u.value, sameToken):
				edits, i = append(edits, run.Replace(u.written)), i+len(run)-1
			case isCopy && !u.database && len(run) == 1 && tokens[i].Kind == lex.Word:
				edits = append(edits, run.Replace(u.written+"_chgate_"+suffix))
			default:
				continue
			}
			break
		}
	}
	return lex.Apply(sql, edits)
}

// quotedName is a string with its template, if it holds a name that a variable gave, or that of a plan's copy of it.
func (v *Variables) quotedName(token lex.Token) (string, bool) {
	for _, u := range v.shared {
		rest, startsAlike := strings.CutPrefix(token.Value(), u.value[0].Text)
		isName := len(u.value) == 1 && u.value[0].Kind == lex.Word
		if token.Kind == lex.String && isName && startsAlike && (rest == "" || strings.HasPrefix(rest, "_chgate_")) {
			return "'" + u.written + rest + "'", true
		}
	}
	return "", false
}

// Left names the variables of an object whose templates a statement holds.
func (v *Variables) Left(sql string, object ddl.Name) []string {
	var names []string
	if o := v.sides[0].Get(object); o != nil {
		for _, s := range o.Statements() {
			for _, variable := range s.Variables {
				if strings.Contains(sql, variable.Template) {
					names = append(names, variable.Name)
				}
			}
		}
	}
	return names
}

// Lost are the templates of an object's declaration that a statement which creates it again does not have.
func Lost(sql string, o *schema.Object) []string {
	var templates []string
	if o == nil || len(o.Edits) > 0 {
		return nil
	}
	for _, v := range o.Origin.Variables {
		if !strings.Contains(sql, v.Template) && !slices.Contains(templates, v.Template) {
			templates = append(templates, v.Template)
		}
	}
	return templates
}
