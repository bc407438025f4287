package readers

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/appquery"
	"chgate/internal/sql/ddl"
)

// Round is all that reads what a change touches, with the answers on the base and after the steps.
type Round struct {
	Readers []*Reader
	Queries []*Use

	base, head *schema.Schema
	graph      Graph
	touched    map[ddl.Name]bool
}

// Reader is a view, a dictionary or a table that reads others.
type Reader struct {
	// Before is the object in the base, or nil if it is new.
	Before, After *schema.Object
	// Behind is the object and all that it reads.
	Behind  []ddl.Name
	Was, Is Answer
}

// Use is a listed query. One that the change edits is two: the base's and the head's.
type Use struct {
	appquery.Query
	InBase, InHead bool
	// Former is the base's query in whose place a new one stands, if that can be told.
	Former *Use
	// Named are the objects that it names, and Behind those and all that they read.
	Named, Behind []ddl.Name
	Was, Is       Answer
	// Unstable marks a query that gave two answers to the same rows after the steps.
	Unstable bool

	// Misread is set for an INSERT whose rows, as a client of the base encodes them, the head takes for others.
	Misread *Misreading

	// filled is the query with its parameters' values, which are the same both times.
	filled *appquery.Query
}

// newRound picks the readers and the queries that can reach an object which a change touches, and the queries that it adds.
func newRound(c *change.Change, uses []*Use) Round {
	base, head := c.Base, c.Head
	graph := NewGraph(base, head)
	r := Round{base: base, head: head, graph: *graph, touched: touchedBy(c)}
	for _, o := range lists.Where(head.Ordered(), IsReader) {
		// What the sandbox cannot hold has its own gap.
		if behind := graph.Behind(o.Name); !o.Detached && o.Unrun == "" && slices.ContainsFunc(behind, r.Touches) {
			r.Readers = append(r.Readers, &Reader{Before: diff.Predecessor(base, head, o), After: o, Behind: behind})
		}
	}
	for _, u := range uses {
		u.Named = graph.Named(u.Mentions(), u.SQL)
		u.Behind = graph.Behind(u.Named...)
	}
	isFormer := map[*Use]bool{}
	for _, u := range uses {
		isFormer[u.Former] = true
	}
	for _, u := range uses {
		isEdited := !u.InBase || isFormer[u]
		mayReadAnything := u.AnyTable && u.InHead && len(r.touched) > 0
		if isEdited || mayReadAnything || slices.ContainsFunc(u.Behind, r.Touches) {
			r.Queries = append(r.Queries, u)
		}
	}
	return r
}

// touchedBy marks the objects of either side that differ, or that a step acts on.
func touchedBy(c *change.Change) map[ddl.Name]bool {
	touched := map[ddl.Name]bool{}
	for _, d := range c.Diff {
		touched[d.Name()] = true
	}
	for _, o := range slices.Concat(c.Base.Objects(), c.Head.Objects()) {
		if slices.ContainsFunc(c.Steps, func(s step.Step) bool { return s.ActsOn(o.Name) }) {
			touched[o.Name] = true
		}
	}
	return touched
}

// pair lists the head's queries and then those that only the base has. The same SQL in two places is listed twice,
// since each must be edited.
func pair(base, head []appquery.Query) []*Use {
	inBase, inHead := map[string]bool{}, map[string]bool{}
	for _, q := range base {
		inBase[q.Key()] = true
	}
	var uses []*Use
	added, removed := map[string][]*Use{}, map[string][]*Use{} // by file
	for _, q := range head {
		u := &Use{Query: q, InBase: inBase[q.Key()], InHead: true}
		if uses, inHead[q.Key()] = append(uses, u), true; !u.InBase {
			added[q.File] = append(added[q.File], u)
		}
	}
	for _, q := range base {
		if u := (&Use{Query: q, InBase: true}); !inHead[q.Key()] {
			uses, removed[q.File] = append(uses, u), append(removed[q.File], u)
		}
	}
	for file, edited := range added {
		if len(edited) == len(removed[file]) {
			for i, u := range edited {
				u.Former = removed[file][i]
			}
		}
	}
	return uses
}

// only is the round with just the readers and queries that keep accepts, by what is behind them.
func (r Round) only(keep func(behind []ddl.Name) bool) Round {
	r.Readers = slices.DeleteFunc(slices.Clone(r.Readers), func(reader *Reader) bool { return !keep(reader.Behind) })
	r.Queries = slices.DeleteFunc(slices.Clone(r.Queries), func(u *Use) bool { return !keep(u.Behind) })
	return r
}

// giveUp records why the round cannot be read after the steps.
func (r Round) giveUp(why string) {
	for _, reader := range r.Readers {
		reader.Is = Answer{Gap: why}
	}
	for _, u := range r.Queries {
		u.Is = Answer{Gap: why}
	}
}

// behind lists all that the round reads, each name once.
func (r Round) behind() []ddl.Name {
	var names []ddl.Name
	for _, reader := range r.Readers {
		names = append(names, reader.Behind...)
	}
	for _, u := range r.Queries {
		names = append(names, u.Behind...)
	}
	slices.SortFunc(names, ddl.Name.Compare)
	return slices.Compact(names)
}

// selectsOn lists the SELECTs that a table's rows go through: those of views on either side, and then the listed ones.
func (r Round) selectsOn(table ddl.Name) []string {
	var selects []string
	for _, o := range slices.Concat(r.base.Objects(), r.head.Objects()) {
		if o.Kind == ddl.View && !slices.Contains(selects, o.Query) && slices.Contains(r.graph.Behind(o.Name), table) {
			selects = append(selects, o.Query)
		}
	}
	for _, u := range r.Queries {
		if u.Gap == "" && !u.Writes() && slices.Contains(u.Behind, table) {
			selects = append(selects, u.SQL)
		}
	}
	return selects
}

// DependsOnOrder reports whether a query may answer otherwise when the same rows are stored in another order.
func (r Round) DependsOnOrder(u *Use) bool {
	return dependsOnOrder(u.SQL) || slices.ContainsFunc(u.Behind, func(name ddl.Name) bool {
		return r.head.Get(name) != nil && dependsOnOrder(r.head.Get(name).Query)
	})
}

// Touches reports whether the change alters an object, or a step acts on it.
func (r Round) Touches(name ddl.Name) bool { return r.touched[name] }

// Sources are what an object reads directly when it is read, on either side.
func (r Round) Sources(name ddl.Name) []ddl.Name { return r.graph.Sources(name) }

// BehindAll lists these objects and all that they read, at any depth.
func (r Round) BehindAll(names []ddl.Name) []ddl.Name { return r.graph.Behind(names...) }
