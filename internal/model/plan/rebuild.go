package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/cluster"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// swap is a rebuild: a transfer into a new table, which then takes the old one's name.
type swap struct {
	*transfer
	change diff.Change
	// old is the table that goes, under the name that it has when the rebuild starts.
	old *schema.Object
	// keep is the name under which the old rows stay, or zero.
	keep ddl.Name
	// isAuthors says that the new table has the name and the comment that a migration's author gave it.
	isAuthors bool
}

func (p *planner) newSwap(c diff.Change) *swap {
	old, o := *c.Before, c.After
	old.Name = o.Name
	s := &swap{
		transfer: &transfer{table: o, into: CopyName(o.Name), way: p.routeOf(&old, o)},
		change:   c, old: &old, keep: KeptName(p.base, o.Name),
	}
	for _, asked := range p.copiesInto(o.Name) {
		s.keep, s.into, s.isAuthors = asked.Keep, cmp.Or(asked.Via, s.into), asked.Via != ddl.Name{}
		if asked.Select == "" {
			continue
		}
		rows := p.rowCopy(asked)
		if rows.source.Name == o.Name {
			rows.source = &old
		} else if p.routeOf(rows.source, o) != s.way {
			s.way = byHand
		}
		s.copies = append(s.copies, rows)
	}
	if len(s.copies) == 0 {
		s.copies = commonColumns(c, &old)
	}
	return s
}

func (p *planner) rebuild(c diff.Change) {
	s := p.newSwap(c)
	old, o, kept := s.old, c.After, cmp.Or(s.keep, KeptName(p.base, c.Name()))
	// The steps that follow one by hand only do its work in the rehearsal.
	manual := true
	switch {
	case o.Stream != nil:
		p.manual(o, "%s holds rows and becomes a %s table, which holds none. "+
			"Rename it to %s, move its rows to where they belong, and create the new table. "+
			"Do not insert them into the new table: that would publish them.", o.Name, o.Engine.Name, kept)
	case s.way == byHand:
		p.manual(o, "Rebuild %s by hand, with its writers stopped: no statement is sure to copy the rows of all its nodes. "+
			"On every node, create the new table under another name, and with another Keeper path if it is replicated. "+
			"Copy the rows on one replica of each shard, or on each node if the old table is not replicated. "+
			"Wait for the other replicas, then EXCHANGE TABLES on every node.", o.Name)
	case !old.IsSink():
		p.manual(o, "The rows of %s cannot be read back. "+
			"Rename it to %s, create the new table, and fill it from its source.", o.Name, kept)
	default:
		manual = false
	}
	start := len(p.steps)
	switch {
	case !o.IsSink() || !old.IsSink():
		p.setAside(old, o, kept)
	case manual || !p.mayGetInserts(s):
		p.swapAtRest(s)
	default:
		p.swapUnderInserts(s)
	}
	for i := start; manual && i < len(p.steps); i++ {
		p.steps[i].Origin = step.Simulated
	}
}

// mayGetInserts reports whether a rebuild has to reckon with clients. The schema does not show one that writes to a
// table which views feed too. A migration's author knows, and a plan for a declared table cannot.
func (p *planner) mayGetInserts(s *swap) bool {
	if len(p.writers(s.change.Before.Name, s.table.Name)) > 0 {
		return true
	}
	isDeclared := len(p.copiesInto(s.table.Name)) == 0
	return isDeclared && len(p.base.Prev(s.change.Before.Name)) > 0 && p.cannotSwapOnline(s) == ""
}

// swapUnderInserts rebuilds a table that clients' rows reach. Only where no order is safe must they stop.
func (p *planner) swapUnderInserts(s *swap) {
	obstacle := p.cannotSwapOnline(s)
	if obstacle != "" {
		start := len(p.steps)
		p.swapAtRest(s)
		p.steps[start].Why = strings.TrimSpace(obstacle + " " + p.steps[start].Why)
		return
	}
	s.marked, p.online[s.table.Name] = true, true
	if s.isRebuild() {
		p.swapWithItself(s)
	} else {
		p.swapFromSources(s)
	}
}

func (p *planner) cannotSwapOnline(s *swap) string {
	switch {
	case s.old.Kind != ddl.Table || s.table.Kind != ddl.Table:
		return "The storage inside a view cannot tell its stored rows from new ones."
	case len(s.copies) == 0:
		return "The two tables share no column."
	case !s.isRebuild():
		return p.cannotSwapFromSources(s)
	}
	for _, view := range p.base.Next(s.change.Before.Name) {
		for _, column := range s.old.Columns {
			now, stays := s.table.Column(column.Name)
			isGone := !stays || chtype.Parse(now.Type).Family != chtype.Parse(column.Type).Family
			_, changes := p.byBaseName[view.Name]
			if changes && isGone && view.View.MayRead(s.change.Before.Name, column.Name) {
				return fmt.Sprintf("%s reads %s as it is today, and no statement changes both at once.", view.Name, column.Name)
			}
		}
	}
	return cmp.Or(cannotMark(s.old), s.cannotFeed())
}

// swapAtRest rebuilds a table that gets no rows meanwhile.
func (p *planner) swapAtRest(s *swap) {
	p.createFresh(s)
	p.copyRows(s.transfer)
	p.spreadRows(s.transfer)
	p.checkWhole(s.transfer)
	p.dropFronts(s.transfer)
	if s.old.Kind == ddl.MaterializedView {
		if s.keep != (ddl.Name{}) {
			p.saveRows(s.old, s.keep)
		}
		p.exchange(s)
		p.add(s.table, "The old view would go on storing rows.", "DROP VIEW "+s.into.SQL()+s.table.OnCluster()+" SYNC")
	} else {
		p.exchange(s)
		p.retire(s)
	}
	p.finish(s)
}

// swapWithItself rebuilds a table from its own rows while they arrive. The feed follows the two names through the
// exchange, and takes nothing from then on, since the new table marks no row as new.
func (p *planner) swapWithItself(s *swap) {
	o, feeds := s.table, s.feeds()
	s.keepsMark = keepsRows(o) || latestWins(o)
	fresh, aside := renamedTo(o, s.into), renamedTo(s.old, s.into)
	p.refuseSecondSwap(s.old, o, s.database())
	p.startOver(s, feeds)
	p.markOld(s.old)
	p.createFresh(s)

	marker := ddl.Column{Name: Marker, Type: markerType, DefaultKind: "MATERIALIZED", Default: "'live'"}
	// A shard that copies its own rows takes no MATERIALIZED column.
	hidesLater := s.keepsMark && s.way == byShard
	if hidesLater {
		marker.DefaultKind = "DEFAULT"
	}
	actions := []string{"ADD COLUMN IF NOT EXISTS " + marker.SQL()}
	var standIns []string
	for _, column := range s.standIns(s.old, feeds) {
		actions, standIns = append(actions, "ADD COLUMN IF NOT EXISTS "+column.SQL()), append(standIns, column.Name)
	}
	p.as(o.Name, func() {
		p.alterEverywhere(fresh, "After the swap the next view reads this table, and must find its columns there.",
			strings.Join(actions, ", "))
	})
	p.copyBesideFeeds(s, feeds)
	if hidesLater {
		p.as(o.Name, func() {
			p.alterEverywhere(fresh, "Clients must not see the mark.", "MODIFY COLUMN "+Marker+" MATERIALIZED 'live'")
		})
	}
	p.exchange(s)
	p.dropFeeds(s, feeds)
	p.settleMisrouted(s)
	p.dropFronts(s.transfer)
	if s.keep != (ddl.Name{}) {
		p.as(o.Name, func() { p.dropMarker(aside) })
	}
	p.retire(s)
	p.unmark(o, standIns...)
	p.finish(s)
}

// as makes some steps count as an object's, though they name a table that stands in for it.
func (p *planner) as(object ddl.Name, add func()) {
	start := len(p.steps)
	add()
	for i := start; i < len(p.steps); i++ {
		p.steps[i].Object = object
	}
}

func renamedTo(o *schema.Object, name ddl.Name) *schema.Object {
	renamed := *o
	renamed.Name = name
	return &renamed
}

// startOver drops what a run left that was interrupted before its exchange.
func (p *planner) startOver(s *swap, feeds []*ddl.Object) {
	why := "A run that was interrupted starts over."
	for _, o := range append(slices.Clone(feeds), &renamedTo(s.table, s.into).Object) {
		p.add(s.table, why, dropIfExists(o))
		why = ""
	}
}

// copyBesideFeeds fills the new table with the sources' old rows, while the feeds bring the new ones.
func (p *planner) copyBesideFeeds(s *swap, feeds []*ddl.Object) {
	for _, view := range feeds {
		p.addIn(s.copies[0].query.database, s.table,
			"This view brings the new table the rows that arrive during the copy.", view.SQL())
	}
	each(s.sources(), p.markNew)
	p.copyRows(s.transfer)
	each(s.sources(), p.afterCopy)
	if s.keepsMark && latestWins(s.table) {
		p.restoreLatest(s.transfer)
	}
	p.spreadRows(s.transfer)
	p.checkWhole(s.transfer)
}

func (p *planner) dropFeeds(s *swap, feeds []*ddl.Object) {
	for _, view := range feeds {
		p.add(s.table, "SYNC waits for the inserts that still go through the view.", dropIfExists(view))
	}
}

func (p *planner) createFresh(s *swap) {
	o := s.table
	if s.old.Comment == Temporary {
		p.add(o, "An interrupted plan left this mark, by which the old rows would be taken for a copy.",
			on("ALTER TABLE", o)+" MODIFY COMMENT ''")
	}
	fresh := definition(o)
	fresh.Name, fresh.Fill = s.into, ""
	if !s.isAuthors {
		fresh.Comment = Temporary
	}
	if o.Refresh != "" {
		// A first refresh would store rows beside those that are copied.
		fresh.Fill = "EMPTY"
	}
	fresh.Engine = cluster.Of(p.base).FreshEngine(&o.Object, &s.change.Before.Object)
	if o.Kind == ddl.MaterializedView {
		p.createView(o, fresh)
	} else {
		p.add(o, "The rows are copied to a new table, which then takes the old one's name."+pathWhy(fresh, o), fresh.SQL())
	}
}

func (p *planner) exchange(s *swap) {
	p.add(s.table, "One statement swaps the two names, so there is no moment without the table.",
		fmt.Sprintf("EXCHANGE TABLES %s AND %s%s", s.table.Name.SQL(), s.into.SQL(), s.table.OnCluster()))
}

// retire keeps or drops the old table, which has the name that the new one was made under.
func (p *planner) retire(s *swap) {
	switch s.keep {
	case s.into:
	case ddl.Name{}:
		p.add(s.table, "These are the old rows.", dropIfExists(&renamedTo(s.table, s.into).Object))
	default:
		p.add(s.table, keptWhy(s.keep, s.table), renameSQL(s.into, s.keep, s.table))
	}
}

// finish takes the temporary comment off the new table.
func (p *planner) finish(s *swap) {
	if !s.isAuthors {
		p.alter(s.table, "MODIFY COMMENT "+lex.Quote(s.table.Comment))
	}
}

// renameSQL renames a table on the nodes that an object is declared on.
func renameSQL(from, to ddl.Name, o *schema.Object) string {
	return fmt.Sprintf("RENAME TABLE %s TO %s%s", from.SQL(), to.SQL(), o.OnCluster())
}

// pathWhy tells of a Keeper path that is not the declared one.
func pathWhy(fresh *ddl.Object, o *schema.Object) string {
	if !cluster.IsMarked(fresh.Engine) || fresh.Engine.String() == o.Engine.String() {
		return ""
	}
	return " The old table keeps its Keeper path, so this one gets another. " +
		"Put it in the schema afterwards: a node that is added must join this path."
}

// setAside keeps the old rows under another name, where the new object has nowhere to put them.
func (p *planner) setAside(old, o *schema.Object, kept ddl.Name) {
	if old.Kind == ddl.MaterializedView {
		p.saveRows(old, kept)
		p.add(o, "", dropSQL(old))
	} else {
		p.add(o, keptWhy(kept, old), renameSQL(o.Name, kept, old))
	}
	switch {
	case o.Stream != nil:
		if p.startsAtOnce(o) {
			p.add(o, "", definition(o).SQL())
		} else if p.needsStandIn(o) {
			p.add(o, "", p.standIn(o).SQL())
		}
	case o.Kind == ddl.MaterializedView:
		p.createView(o, definition(o))
	default:
		p.add(o, "", definition(o).SQL())
	}
}

// saveRows copies the rows of a view with its own storage to a plain table, since a view cannot be kept without being fed.
func (p *planner) saveRows(view *schema.Object, kept ddl.Name) {
	table := definition(view)
	table.Kind, table.Name, table.Comment = ddl.Table, kept, Temporary
	table.Query, table.Refresh, table.Security, table.Fill = "", "", "", ""
	table.Columns = slices.Clone(view.Columns)
	p.add(view, "The view's rows would go with it, so they are kept in a table.", table.SQL())
	p.add(view, "", fmt.Sprintf("INSERT INTO %s SELECT * FROM %s", kept.SQL(), view.Name.SQL()))
	unmark := fmt.Sprintf("ALTER TABLE %s%s MODIFY COMMENT %s", kept.SQL(), view.OnCluster(), lex.Quote(view.Comment))
	p.add(view, keptWhy(kept, view), unmark)
}

func keptWhy(kept ddl.Name, o *schema.Object) string {
	return fmt.Sprintf("The old rows stay here. Once you have checked the result, run: DROP TABLE %s%s SYNC",
		kept.SQL(), o.OnCluster())
}
