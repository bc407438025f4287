// Package schema is the model of a deployment: its objects as they were declared, and how rows flow between them.
// It is read back from a server, so that two spellings of one definition compare equal.
package schema

import (
	"maps"
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
)

// Object is one object, in the server's spelling and with nothing left of the sandbox's adaptations.
type Object struct {
	ddl.Object
	// Stream is set for a stream table.
	Stream *stream.Table
	// View is set for a view of any kind, in a model that was read back from a server.
	View *View
	// Origin is the statement that created the object, and Edits those that altered it since.
	Origin source.Statement
	Edits  []source.Statement
	// RenamedFrom is the object's name in the base, if the change renames it.
	RenamedFrom    ddl.Name
	RenamedColumns []ColumnRename
	// Derived marks columns that the server worked out, where the statement lists none.
	Derived bool
	// Implicit marks a database that no statement creates.
	Implicit bool
	Detached bool
	// StandIn says how the sandbox's object differs from the declared one, if it does.
	StandIn string
	// Unrun says why the sandbox has nothing in its place. It is then known only by its text.
	Unrun string
	// Lacks are the objects that an Unrun one needs, where something else creates those.
	Lacks []ddl.Name
	// InCloud marks an object on ClickHouse Cloud.
	InCloud bool
	// Refused marks an Unrun object whose deployed statement the sandbox refuses. Only the rules know of it.
	Refused bool
}

// ColumnRename is a column that the change renames.
type ColumnRename struct{ From, To string }

// FormerColumn is the name that a column had in the base.
func (o *Object) FormerColumn(name string) string {
	for _, rename := range slices.Backward(o.RenamedColumns) {
		if rename.To == name {
			name = rename.From
		}
	}
	return name
}

// IsMaterializedView is true for a refreshable one too.
func (o *Object) IsMaterializedView() bool { return o.Kind == ddl.MaterializedView }

// OwnsStorage reports whether the object is a materialized view with a table inside it.
func (o *Object) OwnsStorage() bool { return o.Kind == ddl.MaterializedView && o.Target == ddl.Name{} }

var otherStores = []string{"Log", "TinyLog", "StripeLog", "Memory", "Set", "Join", "EmbeddedRocksDB", "KeeperMap", "File", "TimeSeries"}

// Stores reports whether rows would be lost with the object.
func (o *Object) Stores() bool {
	return o.Kind != ddl.Database && (o.IsMergeTree() || slices.Contains(otherStores, o.Engine.Name))
}

// IsSink reports whether rows that are written to the object can be read back from it.
func (o *Object) IsSink() bool {
	return o.Stores() && o.Engine.Name != "Set" && o.Engine.Name != "TimeSeries" && o.Unrun == ""
}

// Clustered reports whether the object is on more nodes than one server can stand for.
func (o *Object) Clustered() bool {
	return o.Cluster != "" || o.Engine.Replicated()
}

// Schema is a set of objects. It does not change once made.
type Schema struct {
	objects []*Object
	byName  map[ddl.Name]*Object
	next    map[ddl.Name][]*Object
	prev    map[ddl.Name][]*Object
}

// New makes a schema. A later object takes the place of an earlier one with its name.
func New(objects []*Object) *Schema {
	s := &Schema{byName: map[ddl.Name]*Object{}, next: map[ddl.Name][]*Object{}, prev: map[ddl.Name][]*Object{}}
	for _, o := range objects {
		s.byName[o.Name] = o
	}
	s.objects = slices.SortedFunc(maps.Values(s.byName), func(a, b *Object) int { return a.Name.Compare(b.Name) })
	s.link()
	return s
}

// Objects are in the order of their names.
func (s *Schema) Objects() []*Object { return s.objects }

// Get finds an object, or gives nil.
func (s *Schema) Get(name ddl.Name) *Object { return s.byName[name] }

// Streams are the stream tables.
func (s *Schema) Streams() []*Object {
	return lists.Where(s.objects, func(o *Object) bool { return o.Stream != nil })
}

// Only is the schema of the objects that keep accepts, and of every database.
func (s *Schema) Only(keep func(*Object) bool) *Schema {
	return New(lists.Where(s.objects, func(o *Object) bool { return o.Kind == ddl.Database || keep(o) }))
}

// WithoutRenames forgets what the objects and their columns were called, so that they compare by their names alone.
func (s *Schema) WithoutRenames() *Schema {
	var objects []*Object
	for _, o := range s.objects {
		plain := *o
		plain.RenamedFrom, plain.RenamedColumns = ddl.Name{}, nil
		objects = append(objects, &plain)
	}
	return New(objects)
}

// Names are the objects' names.
func Names(objects []*Object) []ddl.Name {
	names := make([]ddl.Name, len(objects))
	for i, o := range objects {
		names[i] = o.Name
	}
	return names
}
