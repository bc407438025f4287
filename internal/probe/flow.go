package probe

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"chgate/internal/chtype"
	"chgate/internal/ddl"
	"chgate/internal/lex"
)

// flow follows a message from its table through the views, and learns what they ask of it.
type flow struct {
	shape *shape
	queue *relation
	// tables holds the ways into each table on the way. Any other name is the queue's.
	tables map[ddl.Name][]*relation
	source ddl.Name

	// views holds each view's result, and sinks the ways into each table that keeps rows.
	views []*relation
	sinks []sink
	// branches have a condition that picks a value as their last filter.
	branches []*relation
	// rules are the conditions that a table sets: its constraints, and signs of 1.
	rules []*expr
}

type sink struct {
	name ddl.Name
	ways []*relation
}

// inputColumns are the columns that a message or an INSERT fills.
func inputColumns(table *ddl.Object) []ddl.Column {
	return slices.DeleteFunc(slices.Clone(table.Columns), func(c ddl.Column) bool {
		return c.DefaultKind == "MATERIALIZED" || c.DefaultKind == "ALIAS"
	})
}

func newShape(table *ddl.Object) *shape {
	s := &shape{}
	for _, c := range inputColumns(table) {
		s.columns = append(s.columns, s.newField(nil, c.Name, chtype.Parse(c.Type)))
	}
	return s
}

// follow reads the objects downstream of a table, which come in flow order.
func follow(s *shape, table *ddl.Object, topic string, downstream []*ddl.Object) *flow {
	fl := &flow{shape: s, source: table.Name, tables: map[ddl.Name][]*relation{}}
	message := &relation{}
	for _, f := range s.columns {
		message.columns = append(message.columns, namedExpr{name: f.name, value: new(expr).standFor(f)})
	}
	fl.queue = fl.land(message, table)
	for _, virtual := range [][2]string{{"_topic", topic}, {"_error", ""}, {"_raw_message", ""}, {"_raw_record", ""}} {
		if message.column(virtual[0]) == nil {
			fl.queue.columns = slices.Insert(fl.queue.columns, 0, namedExpr{virtual[0], literal(constant{text: virtual[1]}), true})
		}
	}

	objects := map[ddl.Name]*ddl.Object{}
	for _, o := range downstream {
		objects[o.Name], fl.tables[o.Name] = o, nil
	}
	for _, view := range downstream {
		if view.Kind != ddl.MaterializedView || view.Refresh != "" {
			continue
		}
		results := fl.query(lex.Code(view.Query), view.Name.Database, with{map[string]*expr{}, map[string][]*relation{}})
		fl.views = append(fl.views, results...)
		for _, result := range results {
			fl.deliver(result, objects, cmp.Or(view.Target, view.Name), len(objects))
		}
	}
	for _, o := range downstream {
		if ways := fl.tables[o.Name]; len(ways) > 0 && countable(o) {
			fl.sinks = append(fl.sinks, sink{o.Name, ways})
		}
	}
	return fl
}

func (fl *flow) rowsOf(name ddl.Name) []*relation {
	// The other side of the change may know the queue by another name.
	if ways, known := fl.tables[name]; name != fl.source && (known || !fl.shape.foreign) {
		return ways
	}
	return []*relation{fl.queue}
}

// deliver puts a view's rows into a table, and into the one behind it. Hops ends a circle of them.
func (fl *flow) deliver(rows *relation, objects map[ddl.Name]*ddl.Object, name ddl.Name, hops int) {
	table := objects[name]
	if table == nil || hops < 0 || len(fl.tables[name]) >= maxRelations {
		return
	}
	rows = fl.land(rows, table)
	fl.tables[name] = append(fl.tables[name], rows)
	if at, forwards := map[string]int{"Distributed": 1, "Buffer": 0}[table.Engine.Name]; forwards && len(table.Engine.Args) > at+1 {
		behind := ddl.Name{Database: ddl.Literal(table.Engine.Args[at]), Object: ddl.Literal(table.Engine.Args[at+1])}
		if objects[behind] == nil {
			behind.Database = name.Database // for currentDatabase() and ''
		}
		fl.deliver(rows, objects, behind, hops-1)
	}
}

func countable(table *ddl.Object) bool {
	engine := table.Engine.Name
	return strings.HasSuffix(engine, "MergeTree") || strings.HasSuffix(engine, "Log") && engine != "FileLog" || engine == "Memory"
}

// land learns what a table asks of the rows put into it, and returns them as the table holds them.
func (fl *flow) land(rows *relation, table *ddl.Object) *relation {
	if len(table.Columns) == 0 {
		return rows
	}
	defaults := map[string]*expr{}
	for _, c := range table.Columns {
		if c.Default != "" && rows.column(c.Name) == nil {
			e := parseExpr(lex.Code(c.Default), defaults)
			e.alias, defaults[c.Name] = c.Name, e
		}
	}
	sc := newScope(fl.shape, rows, defaults)
	stored := &relation{filters: rows.filters}
	for _, c := range table.Columns {
		value := sc.lookUp([]string{c.Name})
		// A column's own type says nothing new about it.
		if fl.queue != nil || rows.column(c.Name) == nil {
			fl.shape.expect(value, chtype.Parse(c.Type))
		}
		stored.columns = append(stored.columns, namedExpr{c.Name, value, c.DefaultKind != "" && c.DefaultKind != "DEFAULT"})
	}
	fl.readClauses(sc, table)
	return stored
}

func (fl *flow) readClauses(sc *scope, table *ddl.Object) {
	read := func(tokens lex.Tokens) *expr { return sc.resolve(parseExpr(tokens, map[string]*expr{})) }
	read(lex.Code(table.PartitionBy))
	for _, f := range read(lex.Code(cmp.Or(table.OrderBy, table.PrimaryKey))).uses {
		f.key = f.key || !fl.shape.foreign
	}
	ttls := lex.Code(table.TTL).List()
	for _, c := range table.Columns {
		ttls = append(ttls, lex.Code(c.TTL).List()...)
	}
	for _, ttl := range ttls {
		for _, f := range read(ttl).uses {
			f.expires = true
		}
	}
	for _, constraint := range table.Constraints {
		if tokens := lex.Code(constraint.Definition); tokens.At(0).Is("CHECK") {
			fl.rules = append(fl.rules, read(tokens[1:]))
		}
	}

	// A Replicated engine's path and replica come first, and are strings.
	args := slices.DeleteFunc(slices.Clone(table.Engine.Args), func(arg string) bool { return strings.HasPrefix(arg, "'") })
	require := func(column string, n int64) {
		fl.rules = append(fl.rules, call("equals", read(lex.Code(column)), literal(*numberConstant(big.NewRat(n, 1), false))))
	}
	switch engine := table.Engine.Name; {
	case strings.HasSuffix(engine, "CollapsingMergeTree") && len(args) > 0:
		require(args[0], 1)
	case strings.HasSuffix(engine, "ReplacingMergeTree") && len(args) > 1:
		require(args[1], 0)
	}
}
