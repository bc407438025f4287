package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// What a server uses for an engine that lists no Keeper arguments, unless it is configured otherwise.
const (
	stockPath    = "/clickhouse/tables/{uuid}/{shard}"
	stockReplica = "{replica}"
)

// maxMacroDepth is how deep the server follows macros that hold macros.
const maxMacroDepth = 10

var macroUse = regexp.MustCompile(`\{([^{}]+)\}`)

// registration is a replica's place in Keeper: the table's path and the replica's name, as declared.
// No two tables can have one registration. {database} and {table} are filled in.
type registration struct {
	path, replica string
	// znode is the path on the node that the server's configuration describes.
	znode string
}

// registrationOf is where a CREATE registers its table. It is empty if the table is not in Keeper, or if an expression gives the path.
func (c *Catalog) registrationOf(o *ddl.Object, s ddl.Statement) registration {
	if !o.IsMergeTree() || !o.Engine.Replicated() || o.Engine.Shared() {
		return registration{}
	}
	keeper, listed := o.Engine.Keeper()
	if !listed {
		keeper.Path = lex.Quote(c.defaultPath())
		keeper.Replica = lex.Quote(cmp.Or(c.server.DefaultReplicaName, stockReplica))
	}
	if !isString(keeper.Path) || !isString(keeper.Replica) {
		return registration{}
	}
	name := o.Name
	if s.OrReplace {
		// The server builds the table under a random name, which is as good as a UUID.
		name.Object = randomName
	}
	return c.registrationAt(ddl.Literal(withName(keeper.Path, name)), ddl.Literal(withName(keeper.Replica, name)), name)
}

func (c *Catalog) defaultPath() string { return cmp.Or(c.server.DefaultReplicaPath, stockPath) }

// randomName stands in a path for the name under which CREATE OR REPLACE builds a table.
const randomName = "{temporary name}"

// withName fills {database} and {table} into an SQL string.
func withName(sql string, name ddl.Name) string {
	if !isString(sql) {
		return sql
	}
	return lex.Quote(strings.NewReplacer("{database}", name.Database, "{table}", name.Object).Replace(ddl.Literal(sql)))
}

// expand fills in the macros of the server's configuration. The others stay, and stand for themselves.
func (c *Catalog) expand(text string, name ddl.Name) string {
	pairs := []string{"{database}", name.Database, "{table}", name.Object}
	for _, macro := range c.server.Macros {
		pairs = append(pairs, "{"+macro.Key+"}", macro.Value)
	}
	replacer := strings.NewReplacer(pairs...)
	for i := 0; i < maxMacroDepth && strings.Contains(text, "{"); i++ {
		text = replacer.Replace(text)
	}
	return text
}

func (c *Catalog) registrationAt(path, replica string, name ddl.Name) registration {
	return registration{path: path, replica: replica, znode: "/" + strings.Trim(c.expand(path, name), "/")}
}

// holders are the tables that have a registration's path, those that linger included.
func (c *Catalog) holders(wanted registration) []*entry {
	if strings.Contains(wanted.znode, "{uuid}") || strings.Contains(wanted.znode, randomName) {
		return nil
	}
	holders := slices.AppendSeq(slices.Clone(c.lingering), maps.Values(c.entries))
	holders = slices.DeleteFunc(holders, func(e *entry) bool { return e.registration.znode != wanted.znode })
	slices.SortStableFunc(holders, func(a, b *entry) int { return a.Name.Compare(b.Name) })
	return holders
}

// freePath is a path like a new table's own that no table holds. It names the table where it can.
func (c *Catalog) freePath(created *entry, holder ddl.Name) string {
	stem := strings.TrimRight(created.registration.path, "/")
	if at := strings.LastIndex(stem, "/"+holder.Object); at >= 0 {
		stem = stem[:at+1] + created.Name.Object + stem[at+1+len(holder.Object):]
	}
	path := stem
	for n := 2; len(c.holders(c.registrationAt(path, created.registration.replica, created.Name))) > 0; n++ {
		path = fmt.Sprintf("%s_v%d", stem, n)
	}
	return path
}

// macrosIn are the names of the macros that a text uses.
func macrosIn(text string) []string {
	var names []string
	for _, use := range macroUse.FindAllStringSubmatch(text, -1) {
		names = append(names, use[1])
	}
	return names
}

// variesByNode reports whether a text uses a macro that may have another value on another node.
func variesByNode(text string) bool {
	sameEverywhere := []string{"database", "table", "uuid", "cluster", "installation", strings.Trim(randomName, "{}")}
	return slices.ContainsFunc(macrosIn(text), func(name string) bool { return !slices.Contains(sameEverywhere, name) })
}

// SpansShards reports whether a table has the same rows on every node of every shard. A Shared table
// does, and so does a replicated one whose path is the same on all shards.
func SpansShards(engine ddl.Engine) bool {
	keeper, listed := engine.Keeper()
	if !listed || engine.Shared() {
		return engine.Shared()
	}
	namesShard := func(text string) bool {
		return slices.ContainsFunc(macrosIn(text), func(name string) bool { return strings.Contains(name, "shard") })
	}
	return !variesByNode(keeper.Path) || namesShard(keeper.Replica) && !namesShard(keeper.Path)
}
