package adapt

import (
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Release is a stream table of the base that a step dropped or detached.
type Release struct {
	// Name is its name in the base.
	Name     ddl.Name
	By       source.Statement
	Detached bool
	// HandedOver says that another table held its position when it was dropped.
	HandedOver bool
}

// Begin ends the base. From now on the server has this side's configuration, and renames and releases are noted.
func (a *Adapter) Begin(side *source.Side) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.side, a.released = side, nil
	for name, r := range a.records {
		r.was, r.renamedColumns = name, nil
	}
}

// Released lists what has been dropped or detached since Begin, by name, since pipelines take their steps side by side.
func (a *Adapter) Released() []Release {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(a.released), func(x, y Release) int { return x.Name.Compare(y.Name) })
}

// Done records a statement that the server has accepted. For a DETACH, stored is the
// table's definition as the server had it, since it lists it no more.
func (a *Adapter) Done(p *Prepared, stored string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.records[p.Name()]
	switch {
	case p.Verb == ddl.Create && old != nil && !old.implicit && !p.OrReplace:
		// IF NOT EXISTS met an object.
	case p.Verb == ddl.Create:
		a.records[p.Name()] = p.record
		a.release(old, p.Source, false)
	case p.Verb == ddl.Grant:
		a.records[p.Name()] = &record{origin: p.Source, textOnly: true, declared: ddl.Object{Kind: ddl.Access, Name: p.Name(), Rest: p.Tokens.String()}}
	case p.Verb == ddl.Alter && p.record != nil:
		a.records[p.Name()] = p.record
	case p.Verb == ddl.Alter && old != nil:
		old.alterText(p)
	case p.Verb == ddl.Drop || p.Verb == ddl.Rename || p.Verb == ddl.Exchange:
		a.followNames(p.Source)
	case p.Verb == ddl.Detach && old != nil:
		old.detached, old.detachedBy = stored, p.Source
		a.release(old, p.Source, true)
	case p.Verb == ddl.Attach && old != nil:
		old.detached = ""
	}
}

// Adopt gives an object that was created from a model the past that it has there. What the server never holds is added.
func (a *Adapter) Adopt(o *schema.Object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.records[o.Name]
	if r == nil {
		r = &record{declared: o.Object, side: a.side, textOnly: true}
		a.records[o.Name] = r
	}
	r.origin, r.edits, r.derived, r.implicit, r.declared.Fill = o.Origin, slices.Clone(o.Edits), o.Derived, o.Implicit, o.Fill
}

// followNames moves the records past a DROP, a RENAME or an EXCHANGE.
func (a *Adapter) followNames(s source.Statement) {
	for _, event := range a.records.Follow(step.Of(s), nil) {
		r := event.Object
		if event.Effect.Kind == step.Drops {
			a.release(r, s, false)
		} else {
			r.declared.Name, r.edits = event.To, append(slices.Clone(r.edits), s)
		}
	}
}

func (a *Adapter) release(r *record, by source.Statement, detached bool) {
	if r == nil || !r.isStream() || r.was == (ddl.Name{}) {
		return
	}
	table := a.resolve(r)
	release := Release{Name: r.was, By: by, Detached: detached}
	keeper := table.Engine.Keeper(table)
	for _, other := range a.records {
		if keeper == "" || other == r || other.declared.Engine.Name != table.Engine.Name() {
			continue
		}
		// A RabbitMQ queue is spared only while a second table consumes from it, and a replaced table has no successor yet.
		isReplacement := other.origin.Place == by.Place && other.origin.SQL == by.SQL
		comesTooLate := isReplacement && table.Engine.Name() == "RabbitMQ"
		if table.Engine.Keeper(a.resolve(other)) == keeper && !comesTooLate {
			release.HandedOver = true
		}
	}
	a.released = append(a.released, release)
}

// resolve reads a record's stream arguments, or gives nil.
func (a *Adapter) resolve(r *record) *stream.Table {
	if !r.isStream() {
		return nil
	}
	o := r.declared
	o.Settings = r.settings
	var collections []stream.Collection
	if len(o.Engine.Args) > 0 {
		if c := a.records[ddl.Name{Object: ddl.Literal(o.Engine.Args[0])}]; c != nil && c.declared.Kind == ddl.NamedCollection {
			collections = append(collections, c.collection())
		}
	}
	t := stream.Resolve(&o, r.side, collections)
	t.Alterable = a.target.Alterable
	return t
}

// Has reports whether the ledger knows an object, and whether the sandbox lacks it all the same.
func (a *Adapter) Has(name ddl.Name) (known, unrun bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.records[name]
	return r != nil, r != nil && r.unrun != ""
}

// Imply records a database that chgate created because no statement does.
func (a *Adapter) Imply(name ddl.Name) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.records[name] = &record{declared: ddl.Object{Kind: ddl.Database, Name: name}, implicit: true, textOnly: true}
}

// GiveUp records an object that the sandbox cannot hold, through no fault of its statement.
// Lacks are the objects that it needs, and that something else creates.
func (a *Adapter) GiveUp(p *Prepared, why string, lacks ...ddl.Name) {
	if p.Verb == ddl.Create {
		p.record.unrun, p.record.lacks = why, lacks
		a.Done(p, "")
	}
}

// Lacked are the objects for want of which one was given up.
func (a *Adapter) Lacked(name ddl.Name) []ddl.Name {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r := a.records[name]; r != nil {
		return r.lacks
	}
	return nil
}

// Consumers are the attached stream tables that consume, in the order of their names.
func (a *Adapter) Consumers() []Consumer {
	a.mu.Lock()
	defer a.mu.Unlock()
	var consumers []Consumer
	for name, r := range a.records {
		if r.consumer != nil && r.detached == "" {
			c := *r.consumer
			c.Name = name
			consumers = append(consumers, c)
		}
	}
	slices.SortFunc(consumers, func(a, b Consumer) int { return a.Name.Compare(b.Name) })
	return consumers
}

// Held is an object in the sandbox.
type Held struct {
	Name     ddl.Name
	Kind     ddl.Kind
	Detached bool
	// Unrun marks an object that the sandbox lacks, or holds in an older form.
	Unrun bool
	// Target is a view's TO table, and Was the object's name when Begin was called.
	Target, Was ddl.Name
}

// Holdings lists what the sandbox holds, in the order of their names.
func (a *Adapter) Holdings() []Held {
	a.mu.Lock()
	defer a.mu.Unlock()
	var held []Held
	for name, r := range a.records {
		if !r.textOnly || r.declared.Kind == ddl.Database {
			held = append(held, Held{Name: name, Kind: r.declared.Kind, Detached: r.detached != "", Unrun: r.unrun != "", Target: r.declared.Target, Was: r.was})
		}
	}
	slices.SortFunc(held, func(a, b Held) int { return a.Name.Compare(b.Name) })
	return held
}
