package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// definition is one object as the server shows it.
type definition struct {
	ddl.Object
	shown    string
	detached bool
	// uuid follows a table through RENAME and EXCHANGE.
	uuid string
	// uses is filled in by catalog.usedBy.
	uses []ddl.Name
}

// isOwn reports whether a plan made the object, for a while or to keep old rows.
func (d *definition) isOwn() bool { return plan.IsOwn(&schema.Object{Object: d.Object}) }

// catalog is all that a server shows of its schema.
type catalog struct {
	objects map[ddl.Name]*definition
	// locks, late and hashes are apply's own bookkeeping, and no part of the schema. Hashes are by database.
	locks  []ddl.Name
	late   []lateRows
	hashes map[string]*hashRecord
	// seesCollections says that a named collection which is not listed does not exist.
	seesCollections bool
	// granularity is the index_granularity that the server writes into a table that gives none.
	granularity string
}

func (c *catalog) sorted() []*definition {
	return slices.SortedFunc(maps.Values(c.objects), func(a, b *definition) int { return a.Name.Compare(b.Name) })
}

// withUUID finds a table under whatever name it has by now, or is nil.
func (c *catalog) withUUID(uuid string) *definition {
	for _, d := range c.objects {
		if d.uuid == uuid {
			return d
		}
	}
	return nil
}

// withoutDefaultGranularity leaves out the setting that the server adds to every MergeTree table.
func (c *catalog) withoutDefaultGranularity(settings ddl.Settings) ddl.Settings {
	return settings.Without(func(name string) bool {
		return name == "index_granularity" && settings.Get(name) == c.granularity
	})
}

// isInReplicatedDatabase reports whether the server itself repeats statements on this name on the other nodes.
func (c *catalog) isInReplicatedDatabase(name ddl.Name) bool {
	database := c.objects[ddl.Name{Database: name.Database}]
	return database != nil && database.Engine.Replicated()
}

// clusterIn is the cluster for a statement on a database's table. A Replicated database refuses ON CLUSTER.
func (c *catalog) clusterIn(database, cluster string) string {
	if c.isInReplicatedDatabase(ddl.Name{Database: database}) {
		return ""
	}
	return cluster
}

// onCluster is a table's name as a statement writes it, with ON CLUSTER if there is a cluster.
func onCluster(name ddl.Name, cluster string) string {
	o := ddl.Object{Cluster: cluster}
	return name.SQL() + o.OnCluster()
}

// upstream lists these objects, and all that passes rows to them: views, their sources, and the tables that stand in front.
func (c *catalog) upstream(names ...ddl.Name) []ddl.Name {
	feeds := map[ddl.Name][]ddl.Name{}
	for _, d := range c.sorted() {
		feeds[d.Name] = append(feeds[d.Name], d.Trigger())
		feeds[d.Target] = append(feeds[d.Target], d.Name)
		feeds[d.Behind()] = append(feeds[d.Behind()], d.Name)
	}
	var found []ddl.Name
	for pending := slices.Clone(names); len(pending) > 0; pending = pending[1:] {
		if name := pending[0]; c.objects[name] != nil && !slices.Contains(found, name) {
			found, pending = append(found, name), append(pending, feeds[name]...)
		}
	}
	return found
}

func (c *catalog) add(sql string, detached bool) {
	if o := ddl.Parse(sql, "").Object; o != nil {
		c.objects[o.Name] = &definition{Object: *o, shown: sql, detached: detached}
	}
}

// ownEngines are those of the databases that hold tables of their own.
var ownEngines = []string{"Atomic", "Ordinary", "Replicated", "Shared", "Memory", "Lazy"}

// Listing the tables of any other database would make the server ask the system that it mirrors.
var ownDatabases = "database IN (SELECT name FROM system.databases WHERE " + userDatabases +
	" AND engine IN " + quotedList(ownEngines) + ")"

const (
	userDatabases = "name NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA')"
	// A view's storage is part of the view.
	innerTable = `'^\\.(tmp\\.)?inner'`
)

// catalog reads the schema, and changes nothing.
func (s *Server) catalog(ctx context.Context) (*catalog, error) {
	c := &catalog{objects: map[ddl.Name]*definition{}, hashes: map[string]*hashRecord{}}
	for _, read := range []func(context.Context, *catalog) error{s.readDatabases, s.readTables, s.readDetached, s.readGlobals} {
		if err := read(ctx, c); err != nil {
			return nil, s.failure("read the server's schema", err)
		}
	}
	return c, nil
}

func (s *Server) readDatabases(ctx context.Context, c *catalog) error {
	rows, err := queryRows[[]string](ctx, s, "SELECT [name, engine_full, comment] FROM system.databases WHERE "+userDatabases)
	for _, row := range rows {
		sql := "CREATE DATABASE IF NOT EXISTS " + lex.Ident(row[0])
		if row[1] != "" {
			sql += " ENGINE = " + row[1]
		}
		if row[2] != "" {
			sql += " COMMENT " + lex.Quote(row[2])
		}
		c.add(sql, false)
	}
	return err
}

func (s *Server) readTables(ctx context.Context, c *catalog) error {
	rows, err := queryRows[[]string](ctx, s, "SELECT [database, name, create_table_query, toString(uuid), "+
		"toString(match(name, "+innerTable+")), comment] FROM system.tables WHERE "+ownDatabases)
	var stored []ddl.Stored
	for _, row := range rows {
		name := ddl.Name{Database: row[0], Object: row[1]}
		sql, uuid, isInner, comment := row[2], row[3], row[4] == "1", row[5]
		stored = append(stored, ddl.Stored{UUID: uuid, SQL: sql})
		switch late, isLate := parseLateRows(name, comment); {
		case isInner:
		case isLate:
			c.late = append(c.late, late)
		case strings.HasPrefix(name.Object, lockPrefix):
			c.locks = append(c.locks, name)
		case name.Object == hashesTable:
			c.hashes[name.Database] = parseHashRecord(comment)
		default:
			if c.add(sql, false); c.objects[name] == nil {
				return fmt.Errorf("the server lists %s, and shows no definition of it that chgate can read", name)
			}
			c.objects[name].uuid = uuid
		}
	}
	// A view may have lost the indexes of its storage from its own definition.
	for _, whole := range ddl.ParseStored(stored) {
		if d := c.objects[whole.Name]; d != nil && whole.SQL() != d.SQL() {
			c.add(whole.SQL(), false)
			c.objects[whole.Name].uuid = d.uuid
		}
	}
	return err
}

// readDetached finds the queue that an interrupted plan has paused. Such a table is in no other list.
func (s *Server) readDetached(ctx context.Context, c *catalog) error {
	listed, err := s.strings(ctx, "SELECT name FROM system.tables WHERE database = 'system' AND name = 'detached_tables'")
	if err != nil || len(listed) == 0 {
		return err
	}
	rows, err := queryRows[[]string](ctx, s,
		"SELECT [database, table] FROM system.detached_tables WHERE "+ownDatabases+" AND NOT match(table, "+innerTable+")")
	if err != nil {
		return err
	}
	for _, row := range rows {
		name := ddl.Name{Database: row[0], Object: row[1]}
		if c.objects[name] != nil {
			continue
		}
		shown, err := s.strings(ctx, "SHOW CREATE TABLE "+name.SQL())
		if err != nil {
			return fmt.Errorf("the detached table %s: %w", name, err)
		}
		c.add(strings.Join(shown, ""), true)
	}
	return nil
}

func (s *Server) readGlobals(ctx context.Context, c *catalog) error {
	functions, err := s.strings(ctx, "SELECT create_query FROM system.functions WHERE origin = 'SQLUserDefined'")
	if err != nil {
		return err
	}
	for _, sql := range functions {
		c.add(sql, false)
	}
	c.granularity, err = s.text(ctx, "SELECT value FROM system.merge_tree_settings WHERE name = 'index_granularity'")
	if err != nil {
		return err
	}
	// Each row is a name, and then keys and values in turn.
	collections, err := queryRows[[]string](ctx, s, "SELECT arrayConcat([name], arrayFlatten(arrayMap((k, v) -> [k, v], "+
		"mapKeys(collection), mapValues(collection)))) FROM system.named_collections")
	if isRefusal(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, row := range collections {
		o := ddl.Object{Kind: ddl.NamedCollection, Name: ddl.Name{Object: row[0]}}
		for pair := range slices.Chunk(row[1:], 2) {
			o.Settings = o.Settings.With(pair[0], lex.Quote(pair[1]))
		}
		c.add(o.SQL(), false)
	}
	granted, err := queryRows[uint8](ctx, s, "CHECK GRANT SHOW NAMED COLLECTIONS ON *")
	c.seesCollections = slices.Equal(granted, []uint8{1})
	if isRefusal(err) {
		return nil
	}
	return err
}
