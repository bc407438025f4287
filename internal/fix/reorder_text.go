package fix

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// write lays the plan over the replaced steps. Where a planned step is one of the author's, it has their text.
func (r *reordering) write(planned []step.Step, head *schema.Schema) {
	speller := r.newSpeller(planned)
	o := overlay{own: r.StepsAt(r.replaced), closed: r.closedPlaces(), whyRemoved: "The safe order does not need it."}
	for _, s := range planned {
		l := speller.line(s)
		if text, index := r.ownText(s, head); text != "" {
			l.text, l.own = text, slices.Index(r.replaced, index)
		}
		o.lines = append(o.lines, l)
	}
	o.corresponds = func(l line, i int) bool {
		own := o.own[i]
		copiesLikeIt := l.Stmt.Verb == ddl.Insert && l.Does(step.Copies) && slices.Contains(r.copySteps, r.replaced[i])
		swapsLikeIt := l.Stmt.Verb == ddl.Exchange && own.Does(step.Renames) && slices.ContainsFunc(l.Stmt.Names, own.ActsOn)
		return copiesLikeIt || swapsLikeIt || doesTheSame(l.Step, own)
	}
	r.lay(o)
}

// closedPlaces are the replaced steps in whose place no planned one may stand: those before a step that stays, and
// those outside the file that has the most. A copy's guards against a second run work only within one file.
func (r *reordering) closedPlaces() map[int]bool {
	closed, open, home := map[int]bool{}, map[string]int{}, ""
	for n, i := range r.replaced {
		if closed[n] = len(r.kept) > 0 && i < slices.Max(r.kept); closed[n] {
			continue
		}
		file := r.Steps[i].Source.File
		if open[file]++; open[file] > open[home] {
			home = file
		}
	}
	for n, i := range r.replaced {
		closed[n] = closed[n] || len(r.copies) > 0 && !r.Source.TakesOne(home) && r.Steps[i].Source.File != home
	}
	return closed
}

// ownText is the author's CREATE, and its index, if the planned step makes the very same object or gives a view its query.
func (r *reordering) ownText(planned step.Step, head *schema.Schema) (text string, index int) {
	declared, table := head.Get(planned.Object), r.Timeline.At(planned.Object, r.last()+1)
	if declared == nil || table == nil || !slices.Contains(r.replaced, table.Created) {
		return "", 0
	}
	if isAltered := len(declared.Edits) > len(table.With(step.Renames)); isAltered {
		return "", 0
	}
	create, isEdited := r.edited[table.Created]
	if !isEdited {
		create = r.Steps[table.Created]
	}
	sameQuery := func(tokens lex.Tokens) bool { return tokens.Key() == lex.Code(declared.Query).Key() }
	if planned.Is(step.ModifyQuery) {
		if planned.Stmt.Name() == create.Object && sameQuery(planned.Stmt.Body.From(2)) {
			return asModifyQuery(create), table.Created
		}
		return "", 0
	}
	made := planned.Stmt.Object
	if made == nil || planned.Stmt.OrReplace || create.Stmt.OrReplace || create.Does(step.Copies) {
		return "", 0
	}
	isSame := made.Kind == declared.Kind && made.Engine.String() == declared.Engine.String() &&
		made.Comment == declared.Comment && made.Target == create.Stmt.Object.Target &&
		made.Name.Database == create.Object.Database && sameQuery(lex.Code(made.Query))
	isFilledVia := func(c plan.Copy) bool { return c.Via == made.Name }
	isHelper := made.Name != declared.Name && !slices.ContainsFunc(r.copies, isFilledVia)
	if !isSame || isHelper {
		return "", 0
	}
	var edits []lex.Edit
	name := nameTokens(create.Stmt)
	if planned.Stmt.Guarded && !create.Stmt.Guarded {
		edits = append(edits, insertAt(name[0].Pos, "IF NOT EXISTS "))
	}
	if made.Name != create.Object {
		edits = append(edits, name[len(name)-1:].Replace(lex.Ident(made.Name.Object)))
	}
	return create.Source.Written(edits...), table.Created
}

func (r *reordering) describe(request plan.Request) {
	for _, c := range request.Copies {
		if c.Via != (ddl.Name{}) {
			r.sayf("%s is rebuilt while it goes on taking rows, and swapped once the copy is whole.", c.Into)
		} else {
			r.sayf("%s is backfilled with exactly the rows that its view has not seen.", c.Into)
		}
	}
	for _, c := range request.Changes {
		switch {
		case c.Before == nil || c.After == nil:
		case c.After.Stream != nil:
			r.sayf("%s stops first and starts last, so that all its views get every message.", c.Name())
		case c.After.Kind == ddl.MaterializedView && c.Has(diff.Query):
			r.sayf("%s gets its new query with no moment in which rows pass it by.", c.Name())
		}
	}
	if len(r.Says) == 0 {
		r.sayf("The statements on %s run in a safe order.", r.Attempt.Object)
	}
}

// keepsVariables refuses a text in which the sandbox's value has taken the place of a variable.
func (r *reordering) keepsVariables() error {
	var text strings.Builder
	for _, replacement := range r.Replacements {
		text.WriteString(strings.Join(slices.Concat(replacement.Before, replacement.After), "\n") + replacement.Instead)
	}
	for _, i := range r.replaced {
		s := r.Steps[i]
		made := r.Timeline.At(s.Object, i+1)
		definesWhatLasts := s.Does(step.Creates) && made != nil && !isScratch(made)
		isLost := func(v source.Substitution) bool {
			isCutOff := moment.MatchString("'" + strings.Trim(s.Stmt.SQL[v.Pos:v.End], "'"))
			return !isCutOff && !strings.Contains(text.String(), v.Template)
		}
		if at := slices.IndexFunc(s.Source.Variables, isLost); at >= 0 && (definesWhatLasts || slices.Contains(r.copySteps, i)) {
			return fmt.Errorf("the safe statements would lose the variable %s of %s", s.Source.Variables[at].Name, s)
		}
	}
	return nil
}
