package ddl

import (
	"strings"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/lex"
)

// The prefixes that make a MergeTree engine keep one set of rows on several nodes.
// Alone, each is also the name of a database engine.
const (
	replicatedPrefix = "Replicated"
	sharedPrefix     = "Shared"
)

// Replicated reports whether the engine keeps several nodes alike: a table's rows, or a
// database's definitions. That holds for the Replicated engines and for the Shared ones.
func (e Engine) Replicated() bool { return strings.HasPrefix(e.Name, replicatedPrefix) || e.Shared() }

// Shared reports whether the engine is one of ClickHouse Cloud's, where every node has every table and all its rows.
func (e Engine) Shared() bool { return strings.HasPrefix(e.Name, sharedPrefix) }

// Family is the engine's name without replication, which says how it merges:
// ReplacingMergeTree for ReplicatedReplacingMergeTree. A database's engine keeps its name.
func (e Engine) Family() string {
	if !strings.HasSuffix(e.Name, "MergeTree") {
		return e.Name
	}
	return strings.TrimPrefix(strings.TrimPrefix(e.Name, replicatedPrefix), sharedPrefix)
}

// KeeperArgs say where a replicated table is registered. Both are SQL text, with macros unexpanded.
type KeeperArgs struct{ Path, Replica string }

// Keeper is the path and replica name that a replicated table's engine lists. Where it lists none, the server's defaults hold.
func (e Engine) Keeper() (KeeperArgs, bool) {
	if e.Family() == e.Name || len(e.Args) < 2 {
		return KeeperArgs{}, false
	}
	// An engine's own arguments are columns. Either of these two may be an expression that gives a string.
	isString := func(arg string) bool { return lex.Code(arg).At(0).Kind == lex.String }
	if !isString(e.Args[0]) && !isString(e.Args[1]) {
		return KeeperArgs{}, false
	}
	return KeeperArgs{Path: e.Args[0], Replica: e.Args[1]}, true
}

// OwnArgs are the arguments after the Keeper path and replica name, such as a version or a sign column.
func (e Engine) OwnArgs() []string {
	if _, listed := e.Keeper(); listed {
		return e.Args[2:]
	}
	return e.Args
}

// HasSign reports whether the engine cancels rows by others, as both Collapsing engines do.
func (e Engine) HasSign() bool { return strings.HasSuffix(e.Name, "CollapsingMergeTree") }

// Sums reports whether merges add up the values of a column that is in no key.
func (e Engine) Sums(column string, t *chtype.Type) bool {
	if function := strings.TrimSuffix(t.Function.Name, "If"); function != "" {
		return function == "sum" || function == "count" || function == "sumWithOverflow"
	}
	listed := e.OwnArgs()
	return e.Family() == "SummingMergeTree" && t.IsNumber() && (len(listed) == 0 || Mentions(listed[0], column))
}

// WithKeeper is the engine registered at another place.
func (e Engine) WithKeeper(keeper KeeperArgs) Engine {
	return Engine{Name: e.Name, Args: append([]string{keeper.Path, keeper.Replica}, e.OwnArgs()...)}
}

// Distributed is what the arguments of a Distributed engine say.
type Distributed struct {
	// Cluster is the cluster's name without quotes, with macros unexpanded.
	Cluster string
	// Local is the table on each shard.
	Local Name
	// ShardingKey and Policy are SQL text, or empty.
	ShardingKey, Policy string
}

// Distributed reads the engine of a Distributed table. It reports false for any other object.
func (o *Object) Distributed() (Distributed, bool) {
	if o.Engine.Name != "Distributed" || len(o.Engine.Args) < 3 {
		return Distributed{}, false
	}
	var args [5]string
	copy(args[:], o.Engine.Args)
	return Distributed{Cluster: Literal(args[0]), Local: o.Behind(), ShardingKey: args[3], Policy: args[4]}, true
}

// Engine is the engine with these arguments.
func (d Distributed) Engine() Engine {
	args := []string{lex.Quote(d.Cluster), lex.Quote(d.Local.Database), lex.Quote(d.Local.Object)}
	for _, optional := range []string{d.ShardingKey, d.Policy} {
		if optional != "" {
			args = append(args, optional)
		}
	}
	return Engine{Name: "Distributed", Args: args}
}
