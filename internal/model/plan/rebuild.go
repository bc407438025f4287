package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/cluster"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Temporary is the comment of a table that a plan makes for its own use, until the plan is done with it.
const Temporary = "chgate:temporary"

const (
	newSuffix  = "_chgate_new"
	fromSuffix = "_chgate_from"
	toSuffix   = "_chgate_to"
	keptSuffix = "_chgate_old"
)

var ownName = regexp.MustCompile(`(` + newSuffix + `|` + fromSuffix + `|` + toSuffix + `|` + keptSuffix + `(_\d+)?)$`)

// IsOwn reports whether an object is one that a plan made: a copy in progress, or a table kept after a rebuild.
// No schema declares these, and they are never dropped for that.
func IsOwn(o *schema.Object) bool { return ownName.MatchString(o.Name.Object) }

// IsKept reports whether an object holds the old rows of a finished rebuild.
func IsKept(o *schema.Object) bool {
	return IsOwn(o) && o.Comment != Temporary && !strings.HasSuffix(o.Name.Object, newSuffix)
}

// KeptName is the name under which a rebuild keeps an object's old rows.
func KeptName(base *schema.Schema, name ddl.Name) ddl.Name {
	name.Object += keptSuffix
	first := name.Object
	for n := 2; base.Get(name) != nil && base.Get(name).Comment != Temporary; n++ {
		name.Object = fmt.Sprintf("%s_%d", first, n)
	}
	return name
}

// clearLeftovers deals with what an interrupted rebuild left. Before the exchange, the copy has the
// temporary comment and can be dropped. After it, the copy's name holds the old rows, which are kept.
func (p *planner) clearLeftovers(o *schema.Object) {
	if !IsOwn(o) || p.head.Get(o.Name) != nil {
		return
	}
	owner := ddl.Name{Database: o.Name.Database, Object: ownName.ReplaceAllString(o.Name.Object, "")}
	left := *o
	if declared := p.head.Get(owner); declared != nil {
		// A server does not remember ON CLUSTER.
		left.Cluster = declared.Cluster
	}
	switch isCopy := strings.HasSuffix(o.Name.Object, newSuffix); {
	case o.Comment == Temporary, isCopy && o.Kind == ddl.MaterializedView:
		p.add(o, "An interrupted plan left this copy.", dropSQL(&left))
	case isCopy:
		p.add(o, "An interrupted plan left the old rows here.", renameSQL(o.Name, KeptName(p.base, owner), &left))
	}
}

// renameSQL renames a table on the nodes that an object is declared on.
func renameSQL(from, to ddl.Name, o *schema.Object) string {
	return fmt.Sprintf("RENAME TABLE %s TO %s%s", from.SQL(), to.SQL(), o.OnCluster())
}

func (p *planner) rebuild(c diff.Change) {
	old, o := *c.Before, c.After
	old.Name = o.Name
	kept, way := KeptName(p.base, o.Name), p.routeOf(&old, o)
	// The steps that follow one by hand only do its work in the rehearsal.
	manual := true
	switch {
	case o.Stream != nil:
		p.manual(o, "%s holds rows and becomes a %s table, which holds none. "+
			"Rename it to %s, move its rows to where they belong, and create the new table. "+
			"Do not insert them into the new table: that would publish them.", o.Name, o.Engine.Name, kept)
	case way == byHand:
		p.manual(o, "Rebuild %s by hand, with its writers stopped: no statement is sure to copy the rows of all its nodes. "+
			"On every node, create the new table under another name, and with another Keeper path if it is replicated. "+
			"Copy the rows on one replica of each shard, or on each node if the old table is not replicated. "+
			"Wait for the other replicas, then EXCHANGE TABLES on every node.", o.Name)
	case !old.IsSink():
		p.manual(o, "The rows of %s cannot be read back. "+
			"Rename it to %s, create the new table, and fill it from its source.", o.Name, kept)
	default:
		manual = false
	}
	start := len(p.steps)
	if o.IsSink() && old.IsSink() {
		p.copyAndExchange(c, &old, kept, way)
	} else {
		p.setAside(&old, o, kept)
	}
	for i := start; manual && i < len(p.steps); i++ {
		p.steps[i].Origin = step.Simulated
	}
}

func (p *planner) copyAndExchange(c diff.Change, old *schema.Object, kept ddl.Name, way route) {
	o := c.After
	if old.Comment == Temporary {
		p.add(o, "An interrupted plan left this mark, by which the old rows would be taken for a copy.",
			on("ALTER TABLE", o)+" MODIFY COMMENT ''")
	}
	fresh := definition(o)
	fresh.Name.Object += newSuffix
	fresh.Comment, fresh.Fill = Temporary, ""
	if o.Refresh != "" {
		// A first refresh would store rows beside those that are copied.
		fresh.Fill = "EMPTY"
	}
	fresh.Engine = cluster.Of(p.base).FreshEngine(&o.Object, &c.Before.Object)
	if o.Kind == ddl.MaterializedView {
		p.createView(o, fresh)
	} else {
		p.add(o, "No ALTER makes this change, so the rows are copied to a new table."+pathWhy(fresh, o), fresh.SQL())
	}
	p.copyRows(c, fresh, way)
	exchange := fmt.Sprintf("EXCHANGE TABLES %s AND %s%s", o.Name.SQL(), fresh.Name.SQL(), o.OnCluster())
	if old.Kind == ddl.MaterializedView {
		p.saveRows(old, kept)
		p.add(o, "", exchange)
		p.add(o, "The old view would go on storing rows.", "DROP VIEW "+fresh.Name.SQL()+o.OnCluster()+" SYNC")
	} else {
		p.add(o, "", exchange)
		p.add(o, keptWhy(kept, o), renameSQL(fresh.Name, kept, o))
	}
	p.alter(o, "MODIFY COMMENT "+lex.Quote(o.Comment))
}

// pathWhy tells of a Keeper path that is not the declared one.
func pathWhy(fresh *ddl.Object, o *schema.Object) string {
	if !cluster.IsMarked(fresh.Engine) || fresh.Engine.String() == o.Engine.String() {
		return ""
	}
	return " The old table keeps its Keeper path, so this one gets another. " +
		"Put it in the schema afterwards: a node that is added must join this path."
}

// setAside keeps the old rows under another name, where the new object has nowhere to put them.
func (p *planner) setAside(old, o *schema.Object, kept ddl.Name) {
	if old.Kind == ddl.MaterializedView {
		p.saveRows(old, kept)
		p.add(o, "", dropSQL(old))
	} else {
		p.add(o, keptWhy(kept, old), renameSQL(o.Name, kept, old))
	}
	switch {
	case o.Stream != nil:
		if p.startsAtOnce(o) {
			p.add(o, "", definition(o).SQL())
		} else if p.needsStandIn(o) {
			p.add(o, "", p.standIn(o).SQL())
		}
	case o.Kind == ddl.MaterializedView:
		p.createView(o, definition(o))
	default:
		p.add(o, "", definition(o).SQL())
	}
}

// saveRows copies the rows of a view with its own storage to a plain table, since a view cannot be kept without being fed.
func (p *planner) saveRows(view *schema.Object, kept ddl.Name) {
	table := definition(view)
	table.Kind, table.Name, table.Comment = ddl.Table, kept, Temporary
	table.Query, table.Refresh, table.Security, table.Fill = "", "", "", ""
	table.Columns = slices.Clone(view.Columns)
	p.add(view, "The view's rows would go with it, so they are kept in a table.", table.SQL())
	p.add(view, "", fmt.Sprintf("INSERT INTO %s SELECT * FROM %s", kept.SQL(), view.Name.SQL()))
	unmark := fmt.Sprintf("ALTER TABLE %s%s MODIFY COMMENT %s", kept.SQL(), view.OnCluster(), lex.Quote(view.Comment))
	p.add(view, keptWhy(kept, view), unmark)
}

func keptWhy(kept ddl.Name, o *schema.Object) string {
	return fmt.Sprintf("The old rows stay here. Once you have checked the result, run: DROP TABLE %s%s SYNC",
		kept.SQL(), o.OnCluster())
}
