package messages

import (
	"bytes"
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/change"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/sql/ddl"
)

// Filled names the tables that a side's fixtures and INSERTs fill.
func Filled(c *change.Change, on Side) []ddl.Name {
	var names []ddl.Name
	for _, s := range deploy.Fillings(on.Files(c)) {
		names = append(names, ddl.Parse(s.SQL, s.Database).Name())
	}
	return names
}

// writtenBySteps names the tables that only the head has, and that the steps put rows into.
func writtenBySteps(c *change.Change) []ddl.Name {
	return schema.Names(lists.Where(c.Head.Objects(), func(o *schema.Object) bool {
		writes := func(st step.Step) bool { return st.Does(step.Copies, step.Inserts) && st.ActsOn(o.Name) }
		return diff.Predecessor(c.Base, c.Head, o) == nil && slices.ContainsFunc(c.Steps, writes)
	}))
}

// hasNewLookup reports whether a view below a table of the head looks up one that has no rows for the traffic yet.
func hasNewLookup(c *change.Change, table *schema.Object) bool {
	isEmpty := func(name ddl.Name) bool {
		storage := generate.Storage(c.Head, name)
		return storage != nil && !slices.Contains(Filled(c, Head), storage.Name)
	}
	return slices.ContainsFunc(c.Head.Downstream(table.Name), func(o *schema.Object) bool {
		return o.View.Known() && slices.ContainsFunc(o.View.Lookups, isEmpty)
	})
}

// keepLookups makes fixtures, for both sides, of the rows that were built on one.
func (b *Builder) keepLookups(on Side, lookups []generate.Lookup) {
	c := b.set.Change
	var base, head []source.Statement
	for _, l := range lookups {
		before, after := c.Base.Get(l.Table), c.Head.Get(l.Table)
		if on == Base {
			after = diff.Successor(c.Base, c.Head, before)
		} else {
			before = diff.Predecessor(c.Base, c.Head, after)
		}
		rows := slices.Collect(bytes.Lines(l.Rows))
		if before != nil {
			base = append(base, insertOf(before, rows))
		}
		if after == nil {
			continue
		}
		if on == Base {
			rows = inHeadShape(rows, before, after)
		} else {
			b.set.Revised[c.Pipelines.Of(l.Table)] = true
		}
		head = append(head, insertOf(after, rows))
		if before == nil {
			b.set.NewLookups = append(b.set.NewLookups, insertOf(after, rows))
		}
	}
	b.set.Change = c.WithFixtures(slices.Concat(c.Source.Base.Fixtures, base), slices.Concat(c.Source.Head.Fixtures, head))
}

func insertOf(table *schema.Object, rows [][]byte) source.Statement {
	const insert = "INSERT INTO %s SETTINGS input_format_skip_unknown_fields = 1 FORMAT JSONEachRow\n%s"
	sql := fmt.Sprintf(insert, table.Name.SQL(), bytes.Join(rows, []byte("\n")))
	return source.Statement{SQL: sql, Database: table.Name.Database}
}
