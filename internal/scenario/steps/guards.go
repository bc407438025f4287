package steps

import (
	"cmp"
	"context"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/scenario/stage"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// guards finds the statements whose IF NOT EXISTS meets another definition.
type guards struct {
	change  *change.Change
	ignored []Ignored
}

// exec runs a round of steps, and first compares what each guarded one declares with what it will meet.
func (g *guards) exec(round ...int) stage.Event {
	return func(ctx context.Context, s *stage.Stage) error {
		for _, i := range round {
			if st := g.change.Steps[i]; st.IsWritten() && !s.Failed(g.change.PipelineOf(i)) && s.Holds(st.Object) {
				if err := g.check(ctx, s, i); err != nil {
					return err
				}
			}
		}
		return s.Play(ctx, stage.Exec(round...))
	}
}

func (g *guards) check(ctx context.Context, s *stage.Stage, i int) error {
	st := g.change.Steps[i]
	guarded := slices.DeleteFunc(slices.Clone(st.Effects), func(e step.Effect) bool { return !e.Guarded || !g.mayMeet(i, e) })
	isInDatabase := st.Object.Database != "" && st.Object.Object != ""
	if len(guarded) == 0 || !isInDatabase || g.repeatsBase(i) {
		return nil
	}
	now, err := readBack(ctx, s, st.Object, st.Stmt.Like)
	if err != nil {
		return err
	}
	existing := now.Get(st.Object)
	declared := declaredBy(st, guarded, now)
	if declared == nil {
		return nil
	}
	spelled, err := spell(ctx, s, st.Source, *declared)
	if spelled == nil {
		return err
	}
	changes, err := stage.Differences(ctx, s.Server, schema.New([]*schema.Object{existing}), schema.New([]*schema.Object{spelled}))
	for _, c := range changes {
		if c.Differences = slices.DeleteFunc(c.Differences, isLeftOut); len(c.Differences) > 0 {
			g.ignored = append(g.ignored, Ignored{Step: i, Change: c})
		}
	}
	return err
}

// spell has the server write a definition in its own way, by creating it under another name in a statement's session.
// The result is nil if the server refuses it, since it never looks at the definition of a statement that it skips.
func spell(ctx context.Context, s *stage.Stage, session source.Statement, declared ddl.Object) (*schema.Object, error) {
	exec := func(sql string) error {
		session.SQL = sql
		return s.Exec(ctx, session, deploy.Lenient)
	}
	twin := declared
	twin.Name.Object, twin.Fill = declared.Name.Object+"_chgate_declared", ""
	if err := exec(twin.SQL()); err != nil {
		return nil, refusal.Ignore(err)
	}
	stored, err := readBack(ctx, s, twin.Name)
	if err != nil {
		return nil, err
	}
	spelled := *stored.Get(twin.Name)
	spelled.Name, spelled.RenamedFrom = declared.Name, ddl.Name{}
	drop := "DROP TABLE "
	if twin.Kind == ddl.Dictionary {
		drop = "DROP DICTIONARY "
	}
	if err := exec(drop + twin.Name.SQL() + " SYNC"); err != nil {
		return nil, err
	}
	return &spelled, nil
}

// repeatsBase reports whether a step is the very statement that made a table of the base, which nothing has changed since.
func (g *guards) repeatsBase(i int) bool {
	st := g.change.Steps[i]
	before := g.change.Base.Get(st.Object)
	isUnedited := before != nil && before.Kind == ddl.Table && len(before.Edits) == 0
	if !isUnedited || st.Stmt.Verb != ddl.Create || st.Stmt.Like != (ddl.Name{}) {
		return false
	}
	sameText := lex.Code(before.Origin.SQL).Key() == st.Stmt.Tokens.Key()
	sameSession := before.Origin.Database == st.Source.Database && slices.Equal(before.Origin.Settings, st.Source.Settings)
	actsOnIt := func(earlier step.Step) bool { return earlier.ActsOn(st.Object) }
	return sameText && sameSession && !slices.ContainsFunc(g.change.Steps[:i], actsOnIt)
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

// mayMeet reports whether a guarded effect may find its column, index or object there already.
// It spares most steps a look at the server.
func (g *guards) mayMeet(i int, e step.Effect) bool {
	if e.Kind == step.Creates {
		return true
	}
	name := cmp.Or(e.Element.Name, e.Definition.Name)
	if !e.Action.Adds() || name == "" {
		return false
	}
	mayBringIt := func(st step.Step) bool {
		bringsWholeTable := st.Does(step.Renames) || st.Stmt.Like != ddl.Name{}
		return bringsWholeTable || st.ActsOn(e.Object) && ddl.Mentions(st.Stmt.SQL, name)
	}
	before := g.change.Base.Get(e.Object)
	return slices.ContainsFunc(g.change.Steps[:i], mayBringIt) || before != nil && ddl.Mentions(before.SQL(), name)
}

// declaredBy is the object as a guarded statement would have it, or nil if the statement meets nothing in this schema.
func declaredBy(st step.Step, guarded []step.Effect, now *schema.Schema) *ddl.Object {
	existing := now.Get(st.Object)
	if existing == nil {
		return nil
	}
	if st.Stmt.Verb != ddl.Create {
		declared, meets := existing.Object, false
		for _, e := range guarded {
			meets = redeclare(&declared, e) || meets
		}
		if !meets {
			return nil
		}
		return &declared
	}
	declared := *st.Stmt.Object
	if declared.Kind == ddl.Table && declared.Query != "" {
		return nil
	}
	if like := now.Get(st.Stmt.Like); like != nil && len(declared.Columns) == 0 {
		declared.Columns = like.Columns
		if declared.Engine.Name == "" {
			declared.Engine, declared.OrderBy = existing.Engine, existing.OrderBy
		}
	}
	return &declared
}

// redeclare puts what an effect adds in the place of the one with its name, and reports whether there is one.
func redeclare(o *ddl.Object, e step.Effect) bool {
	isElement := func(old ddl.Element) bool { return old.Name == e.Element.Name }
	switch e.Action {
	case step.AddColumn:
		return replace(&o.Columns, e.Definition, func(old ddl.Column) bool { return old.Name == e.Definition.Name })
	case step.AddIndex:
		return replace(&o.Indexes, e.Element, isElement)
	case step.AddProjection:
		return replace(&o.Projections, e.Element, isElement)
	case step.AddConstraint:
		return replace(&o.Constraints, e.Element, isElement)
	}
	return false
}

// replace puts an item in the place of the first that matches, in a copy of the list.
func replace[T any](list *[]T, item T, matches func(T) bool) bool {
	i := slices.IndexFunc(*list, matches)
	if i >= 0 {
		*list = slices.Replace(slices.Clone(*list), i, i+1, item)
	}
	return i >= 0
}
