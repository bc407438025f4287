package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/ddl"
	"chgate/internal/diff"
	"chgate/internal/lex"
	"chgate/internal/schema"
	"chgate/internal/step"
)

// Temporary is the comment of a table that a plan makes for its own use, until the plan is done with it.
const Temporary = "chgate:temporary"

const (
	newSuffix  = "_chgate_new"
	keptSuffix = "_chgate_old"
)

var ownName = regexp.MustCompile(`(` + newSuffix + `|` + keptSuffix + `(_\d+)?)$`)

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

// tidy deals with what an interrupted rebuild left. Before the exchange, the copy has the
// temporary comment and is of no worth. After it, that name holds the old rows.
func (p *planner) tidy(o *schema.Object) {
	name, isCopy := strings.CutSuffix(o.Name.Object, newSuffix)
	switch {
	case !IsOwn(o) || p.head.Get(o.Name) != nil:
	case o.Comment == Temporary, isCopy && o.Kind == ddl.MaterializedView:
		p.add(o, "An interrupted plan left this copy.", dropSQL(o))
	case isCopy:
		kept := KeptName(p.base, ddl.Name{Database: o.Name.Database, Object: name})
		p.add(o, "An interrupted plan left the old rows here.", fmt.Sprintf("RENAME TABLE %s TO %s", o.Name.SQL(), kept.SQL()))
	}
}

func (p *planner) rebuild(c diff.Change) {
	old, o := *c.Before, c.After
	old.Name = o.Name
	kept := KeptName(p.base, o.Name)
	manual := true
	switch {
	case o.Stream != nil:
		p.manual(o, "%s holds rows and becomes a %s table, which holds none. Rename it to %s, move its rows to where they belong, and create the new table. "+
			"Do not insert them into the new table: that would publish them.", o.Name, o.Engine.Name, kept)
	case old.Clustered() || o.Clustered():
		p.manual(o, "Rebuild %s by hand, with its writers stopped: create the new table under another name, and with another Keeper path if it is replicated; "+
			"copy the rows on one replica of each shard; wait for the other replicas; then EXCHANGE TABLES on every node.", o.Name)
	case !old.IsSink():
		p.manual(o, "The rows of %s cannot be read back. Rename it to %s, create the new table, and fill it from its source.", o.Name, kept)
	default:
		manual = false
	}
	start := len(p.steps)
	if o.IsSink() && old.IsSink() {
		p.copyAndExchange(c, &old, kept)
	} else {
		p.setAside(&old, o, kept)
	}
	for i := start; manual && i < len(p.steps); i++ {
		p.steps[i].Origin = step.Simulated
	}
}

func (p *planner) copyAndExchange(c diff.Change, old *schema.Object, kept ddl.Name) {
	o := c.After
	if old.Comment == Temporary {
		p.add(o, "An interrupted plan left this mark, by which the old rows would be taken for a copy.", on("ALTER TABLE", o)+" MODIFY COMMENT ''")
	}
	fresh := definition(o)
	fresh.Name.Object += newSuffix
	fresh.Comment, fresh.Fill = Temporary, ""
	if o.Kind == ddl.MaterializedView {
		p.createView(o, fresh)
	} else {
		p.add(o, "No ALTER makes this change, so the rows are copied to a new table.", fresh.SQL())
	}
	var to, from []string
	var settings ddl.Settings
	for _, column := range o.Columns {
		if former, ok := c.Former(column.Name); ok && column.Stored() && former.DefaultKind != "EPHEMERAL" {
			to, from = append(to, lex.Ident(column.Name)), append(from, lex.Ident(former.Name))
			if column.DefaultKind == "MATERIALIZED" {
				// Worked out again, a value such as now() would be lost.
				settings = settings.With("insert_allow_materialized_columns", "1")
			}
		}
	}
	if len(to) > 0 {
		p.add(o, "Stop any other writer first: what it inserts from here on stays in the old table.",
			copyRows(fresh, to, o.Name, from, settings))
	}
	exchange := fmt.Sprintf("EXCHANGE TABLES %s AND %s", o.Name.SQL(), fresh.Name.SQL())
	if old.Kind == ddl.MaterializedView {
		p.saveRows(old, kept)
		p.add(o, "", exchange)
		p.add(o, "The old view would go on storing rows.", "DROP VIEW "+fresh.Name.SQL()+" SYNC")
	} else {
		p.add(o, "", exchange)
		p.add(o, keptWhy(kept), fmt.Sprintf("RENAME TABLE %s TO %s", fresh.Name.SQL(), kept.SQL()))
	}
	p.alter(o, "MODIFY COMMENT "+lex.Quote(o.Comment))
}

func copyRows(target *ddl.Object, to []string, source ddl.Name, from []string, settings ddl.Settings) string {
	if target.PartitionBy != "" {
		// One block of the old table may span more of the new partitions than an insert is allowed.
		settings = settings.With("max_partitions_per_insert_block", "0")
	}
	sql := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", target.Name.SQL(), strings.Join(to, ", "), strings.Join(from, ", "), source.SQL())
	if len(settings) > 0 {
		sql += " SETTINGS " + settings.String()
	}
	return sql
}

// setAside keeps the old rows under another name, where the new object has nowhere to put them.
func (p *planner) setAside(old, o *schema.Object, kept ddl.Name) {
	if old.Kind == ddl.MaterializedView {
		p.saveRows(old, kept)
		p.add(o, "", dropSQL(old))
	} else {
		p.add(o, keptWhy(kept), fmt.Sprintf("RENAME TABLE %s TO %s%s", o.Name.SQL(), kept.SQL(), old.OnCluster()))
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
	p.add(view, keptWhy(kept), fmt.Sprintf("ALTER TABLE %s MODIFY COMMENT %s", kept.SQL(), lex.Quote(view.Comment)))
}

func keptWhy(kept ddl.Name) string {
	return fmt.Sprintf("The old rows stay here. Once you have checked the result, run: DROP TABLE %s SYNC", kept.SQL())
}
