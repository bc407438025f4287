package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// backfill is a transfer into a table that stays, beside the new views that feed it from then on.
type backfill struct {
	*transfer
	// views are those new views. They are created with the backfill.
	views []*schema.Object
	// obstacle says why clients must stop meanwhile, if they must.
	obstacle string
}

// feedingViews are the head's views that write to a table, or to a Distributed table in front of it.
func (p *planner) feedingViews(table *schema.Object) []*schema.Object {
	if table.OwnsStorage() {
		return []*schema.Object{table}
	}
	var views []*schema.Object
	for _, before := range p.head.Prev(table.Name) {
		if before.Kind == ddl.MaterializedView {
			views = append(views, before)
		} else {
			views = append(views, p.feedingViews(before)...)
		}
	}
	return views
}

// sharesRows reports whether some of the rows that reach a view also reach one of a transfer's sources.
func (p *planner) sharesRows(view *schema.Object, t *transfer) bool {
	return slices.ContainsFunc(t.sources(), func(source *schema.Object) bool {
		return shareAny(p.head.Upstream(view.Name), append(p.head.Upstream(source.Name), source))
	})
}

// cannotSplit says why no marker tells the rows that a view brings from those that are copied, or is empty.
func (p *planner) cannotSplit(view *schema.Object, t *transfer) string {
	if !slices.Contains(schema.Names(t.sources()), view.Trigger()) {
		return fmt.Sprintf("%s takes its rows from %s and the copy from another table, "+
			"so no one statement marks where they meet.", view.Name, view.Trigger())
	}
	if len(selectionOf(view).readings()) == 0 {
		return fmt.Sprintf("The query of %s has no FROM that names %s.", view.Name, view.Trigger())
	}
	return cmp.Or(cannotMark(p.head.Get(view.Trigger())), needsOrder(t.table))
}

func (p *planner) newBackfill(table *schema.Object) *backfill {
	b := &backfill{transfer: &transfer{table: table, into: table.Name}}
	for _, asked := range p.copiesInto(table.Name) {
		if asked.Select == "" {
			asked.Select = table.Query
		}
		rows := p.rowCopy(asked)
		b.copies, b.way = append(b.copies, rows), max(b.way, p.routeOf(rows.source, table))
	}
	for _, view := range p.feedingViews(table) {
		if !p.sharesRows(view, b.transfer) {
			continue
		}
		hasClients := len(p.writers(view.Name)) > 0
		if p.base.Get(view.Name) == nil && view.RenamedFrom == (ddl.Name{}) {
			b.views = append(b.views, view)
		} else if hasClients {
			b.obstacle = fmt.Sprintf("%s is at work already, so nothing says which stored rows it has brought.", view.Name)
		}
		if hasClients {
			b.obstacle, b.marked = cmp.Or(b.obstacle, p.cannotSplit(view, b.transfer)), true
		}
	}
	if b.marked {
		for _, source := range b.sources() {
			b.obstacle = cmp.Or(b.obstacle, cannotMark(source))
		}
	}
	b.marked = b.marked && b.obstacle == ""
	return b
}

// runBackfills fills each table after those that it is filled from. Those that can go together share their markers.
func (p *planner) runBackfills() {
	for pending := p.backfills; len(pending) > 0; {
		var ready, later []*backfill
		for _, b := range pending {
			above := schema.Names(p.head.Upstream(b.table.Name))
			waits := func(other *backfill) bool { return other != b && slices.Contains(above, other.table.Name) }
			if slices.ContainsFunc(pending, waits) {
				later = append(later, b)
			} else {
				ready = append(ready, b)
			}
		}
		if len(ready) == 0 {
			ready, later = later, nil
		}
		p.fillTogether(ready)
		pending = later
	}
}

func (p *planner) fillTogether(backfills []*backfill) {
	var marked []*schema.Object
	for _, b := range backfills {
		p.emptyForRerun(b)
		for _, source := range b.sources() {
			if b.marked && !slices.Contains(marked, source) {
				marked = append(marked, source)
			}
		}
	}
	each(marked, p.markOld)
	for _, b := range backfills {
		p.createViews(b)
	}
	each(marked, p.markNew)
	for _, b := range backfills {
		if b.way == byHand {
			p.manual(b.table, "Fill %s by hand, on one replica of each shard: "+
				"no statement is sure to read the rows of all nodes.", b.table.Name)
		}
		p.copyRows(b.transfer)
		p.dropFronts(b.transfer)
	}
	each(marked, p.afterCopy)
	for _, b := range backfills {
		for _, view := range b.views {
			if b.marked {
				p.steps = append(p.steps, p.modifyQuery(view, "Every row is new by now, so the view needs no mark."))
			}
		}
	}
	each(marked, func(source *schema.Object) { p.unmark(source) })
}

// written are the tables that a backfill's rows reach.
func (p *planner) written(b *backfill) []*schema.Object {
	return lists.Where(append(p.head.Downstream(b.table.Name), b.table), (*schema.Object).Stores)
}

// canStartOver reports whether all that a backfill writes to is new, and holds nothing else. Otherwise the server
// refuses a second run at its CREATE of a view, before it can add a row twice.
func (p *planner) canStartOver(b *backfill) bool {
	isUnrelated := func(view *schema.Object) bool { return !p.sharesRows(view, b.transfer) }
	holdsOtherRows := func(o *schema.Object) bool {
		return diff.Predecessor(p.base, p.head, o) != nil || slices.ContainsFunc(p.feedingViews(o), isUnrelated)
	}
	return len(b.views) > 0 && !slices.ContainsFunc(p.written(b), holdsOtherRows)
}

// startsOver reports whether a second run empties this new table, and fills it again.
func (p *planner) startsOver(o *schema.Object) bool {
	return slices.ContainsFunc(p.backfills, func(b *backfill) bool { return b.table == o && p.canStartOver(b) })
}

func (p *planner) emptyForRerun(b *backfill) {
	if !p.canStartOver(b) {
		return
	}
	why := "A run that was interrupted starts over."
	for _, view := range b.views {
		p.add(view, why, dropIfExists(&view.Object))
		why = ""
	}
	for _, table := range p.written(b) {
		if !slices.Contains(b.views, table) && (table.Kind == ddl.Table || len(p.copiesInto(table.Name)) == 0) {
			p.add(table, "", on("TRUNCATE TABLE", table))
		}
	}
}

func (p *planner) createViews(b *backfill) {
	start := len(p.steps)
	for _, o := range b.views {
		view := definition(o)
		view.Fill = ""
		if b.marked {
			view.Query = selectionOf(o).where(isNew).sql
		}
		p.createView(o, view)
		if b.marked {
			p.steps[len(p.steps)-1].Why = "Until the backfill is done, the view takes only the rows that are marked as new."
		}
	}
	if len(p.steps) > start && b.obstacle != "" {
		p.steps[start].Why = b.obstacle
	}
}

// stopForBackfills stops the clients of each backfill that no marker makes exact.
func (p *planner) stopForBackfills() {
	for _, b := range p.backfills {
		if b.obstacle != "" {
			p.stop(p.writers(b.table.Name), append(schema.Names(b.views), b.table.Name))
			for i, s := range p.steps {
				if len(b.views) == 0 && s.Object == b.table.Name && s.Stmt.Verb == ddl.Insert {
					p.steps[i].Why = b.obstacle
				}
			}
		}
	}
}

// cannotSwapFromSources says why a rollup cannot be rebuilt from its sources under inserts, or is empty.
func (p *planner) cannotSwapFromSources(s *swap) string {
	for _, view := range p.feedingViews(s.table) {
		c, changed := p.byHeadName[view.Name]
		switch {
		case view.Target != s.table.Name:
			return fmt.Sprintf("%s writes through a Distributed table, whose rows can arrive on either side of the swap.",
				view.Name)
		case changed && (c.Before == nil || p.recreatesView(c)):
			return fmt.Sprintf("%s cannot take over from the old table's view in one statement.", view.Name)
		case p.sharesRows(view, s.transfer) && p.cannotSplit(view, s.transfer) != "":
			return p.cannotSplit(view, s.transfer)
		}
	}
	if len(p.feedingViews(s.table)) == 0 {
		return fmt.Sprintf("Clients write to %s, and its copy reads another table.", s.table.Name)
	}
	obstacle := ""
	for _, source := range s.sources() {
		obstacle = cmp.Or(obstacle, cannotMark(source))
	}
	return obstacle
}

// swapFromSources rebuilds a rollup from the tables that feed it. Each of its views has a twin that feeds the new
// table. The exchange swaps their targets, so each table gets every insert once, before and after it.
func (p *planner) swapFromSources(s *swap) {
	views := p.feedingViews(s.table)
	var feeds []*ddl.Object
	for n, view := range views {
		each(lists.Where(p.head.Needs(view), func(need *schema.Object) bool { return need != s.table }), p.build)
		q := selectionOf(view)
		if p.sharesRows(view, s.transfer) {
			q = q.where(isNew)
		}
		feeds = append(feeds, s.feed(n, q.sql))
	}
	if s.keep != (ddl.Name{}) {
		p.refuseSecondSwap(s.old, s.table, s.database())
	}
	p.startOver(s, feeds)
	each(s.sources(), p.markOld)
	p.createFresh(s)
	p.copyBesideFeeds(s, feeds)
	p.dropFronts(s.transfer)
	p.makeRoom(s)
	each(views, p.build)
	p.exchange(s)
	p.dropFeeds(s, feeds)
	p.retire(s)
	each(s.sources(), func(source *schema.Object) { p.unmark(source) })
	p.finish(s)
}

// makeRoom lets the old table take the new views' rows around the swap. It ignores a column that it lacks, but not
// the state of another aggregate function.
func (p *planner) makeRoom(s *swap) {
	var actions []string
	for _, d := range s.change.Of(diff.ColumnType) {
		isState := func(typeName string) bool { return strings.HasPrefix(typeName, "AggregateFunction") }
		if isState(d.Before) || isState(d.After) {
			actions = append(actions, "RENAME COLUMN IF EXISTS "+lex.Ident(d.Name)+" TO "+lex.Ident(d.Name+keptSuffix))
		}
	}
	if len(actions) > 0 {
		p.alterEverywhere(s.old, "The old table could not take the new query's values under this name.",
			strings.Join(actions, ", "))
	}
}
