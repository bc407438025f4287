package plan

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// A stream table can be paused by a statement, and clients cannot. So where their inserts pass, the plan
// changes a route in one statement if it can, and otherwise names the tables whose clients must stop.

// writers are the base's tables that clients write to, and whose rows reach any of these objects on either side.
func (p *planner) writers(names ...ddl.Name) []ddl.Name {
	var writers []ddl.Name
	for _, name := range names {
		for _, inlet := range slices.Concat(p.base.Writers(name), p.head.Writers(name)) {
			if p.base.Get(inlet.Name) != nil {
				writers = append(writers, inlet.Name)
			}
		}
	}
	slices.SortFunc(writers, ddl.Name.Compare)
	return slices.Compact(writers)
}

// onlyClientsFeed reports whether a view of the base gets rows from clients, and none from a stream table.
func (p *planner) onlyClientsFeed(view *schema.Object) bool {
	isFed := view.Kind == ddl.MaterializedView && !view.Detached && len(p.base.Writers(view.Name)) > 0
	return isFed && len(p.base.Feeders(view.Name)) == 0
}

// canGoLast reports whether a view that clients feed can go on running until the new objects are there.
func (p *planner) canGoLast(view *schema.Object) bool {
	changesUnderIt := func(need *schema.Object) bool {
		c, changed := p.byBaseName[need.Name]
		return changed && c.After != nil && (c.Class != report.Metadata || c.Has(diff.Renamed, diff.ColumnRenamed))
	}
	return p.onlyClientsFeed(view) && !slices.ContainsFunc(p.base.Needs(view), changesUnderIt)
}

// stopClients marks the steps that no order makes safe under inserts.
func (p *planner) stopClients(changes []diff.Change) {
	for _, c := range changes {
		if group := p.unsafeGroup(c); len(group) > 0 {
			p.stop(p.writers(group...), group)
		}
	}
	for _, sink := range p.head.Objects() {
		if p.base.Get(sink.Name) == nil || !sink.Stores() {
			continue
		}
		for _, writer := range p.base.Writers(sink.Name) {
			if route := p.rerouted(writer.Name, sink.Name); !p.isSafeInAnyOrder(route) {
				var group []ddl.Name
				for _, c := range route {
					group = append(group, c.Name())
				}
				p.stop([]ddl.Name{writer.Name}, group)
			}
		}
	}
	p.stopForBackfills()
	p.explainStops()
}

// unsafeGroup names the objects that must get no rows from the first of their steps to the last, because of one change.
func (p *planner) unsafeGroup(c diff.Change) []ddl.Name {
	if c.Before == nil || c.After == nil || c.Before.Stream != nil || c.Before.Kind == ddl.Dictionary {
		return nil
	}
	group := []ddl.Name{c.Before.Name, c.After.Name}
	switch {
	case c.Before.Kind == ddl.Table && c.Has(diff.Renamed, diff.ColumnRenamed):
		// Views and Distributed tables know it by its old names until their own steps.
		neighbours := slices.Concat(p.base.Prev(c.Before.Name), p.base.Next(c.Before.Name))
		if len(neighbours) > 0 || c.Class == report.Rebuild && !p.online[c.Name()] {
			neighbours = slices.Concat(neighbours, p.head.Prev(c.After.Name), p.head.Next(c.After.Name))
			return append(group, schema.Names(neighbours)...)
		}
	case c.Class == report.Rebuild && !p.online[c.Name()], p.recreatesView(c) && !p.overlaps(c):
		return group
	case c.Class == report.Replace && c.Before.Kind == ddl.Table && !replacesAtOnce(c):
		return group
	}
	return nil
}

// rerouted are the changes that alter which rows get from one table to another, or whether they are accepted.
func (p *planner) rerouted(writer, sink ddl.Name) []diff.Change {
	var route []diff.Change
	for _, side := range []*schema.Schema{p.base, p.head} {
		if side.Get(writer) == nil {
			continue
		}
		above := append(schema.Names(side.Upstream(sink)), sink)
		for _, o := range append(side.Downstream(writer), side.Get(writer)) {
			c, _ := p.changeOf(o.Name)
			listed := slices.ContainsFunc(route, func(other diff.Change) bool { return other.Object() == c.Object() })
			if slices.Contains(above, o.Name) && p.reroutes(o) && !listed {
				route = append(route, c)
			}
		}
	}
	return route
}

// isSafeInAnyOrder reports whether a table gets its rows once at every point between these changes to its route.
// That holds if views only come, or only go, or if they change their queries and stand one after the other.
func (p *planner) isSafeInAnyOrder(route []diff.Change) bool {
	var created, dropped int
	var modified []ddl.Name
	for _, c := range route {
		switch {
		case c.Object().Kind != ddl.MaterializedView:
			// An author's copy says how the values convert, and its rehearsal shows whether the views' do.
			if len(route) > 1 && convertsFamily(c) && len(p.copiesInto(c.Name())) == 0 {
				return false
			}
		case c.Before == nil:
			created++
		case c.After == nil:
			dropped++
		default:
			modified = append(modified, c.Name())
		}
	}
	for i, view := range modified {
		inLine := schema.Names(slices.Concat(p.head.Upstream(view), p.head.Downstream(view)))
		if slices.ContainsFunc(modified[:i], func(other ddl.Name) bool { return !slices.Contains(inLine, other) }) {
			return false
		}
	}
	views := created + dropped + len(modified)
	return views == created || views == dropped || views == len(modified)
}

// convertsFamily reports whether a column gets another kind of type, so that a value of the old one may be refused.
func convertsFamily(c diff.Change) bool {
	return slices.ContainsFunc(c.Of(diff.ColumnType), func(d diff.Difference) bool {
		return chtype.Parse(d.Before).Family != chtype.Parse(d.After).Family
	})
}

// stop stops writers from the first step for any of the objects to the last.
func (p *planner) stop(writers, objects []ddl.Name) {
	first, last := len(p.steps), -1
	for i, s := range p.steps {
		if slices.Contains(objects, s.Object) {
			first, last = min(first, i), i
		}
	}
	for i := first; i <= last; i++ {
		stops := slices.Concat(p.steps[i].Stops, writers)
		slices.SortFunc(stops, ddl.Name.Compare)
		p.steps[i].Stops = slices.Compact(stops)
	}
}

// explainStops says on the steps themselves when each table's clients stop, and when they can start again.
func (p *planner) explainStops() {
	// notIn names the clients that are stopped during a step, and not during its neighbour.
	notIn := func(s step.Step, neighbour int) string {
		var names []string
		for _, name := range s.Stops {
			hasNeighbour := neighbour >= 0 && neighbour < len(p.steps)
			if !hasNeighbour || !slices.Contains(p.steps[neighbour].Stops, name) {
				names = append(names, name.String())
			}
		}
		return strings.Join(names, ", ")
	}
	for i, s := range p.steps {
		if names := notIn(s, i-1); names != "" {
			s.Why = fmt.Sprintf("First stop the clients that write to %s. %s", names, s.Why)
		}
		if names := notIn(s, i+1); names != "" {
			s.Why = fmt.Sprintf("After this step, the clients of %s can write again. %s", names, s.Why)
		}
		p.steps[i].Why = strings.TrimSpace(s.Why)
	}
}
