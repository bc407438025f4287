package fix

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rules"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// viewFaults are the faults of order in a pipeline in which no rows are moved and no stream table is stopped.
func viewFaults(p pipeline, findings []rules.Finding) []rules.Finding {
	stopsStream := func(t *timeline.Table) bool {
		isStream := t.Base != nil && t.Base.Stream != nil && p.Pipelines.Of(t.Was) == p.id
		return isStream && len(t.With(step.Drops, step.Detaches)) > 0
	}
	picked := ofRules(findings, lostRows)
	if len(picked) == 0 || len(p.filledTables()) > 0 || slices.ContainsFunc(p.Timeline.Tables(), stopsStream) {
		return nil
	}
	return picked
}

// modifyQueries keeps each view that is dropped and created again, and changes its query in the CREATE's place.
func modifyQueries(_ context.Context, d *draft) error {
	for _, dropped := range d.written() {
		drop := d.Steps[dropped]
		if drop.Stmt.Verb != ddl.Drop || len(drop.Stmt.Names) != 1 {
			continue
		}
		name := drop.Stmt.Name()
		old, successor := d.Timeline.At(name, dropped), d.Timeline.At(name, d.Timeline.End())
		if old == nil || successor == nil || !differsOnlyInQuery(old.Declared, successor.Declared) {
			continue
		}
		create := d.Steps[successor.Created]
		d.remove(drop.Source, fmt.Sprintf("%s is not dropped after all: rows that arrive meanwhile would miss %s.",
			name.Object, old.Declared.Target.Object))
		d.replace(create.Source, commented(
			"MODIFY QUERY changes the view in one step, so that no insert misses it.", asModifyQuery(create)))
		d.sayf("%s is changed with MODIFY QUERY, and not dropped and created.", name)
		if drop.Source.File != create.Source.File {
			d.modifyQueryOnTheWayBack(name)
		}
		// A column can go only once the view has stopped using it.
		for _, between := range d.written() {
			s := d.Steps[between]
			dropsUsedColumn := func(e step.Effect) bool { return ddl.Mentions(old.Declared.Query, e.Column) }
			isBetween := dropped < between && between < successor.Created
			_, isMoved := d.Replacements[s.Source.Slot()]
			if isBetween && !isMoved && !s.Does(step.AddsColumn) && slices.ContainsFunc(s.With(step.DropsColumn), dropsUsedColumn) {
				d.addAfter(create.Source, d.lift(s.Source)+s.Source.Written())
			}
		}
	}
	return nil
}

// modifyQueryOnTheWayBack gives the old query back in the place of the way back's DROP, since that undoes the file
// which holds the ALTER.
func (d *draft) modifyQueryOnTheWayBack(view ddl.Name) {
	isOnView := func(s step.Step) bool { return slices.Equal(s.Stmt.Names, []ddl.Name{view}) }
	downs := lists.Where(step.All(d.Source.WaysBack()), isOnView)
	drop := slices.IndexFunc(downs, func(s step.Step) bool { return s.Stmt.Verb == ddl.Drop })
	create := slices.IndexFunc(downs, func(s step.Step) bool { return s.Stmt.Verb == ddl.Create && s.Stmt.Object.Query != "" })
	if drop >= 0 && create >= 0 {
		d.replace(downs[drop].Source, d.lift(downs[create].Source)+asModifyQuery(downs[create]))
	}
}

// differsOnlyInQuery reports whether two views lead from one table to another, so that an ALTER makes one of the other.
func differsOnlyInQuery(old, next *ddl.Object) bool {
	isHop := func(o *ddl.Object) bool {
		return o.Kind == ddl.MaterializedView && o.Target != ddl.Name{} && o.Query != "" && o.Refresh == ""
	}
	return isHop(old) && isHop(next) && old.Target == next.Target && old.Comment == next.Comment
}

// asModifyQuery is a view's CREATE as the ALTER that gives it the same query. The name and the query stay as written.
func asModifyQuery(create step.Step) string {
	s := create.Stmt
	clause := s.Clause(ddl.AsQuery)
	query := ddl.Unwrap(clause.Body)
	// The line break or the comment before the query stays too, unless a bracket comes between.
	queryStart, space := clause.Tokens[0].End(), ""
	if len(query) < len(clause.Body) {
		queryStart, space = query[0].Pos, "\n"
	}
	return strings.TrimSpace(create.Source.Written(
		lex.Edit{Pos: 0, End: nameTokens(s)[0].Pos, Text: "ALTER TABLE "},
		lex.Edit{Pos: s.Body[0].Pos, End: queryStart, Text: "MODIFY QUERY" + space},
		lex.Edit{Pos: query[len(query)-1].End(), End: len(s.SQL)},
	))
}
