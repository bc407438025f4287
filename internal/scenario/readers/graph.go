package readers

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// readingEngines are those whose tables read others.
var readingEngines = []string{"Distributed", "Merge", "Buffer", "Dictionary", "Alias"}

// IsReader reports whether an object takes its rows from others each time that it is read, loaded or refreshed.
func IsReader(o *schema.Object) bool {
	passesOn := o.Kind == ddl.Table && slices.Contains(readingEngines, o.Engine.Name)
	isLocalCall := o.Kind == ddl.Table && o.Source != "" && o.StandIn == ""
	return passesOn || isLocalCall || o.Kind == ddl.View || o.Kind == ddl.Dictionary || o.Refresh != ""
}

// Graph says what each object reads when it is itself read. It joins the sides of a change, since a
// reader may name a table that only one of them has.
type Graph struct {
	known   *schema.Schema
	sources map[ddl.Name][]ddl.Name
}

// NewGraph links the objects of these schemas.
func NewGraph(sides ...*schema.Schema) *Graph {
	var objects []*schema.Object
	for _, side := range sides {
		objects = append(objects, side.Objects()...)
	}
	g := &Graph{known: schema.New(objects), sources: map[ddl.Name][]ddl.Name{}}
	for _, o := range objects {
		for _, name := range g.direct(o) {
			if name != o.Name && !slices.Contains(g.sources[o.Name], name) {
				g.sources[o.Name] = append(g.sources[o.Name], name)
			}
		}
	}
	return g
}

func (g *Graph) direct(o *schema.Object) []ddl.Name {
	if o.Kind == ddl.MaterializedView && o.Refresh == "" {
		return g.Known([]ddl.Name{o.Target}) // a SELECT from the view reads its target
	}
	names := schema.Names(lists.Where(g.known.Needs(o), func(need *schema.Object) bool { return need.Kind != ddl.Database }))
	if o.Engine.Name == "Merge" {
		return append(names, schema.Names(TablesBehind(g.known, o))...)
	}
	// Without a database, a dictionary's table and a parameterized view's tables may be in either of two.
	if o.Kind == ddl.Dictionary || o.Kind == ddl.View && !o.View.Known() {
		ddl.Candidates(lex.Code(o.Query+" "+o.Source), []string{o.Name.Database, "default"}, func(name ddl.Name) {
			names = append(names, g.Known([]ddl.Name{name})...)
		})
	}
	return append(names, g.matched(o.Query+" "+o.Source)...)
}

// matched are the tables that calls of merge() in the text may pick.
func (g *Graph) matched(sql string) []ddl.Name {
	var names []ddl.Name
	for _, pattern := range scope.MergePatterns(lex.Code(sql)) {
		for _, o := range g.known.Objects() {
			if o.Kind != ddl.Database && scope.Matches(pattern, o.Name.Object) {
				names = append(names, o.Name)
			}
		}
	}
	return names
}

// TablesBehind are the tables of a schema that a Merge or Buffer table reads.
func TablesBehind(s *schema.Schema, merge *schema.Object) []*schema.Object {
	args := merge.Engine.Args
	if merge.Engine.Name != "Merge" || len(args) < 2 {
		return lists.Where(s.Objects(), func(o *schema.Object) bool { return o.Name == merge.Behind() })
	}
	database, isPattern := ddl.Literal(args[0]), lex.Code(args[0]).At(0).Is("REGEXP")
	if isPattern {
		database = lex.Code(args[0]).At(2).Value()
	}
	return lists.Where(s.Objects(), func(o *schema.Object) bool {
		inDatabase := o.Name.Database == database || isPattern && scope.Matches(database, o.Name.Database)
		return inDatabase && o.Kind != ddl.Database && o.Name != merge.Name && scope.Matches(ddl.Literal(args[1]), o.Name.Object)
	})
}

// Sources are what an object reads directly when it is read.
func (g *Graph) Sources(name ddl.Name) []ddl.Name { return g.sources[name] }

// Known keeps the names of objects that exist on some side.
func (g *Graph) Known(names []ddl.Name) []ddl.Name {
	return slices.DeleteFunc(slices.Clone(names), func(name ddl.Name) bool { return g.known.Get(name) == nil })
}

// Named are the objects that a statement names or picks by a pattern.
func (g *Graph) Named(mentions []ddl.Name, sql string) []ddl.Name {
	return append(g.Known(mentions), g.matched(sql)...)
}

// Behind lists these objects and all that they read, at any depth.
func (g *Graph) Behind(names ...ddl.Name) []ddl.Name {
	var found []ddl.Name
	seen := map[ddl.Name]bool{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name], found, queue = true, append(found, name), append(queue, g.sources[name]...)
		}
	}
	return found
}
