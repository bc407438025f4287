package schema

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/sql/ddl"
)

// passingEngines keep no rows, and pass on those that are inserted.
var passingEngines = []string{"Null", "Distributed", "Buffer", "Alias"}

// TakesInserts reports whether a client could insert into the object, with the rows staying on the server.
func (o *Object) TakesInserts() bool {
	return o.Kind == ddl.Table && o.Unrun == "" && (o.IsSink() || slices.Contains(passingEngines, o.Engine.Name))
}

// IsClientTable reports whether clients write to an object: it takes inserts, and no view or table feeds it.
func (s *Schema) IsClientTable(o *Object) bool {
	writesTo := func(view *Object) bool { return view.Target == o.Name }
	return o.TakesInserts() && len(s.prev[o.Name]) == 0 && !slices.ContainsFunc(s.objects, writesTo)
}

// Inlets are the tables that clients write to.
func (s *Schema) Inlets() []*Object { return lists.Where(s.objects, s.IsClientTable) }

// Writers are the tables whose clients' rows reach an object. That may be the object itself.
func (s *Schema) Writers(name ddl.Name) []*Object {
	if o := s.Get(name); o != nil {
		return lists.Where(append(s.Upstream(name), o), s.IsClientTable)
	}
	return nil
}

// InputColumns names the columns that an INSERT may list.
func (o *Object) InputColumns() []string {
	var names []string
	for _, c := range o.Columns {
		if c.DefaultKind != "MATERIALIZED" && c.DefaultKind != "ALIAS" {
			names = append(names, c.Name)
		}
	}
	return names
}
