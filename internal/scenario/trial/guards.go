package trial

import (
	"context"
	"errors"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// watchGuards runs a round of steps, and first compares what each guarded one declares with what it will meet.
func (t *trial) watchGuards(round ...int) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		for _, i := range round {
			if st := t.Steps[i]; st.IsWritten() && !s.Failed(t.Pipelines.OfStep(st)) && s.Holds(st.Object) {
				if err := t.checkGuard(ctx, s, i); err != nil {
					return err
				}
			}
		}
		return s.Play(ctx, stage.Exec(round...))
	}
}

// checkGuard has the server spell a guarded statement's definition, by creating it under another name.
func (t *trial) checkGuard(ctx context.Context, s *stage.Stage, i int) error {
	st := t.Steps[i]
	guarded := slices.DeleteFunc(slices.Clone(st.Effects), func(e step.Effect) bool { return !e.Guarded || !t.mayMeet(i, e) })
	if len(guarded) == 0 || st.Object.Database == "" || st.Object.Object == "" || t.repeatsBase(i) {
		return nil
	}
	now, err := readBack(ctx, s, st.Object, st.Stmt.Like)
	if err != nil {
		return err
	}
	existing := now.Get(st.Object)
	declared := declaredBy(st, guarded, existing)
	if declared == nil {
		return nil
	}
	twin := st.Source
	declared.Name.Object += "_chgate_declared"
	declared.Fill = ""
	twin.SQL = declared.SQL()
	if like := st.Stmt.Like; like != (ddl.Name{}) && len(declared.Columns) == 0 && now.Get(like) != nil {
		declared.Columns = now.Get(like).Columns
		if declared.Engine.Name == "" {
			declared.Engine, declared.OrderBy = existing.Engine, existing.OrderBy
		}
		twin.SQL = declared.SQL()
	}
	if err := s.Exec(ctx, twin, deploy.Lenient); err != nil {
		// The server never looks at the definition of a statement that it skips.
		return refusal.Ignore(err)
	}
	with, err := readBack(ctx, s, declared.Name)
	if err != nil {
		return err
	}
	spelled := *with.Get(declared.Name)
	spelled.Name, spelled.RenamedFrom = existing.Name, ddl.Name{}
	twin.SQL = "DROP " + map[bool]string{true: "DICTIONARY ", false: "TABLE "}[declared.Kind == ddl.Dictionary] + declared.Name.SQL() + " SYNC"
	changes, err := t.differences(ctx, schema.New([]*schema.Object{existing}), schema.New([]*schema.Object{&spelled}))
	for _, c := range changes {
		if c.Differences = slices.DeleteFunc(c.Differences, isLeftOut); len(c.Differences) > 0 {
			t.Ignored = append(t.Ignored, Ignored{Step: i, Change: c})
		}
	}
	return errors.Join(err, s.Exec(ctx, twin, deploy.Lenient))
}

// repeatsBase reports whether a step is the very statement that made a table of the base, which nothing has changed since.
func (t *trial) repeatsBase(i int) bool {
	st, before := t.Steps[i], t.Base.Get(t.Steps[i].Object)
	if before == nil || before.Kind != ddl.Table || len(before.Edits) > 0 || st.Stmt.Like != (ddl.Name{}) || st.Stmt.Verb != ddl.Create {
		return false
	}
	isSame := lex.Code(before.Origin.SQL).Key() == st.Stmt.Tokens.Key() && before.Origin.Database == st.Source.Database && slices.Equal(before.Origin.Settings, st.Source.Settings)
	return isSame && !slices.ContainsFunc(t.Steps[:i], func(earlier step.Step) bool { return earlier.ActsOn(st.Object) })
}

// readBack reads an object and some others from the server. Only a view takes the whole schema to be understood.
func readBack(ctx context.Context, s *stage.Stage, name ddl.Name, others ...ddl.Name) (*schema.Schema, error) {
	few, err := s.Tables(ctx, append(others, name)...)
	if err != nil {
		return nil, err
	}
	if o := few.Get(name); o != nil && (o.Kind == ddl.View || o.Kind == ddl.MaterializedView) {
		return s.Schema(ctx)
	}
	return few, nil
}

// isLeftOut reports whether a difference is only something that exists and that the statement does not repeat.
func isLeftOut(d diff.Difference) bool {
	return d.After == "" || d.Part == diff.ColumnOrder || d.Part == diff.Comment || d.Part == diff.ColumnComment
}

// mayMeet reports whether a guarded effect may find its column, index or object there already. It spares most steps a look at the server.
func (t *trial) mayMeet(i int, e step.Effect) bool {
	if e.Kind == step.Creates {
		return true
	}
	name := addedName(e)
	if name == "" {
		return false
	}
	before := t.Base.Get(e.Object)
	earlier := slices.ContainsFunc(t.Steps[:i], func(st step.Step) bool {
		return st.Does(step.Renames) || st.Stmt.Like != ddl.Name{} || st.ActsOn(e.Object) && ddl.Mentions(st.Stmt.SQL, name)
	})
	return earlier || before != nil && ddl.Mentions(before.SQL(), name)
}

// addedName is the column, index, projection or constraint that an ALTER action adds, or empty.
func addedName(e step.Effect) string {
	if !e.Words.At(0).Is("ADD") {
		return ""
	}
	return e.Words.At(e.Words.Find("EXISTS") + 1).Value()
}

// declaredBy is the object as a guarded statement would have it, or nil if the statement meets nothing.
func declaredBy(st step.Step, guarded []step.Effect, existing *schema.Object) *ddl.Object {
	if existing == nil {
		return nil
	}
	if st.Stmt.Verb == ddl.Create {
		declared := *st.Stmt.Object
		if declared.Kind == ddl.Table && declared.Query != "" {
			return nil
		}
		return &declared
	}
	declared, meets := existing.Object, false
	for _, e := range guarded {
		item := e.Words.From(e.Words.Find("EXISTS") + 1)
		for _, position := range []string{"AFTER", "FIRST", "SETTINGS"} {
			if at := item.From(1).Find(position); at >= 0 {
				item = item[:at+1]
			}
		}
		meets = redeclare(&declared, e.Words.At(1), item) || meets
	}
	if !meets {
		return nil
	}
	return &declared
}

// redeclare puts a column, an index, a projection or a constraint in the place of the one with its name, and reports whether there is one.
func redeclare(o *ddl.Object, keyword lex.Token, item lex.Tokens) (found bool) {
	prefix := keyword.Text + " "
	if keyword.Is("COLUMN") {
		prefix = ""
	}
	added := ddl.Parse("CREATE TABLE t ("+prefix+item.String()+")", "").Object
	o.Columns = slices.Clone(o.Columns)
	for i, column := range o.Columns {
		if len(added.Columns) > 0 && added.Columns[0].Name == column.Name {
			o.Columns[i], found = added.Columns[0], true
		}
	}
	for n, list := range []*[]ddl.Element{&o.Indexes, &o.Projections, &o.Constraints} {
		*list = slices.Clone(*list)
		for _, element := range added.Elements()[n].List {
			if i := slices.IndexFunc(*list, func(old ddl.Element) bool { return old.Name == element.Name }); i >= 0 {
				(*list)[i], found = element, true
			}
		}
	}
	return found
}
