package oracle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/sandbox"
)

const version = "26.3"

// An engine is a ClickHouse with stock settings: it merges, applies TTLs and mutates in the background.
type engine struct {
	t     *testing.T
	box   *sandbox.Sandbox
	start time.Time
}

func startEngine(t *testing.T) *engine {
	box, err := sandbox.Start(t.Context(), sandbox.Options{Kind: sandbox.Embedded, Version: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { box.Close() })
	return &engine{t: t, box: box, start: time.Now()}
}

// refusal returns the server's reason for refusing a statement.
// Any other error ends the test, since it shows nothing of the change.
func (e *engine) refusal(err error) error {
	e.t.Helper()
	if err == nil {
		return nil
	}
	refused, ok := errors.AsType[*clickhouse.Exception](err)
	if !ok {
		e.t.Fatal(err)
	}
	return fmt.Errorf("code %d: %.160s", refused.Code, refused.Message)
}

func (e *engine) exec(sql string) error {
	e.t.Helper()
	return e.refusal(e.box.Conn.Exec(context.Background(), sql))
}

// count runs a query that selects so many counts.
func (e *engine) count(sql string) (counts []uint64, err error) {
	e.t.Helper()
	err = e.box.Conn.QueryRow(context.Background(), "SELECT [*] FROM ("+sql+")").Scan(&counts)
	return counts, e.refusal(err)
}

func (e *engine) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// A table is any object of a database.
type table struct {
	name, engine string
	definition   string // with "@" for the database
	rows         uint64
	columns      []column
}

type column struct {
	name, kind string
	inKey      bool
}

func (t table) storesRows() bool { return strings.HasSuffix(t.engine, "MergeTree") }

func (t table) hasClients() bool { return t.name == "events" || t.name == "tenants" }

// heir is the column of that name or, if it is gone, the one that took its place.
func (t table) heir(name string) (column, bool) {
	i := slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })
	if i < 0 {
		i = slices.IndexFunc(t.columns, func(c column) bool { return strings.HasPrefix(c.name, name+"_") })
	}
	if i < 0 {
		return column{}, false
	}
	return t.columns[i], true
}

type catalog []table

// heir is the object of that name or, if a table is gone, the fullest of those that could have taken its place.
func (c catalog) heir(of table) (best table, found bool) {
	for _, t := range c {
		if t.name == of.name {
			return t, true
		}
		succeeds := of.storesRows() && t.storesRows() && strings.HasPrefix(t.name, of.name+"_")
		if succeeds && (!found || t.rows > best.rows) {
			best, found = t, true
		}
	}
	return best, found
}

func (e *engine) catalog(database string) catalog {
	rows, err := e.box.Conn.Query(context.Background(), in(database, `
		SELECT t.name, t.engine, t.create_table_query, ifNull(t.total_rows, 0), c.name, c.type, c.is_in_sorting_key = 1
		FROM (SELECT name, engine, create_table_query, total_rows FROM system.tables WHERE database = '@') AS t
		JOIN (SELECT table, name, type, is_in_sorting_key, position FROM system.columns WHERE database = '@') AS c ON c.table = t.name
		ORDER BY t.name, c.position`))
	e.must(err)
	defer rows.Close()
	var tables catalog
	for rows.Next() {
		var t table
		var c column
		e.must(rows.Scan(&t.name, &t.engine, &t.definition, &t.rows, &c.name, &c.kind, &c.inKey))
		if len(tables) == 0 || tables[len(tables)-1].name != t.name {
			t.definition = strings.ReplaceAll(t.definition, database, "@")
			tables = append(tables, t)
		}
		last := &tables[len(tables)-1]
		last.columns = append(last.columns, c)
	}
	e.must(rows.Err())
	return tables
}

// merge does at once what the server would do in time.
func (e *engine) merge(database string, tables catalog) {
	for _, t := range tables {
		if t.storesRows() && (t.engine != plain || strings.Contains(t.definition, " TTL ")) {
			e.must(e.exec(fmt.Sprintf("OPTIMIZE TABLE %s.%s FINAL", database, t.name)))
		}
		// A merge applies a shorter TTL only once the part's old expiry has come, which it will.
		if t.storesRows() && wholeRowsTTL.MatchString(t.definition) {
			e.must(e.exec(fmt.Sprintf("ALTER TABLE %s.%s MATERIALIZE TTL SETTINGS mutations_sync = 2", database, t.name)))
		}
	}
}

// awaitMutations names a table if its mutation fails.
func (e *engine) awaitMutations(database string) (name string, fails bool) {
	for {
		var running uint64
		e.must(e.box.Conn.QueryRow(context.Background(), in(database, `SELECT count(), anyIf(table, latest_fail_reason != '')
			FROM system.mutations WHERE database = '@' AND NOT is_done`)).Scan(&running, &name))
		if name != "" || running == 0 {
			return name, name != ""
		}
		time.Sleep(20 * time.Millisecond)
	}
}
