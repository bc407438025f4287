package schema

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Trigger is the table whose inserts run a materialized view.
func (o *Object) Trigger() ddl.Name {
	if o.Kind == ddl.MaterializedView && o.Refresh == "" && o.View.Known() {
		return o.View.Source
	}
	return o.Object.Trigger()
}

// link records each hop that an inserted row takes. A refreshable view is no hop: it runs on a clock.
func (s *Schema) link() {
	hop := func(from, to ddl.Name) {
		if s.byName[from] != nil && s.byName[to] != nil {
			s.next[from] = append(s.next[from], s.byName[to])
			s.prev[to] = append(s.prev[to], s.byName[from])
		}
	}
	for _, o := range s.objects {
		hop(o.Trigger(), o.Name)
		hop(o.Name, o.Behind())
		if o.Refresh == "" {
			hop(o.Name, o.Target)
		}
	}
}

// Next are the objects that an object passes its rows straight to.
func (s *Schema) Next(name ddl.Name) []*Object { return s.next[name] }

// Prev are the objects that pass their rows straight to an object.
func (s *Schema) Prev(name ddl.Name) []*Object { return s.prev[name] }

// Downstream are the objects that an object's rows reach, nearest first. Rows that are
// written to a stream table leave the server, so the walk ends there.
func (s *Schema) Downstream(name ddl.Name) []*Object { return walk(name, s.next) }

// Upstream are the objects whose rows reach an object, nearest first.
func (s *Schema) Upstream(name ddl.Name) []*Object { return walk(name, s.prev) }

func walk(start ddl.Name, hops map[ddl.Name][]*Object) []*Object {
	seen := map[ddl.Name]bool{start: true}
	var found []*Object
	visit := func(name ddl.Name) {
		for _, o := range hops[name] {
			if !seen[o.Name] {
				seen[o.Name] = true
				found = append(found, o)
			}
		}
	}
	visit(start)
	for i := 0; i < len(found); i++ {
		if found[i].Stream == nil {
			visit(found[i].Name)
		}
	}
	return found
}

// Feeders are the stream tables whose messages reach an object.
func (s *Schema) Feeders(name ddl.Name) []*Object {
	return lists.Where(s.Upstream(name), func(o *Object) bool { return o.Stream != nil })
}

// Route names all that decides what an object gets: itself, what is upstream, and what those read.
func (s *Schema) Route(o *Object) []ddl.Name {
	var route []ddl.Name
	for _, hop := range append(s.Upstream(o.Name), o) {
		route = append(route, hop.Name)
		for _, need := range s.Needs(hop) {
			if need.Kind != ddl.Database {
				route = append(route, need.Name)
			}
		}
	}
	return route
}

// Sinks are the tables that store an object's rows.
func (s *Schema) Sinks(name ddl.Name) []*Object {
	return lists.Where(s.Downstream(name), (*Object).IsSink)
}

// Needs are the objects that must exist before this one can be created or run.
func (s *Schema) Needs(o *Object) []*Object {
	var needs []*Object
	add := func(name ddl.Name) {
		if other := s.byName[name]; other != nil && other.Name != o.Name && !slices.Contains(needs, other) {
			needs = append(needs, other)
		}
	}
	for _, name := range []ddl.Name{{Database: o.Name.Database}, o.Target, o.Behind(), o.DictionaryTable()} {
		add(name)
	}
	texts := slices.Concat([]string{o.Query, o.Source, o.Refresh, o.TTL}, o.Engine.Args)
	for _, c := range o.Columns {
		texts = append(texts, c.Default, c.TTL)
	}
	for _, constraint := range o.Constraints {
		texts = append(texts, constraint.Definition)
	}
	for _, text := range texts {
		tokens := lex.Code(text)
		ddl.Candidates(tokens, []string{o.Name.Database}, func(name ddl.Name) {
			other := s.byName[name]
			if other == nil {
				return
			}
			// The server qualifies every table in a query, so a bare word there is a column. That does not hold for
			// what is looked up by a bare name or a string, or for text that the server has not spelled.
			isLookedUp := name.Database == "" || other.Kind == ddl.Dictionary || other.Engine.Name == "Join"
			isAsWritten := o.Unrun != "" || o.StandIn != "" || text == o.Source
			if isLookedUp || isAsWritten || qualified(tokens, name) {
				add(name)
			}
		})
	}
	return needs
}

func qualified(tokens lex.Tokens, name ddl.Name) bool {
	for i := range tokens {
		if found, size := ddl.NameAt(tokens, i, ""); size == 3 && found == name {
			return true
		}
	}
	return false
}

// Ordered lists the objects so that each follows those that it needs.
func (s *Schema) Ordered() []*Object {
	var ordered []*Object
	seen := map[ddl.Name]bool{}
	var visit func(o *Object)
	visit = func(o *Object) {
		if seen[o.Name] {
			return
		}
		seen[o.Name] = true
		for _, need := range s.Needs(o) {
			visit(need)
		}
		ordered = append(ordered, o)
	}
	// A row policy or a grant may name any table, and a view's definer must exist before it.
	for _, rank := range []func(*Object) bool{
		func(o *Object) bool {
			return o.Kind == ddl.Database || o.Kind == ddl.Function || o.Kind == ddl.NamedCollection
		},
		func(o *Object) bool { return o.Kind == ddl.Access && lex.Code(o.Name.Object).At(0).Is("ROLE") },
		func(o *Object) bool { return o.Kind == ddl.Access && lex.Code(o.Name.Object).At(0).Is("USER") },
		func(o *Object) bool { return o.Kind != ddl.Access && o.Kind != ddl.MaterializedView },
		func(*Object) bool { return true },
	} {
		for _, o := range lists.Where(s.objects, rank) {
			visit(o)
		}
	}
	return ordered
}

// KeepsApart reports whether rows that come to an object fare the same together as one by one, if each has its own
// value of this type in a column. No view on their way may look rows up.
func (s *Schema) KeepsApart(o *Object, column string, values *chtype.Type) bool {
	if o.Kind == ddl.MaterializedView {
		if !o.View.Known() || !o.View.Query.KeepsApart(o.View.Source, column) {
			return false
		}
		column = o.View.Query.OutputOf(o.View.Source, column)
	}
	below := s.Downstream(o.Name)
	if !slices.ContainsFunc(below, func(view *Object) bool { return view.Kind == ddl.MaterializedView && view.View.PerBlock() }) {
		return true
	}
	stored, has := o.Column(column)
	isInCircle := slices.ContainsFunc(s.Prev(o.Name), func(above *Object) bool { return slices.Contains(below, above) })
	if !has || !chtype.Parse(stored.Type).Holds(values) || isInCircle {
		return false
	}
	return !slices.ContainsFunc(s.Next(o.Name), func(next *Object) bool { return !s.KeepsApart(next, column, values) })
}
