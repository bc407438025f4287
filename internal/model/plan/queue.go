package plan

import (
	"fmt"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/report"
)

// hold is how a stream table is kept from consuming while its pipeline changes.
type hold int

const (
	running hold = iota
	// detached keeps the table, and with it any position.
	detached
	// dropped is for a table that has to be replaced anyway.
	dropped
	// renamed is detached, and is attached for a moment to change its name while it has no views.
	renamed
)

// keepsPosition reports whether a table's position outlives it.
func keepsPosition(t *stream.Table) bool {
	before, after := stream.Reader{Table: t, Becomes: t.Name, Dropped: true}, stream.Reader{Table: t}
	return len(stream.Risks([]stream.Reader{before}, []stream.Reader{after})) == 0
}

// chooseHolds decides which stream tables stop, and how.
func (p *planner) chooseHolds(changes []diff.Change) {
	for _, c := range changes {
		if c.Before == nil || c.Before.Stream == nil {
			continue
		}
		how := running
		switch {
		case c.After == nil || c.Way() == stream.Recreate:
			how = dropped
		case c.Has(diff.Renamed):
			// A table that is renamed under its views goes on consuming, and stores nothing. So it is dropped and
			// created. Where that would lose its position, its views are dropped and created instead.
			how = dropped
			viewsHoldRows := slices.ContainsFunc(p.base.Next(c.Before.Name), (*schema.Object).OwnsStorage)
			if !keepsPosition(c.Before.Stream) && !viewsHoldRows {
				how = renamed
			}
		case c.Before.Detached:
			how = detached
		}
		p.queues[c.Before.Name], p.queues[c.Name()] = how, how
	}
	// Views may write to a stream table too, and cannot while it is held.
	pending := p.mustGetNoRows(changes)
	for name, how := range p.queues {
		if how != running {
			pending = append(pending, name)
		}
	}
	for i := 0; i < len(pending); i++ {
		for _, queue := range slices.Concat(p.base.Feeders(pending[i]), p.head.Feeders(pending[i])) {
			if old := p.base.Get(queue.Name); old != nil && old.Stream != nil && p.queues[queue.Name] == running {
				p.queues[queue.Name], pending = detached, append(pending, queue.Name)
			}
		}
	}
}

// upstreamFirst lists a side's stream tables so that each precedes those that its views write to.
func upstreamFirst(side *schema.Schema) []*schema.Object {
	var ordered []*schema.Object
	seen := map[ddl.Name]bool{}
	var visit func(*schema.Object)
	visit = func(queue *schema.Object) {
		if !seen[queue.Name] {
			seen[queue.Name] = true
			each(side.Feeders(queue.Name), visit)
			ordered = append(ordered, queue)
		}
	}
	each(side.Streams(), visit)
	return ordered
}

// mustGetNoRows names the objects that must get no rows while they change.
func (p *planner) mustGetNoRows(changes []diff.Change) []ddl.Name {
	var names []ddl.Name
	for _, c := range changes {
		if c.Before == nil || c.After == nil || c.After.Kind == ddl.Dictionary {
			continue
		}
		if diff.Heavier(c.Class, report.Rewrite) || c.Has(diff.Renamed, diff.ColumnRenamed) || p.recreatesView(c) {
			names = append(names, c.Before.Name, c.After.Name)
		}
	}
	for _, b := range p.backfills {
		names = append(append(names, b.table.Name), schema.Names(b.sources())...)
	}
	// One statement changes a route at an instant. If it takes two, rows that pass between them take a route
	// that is neither the base's nor the head's.
	for _, sink := range p.head.Objects() {
		if p.base.Get(sink.Name) == nil || len(p.head.Prev(sink.Name)) == 0 {
			continue
		}
		if p.countReroutings(sink) > 1 {
			names = append(names, sink.Name)
		}
	}
	return names
}

// countReroutings counts the objects, on either side, whose changes alter what a table gets.
func (p *planner) countReroutings(sink *schema.Object) int {
	rerouting := map[ddl.Name]bool{}
	for _, side := range []*schema.Schema{p.base, p.head} {
		for _, hop := range append(side.Upstream(sink.Name), sink) {
			for _, o := range lists.Where(append(side.Needs(hop), hop), p.reroutes) {
				rerouting[o.Name] = true
			}
		}
	}
	return len(rerouting)
}

// reroutes reports whether an object's change alters which rows pass, or whether they are accepted.
func (p *planner) reroutes(o *schema.Object) bool {
	c, changed := p.changeOf(o.Name)
	switch {
	case !changed || o.Stream != nil:
		return false
	case o.Kind == ddl.MaterializedView:
		return c.Before == nil || c.After == nil || c.Has(diff.Query)
	}
	return c.Has(diff.ColumnType, diff.Query) || o.Kind == ddl.Dictionary && c.Class == report.Replace
}

func (p *planner) stopQueue(o *schema.Object) {
	switch how := p.queues[o.Name]; {
	case how == dropped:
		if o.Detached {
			p.add(o, "A detached table cannot be dropped.", on("ATTACH TABLE", o))
		}
		p.add(o, "Ingestion stops here. The views stay attached, so that none starts before the others.", dropSQL(o))
	case how != running && !o.Detached:
		p.add(o, "Ingestion pauses here, and the table keeps its position.", p.detachSQL(o))
	}
}

func (p *planner) detachSQL(o *schema.Object) string {
	if p.catalog.InReplicatedDatabase(o.Name) {
		// Such a database refuses any other DETACH.
		return on("DETACH TABLE", o) + " PERMANENTLY SYNC"
	}
	return on("DETACH TABLE", o) + " SYNC"
}

// buildQueue makes what a stream table's views need in its place.
func (p *planner) buildQueue(o *schema.Object) {
	c := p.byHeadName[o.Name]
	if c.Before != nil && c.Before.Stream == nil {
		p.freeName(c)
	}
	switch {
	case p.queues[o.Name] == renamed:
		p.add(o, "With no views, it consumes nothing.", on("ATTACH TABLE", c.Before))
		p.add(o, "", fmt.Sprintf("RENAME TABLE %s TO %s%s", c.Before.Name.SQL(), o.Name.SQL(), o.OnCluster()))
		p.add(o, "", p.detachSQL(o))
	case !p.isCreated(o):
	case p.startsAtOnce(o):
		p.add(o, "", definition(o).SQL())
	case p.needsStandIn(o):
		p.add(o, "A view needs its source to exist. This table has the columns and consumes nothing.", p.standIn(o).SQL())
	}
}

// isCreated reports whether the plan creates this stream table.
func (p *planner) isCreated(o *schema.Object) bool {
	c, changed := p.byHeadName[o.Name]
	return p.queues[o.Name] == dropped || changed && (c.Before == nil || c.Before.Stream == nil)
}

// startsAtOnce reports whether a table can be created before its views: it has none yet, and will have one at most.
func (p *planner) startsAtOnce(o *schema.Object) bool {
	views := lists.Where(p.head.Downstream(o.Name), (*schema.Object).IsMaterializedView)
	if len(views) != 1 {
		return len(views) == 0
	}
	hasViewAlready := slices.ContainsFunc(p.base.Objects(), func(view *schema.Object) bool { return view.Trigger() == o.Name })
	targetIsNew := !views[0].OwnsStorage() && p.base.Get(views[0].Target) == nil
	return !hasViewAlready && targetIsNew
}

// needsStandIn reports whether any statement will name the table while it is missing.
func (p *planner) needsStandIn(o *schema.Object) bool {
	return slices.ContainsFunc(p.head.Objects(), func(other *schema.Object) bool {
		_, changed := p.byHeadName[other.Name]
		return changed && slices.Contains(p.head.Needs(other), o)
	})
}

// standIn is a Null table with the queue's columns. The virtual columns that views read
// are MATERIALIZED, which keeps them out of SELECT *.
func (p *planner) standIn(o *schema.Object) *ddl.Object {
	null := &ddl.Object{
		Kind: ddl.Table, Name: o.Name, Cluster: o.Cluster, Columns: slices.Clone(o.Columns),
		Engine: ddl.Engine{Name: "Null"}, Comment: Temporary,
	}
	for _, virtual := range o.Stream.Engine.Virtuals() {
		_, declared := o.Column(virtual.Name)
		readsIt := func(view *schema.Object) bool { return view.Reads(virtual.Name) }
		if !declared && slices.ContainsFunc(p.head.Next(o.Name), readsIt) {
			null.Columns = append(null.Columns, hiddenColumn(virtual.Name, virtual.Type))
		}
	}
	return null
}

func (p *planner) startQueue(o *schema.Object) {
	c, changed := p.byHeadName[o.Name]
	if p.isCreated(o) {
		if p.startsAtOnce(o) {
			return
		}
		if p.needsStandIn(o) {
			p.add(o, "The stand-in has done its job.", on("DROP TABLE", o)+" SYNC")
		}
		p.add(o, "Ingestion starts here, into every view at once.", definition(o).SQL())
		return
	}
	if p.queues[o.Name] != running && !o.Detached {
		p.add(o, "Ingestion resumes here.", on("ATTACH TABLE", o))
	}
	switch {
	case !changed:
	case c.Way() == stream.Swap:
		p.add(o, "The new table takes the position over before the old one goes.", definition(o).ReplaceSQL())
	default:
		p.alterBeforeViews(c)
	}
}
