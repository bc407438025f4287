package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/cluster"
	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// route is how a rebuild's rows get from the old table to the new one.
type route int

const (
	// direct is one INSERT. It does for one node, and for nodes that all have the same rows.
	direct route = iota
	// byShard is one INSERT between two Distributed tables, which reaches every shard.
	byShard
	// byHand is for nodes that no statement of the plan can be sure to reach.
	byHand
)

func (p *planner) routeOf(old, o *schema.Object) route {
	inReplicatedDatabase := p.catalog.InReplicatedDatabase(o.Name)
	if !old.Clustered() && !o.Clustered() && !inReplicatedDatabase {
		return direct
	}
	reachesAll := inReplicatedDatabase || o.Cluster != "" && ddl.Literal(o.Cluster) == ddl.Literal(old.Cluster)
	bothReplicated := old.Engine.Replicated() && o.Engine.Replicated()
	oldSpans, newSpans := cluster.SpansShards(old.Engine), cluster.SpansShards(o.Engine)
	bothReadableTables := old.Kind == ddl.Table && o.Kind == ddl.Table && old.IsSink() && o.IsSink()
	switch {
	case !reachesAll || !bothReadableTables:
		return byHand
	case p.catalog.IsCloud(), oldSpans && newSpans:
		return direct
	case oldSpans || newSpans:
		return byHand
	case frontOf(p.head, o.Name).Cluster != "", bothReplicated && o.Cluster != "":
		return byShard
	case bothReplicated:
		return direct
	}
	// Each node has rows of its own, and nothing says which nodes are shards.
	return byHand
}

// frontOf is a Distributed table that stands before a table, one with a sharding key if there is any.
func frontOf(side *schema.Schema, local ddl.Name) ddl.Distributed {
	var chosen ddl.Distributed
	for _, o := range cluster.Fronts(side, local) {
		if chosen.ShardingKey == "" {
			chosen, _ = o.Distributed()
		}
	}
	return chosen
}

// rowCopy is an INSERT … SELECT of the columns that both tables have.
type rowCopy struct {
	source, target ddl.Name
	from, to       []ddl.Column
	// final reads the source as its merges will leave it.
	final    bool
	settings ddl.Settings
}

func newRowCopy(c diff.Change, fresh *ddl.Object) rowCopy {
	rows := rowCopy{source: c.After.Name, target: fresh.Name}
	for _, column := range c.After.Columns {
		if former, ok := c.Former(column.Name); ok && column.Stored() && former.DefaultKind != "EPHEMERAL" {
			rows.from, rows.to = append(rows.from, former), append(rows.to, column)
		}
	}
	if rows.hasMaterialized() {
		// Worked out again, a value such as now() would be lost.
		rows.settings = rows.settings.With("insert_allow_materialized_columns", "1")
	}
	// Which row of a key is the latest can depend on the order of the old parts, and another engine would keep them all.
	family := c.Before.Engine.Family()
	stopsCollapsing := c.Before.Engine.HasSign() && family != fresh.Engine.Family()
	rows.final = family == "ReplacingMergeTree" || stopsCollapsing
	if rows.final && c.Before.PartitionBy != "" {
		// Merges stay within a partition, and FINAL does not unless it is told to.
		rows.settings = rows.settings.With("do_not_merge_across_partitions_select_final", "1")
	}
	if fresh.PartitionBy != "" {
		// One block of the old table may span more of the new partitions than an insert is allowed.
		rows.settings = rows.settings.With("max_partitions_per_insert_block", "0")
	}
	return rows
}

func (r rowCopy) hasMaterialized() bool {
	return slices.ContainsFunc(r.to, func(c ddl.Column) bool { return c.DefaultKind == "MATERIALIZED" })
}

func (r rowCopy) sql() string {
	names := func(columns []ddl.Column) string {
		var list []string
		for _, column := range columns {
			list = append(list, lex.Ident(column.Name))
		}
		return strings.Join(list, ", ")
	}
	sql := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", r.target.SQL(), names(r.to), names(r.from), r.source.SQL())
	if r.final {
		sql += " FINAL"
	}
	if len(r.settings) > 0 {
		sql += " SETTINGS " + r.settings.String()
	}
	return sql
}

// copyRows fills a rebuild's new table on every node that the route reaches.
func (p *planner) copyRows(c diff.Change, fresh *ddl.Object, way route) {
	o, rows := c.After, newRowCopy(c, fresh)
	if len(rows.to) == 0 {
		return
	}
	for _, front := range cluster.Fronts(p.base, c.Before.Name) {
		if way == byShard && p.head.Get(front.Name) != nil {
			p.add(o, "Rows that are still on their way to a shard must arrive before the copy.",
				"SYSTEM FLUSH DISTRIBUTED"+front.OnCluster()+" "+front.Name.SQL())
		}
	}
	if way != byHand && c.Before.Engine.Replicated() {
		p.add(o, "A replica that is behind would copy too few rows.", "SYSTEM SYNC REPLICA"+o.OnCluster()+" "+o.Name.SQL())
	}
	if way == byShard {
		p.copyByShard(c, rows)
	} else {
		p.add(o, "What any other writer inserts from here on stays in the old table.", rows.sql())
	}
	if way != byHand && o.Engine.Replicated() && o.Cluster != "" {
		p.add(o, "Each replica gets all the rows before it serves them.", "SYSTEM SYNC REPLICA"+o.OnCluster()+" "+fresh.Name.SQL())
	}
}

// copyByShard copies through two Distributed tables of the plan's own, since a declared one may lack columns.
func (p *planner) copyByShard(c diff.Change, rows rowCopy) {
	o, front := c.After, frontOf(p.head, c.After.Name)
	shards := cmp.Or(front.Cluster, ddl.Literal(o.Cluster))
	reader := temporaryFront(o, fromSuffix, rows.from, ddl.Distributed{Cluster: shards, Local: rows.source})
	key := keyForCopy(front, o, rows)
	writer := temporaryFront(o, toSuffix, rows.to, ddl.Distributed{Cluster: shards, Local: rows.target, ShardingKey: key})
	p.add(o, "An INSERT runs on one node, so the copy reads every shard through this table.", reader.SQL())
	p.add(o, "", writer.SQL())

	// A shard that copies its own rows does so on one replica, and takes no MATERIALIZED column.
	sameKey := front.ShardingKey == frontOf(p.base, c.Before.Name).ShardingKey
	staysOnShard := sameKey && o.Engine.Replicated() && !rows.hasMaterialized()
	parallel, why := "0", "The sharding key gives each row its shard."
	if staysOnShard {
		parallel, why = "2", "Each shard copies its own rows."
	}
	rows.source, rows.target = reader.Name, writer.Name
	rows.settings = rows.settings.With("parallel_distributed_insert_select", parallel).With("distributed_foreground_insert", "1")
	p.add(o, why+" What any other writer inserts from here on stays in the old table.", rows.sql())
	for _, table := range []*ddl.Object{writer, reader} {
		p.add(o, "", dropSQL(&schema.Object{Object: *table}))
	}
}

func temporaryFront(o *schema.Object, suffix string, columns []ddl.Column, front ddl.Distributed) *ddl.Object {
	table := &ddl.Object{Kind: ddl.Table, Name: o.Name, Cluster: o.Cluster, Engine: front.Engine(), Comment: Temporary}
	table.Name.Object += suffix
	for _, column := range columns {
		table.Columns = append(table.Columns, ddl.Column{Name: column.Name, Type: column.Type})
	}
	return table
}

// keyForCopy is the declared sharding key, if the copied columns are enough to work it out.
func keyForCopy(front ddl.Distributed, o *schema.Object, rows rowCopy) string {
	for _, column := range o.Columns {
		if ddl.Mentions(front.ShardingKey, column.Name) && !slices.Contains(rows.to, column) {
			return "rand()"
		}
	}
	return cmp.Or(front.ShardingKey, "rand()")
}

// awaitReplicas makes an ALTER wait for every replica where the table's next ALTER could overtake it.
func (p *planner) awaitReplicas() {
	for _, race := range cluster.Of(p.base).Races(p.steps) {
		first := &p.steps[race.First]
		first.Source.SQL += " SETTINGS alter_sync = 2"
		*first = step.Planned(first.Object, first.Why, first.Source)
	}
}
