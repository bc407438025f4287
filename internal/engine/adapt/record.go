package adapt

import (
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// record is what the ledger knows of one object.
type record struct {
	origin   source.Statement
	edits    []source.Statement
	declared ddl.Object
	// side has the server's configuration as it was when the object was created.
	side *source.Side
	// was is its name when Begin was called, and is empty for an object created since.
	was            ddl.Name
	renamedColumns []schema.ColumnRename

	// These parts are taken from the declaration, since the server has others.
	keepEngine, keepKeys, keepSource, keepRest, keepColumns bool
	// settings are those that the server was not given. With keepKeys, that is all of them.
	settings     ddl.Settings
	destinations []string
	query        string

	// textOnly marks an object that is modelled from its statement alone.
	textOnly bool
	// implicit marks a database that no statement creates, and derived an object that lists no columns.
	implicit, derived bool
	// standIn says what the sandbox has in the object's place, and unrun why it has nothing.
	standIn, unrun string
	lacks          []ddl.Name // as in schema.Object
	// detached is the definition that the server stored, from a DETACH until the next ATTACH.
	detached   string
	detachedBy source.Statement
	consumer   *Consumer
}

func (r *record) isStream() bool {
	_, is := stream.Lookup(r.declared.Engine.Name)
	return is && r.declared.Kind != ddl.Database
}

// inherit follows CREATE TABLE … AS other, which copies the other's engine.
func (r *record) inherit(like *record) {
	r.declared.Engine, r.keepEngine = like.declared.Engine, like.keepEngine
	r.settings, r.destinations, r.standIn = like.settings, like.destinations, like.standIn
	if r.keepKeys = like.keepKeys; r.keepKeys {
		d := like.declared
		r.declared.PartitionBy, r.declared.PrimaryKey, r.declared.OrderBy = d.PartitionBy, d.PrimaryKey, d.OrderBy
	}
}

func (r *record) keepQuery(s ddl.Statement) {
	if r.declared.Kind != ddl.Table {
		r.query, r.standIn = queryOf(s).String(), "what it reads from other systems is empty"
	}
}

// alterText follows an ALTER of an object that the server does not hold.
func (r *record) alterText(p *Prepared) {
	r.edits = append(r.edits, p.Source)
	if query := queryOf(p.Statement); len(query) > 0 && p.Body.HasAt(0, "MODIFY", "QUERY") {
		r.declared.Query = query.String()
		return
	}
	if r.declared.Kind != ddl.NamedCollection {
		r.declared.Rest += "; " + p.Tokens.String()
		return
	}
	set, deleted := p.Body, lex.Tokens(nil)
	if i := set.Find("DELETE"); i >= 0 {
		set, deleted = set[:i], set[i+1:]
	}
	for _, entry := range ddl.CollectionEntries(set.From(1)) {
		r.declared.Settings = r.declared.Settings.With(entry.Name, entry.SQL)
	}
	r.declared.Settings = r.declared.Settings.Without(func(name string) bool { return ddl.Mentions(deleted.String(), name) })
}

func (r *record) collection() stream.Collection {
	c := stream.Collection{Name: r.declared.Name.Object, Place: r.origin.Place}
	located := schema.Object{Origin: r.origin, Edits: r.edits}
	for _, entry := range r.declared.Settings {
		c.Entries = append(c.Entries, source.Entry{Place: located.PlaceOf(entry.Name, nil), Key: entry.Name, Value: entry.Value()})
	}
	return c
}

// Restore builds the model from the definitions that the server stores, and puts back what was declared.
func (a *Adapter) Restore(stored []*ddl.Object) *schema.Schema {
	a.mu.Lock()
	defer a.mu.Unlock()
	held := map[ddl.Name]*ddl.Object{}
	for _, o := range stored {
		held[o.Name] = o
	}
	var objects []*schema.Object
	for name, r := range a.records {
		o := &schema.Object{
			Object: r.declared, Stream: a.resolve(r), Origin: r.origin, Edits: r.edits, RenamedColumns: r.renamedColumns,
			Derived: r.derived, Implicit: r.implicit, StandIn: r.standIn, Unrun: r.unrun, Detached: r.detached != "",
			Lacks: r.lacks, InCloud: a.side.Server.Cloud,
		}
		switch {
		case r.textOnly || r.unrun != "":
		case o.Detached:
			o.Object, o.Edits = r.restore(*ddl.Parse(r.detached, "").Object), append(slices.Clone(r.edits), r.detachedBy)
		case held[name] != nil:
			stored := *held[name]
			// The sandbox gives a table a window of its own for a step's INSERT.
			stored.Settings = stored.Settings.Without(func(name string) bool { return name == ddl.PlainWindowSetting && a.isDropped(name) })
			o.Object = r.restore(stored)
		default:
			// A temporary table ends with its query.
			continue
		}
		if r.was != name {
			o.RenamedFrom = r.was
		}
		objects = append(objects, o)
	}
	return schema.New(objects)
}

func (r *record) restore(o ddl.Object) ddl.Object {
	d := r.declared
	o.Cluster, o.Security, o.Fill = d.Cluster, d.Security, d.Fill
	o.Columns = slices.DeleteFunc(o.Columns, func(c ddl.Column) bool { return c.Comment == virtualMark })
	for i, c := range o.Columns {
		if declared, ok := d.Column(c.Name); ok && r.keepColumns {
			o.Columns[i].DefaultKind, o.Columns[i].Default = declared.DefaultKind, declared.Default
		}
	}
	switch {
	case r.keepEngine && o.IsMergeTree():
		// The server's spelling of the arguments follows the declared ones about replication.
		own := max(0, len(d.Engine.Args)-len(o.Engine.Args))
		o.Engine = ddl.Engine{Name: d.Engine.Name, Args: slices.Concat(d.Engine.Args[:own], o.Engine.Args)}
	case r.keepEngine:
		o.Engine, o.Source = d.Engine, d.Source
	case r.keepSource:
		o.Source = d.Source
	}
	if r.keepKeys {
		o.PartitionBy, o.PrimaryKey, o.OrderBy, o.Settings = d.PartitionBy, d.PrimaryKey, d.OrderBy, nil
	}
	o.Settings = append(o.Settings, r.settings...)
	if r.keepRest {
		o.Rest = d.Rest
	}
	if r.query != "" {
		o.Query = r.query
	}
	var edits []lex.Edit
	for i, name := range destinations(lex.Code(o.TTL)) {
		if i < len(r.destinations) {
			edits = append(edits, lex.Tokens{name}.Replace(r.destinations[i]))
		}
	}
	o.TTL = strings.TrimSpace(lex.Apply(o.TTL, edits))
	return o
}
