package rules

import (
	"iter"
	"maps"
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// realRows are the rows that production has in one of the base's tables, under whichever name the steps have put them.
type realRows struct {
	// origin is the base's table, by whose name the survey knows them.
	origin *schema.Object
	// bytes are on all shards, and nodeBytes on the node that has most.
	bytes, nodeBytes uint64
	partitions       uint64
	// estimated marks a copy, or what is left after some rows were deleted. Either may be smaller.
	estimated bool
}

// onePartition takes the partitions to be of one size.
func (r realRows) onePartition() realRows {
	if r.partitions > 1 {
		r.bytes, r.nodeBytes = r.bytes/r.partitions, r.nodeBytes/r.partitions
	}
	r.estimated, r.partitions = r.estimated || r.partitions != 1, 1
	return r
}

// realSizes is where production's rows are, between two steps.
type realSizes struct {
	tables map[ddl.Name]realRows
	// behind has the table that each Distributed or Buffer table stands in front of.
	behind map[ddl.Name]ddl.Name
}

// stepsWithSizes gives each step's index, and the sizes just before it. It gives nothing without a survey.
func stepsWithSizes(p *Pass) iter.Seq2[int, realSizes] {
	return func(yield func(int, realSizes) bool) {
		if p.Survey == nil {
			return
		}
		sizes := realSizes{tables: map[ddl.Name]realRows{}, behind: map[ddl.Name]ddl.Name{}}
		for _, o := range p.Base.Objects() {
			if table := p.Survey.Table(o.Name); table.Bytes.N > 0 && o.Stores() {
				sizes.tables[o.Name] = realRows{origin: o, bytes: table.Bytes.N, nodeBytes: p.Survey.NodeBytes(o.Name), partitions: table.Partitions.N}
			}
			sizes.behind[o.Name] = o.Behind()
		}
		for i, s := range p.Steps {
			if !yield(i, sizes) {
				return
			}
			sizes.follow(s)
		}
	}
}

// under lists the tables with rows that an effect is on: its object, or all in its database.
func (z realSizes) under(object ddl.Name) []ddl.Name {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(z.tables), ddl.Name.Compare), func(name ddl.Name) bool {
		return name != object && object != ddl.Name{Database: name.Database}
	})
}

// storing is the table that holds what is read from or written to a name.
func (z realSizes) storing(name ddl.Name) ddl.Name {
	if behind := z.behind[name]; behind != (ddl.Name{}) {
		return behind
	}
	return name
}

func (z realSizes) follow(s step.Step) {
	if s.Stmt.Verb == ddl.Exchange {
		for pair := range slices.Chunk(s.Stmt.Names, 2) {
			z.move(pair[0], ddl.Name{})
			z.move(pair[1], pair[0])
			z.move(ddl.Name{}, pair[1])
		}
		return
	}
	for _, e := range s.Effects {
		switch {
		case e.Kind == step.Creates && s.Stmt.Object != nil:
			z.behind[e.Object] = s.Stmt.Object.Behind()
		case e.Kind == step.Copies:
			if copied, ok := z.copied(s, e); ok {
				z.add(z.storing(e.Object), copied)
			}
		}
		for _, name := range z.under(e.Object) {
			switch rows := z.tables[name]; {
			case e.Kind == step.Renames && e.Object.Object == "":
				z.move(name, ddl.Name{Database: e.To.Database, Object: name.Object})
			case e.Kind == step.Renames:
				z.move(name, e.To)
			case e.Kind == step.Drops, e.Kind == step.DeletesRows && !e.Partial:
				delete(z.tables, name)
			case e.Kind == step.DeletesRows:
				rows.estimated = true
				z.tables[name] = rows
			}
		}
	}
}

func (z realSizes) move(from, to ddl.Name) {
	if rows, holds := z.tables[from]; holds {
		delete(z.tables, from)
		z.tables[to] = rows
	}
}

func (z realSizes) add(table ddl.Name, more realRows) {
	if rows, holds := z.tables[table]; holds {
		rows.bytes, rows.nodeBytes = rows.bytes+more.bytes, rows.nodeBytes+more.nodeBytes
		more = rows
	} else {
		more.estimated = true
	}
	z.tables[table] = more
}

// copied is at most what an INSERT … SELECT or the like writes. It reports false for a source with no rows,
// and for a query that aggregates or has a limit, whose result says nothing of its source's size.
func (z realSizes) copied(s step.Step, e step.Effect) (realRows, bool) {
	for query := e.Value; query.Find("FROM") >= 0; {
		if query.Find("GROUP", "BY") >= 0 || query.Find("LIMIT") >= 0 && query.Find("BY") < query.Find("LIMIT") {
			break
		}
		from := query.Find("FROM") + 1
		if query.At(from).Is("(") {
			query = query.Inside(from)
			continue
		}
		source, _ := ddl.NameAt(query, from, s.Source.Database)
		rows, holds := z.tables[z.storing(source)]
		if holds && picksPartition(e.Where, rows.origin) {
			rows = rows.onePartition()
		}
		return rows, holds
	}
	return realRows{}, false
}

// picksPartition reports whether a condition sets the table's partition key equal to something.
func picksPartition(where lex.Tokens, table *schema.Object) bool {
	for _, key := range []lex.Tokens{ddl.Unwrap(lex.Code(table.PartitionBy)), lex.Code("_partition_id")} {
		for i := 0; len(key) > 0 && i+len(key) < len(where); i++ {
			if where[i:i+len(key)].Key() == key.Key() && where[i+len(key)].Is("=", "==") && where.Find("OR") < 0 {
				return true
			}
		}
	}
	return false
}
