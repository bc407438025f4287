package check

import (
	"cmp"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// changes lists the objects whose declaration differs, and the tables whose rows a step changes.
func (r *Rehearsal) changes() []report.Change {
	var changes []report.Change
	for _, c := range r.Pass.Diff {
		if c.Derived {
			continue
		}
		place := c.Object().Place()
		for _, s := range r.Pass.Steps {
			if c.After == nil && s.IsWritten() && slices.Contains(s.Stmt.Names, c.Name()) {
				place = s.Source.Place
			}
		}
		changes = append(changes, report.Change{
			Object: c.Name().String(), Class: c.Class, File: place.File, Line: place.Line, Details: c.Details(),
		})
	}
	for _, table := range r.Pass.Head.Objects() {
		for _, s := range r.Pass.Steps {
			if s.IsWritten() && changesRows(s, table) && diff.Predecessor(r.Pass.Base, r.Pass.Head, table) != nil {
				changes = withRows(changes, table, s)
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b report.Change) int { return cmp.Compare(a.Object, b.Object) })
	return changes
}

func changesRows(s step.Step, table *schema.Object) bool {
	return slices.ContainsFunc(s.With(step.RowKinds...), func(e step.Effect) bool {
		isOnItsDatabase := e.Object == ddl.Name{Database: table.Name.Database}
		return e.Object == table.Name && table.Kind != ddl.Database || isOnItsDatabase && table.Stores()
	})
}

// withRows adds to a table's change that a step acts on its rows.
func withRows(changes []report.Change, table *schema.Object, s step.Step) []report.Change {
	i := slices.IndexFunc(changes, func(c report.Change) bool { return c.Object == table.Name.String() })
	if i < 0 {
		i = len(changes)
		changes = append(changes, report.Change{Object: table.Name.String(), Class: report.Rewrite, File: s.Source.File, Line: s.Source.Line})
	}
	const docs = "https://clickhouse.com/docs/sql-reference/statements/"
	detail := report.Detail{Field: "rows", After: s.String(), Why: "The statement adds rows.", Docs: docs + "insert-into"}
	if s.Does(step.DeletesRows, step.Overwrites, step.Rewrites, step.Merges) {
		detail.Why, detail.Docs = "The statement deletes stored rows, or writes them again.", docs+"alter#mutations"
		if diff.Heavier(report.Rewrite, changes[i].Class) {
			changes[i].Class = report.Rewrite
		}
	}
	changes[i].Details = append(changes[i].Details, detail)
	return changes
}

// coverage says what was tried on each changed object, and on each that a step acts on or that has a gap.
func (r *Rehearsal) coverage(changes []report.Change) []report.Coverage {
	names := r.newlyQueried()
	for _, o := range slices.Concat(r.Pass.Head.Objects(), r.Pass.Base.Objects()) {
		if slices.ContainsFunc(changes, func(c report.Change) bool { return c.Object == o.Name.String() }) {
			names = append(names, o.Name)
		}
	}
	for _, s := range r.Pass.Steps {
		names = append(names, subjects(s)...)
	}
	for _, gap := range r.Gaps {
		names = append(names, gap.Object)
	}
	slices.SortFunc(names, ddl.Name.Compare)
	var coverage []report.Coverage
	for _, name := range slices.Compact(names) {
		entry := report.Coverage{Object: name.String(), Tried: r.Pass.TriedOn(name)}
		for _, gap := range r.Gaps {
			if gap.IsAbout(name) {
				entry.Gaps = append(entry.Gaps, gap.Consequence)
			}
		}
		if name != (ddl.Name{}) {
			coverage = append(coverage, entry)
		}
	}
	return coverage
}

// subjects are the objects that a step acts on, without the tables that a plan makes for its own use.
func subjects(s step.Step) []ddl.Name {
	if s.IsWritten() {
		return s.Objects()
	}
	return []ddl.Name{s.Object}
}
