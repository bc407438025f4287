package change

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
)

// Bystanders are the materialized views of a pipeline that stand beside the change. Such a view gets the same values at
// every step, and no other view, table or step reads or writes what it stores. So the rest does the same without it.
// Where that cannot be told, a view is none.
func (c *Change) Bystanders(pipeline scope.Pipeline) []ddl.Name {
	steps, own := c.StepsIn(pipeline), func(other scope.Pipeline) bool { return other == pipeline }
	base, head := newNeighbours(c.Cut(c.Base, own)), newNeighbours(c.Cut(c.Head, own))
	var found []ddl.Name
	for _, view := range base.Objects() {
		inHead := head.Get(view.Name)
		if inHead == nil || !base.standsAlone(view) || !head.standsAlone(inHead) {
			continue
		}
		branch := append(schema.Names(base.Downstream(view.Name)), view.Name)
		differs := func(d diff.Change) bool { return slices.Contains(branch, d.Name()) }
		bearsOnIt := func(st step.Step) bool {
			usesBranch := slices.ContainsFunc(branch, st.ActsOn) || lists.Overlap(st.Mentions(), branch)
			return usesBranch || base.altersInput(st, view) || head.altersInput(st, inHead)
		}
		if !slices.ContainsFunc(c.Diff, differs) && !slices.ContainsFunc(steps, bearsOnIt) {
			found = append(found, view.Name)
		}
	}
	return found
}

// Without is the change on a server that lacks some objects, which must be alike on both sides.
func (c *Change) Without(names []ddl.Name) *Change {
	keep := func(o *schema.Object) bool { return !slices.Contains(names, o.Name) }
	part := *c
	part.Base, part.Head = c.Base.Only(keep), c.Head.Only(keep)
	return &part
}

// neighbours is one side of a pipeline, with what each object needs and is needed by.
type neighbours struct {
	*schema.Schema
	needs, users map[*schema.Object][]*schema.Object
}

func newNeighbours(side *schema.Schema) neighbours {
	n := neighbours{side, map[*schema.Object][]*schema.Object{}, map[*schema.Object][]*schema.Object{}}
	for _, o := range side.Objects() {
		for _, need := range side.Needs(o) {
			if need.Kind != ddl.Database {
				n.needs[o], n.users[need] = append(n.needs[o], need), append(n.users[need], o)
			}
		}
	}
	return n
}

// standsAlone reports whether an object is a view that takes its rows straight from clients, looks nothing up, and
// fills tables that only plain views read.
func (n neighbours) standsAlone(view *schema.Object) bool {
	above, below := n.Upstream(view.Name), n.Downstream(view.Name)
	isNoPlainTable := func(o *schema.Object) bool { return o.Kind != ddl.Table || o.Stream != nil }
	runsOnInserts := view.Kind == ddl.MaterializedView && !view.Detached && len(above) > 0
	if !runsOnInserts || len(n.users[view]) > 0 || slices.ContainsFunc(above, isNoPlainTable) {
		return false
	}
	branch := append([]*schema.Object{view}, below...)
	isOutside := func(o *schema.Object) bool { return !slices.Contains(branch, o) }
	isLookedUp := func(o *schema.Object) bool { return isOutside(o) && o != above[0] }
	for _, o := range branch {
		looksUp := o.LooksUp() || slices.ContainsFunc(n.needs[o], isLookedUp)
		if looksUp || o.Stream != nil || !n.onlyViewsRead(lists.Where(n.users[o], isOutside)) {
			return false
		}
	}
	return true
}

// onlyViewsRead reports whether some objects, and all that need them in turn, are plain views.
func (n neighbours) onlyViewsRead(users []*schema.Object) bool {
	for i := 0; i < len(users); i++ {
		if users[i].Kind != ddl.View {
			return false
		}
		users = append(users, lists.Where(n.users[users[i]], func(o *schema.Object) bool { return !slices.Contains(users, o) })...)
	}
	return true
}

// altersInput reports whether a step may change which rows or values a view gets.
func (n neighbours) altersInput(st step.Step, view *schema.Object) bool {
	above := n.Upstream(view.Name)
	isRead := func(column string) bool {
		isComputedFromIt := func(other ddl.Column) bool { return ddl.Mentions(other.Default, column) }
		computesFromIt := func(table *schema.Object) bool { return slices.ContainsFunc(table.Columns, isComputedFromIt) }
		return column != "" && (view.View.MayRead(above[0].Name, column) || slices.ContainsFunc(above, computesFromIt))
	}
	alters := func(e step.Effect) bool {
		switch e.Kind {
		case step.AddsColumn, step.ModifiesColumn, step.RenamesColumn, step.DropsColumn:
			return isRead(e.Column) || isRead(e.NewColumn)
		case step.Alters, step.Expires, step.DeletesRows, step.Overwrites, step.Rewrites, step.Merges, step.Maintains:
			return false
		}
		return true
	}
	// A view that the steps make and drop again may write to a table above.
	feedsAbove := st.Stmt.Object != nil && slices.Contains(schema.Names(above), st.Stmt.Object.Target)
	return feedsAbove || slices.ContainsFunc(schema.Names(above), st.ActsOn) && slices.ContainsFunc(st.Effects, alters)
}
