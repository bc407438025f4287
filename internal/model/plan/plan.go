// Package plan turns changes into statements, in an order that loses no row, refuses none and stores none twice.
// A printed plan, a written migration, a fix and apply all get their statements here.
//
// A stream table can be paused, so one whose rows reach an unsafe step is detached or dropped first, with its views
// attached, and comes back last (queue.go). Clients cannot be paused. Their routes change by one statement each
// (view.go, successor.go), and stored rows are copied beside a marker column (marker.go): in a rebuild (rebuild.go,
// feed.go) and in a backfill (backfill.go). Checks stop a rebuild whose copy is not whole (checks.go). Where no order
// is safe, the steps name the clients to stop (clients.go).
//
// A plan that is cut short can be made again from the server as it then is, and goes on from there (leftovers.go).
package plan

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/cluster"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/production"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
	"chgate/report"
)

// Make plans the changes from base to head.
func Make(base, head *schema.Schema, changes []diff.Change) []step.Step {
	return For(Request{Base: base, Head: head, Changes: changes})
}

// For plans a request.
func For(request Request) []step.Step {
	base, head, changes := request.Base, request.Head, request.Changes
	p := &planner{
		base: base, head: head, catalog: cluster.Of(head), survey: request.Survey, oldest: request.Oldest,
		byHeadName: map[ddl.Name]diff.Change{}, byBaseName: map[ddl.Name]diff.Change{}, queues: map[ddl.Name]hold{},
		built: map[ddl.Name]bool{}, online: map[ddl.Name]bool{},
	}
	changes = p.takeCopies(request.Copies, p.pairViews(p.finishSuccessors(changes)))
	for _, b := range p.backfills {
		for _, view := range b.views {
			p.built[view.Name] = true
		}
	}
	for _, c := range changes {
		if c.Before != nil {
			p.byBaseName[c.Before.Name] = c
		}
		if c.After != nil {
			p.byHeadName[c.After.Name] = c
		}
	}
	p.chooseHolds(changes)
	p.dropInsteadOfDetaching()
	// Objects are built after what they need, and taken down before it.
	forward, backward := head.Ordered(), reversed(p.base.Ordered())

	p.clearLeftovers()
	each(forward, p.buildGlobal)
	each(upstreamFirst(p.base), p.stopQueue)
	each(backward, p.dropViewFirst)
	each(forward, p.rename)
	each(forward, p.build)
	p.runBackfills()
	each(backward, p.dropViewLast)
	each(reversed(forward), p.alterAfterViews)
	each(reversed(upstreamFirst(head)), p.startQueue)
	p.steps = append(p.steps, p.afterStart...)
	each(backward, p.drop)
	p.catchUpWithPast()
	p.awaitReplicas()
	p.stopClients(changes)
	p.leaveUnknownSteps()
	return p.steps
}

type planner struct {
	base, head *schema.Schema
	catalog    *cluster.Catalog
	survey     *production.Survey
	oldest     imitate.Version
	copies     []Copy
	backfills  []*backfill
	// built are the objects that have had their steps, or get them from a backfill.
	built map[ddl.Name]bool
	// online are the tables that are rebuilt while clients insert.
	online map[ddl.Name]bool
	// byHeadName has the changes of the head's objects, and byBaseName those of the base's.
	byHeadName, byBaseName map[ddl.Name]diff.Change
	// queues says how each stream table is held back, under its names in both sides.
	queues map[ddl.Name]hold
	steps  []step.Step
	// afterStart are the steps that have to wait until the stream tables are attached again.
	afterStart []step.Step
}

// changeOf finds an object's change by its name in either side.
func (p *planner) changeOf(name ddl.Name) (diff.Change, bool) {
	c, changed := p.byHeadName[name]
	if !changed {
		c, changed = p.byBaseName[name]
	}
	return c, changed
}

func reversed(objects []*schema.Object) []*schema.Object {
	objects = slices.Clone(objects)
	slices.Reverse(objects)
	return objects
}

func each(objects []*schema.Object, visit func(*schema.Object)) {
	for _, o := range objects {
		visit(o)
	}
}

func (p *planner) add(o *schema.Object, why, sql string) {
	p.steps = append(p.steps, p.statement(o, why, sql))
}

func (p *planner) manual(o *schema.Object, format string, args ...any) {
	p.steps = append(p.steps, step.Manual(o.Name, fmt.Sprintf(format, args...)))
}

// on is the start of a statement about an object, as in "DROP TABLE t ON CLUSTER c".
func on(verb string, o *schema.Object) string { return verb + " " + o.Name.SQL() + o.OnCluster() }

// buildGlobal makes the databases, functions, collections and rights that everything else may need.
func (p *planner) buildGlobal(o *schema.Object) {
	c, changed := p.byHeadName[o.Name]
	switch {
	case o.Implicit && p.base.Get(o.Name) == nil && o.Name.Database != "default":
		p.add(o, "No file creates this database.", "CREATE DATABASE IF NOT EXISTS "+o.Name.SQL())
	case changed && o.Kind == ddl.Database && c.Before != nil:
		p.alterDatabase(c)
	case changed && o.Kind == ddl.Database:
		p.add(o, "", o.SQL())
	case changed && o.Kind == ddl.Function:
		p.add(o, "", o.ReplaceSQL())
	case changed && o.Kind == ddl.NamedCollection:
		p.collection(c)
	case changed && p.goesFirst(o):
		p.access(c)
	}
}

// build creates an object, or makes the changes that must precede those of the objects that read it.
func (p *planner) build(o *schema.Object) {
	if p.built[o.Name] {
		return
	}
	p.built[o.Name] = true
	c, changed := p.byHeadName[o.Name]
	if changed && c.Has(diff.Cluster) && c.Class == report.Metadata {
		p.manual(o, "Create or drop %s on the nodes that its new ON CLUSTER clause adds or leaves out.", o.Name)
	}
	switch {
	case o.Stream != nil && c.Class != report.Rebuild:
		p.buildQueue(o)
	case !changed, o.Kind == ddl.Database, o.Kind == ddl.Function, o.Kind == ddl.NamedCollection, p.goesFirst(o):
	case o.Kind == ddl.Access:
		p.access(c)
	case c.Class == report.Rebuild:
		p.rebuild(c)
	case o.Kind == ddl.MaterializedView:
		p.buildView(c)
	case c.Before == nil && p.startsOver(o):
		p.add(o, "", strings.Replace(definition(o).SQL(), "CREATE TABLE", "CREATE TABLE IF NOT EXISTS", 1))
	case c.Before == nil:
		p.add(o, "", definition(o).SQL())
	case c.Before.Kind == o.Kind && o.Kind != ddl.Table:
		p.add(o, "", definition(o).ReplaceSQL())
	case c.Class == report.Replace && replacesAtOnce(c):
		p.add(o, "It holds no rows, and one statement leaves no moment without it.", definition(o).ReplaceSQL())
	case c.Class == report.Replace:
		p.freeName(c)
		p.add(o, "", definition(o).SQL())
	default:
		p.alterBeforeViews(c)
	}
	isAttachedAgain := c.Has(diff.Detached) && !o.Detached && c.Class == report.Metadata
	if isAttachedAgain && o.Stream == nil && !p.recreatesView(c) {
		p.add(o, "", on("ATTACH TABLE", o))
	}
}

// replacesAtOnce reports whether CREATE OR REPLACE can put a table in the place of one that holds no rows.
// It builds the table under a random name, which would end up in a Keeper path.
func replacesAtOnce(c diff.Change) bool {
	isPlainTable := func(o *schema.Object) bool { return o.Kind == ddl.Table && o.Stream == nil && !o.Engine.Replicated() }
	return isPlainTable(c.Before) && isPlainTable(c.After) && !c.Has(diff.Cluster)
}

// freeName drops the object that has the name and holds no rows, unless an earlier step has.
func (p *planner) freeName(c diff.Change) {
	if old := *c.Before; old.Stream == nil && old.Kind != ddl.MaterializedView {
		old.Name = c.After.Name
		p.add(c.After, "It holds no rows.", dropSQL(&old))
	}
}

// definition is the object without the columns that the server would derive anyway.
func definition(o *schema.Object) *ddl.Object {
	d := o.Object
	isViewWithoutRows := o.Kind == ddl.View || o.Kind == ddl.MaterializedView && !o.OwnsStorage()
	if o.Derived && isViewWithoutRows {
		d.Columns = nil
	}
	// The server adds this setting to every table.
	d.Settings = d.Settings.Without(func(name string) bool { return name == "index_granularity" && d.Settings.Get(name) == "8192" })
	return &d
}

func (p *planner) rename(o *schema.Object) {
	c := p.byHeadName[o.Name]
	if !c.Has(diff.Renamed) || c.Before.Stream != nil || p.recreatesView(c) {
		return
	}
	kind := "TABLE"
	if c.Before.Kind == ddl.Dictionary {
		kind = "DICTIONARY"
	}
	p.add(o, "", fmt.Sprintf("RENAME %s %s TO %s%s", kind, c.Before.Name.SQL(), o.Name.SQL(), o.OnCluster()))
}

func (p *planner) drop(o *schema.Object) {
	c, changed := p.byBaseName[o.Name]
	isDroppedEarlier := o.Stream != nil || o.Kind == ddl.MaterializedView || IsOwn(o)
	if !changed || c.After != nil || isDroppedEarlier {
		return
	}
	if o.Kind == ddl.Access {
		p.dropAccess(o)
		return
	}
	why := ""
	if o.Stores() {
		why = "This deletes its rows."
	}
	p.add(o, why, dropSQL(o))
}

func dropSQL(o *schema.Object) string {
	switch o.Kind {
	case ddl.Function, ddl.NamedCollection:
		return on("DROP "+string(o.Kind), o)
	case ddl.MaterializedView:
		return on("DROP VIEW", o) + " SYNC"
	}
	return on("DROP "+string(o.Kind), o) + " SYNC"
}

// dropIfExists drops a table or a view that an earlier run may have dropped.
func dropIfExists(o *ddl.Object) string {
	kind := "TABLE"
	if o.Kind == ddl.MaterializedView {
		kind = "VIEW"
	}
	return "DROP " + kind + " IF EXISTS " + o.Name.SQL() + o.OnCluster() + " SYNC"
}
