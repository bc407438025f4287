package plan

import (
	"cmp"
	"slices"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/project/production"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
	"chgate/report"
)

// Request is what a plan is to do.
type Request struct {
	Base, Head *schema.Schema
	// Changes lead from Base to Head. A table that a copy takes the place of has the same name on both sides.
	Changes []diff.Change
	// Oldest, if set, is the oldest version that has to run the plan.
	Oldest imitate.Version
	// Survey, if set, says which tables have enough partitions to be copied in pieces.
	Survey *production.Survey
	// Copies are those that a migration's author asks for. A rebuild without one copies the columns that stay.
	Copies []Copy
}

// Copy fills a table with rows that are stored already. It is one of three things:
//   - a rebuild, if it reads the table that it fills;
//   - a rebuild from the table's source, if it reads another table and has a Via;
//   - a backfill of the table as it stands, beside the views that lead to it from the table that it reads.
type Copy struct {
	// Into is the table that ends up with the rows, under its name in the head.
	Into ddl.Name
	// Columns are those that Select fills. Without them it fills all, by position.
	Columns []string
	// Select gives the rows. Its tables have the names that they have in the base, and a bare one is in Database.
	// If it is empty, the columns that stay are copied from Into.
	Select, Database string
	// Via is the name under which a rebuilt table is made. The plan chooses one if it is zero.
	Via ddl.Name
	// Keep is the name under which a rebuilt table's old rows stay. If it is zero, they are dropped.
	Keep ddl.Name
}

// stored is the head's table that stores what is read from, or written to, a name. It is nil if there is none.
func (p *planner) stored(name ddl.Name) *schema.Object {
	o := p.head.Get(name)
	if before := p.base.Get(name); o == nil && before != nil {
		o = cmp.Or(diff.Successor(p.base, p.head, before), before)
	}
	if o != nil && o.Engine.Name == "Distributed" && p.head.Get(o.Behind()) != nil {
		return p.head.Get(o.Behind())
	}
	return o
}

func (p *planner) copiesInto(table ddl.Name) []Copy {
	return slices.DeleteFunc(slices.Clone(p.copies), func(c Copy) bool { return p.stored(c.Into).Name != table })
}

func (p *planner) rowCopy(asked Copy) rowCopy {
	q := newSelection(asked.Select, cmp.Or(asked.Database, asked.Into.Database))
	source := cmp.Or(p.stored(q.table), &schema.Object{Object: ddl.Object{Name: q.table}})
	return rowCopy{source: source, query: q, columns: asked.Columns}
}

// takeCopies sorts the author's copies into rebuilds and backfills. It gives the changes, with one for each table that
// is rebuilt though an ALTER would do, or though its definition stays.
func (p *planner) takeCopies(copies []Copy, changes []diff.Change) []diff.Change {
	p.copies = slices.DeleteFunc(slices.Clone(copies), func(c Copy) bool { return p.stored(c.Into) == nil })
	changes = slices.Clone(changes)
	var seen []*schema.Object
	for _, asked := range p.copies {
		table := p.stored(asked.Into)
		if slices.Contains(seen, table) {
			continue
		}
		seen = append(seen, table)
		before := diff.Predecessor(p.base, p.head, table)
		isRebuild := asked.Via != ddl.Name{} || asked.Select == "" || p.rowCopy(asked).source == table
		switch i := slices.IndexFunc(changes, func(c diff.Change) bool { return c.After == table }); {
		case before == nil || !isRebuild:
			p.backfills = append(p.backfills, p.newBackfill(table))
		case i >= 0:
			changes[i].Class = report.Rebuild
		default:
			changes = append(changes, diff.Change{Before: before, After: table, Class: report.Rebuild})
		}
	}
	return changes
}
