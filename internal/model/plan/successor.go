package plan

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
)

// Some views must never be missing, and must not start afresh. One that clients feed would miss their inserts.
// One that appends on a schedule would, if created anew, refresh at once and append its rows again. So such a view
// is renamed and altered where that is enough. Otherwise its successor is created beside it, and takes its name.

// appendsOnSchedule reports whether an object is a view with REFRESH … APPEND.
func appendsOnSchedule(view *schema.Object) bool { return diff.Appends(view.Refresh) }

// pairViews takes a view that goes and a new one between the same two tables for one view, which is renamed and
// gets another query. Dropping one and creating the other would lose the rows between the two, or store them twice.
func (p *planner) pairViews(changes []diff.Change) []diff.Change {
	changes = slices.Clone(changes)
	for i := 0; i < len(changes); i++ {
		old := changes[i].Before
		if changes[i].After != nil || old.OwnsStorage() || !p.onlyClientsFeed(old) && !appendsOnSchedule(old) {
			continue
		}
		successor := slices.IndexFunc(changes, func(c diff.Change) bool { return c.Before == nil && sameRoute(old, c.After) })
		if successor < 0 {
			continue
		}
		renamed := *changes[successor].After
		renamed.RenamedFrom = old.Name
		changes[successor] = compareViews(old, &renamed)[0]
		changes = slices.Delete(changes, i, i+1)
		i--
	}
	return changes
}

// sameRoute reports whether two views take rows in the same way from the same table, and write to the same table.
func sameRoute(a, b *schema.Object) bool {
	sameKind := a.Kind == b.Kind && appendsOnSchedule(a) == appendsOnSchedule(b)
	return sameKind && a.Trigger() == b.Trigger() && a.Target == b.Target && a.Cluster == b.Cluster
}

// compareViews gives the change between two views, or none. With no server to ask, another spelling counts as a change.
func compareViews(before, after *schema.Object) []diff.Change {
	neverSame := func(_, _ string) bool { return false }
	return diff.Compare(schema.New([]*schema.Object{before}), schema.New([]*schema.Object{after}), neverSame)
}

// overlaps reports whether a view's successor is created before the view is dropped. That leaves no
// gap, and stores no row twice if no insert reaches one table through both.
func (p *planner) overlaps(c diff.Change) bool {
	switch {
	case !p.recreatesView(c) || c.After.Kind != ddl.MaterializedView || c.After.OwnsStorage():
		return false
	case appendsOnSchedule(c.Before) && appendsOnSchedule(c.After):
		return true
	case !p.canGoLast(c.Before):
		return false
	}
	sameWriters := shareAny(p.base.Writers(c.Before.Name), p.head.Writers(c.After.Name))
	sameSinks := shareAny(p.base.Downstream(c.Before.Name), p.head.Downstream(c.After.Name))
	return !sameWriters || !sameSinks
}

func shareAny(a, b []*schema.Object) bool {
	inB := schema.Names(b)
	return slices.ContainsFunc(a, func(o *schema.Object) bool { return slices.Contains(inB, o.Name) })
}

// succeedView creates a view under another name, and gives it its own once the old view is gone.
func (p *planner) succeedView(c diff.Change) {
	o, successor := c.After, viewCreatedAgain(c.After)
	successor.Name.Object += newSuffix
	why := "The new view starts before the old one goes, so that no insert falls between them."
	if appendsOnSchedule(o) {
		why = "EMPTY keeps the new view from appending again what the old one has appended."
	}
	p.add(o, why, successor.SQL())
	p.dropView(c)
	p.add(o, "", renameSQL(successor.Name, o.Name, o))
}

// viewCreatedAgain is the definition of a view that takes another's place, and so must not write old rows again.
func viewCreatedAgain(o *schema.Object) *ddl.Object {
	view := definition(o)
	view.Fill = ""
	if appendsOnSchedule(o) {
		view.Fill = "EMPTY"
	}
	return view
}

// finishSuccessors ends each succeedView that an interrupted plan began, since that successor is at work already.
// It gives the changes that remain, and makes the base what it is after these steps.
func (p *planner) finishSuccessors(changes []diff.Change) []diff.Change {
	var remaining []diff.Change
	for _, c := range changes {
		left := p.leftSuccessor(c)
		if left == nil {
			remaining = append(remaining, c)
			continue
		}
		if c.Before != nil {
			p.dropView(c)
		}
		o := c.After
		p.add(o, "An interrupted plan left the new view under this name.", renameSQL(left.Name, o.Name, o))

		renamed := *left
		renamed.Name, renamed.Cluster = o.Name, o.Cluster
		others := lists.Where(p.base.Objects(), func(other *schema.Object) bool { return other != left && other != c.Before })
		p.base = schema.New(append(others, &renamed))
		remaining = append(remaining, compareViews(&renamed, o)...)
	}
	return remaining
}

// leftSuccessor is the view that an interrupted plan created for this change, or nil.
func (p *planner) leftSuccessor(c diff.Change) *schema.Object {
	if c.After == nil || c.After.Kind != ddl.MaterializedView || c.After.OwnsStorage() {
		return nil
	}
	left := p.base.Get(ddl.Name{Database: c.After.Name.Database, Object: c.After.Name.Object + newSuffix})
	switch {
	case left == nil || left.Kind != ddl.MaterializedView || left.OwnsStorage() || p.head.Get(left.Name) != nil:
		return nil
	case c.Before == nil:
		return left
	case p.recreatesView(c) && left.Target == c.After.Target && left.Trigger() == c.After.Trigger():
		return left
	}
	// The schema has changed since, and the old view still works.
	return nil
}
