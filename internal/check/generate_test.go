package check

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// pipeline is a random schema: one queue, and routes from it to tables.
type pipeline struct {
	group, settings string
	fields          []field
	routes          []route
}

type field struct{ name, kind string }

// route is one way from the queue to a table that stores rows.
type route struct {
	shape      shape
	view, sink string
	// formerSink is set when the sink is renamed.
	formerSink        string
	columns           []column
	engine, key, tail string
	elements          []string
	filter            string
}

// column is a stored column, and the expression that fills it.
type column struct {
	name, kind, extra string
	from              string
	formerName        string
}

type shape int

const (
	direct shape = iota
	ownStorage
	throughNull
	throughDistributed
	// chained has a second table, which a view fills from the first.
	chained
	shapes
)

var kinds = []string{"UInt16", "Int32", "String", "LowCardinality(String)", "Float32", "UUID", "Date", "Array(UInt8)", "Nullable(Int32)", "Enum8('a' = 1, 'b' = 2)", "Decimal(9, 2)"}

var wider = map[string]string{
	"UInt16": "UInt64", "Int32": "Nullable(Int64)", "Float32": "Float64", "Date": "Date32", "Array(UInt8)": "Array(UInt32)",
	"Enum8('a' = 1, 'b' = 2)": "Enum8('a' = 1, 'b' = 2, 'c' = 3)", "Decimal(9, 2)": "Decimal(18, 4)", "LowCardinality(String)": "String",
}

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func randomPipeline(r *rand.Rand) pipeline {
	p := pipeline{group: pick(r, "ingest", "ingest", "{database}-{table}"), fields: []field{{"id", "UInt64"}, {"at", "DateTime"}}}
	for i := range 1 + r.IntN(3) {
		p.fields = append(p.fields, field{fmt.Sprintf("f%d", i), pick(r, kinds...)})
	}
	for i := range 1 + r.IntN(3) {
		p.routes = append(p.routes, p.randomRoute(r, fmt.Sprintf("t%d", i)))
	}
	return p
}

func (p pipeline) randomRoute(r *rand.Rand, name string) route {
	rt := route{shape: shape(r.IntN(int(shapes))), sink: name, view: name + "_mv", engine: pick(r, "MergeTree", "MergeTree", "ReplacingMergeTree"), key: "id"}
	for i, f := range p.fields {
		if i < 3 || r.IntN(3) > 0 {
			rt.columns = append(rt.columns, column{name: f.name, kind: f.kind, from: f.name})
		}
	}
	if r.IntN(4) == 0 {
		rt.columns = append(rt.columns, column{name: "position", kind: "UInt64", from: "_offset"})
	}
	if r.IntN(4) == 0 {
		rt.elements = append(rt.elements, "INDEX by_f0 f0 TYPE set(10) GRANULARITY 1")
	}
	return rt
}

func (p pipeline) clone() pipeline {
	p.fields, p.routes = slices.Clone(p.fields), slices.Clone(p.routes)
	for i := range p.routes {
		p.routes[i].columns, p.routes[i].elements = slices.Clone(p.routes[i].columns), slices.Clone(p.routes[i].elements)
	}
	return p
}

func (p pipeline) String() string {
	var fields []string
	for _, f := range p.fields {
		fields = append(fields, f.name+" "+f.kind)
	}
	sql := fmt.Sprintf("CREATE DATABASE shop;\nCREATE TABLE shop.queue (%s)\nENGINE = Kafka SETTINGS kafka_broker_list = 'kafka.invalid:9092', "+
		"kafka_topic_list = 'events', kafka_group_name = '%s', kafka_format = 'JSONEachRow'%s;\n", strings.Join(fields, ", "), p.group, p.settings)
	parts := []string{sql}
	for _, rt := range p.routes {
		parts = append(parts, rt.String())
	}
	return strings.Join(parts, "")
}

func (rt route) String() string {
	var stored, bare, selected []string
	for _, c := range rt.columns {
		mark := ""
		if c.formerName != "" {
			mark = "-- chgate:renamed-from " + c.formerName + "\n  "
		}
		stored, bare = append(stored, mark+c.name+" "+c.kind+c.extra), append(bare, mark+c.name+" "+c.kind)
		if c.from != "" {
			selected = append(selected, c.from+" AS "+c.name)
		}
	}
	list := func(items []string) string { return "(\n  " + strings.Join(items, ",\n  ") + "\n)" }
	storage := fmt.Sprintf("%s ENGINE = %s ORDER BY %s%s", list(slices.Concat(stored, rt.elements)), rt.engine, rt.key, rt.tail)
	query := "SELECT " + strings.Join(selected, ", ") + " FROM shop.queue" + rt.filter
	sql := "\n"
	if rt.formerSink != "" {
		sql += "-- chgate:renamed-from " + rt.formerSink + "\n"
	}
	if rt.shape == ownStorage {
		return sql + fmt.Sprintf("CREATE MATERIALIZED VIEW shop.%s %s AS %s;\n", rt.sink, storage, query)
	}
	sql += fmt.Sprintf("CREATE TABLE shop.%s %s;\n", rt.sink, storage)
	target := rt.sink
	switch rt.shape {
	case throughNull:
		target = rt.view + "_null"
		sql += fmt.Sprintf("CREATE TABLE shop.%s %s ENGINE = Null;\nCREATE MATERIALIZED VIEW shop.%s_on TO shop.%s AS SELECT * FROM shop.%[1]s;\n", target, list(bare), rt.view, rt.sink)
	case throughDistributed:
		target = rt.view + "_all"
		sql += fmt.Sprintf("CREATE TABLE shop.%s AS shop.%s ENGINE = Distributed('main', shop, %[2]s, id);\n", target, rt.sink)
	case chained:
		sql += fmt.Sprintf("CREATE TABLE shop.%s_daily (day Date, n UInt64) ENGINE = SummingMergeTree ORDER BY day;\n"+
			"CREATE MATERIALIZED VIEW shop.%[1]s_on TO shop.%[1]s_daily AS SELECT toDate(at) AS day, count() AS n FROM shop.%s GROUP BY day;\n", rt.view, rt.sink)
	}
	return sql + fmt.Sprintf("CREATE MATERIALIZED VIEW shop.%s TO shop.%s AS %s;\n", rt.view, target, query)
}

// edit changes a pipeline, and names the error that it must raise, if any.
type edit struct {
	name  string
	apply func(r *rand.Rand, p *pipeline, rt *route) (rule string)
}

// inPlace is the error for an ALTER that a view with its own storage does not have.
func (rt *route) inPlace() string {
	if rt.shape == ownStorage {
		return "rebuild-required"
	}
	return ""
}

var edits = []edit{
	{"add a field", func(r *rand.Rand, p *pipeline, rt *route) string {
		f := field{"added", pick(r, kinds[:9]...)}
		p.fields = append(p.fields, f)
		rt.columns = slices.Insert(rt.columns, 1+r.IntN(len(rt.columns)), column{name: f.name, kind: f.kind, from: f.name})
		return rt.inPlace()
	}},
	{"add a computed column", func(_ *rand.Rand, _ *pipeline, rt *route) string {
		rt.columns = append(rt.columns, column{name: "next", kind: "String", extra: " DEFAULT 'none'", from: "toString(id)"})
		return rt.inPlace()
	}},
	{"drop a column", func(_ *rand.Rand, _ *pipeline, rt *route) string {
		rt.columns = slices.DeleteFunc(rt.columns, func(c column) bool { return c.from == "f0" })
		rt.elements = slices.DeleteFunc(rt.elements, func(e string) bool { return strings.Contains(e, "f0") })
		return "destructive-change"
	}},
	{"widen a column", func(_ *rand.Rand, _ *pipeline, rt *route) string {
		for i, c := range rt.columns {
			if kind, ok := wider[c.kind]; ok && c.name != "added" {
				rt.columns[i].kind = kind
				return rt.inPlace()
			}
		}
		return ""
	}},
	{"rename a column", func(_ *rand.Rand, _ *pipeline, rt *route) string {
		i := slices.IndexFunc(rt.columns, func(c column) bool { return c.name == "f1" })
		if i < 0 {
			return ""
		}
		rt.columns[i].name, rt.columns[i].formerName = "renamed", "f1"
		return rt.inPlace()
	}},
	{"move a column", func(_ *rand.Rand, _ *pipeline, rt *route) string {
		i := slices.IndexFunc(rt.columns, func(c column) bool { return c.name == "at" })
		rt.columns[0], rt.columns[i] = rt.columns[i], rt.columns[0]
		return rt.inPlace()
	}},
	{"decorate a column", func(r *rand.Rand, _ *pipeline, rt *route) string {
		i := slices.IndexFunc(rt.columns, func(c column) bool { return c.name == "at" })
		rt.columns[i].extra = pick(r, " CODEC(Delta, ZSTD)", " COMMENT 'it''s the time'", " DEFAULT now()")
		return rt.inPlace()
	}},
	{"add an element", func(r *rand.Rand, _ *pipeline, rt *route) string {
		rt.elements = append(rt.elements, pick(r, "INDEX by_time at TYPE minmax GRANULARITY 2", "CONSTRAINT dated CHECK at >= toDateTime(0)"))
		return rt.inPlace()
	}},
	{"change a table's setting", func(_ *rand.Rand, _ *pipeline, rt *route) string {
		rt.tail += " SETTINGS min_bytes_for_wide_part = 1000000"
		return rt.inPlace()
	}},
	{"change the sorting key", func(_ *rand.Rand, _ *pipeline, rt *route) string {
		rt.key = "(at, id)"
		return "rebuild-required"
	}},
	{"change the engine", func(_ *rand.Rand, _ *pipeline, rt *route) string {
		rt.engine = "ReplacingMergeTree(at)"
		return "rebuild-required"
	}},
	{"rename a table", func(_ *rand.Rand, _ *pipeline, rt *route) string {
		rt.formerSink, rt.sink = rt.sink, rt.sink+"_renamed"
		return ""
	}},
	{"add a filter", func(_ *rand.Rand, _ *pipeline, rt *route) string {
		rt.filter = " WHERE id != 7"
		return ""
	}},
	{"change the queue's setting", func(_ *rand.Rand, p *pipeline, _ *route) string {
		p.settings = ", kafka_max_block_size = 4096"
		return ""
	}},
	{"rename the group", func(_ *rand.Rand, p *pipeline, _ *route) string {
		p.group += "-v2"
		return "position-reset"
	}},
	{"add a route", func(r *rand.Rand, p *pipeline, _ *route) string {
		p.routes = append(p.routes, p.randomRoute(r, "fresh"))
		return ""
	}},
}

// randomChange makes a base, a head with up to three edits, and the errors that those must raise.
func randomChange(seed uint64) (base, head pipeline, names, errors []string) {
	r := rand.New(rand.NewPCG(seed, 0))
	base = randomPipeline(r)
	head = base.clone()
	for _, i := range r.Perm(len(edits))[:1+r.IntN(3)] {
		rt := &head.routes[r.IntN(len(base.routes))]
		wasPlain := rt.engine == "MergeTree"
		rules := []string{edits[i].apply(r, &head, rt)}
		if edits[i].name == "drop a column" {
			rules = append(rules, rt.inPlace())
		}
		if edits[i].name == "change the engine" && wasPlain {
			// A plain table may hold two rows with one id.
			rules = append(rules, "rows-collapsed")
		}
		names, errors = append(names, edits[i].name), append(errors, rules...)
	}
	slices.Sort(errors)
	return base, head, names, slices.DeleteFunc(slices.Compact(errors), func(rule string) bool { return rule == "" })
}
