package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/model/plan"
	"chgate/internal/model/schema"
	"chgate/internal/project/migration"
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
}

// isOwn reports whether a plan made the object, for a while or to keep old rows.
func (d *definition) isOwn() bool { return plan.IsOwn(&schema.Object{Object: d.Object}) }

func (d *definition) isLedger() bool { return migration.IsLedger(d.Name.Object) }

// catalog is all that a server shows of its schema.
type catalog struct {
	objects map[ddl.Name]*definition
	// locks and copies are apply's own bookkeeping, and no part of the schema.
	locks  []ddl.Name
	copies []copyRecord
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
var ownDatabases = "database IN (SELECT name FROM system.databases WHERE " + userDatabases + " AND engine IN " + quotedList(ownEngines) + ")"

const (
	userDatabases = "name NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA')"
	// A view's storage is part of the view.
	innerTable = `'^\\.(tmp\\.)?inner'`
)

// catalog reads the schema, and changes nothing.
func (s *Server) catalog(ctx context.Context) (*catalog, error) {
	c := &catalog{objects: map[ddl.Name]*definition{}}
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
	rows, err := queryRows[[]string](ctx, s,
		"SELECT [database, name, create_table_query, toString(uuid), toString(match(name, "+innerTable+")), comment] FROM system.tables WHERE "+ownDatabases)
	var stored []ddl.Stored
	for _, row := range rows {
		if stored = append(stored, ddl.Stored{UUID: row[3], SQL: row[2]}); row[4] == "1" {
			continue
		}
		name := ddl.Name{Database: row[0], Object: row[1]}
		if record, ok := parseCopyRecord(name, row[5]); ok {
			c.copies = append(c.copies, record)
		} else if strings.HasPrefix(name.Object, lockPrefix) {
			c.locks = append(c.locks, name)
		} else if c.add(row[2], false); c.objects[name] == nil {
			return fmt.Errorf("the server lists %s, and shows no definition of it that chgate can read", name)
		} else {
			c.objects[name].uuid = row[3]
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
	if c.granularity, err = s.text(ctx, "SELECT value FROM system.merge_tree_settings WHERE name = 'index_granularity'"); err != nil {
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
