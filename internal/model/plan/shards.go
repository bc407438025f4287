package plan

import (
	"cmp"
	"fmt"
	"slices"

	"chgate/internal/model/cluster"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// route is how a copy's rows get from one table to the other.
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

// reader is the name by which the copy reads a source. By shard, that is a Distributed table of the plan's own, since
// a declared one may lack columns.
func (t *transfer) reader(source *schema.Object) ddl.Name {
	if t.way != byShard {
		return source.Name
	}
	name := t.table.Name
	if i := slices.Index(schema.Names(t.sources()), source.Name); i > 0 {
		name.Object += fmt.Sprint("_", i+1)
	}
	return withSuffix(name, fromSuffix)
}

// writer is the name by which the copy writes to its table.
func (t *transfer) writer() ddl.Name {
	if t.way != byShard {
		return t.into
	}
	return withSuffix(t.table.Name, toSuffix)
}

// gatherRows lets the copy reach the rows of every node.
func (p *planner) gatherRows(t *transfer) {
	for _, source := range t.sources() {
		for _, front := range cluster.Fronts(p.base, source.Name) {
			if t.way == byShard && !t.marked && p.head.Get(front.Name) != nil {
				p.add(t.table, "Rows that are still on their way to a shard must arrive before the copy.",
					"SYSTEM FLUSH DISTRIBUTED"+front.OnCluster()+" "+front.Name.SQL())
			}
		}
		if t.way != byHand && source.Engine.Replicated() {
			p.syncReplicas(t.table, source.Name, "A replica that is behind would copy too few rows.")
		}
	}
	if t.way != byShard {
		return
	}
	why := "An INSERT runs on one node, so the copy reaches every shard through Distributed tables."
	for _, front := range p.fronts(t) {
		if front.Behind().Database == t.database() {
			front.Engine.Args[1] = "currentDatabase()"
		}
		p.addIn(t.database(), t.table, why, front.ReplaceSQL())
		why = ""
	}
}

func (p *planner) syncReplicas(o *schema.Object, name ddl.Name, why string) {
	p.add(o, why, "SYSTEM SYNC REPLICA"+o.OnCluster()+" "+name.SQL())
}

// spreadRows waits until each replica has what was copied.
func (p *planner) spreadRows(t *transfer) {
	if len(t.copies) > 0 && t.way != byHand && t.table.Engine.Replicated() && t.table.Cluster != "" {
		p.syncReplicas(t.table, t.into, "Each replica gets all the rows before it serves them.")
	}
}

func (p *planner) dropFronts(t *transfer) {
	if t.way == byShard && len(t.copies) > 0 {
		for _, front := range slices.Backward(p.fronts(t)) {
			p.add(t.table, "", dropIfExists(front))
		}
	}
}

// fronts are the Distributed tables that a copy by shard goes through: one for each source, and then the table's.
func (p *planner) fronts(t *transfer) []*ddl.Object {
	declared := frontOf(p.head, t.table.Name)
	engine := ddl.Distributed{Cluster: cmp.Or(declared.Cluster, ddl.Literal(t.table.Cluster))}
	var fronts []*ddl.Object
	add := func(name ddl.Name, columns []ddl.Column) {
		fronts = append(fronts, &ddl.Object{
			Kind: ddl.Table, Name: name, Cluster: t.table.Cluster, Columns: columns,
			Engine: engine.Engine(), Comment: Temporary,
		})
	}
	for _, source := range t.sources() {
		engine.Local = source.Name
		add(t.reader(source), t.readerColumns(source))
	}
	var written []ddl.Column
	engine.Local, engine.ShardingKey = t.into, cmp.Or(declared.ShardingKey, "rand()")
	for _, column := range t.table.Columns {
		isFilled := slices.ContainsFunc(t.copies, func(c rowCopy) bool { return slices.Contains(t.filled(c), column.Name) })
		if isFilled {
			written = append(written, ddl.Column{Name: column.Name, Type: column.Type})
		} else if ddl.Mentions(declared.ShardingKey, column.Name) {
			// The copied columns are not enough to work the declared key out.
			engine.ShardingKey = "rand()"
		}
	}
	if t.keepsMark {
		written = append(written, ddl.Column{Name: Marker, Type: markerType})
	} else if t.marked && t.isRebuild() {
		written = append(written, hiddenColumn(Marker, markerType))
	}
	add(t.writer(), written)
	return fronts
}

// readerColumns are a source's columns, of which a * picks the same as it does in the source.
func (t *transfer) readerColumns(source *schema.Object) []ddl.Column {
	var columns []ddl.Column
	for _, column := range source.Columns {
		switch {
		case column.Name == Marker, column.DefaultKind == "EPHEMERAL":
		case slices.Contains(positionalColumns(source), column.Name):
			columns = append(columns, ddl.Column{Name: column.Name, Type: column.Type})
		default:
			columns = append(columns, hiddenColumn(column.Name, column.Type))
		}
	}
	if t.marked {
		columns = append(columns, hiddenColumn(Marker, markerType))
	}
	return columns
}

// hiddenColumn is one that a query can name, and that SELECT * and inserts leave out.
func hiddenColumn(name, typeName string) ddl.Column {
	value := "defaultValueOfTypeName(" + lex.Quote(typeName) + ")"
	if name == Marker {
		value = "'old'"
	}
	return ddl.Column{Name: name, Type: typeName, DefaultKind: "MATERIALIZED", Default: value}
}

// shardSettings say whether each shard copies its own rows, or the sharding key gives each row its shard.
func (p *planner) shardSettings(t *transfer, c rowCopy) ddl.Settings {
	// The rows of a view stay on the shard of their source, unless it writes to a Distributed table.
	keepsShard := !slices.ContainsFunc(cluster.Fronts(p.head, t.table.Name), func(front *schema.Object) bool {
		return len(p.head.Prev(front.Name)) > 0
	})
	if t.isRebuild() {
		keepsShard = frontOf(p.head, t.table.Name).ShardingKey == frontOf(p.base, c.source.Name).ShardingKey
	}
	// A shard that copies its own rows does so on one replica, and takes no MATERIALIZED column.
	parallel := "0"
	if keepsShard && t.table.Engine.Replicated() && !t.fillsMaterialized(c) {
		parallel = "2"
	}
	return ddl.Settings{}.With("parallel_distributed_insert_select", parallel).With("distributed_foreground_insert", "1")
}

// awaitReplicas makes an ALTER wait for every replica where the table's next ALTER could overtake it.
func (p *planner) awaitReplicas() {
	for _, race := range cluster.Of(p.base).Races(p.steps) {
		first := &p.steps[race.First]
		first.Source.SQL += " SETTINGS alter_sync = 2"
		*first = step.Planned(first.Object, first.Why, first.Source)
	}
}
