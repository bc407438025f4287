package generate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
	"chgate/internal/sql/refusal"
	"chgate/sandbox"
)

// maxLookupRows bounds the rows that one look-up adds to its table.
const maxLookupRows = 1000

// Lookup is rows for a table that views join or look up, as JSONEachRow.
type Lookup struct {
	Table ddl.Name
	Rows  []byte
}

// route names the queue and all that its rows reach.
func (q Queue) route() []ddl.Name { return append(schema.Names(q.downstream()), q.Table.Name) }

// lookups are those that the queue's views make on either side, in tables that nothing else fills.
func (q Queue) lookups() []*lookup {
	route := q.route()
	return slices.DeleteFunc(findLookups(q.Schema, slices.Concat(q.downstream(), q.other())), func(l *lookup) bool {
		return slices.Contains(q.Filled, l.table.Name) || slices.Contains(route, l.table.Name)
	})
}

// fillLookups stores rows that match every message but the last of the full batch. Where a match
// leaves a message out, they match only that one. A message that a view then throws on is dropped.
func fillLookups(ctx context.Context, c *codec, b *Batches, first int) error {
	for i, l := range c.queue.lookups() {
		keys, err := keysFor(ctx, c, l, b)
		if err != nil {
			return err
		}
		rows, err := l.store(ctx, c, keys, first+i*maxLookupRows)
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			b.Lookups = append(b.Lookups, Lookup{Table: l.table.Name, Rows: rows})
		}
	}
	if len(b.Lookups) == 0 {
		return nil
	}
	for _, dictionary := range dictionaries(c.queue.Schema, b.Lookups) {
		if err := refusal.Ignore(c.sb.Conn.Exec(ctx, "SYSTEM RELOAD DICTIONARY "+dictionary.SQL())); err != nil {
			return err
		}
	}
	refused, err := c.refusedAmong(ctx, b.Full)
	if len(refused) > 0 && refused[0].index == 0 {
		b.Lookups = nil // even an ordinary message fails with these rows
	} else {
		b.Full = without(b.Full, refused)
	}
	return err
}

// dictionaries are those that must be loaded again to see the rows.
func dictionaries(side *schema.Schema, lookups []Lookup) []ddl.Name {
	return schema.Names(lists.Where(side.Objects(), func(o *schema.Object) bool {
		loadsFrom := func(l Lookup) bool { return Storage(side, o.Name) == side.Get(l.Table) }
		return o.Kind == ddl.Dictionary && slices.ContainsFunc(lookups, loadsFrom)
	}))
}

// key is the values that one row is looked up by, as a JSON array of texts.
type key string

// keysFor asks the server which keys the messages look up. A view of its own on the table that they
// are computed from collects them, so that they are right whatever lies between that table and the message.
func keysFor(ctx context.Context, c *codec, l *lookup, b *Batches) (keys []key, err error) {
	if len(l.columns) == 0 {
		return []key{"[]"}, nil
	}
	values := "SELECT toJSONString([toString(" + strings.Join(query.Strings(l.values), "), toString(") + ")]) AS chgate_key"
	if l.from == (ddl.Name{}) {
		return readKeys(ctx, c.sb, values)
	}
	values += " FROM " + l.from.SQL()
	if !slices.Contains(c.queue.route(), l.from) {
		return readKeys(ctx, c.sb, values) // another look-up leads to this one
	}
	collector := ddl.Name{Database: l.from.Database, Object: "chgate_keys_" + l.from.Object}.SQL()
	if err := c.sb.Conn.Exec(ctx, "CREATE MATERIALIZED VIEW "+collector+" ENGINE = Memory AS "+values); err != nil {
		return nil, refusal.Ignore(err)
	}
	defer func() { err = errors.Join(err, c.sb.Conn.Exec(ctx, "DROP VIEW "+collector+" SYNC")) }()
	collect := func(messages [][]byte) ([]key, error) {
		if _, err := c.refusedAmong(ctx, messages); err != nil {
			return nil, err
		}
		return readKeys(ctx, c.sb, "SELECT chgate_key FROM "+collector)
	}
	full, small := b.Full, slices.Concat(b.Small...)
	if backlog := c.queue.Backlog; backlog != nil {
		full, small = slices.Concat(full, backlog.Full), slices.Concat(small, slices.Concat(backlog.Small...))
	}
	last := full[len(full)-1]
	// ofLast are the keys of the last message, which is treated unlike the others.
	var ofLast []key
	// A sample may be the only one to reach some sink, so it goes unmatched only where the sides may treat that differently.
	if len(l.otherReaders) > 0 || !slices.ContainsFunc(small, func(m []byte) bool { return bytes.Equal(m, last) }) {
		if ofLast, err = collect([][]byte{last}); err != nil {
			return nil, err
		}
	}
	keys, err = collect(slices.Concat(full, small))
	switch {
	case len(keys) == len(ofLast) && l.excludes:
		return nil, err
	case len(keys) == len(ofLast):
		return keys, err
	case l.excludes:
		return ofLast, err
	}
	return slices.DeleteFunc(keys, func(k key) bool { return slices.Contains(ofLast, k) }), err
}

func readKeys(ctx context.Context, sb *sandbox.Sandbox, sql string) ([]key, error) {
	sql = fmt.Sprintf("SELECT DISTINCT chgate_key FROM (%s) ORDER BY 1 LIMIT %d", sql, maxLookupRows)
	out, err := fetch(ctx, sb, "TSVRaw", sql)
	var keys []key
	for line := range strings.Lines(string(out)) {
		keys = append(keys, key(line))
	}
	return keys, refusal.Ignore(err)
}

// store inserts a row for each key, whose other columns meet the view's conditions, and gives those that the table took.
func (l *lookup) store(ctx context.Context, c *codec, keys []key, first int) ([]byte, error) {
	table := &l.table.Object
	readers := append(l.readers(l.view), c.queue.Schema.Downstream(l.view.Name)...)
	read, err := readClauses(ctx, c.sb, l.table)
	if err != nil {
		return nil, err
	}
	s := newShape(table)
	s.isLookup = func(name string) bool {
		return Storage(c.queue.Schema, ddl.ParseName(name, l.view.Name.Database)) == l.table
	}
	own := follow(s, table, "", readers, read)
	s.fillObjects()
	// The rows take turns to meet the view's conditions alone, and those of the other views too.
	p := newPlan(s, own, &flow{})
	routes := p.routes[:1]
	if len(l.otherReaders) > 0 {
		routes = slices.Concat(routes, p.cover(routes, follow(s, table, "", l.otherReaders, read).views))
	}

	var rows []*row
	for i, k := range keys {
		if overrides, ok := l.overridesOf(s, k); ok {
			rows = append(rows, &row{serial: first + i, needs: routes[i%len(routes)], overrides: overrides})
		}
	}
	writer := newCodec(c.sb, Queue{Table: table, Format: "JSONEachRow"})
	attempts := search{shape: s, send: func(ctx context.Context, rows []*row) error { return writer.send(ctx, s, rows) }}
	err = attempts.sendAccepted(ctx, rows)
	return bytes.Join(messagesOf(rows), nil), err
}

// overridesOf puts a key's values into their columns. It reports false for a key that they cannot hold, which nothing matches.
func (l *lookup) overridesOf(s *shape, k key) ([]override, bool) {
	var values []*string
	if json.Unmarshal([]byte(k), &values) != nil || slices.Contains(values, nil) {
		return nil, false
	}
	var overrides []override
	for _, f := range s.columns {
		if i := slices.Index(l.columns, f.name); i >= 0 {
			if !f.fits(text(*values[i])) {
				return nil, false
			}
			overrides = append(overrides, override{field: f, value: always(text(*values[i]))})
		}
	}
	return overrides, true
}
