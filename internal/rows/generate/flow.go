package generate

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
)

// maxRelations bounds the ways into one table that are followed further.
const maxRelations = 32

// flow follows a message from its table through the views, and learns what they ask of it.
type flow struct {
	shape   *shape
	clauses clauses
	queue   *relation
	// tables holds the ways into each table on the way. Any other name is the queue's.
	tables map[ddl.Name][]*relation
	source ddl.Name

	// views holds each view's result, and sinks the ways into each table that keeps rows.
	views []*relation
	sinks []sink
	// branches have a condition that picks a value as their last filter.
	branches []*relation
	// counted are those of them whose condition is that of an aggregate function.
	counted []*relation
	// rules are the conditions that a table sets: its constraints, and signs of 1.
	rules []*expr
	// partitioning are the fields that feed some table's partition key.
	partitioning []*field
}

type sink struct {
	name ddl.Name
	ways []*relation
}

// relation is a table or a query, as one way through the views fills it.
type relation struct {
	columns map[string]*expr
	// filters are the conditions that a message met to get here.
	filters []*expr
}

func (r *relation) column(name string) *expr { return r.columns[name] }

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
func follow(s *shape, table *ddl.Object, topic string, downstream []*schema.Object, read clauses) *flow {
	fl := &flow{shape: s, clauses: read, source: table.Name, tables: map[ddl.Name][]*relation{}}
	message := &relation{columns: map[string]*expr{}}
	for _, f := range s.columns {
		message.columns[f.name] = new(expr).standFor(f)
	}
	fl.queue = fl.storeIn(message, table)
	for name, text := range map[string]string{"_topic": topic, "_error": "", "_raw_message": "", "_raw_record": ""} {
		if message.column(name) == nil {
			fl.queue.columns[name] = literal(constant{text: text})
		}
	}

	objects := map[ddl.Name]*schema.Object{}
	for _, o := range downstream {
		objects[o.Name], fl.tables[o.Name] = o, nil
	}
	fl.deliver(fl.queue, objects, table.Behind(), len(objects))
	for _, view := range downstream {
		if view.Kind != ddl.MaterializedView || view.Refresh != "" {
			continue
		}
		// A view that the server cannot explain most likely passes columns on by their names.
		results := fl.rowsOf(view.Trigger())
		if view.View.Known() {
			results = fl.query(view.View.Query)
		}
		fl.views = append(fl.views, results...)
		for _, result := range results {
			fl.deliver(result, objects, cmp.Or(view.Target, view.Name), len(objects))
		}
	}
	for _, o := range downstream {
		if ways := fl.tables[o.Name]; len(ways) > 0 && countable(&o.Object) {
			fl.sinks = append(fl.sinks, sink{o.Name, ways})
		}
	}
	return fl
}

func (fl *flow) rowsOf(name ddl.Name) []*relation {
	if fl.shape.isLookup != nil && fl.shape.isLookup(name.SQL()) {
		return []*relation{fl.queue}
	}
	// The other side of the change may know the queue by another name.
	if ways, known := fl.tables[name]; name != fl.source && (known || !fl.shape.readingOtherSide) {
		return ways
	}
	return []*relation{fl.queue}
}

// query gives what a query makes of the messages, for each way in which they reach it.
func (fl *flow) query(q *query.Query) []*relation {
	var results []*relation
	selects := q.Selects()
	for _, s := range selects {
		for i, source := range s.From {
			var ways []*relation
			switch {
			case i > 0 && fl.shape.isLookup == nil: // a view sees only the inserts into its first table
			case source.Query != nil:
				ways = fl.query(source.Query)
			default:
				ways = fl.rowsOf(source.Table)
			}
			if i == 0 && len(ways) == 0 && fl.shape.isLookup != nil {
				ways = []*relation{{}} // dictGet and joinGet may still read the rows
			}
			for _, rows := range ways {
				results = append(results, fl.selectFrom(s, source, rows, selects[0].Outputs))
			}
		}
	}
	return results[:min(len(results), maxRelations)]
}

// selectFrom reads one SELECT, where one of its sources holds these rows. The first SELECT of a UNION names the columns of all.
func (fl *flow) selectFrom(q *query.Query, source *query.Source, rows *relation, names []query.Output) *relation {
	r := newResolver(fl.shape, func(from *query.Source, name string) *expr {
		switch {
		case from == nil:
			return fl.queue.column(name)
		case from != source:
			return nil
		}
		return rows.column(name)
	})
	result := &relation{columns: map[string]*expr{}, filters: slices.Clone(rows.filters)}
	r.resolveAll(q.Others)
	for i, output := range q.Outputs[:min(len(q.Outputs), len(names))] {
		result.columns[names[i].Name] = r.resolve(output.Expr)
	}
	var conditions []*expr
	for _, from := range q.From {
		if on := r.resolveAll(from.On); from.Join == "INNER" || from == source {
			conditions = append(conditions, on...)
		}
		// Where a view joins its own source, a message that meets the conditions of both halves matches itself.
		if from.Join == "INNER" && from != source && from.Query != nil && firstTable(from) == firstTable(source) {
			for _, half := range fl.query(from.Query) {
				conditions = append(conditions, half.filters...)
			}
		}
	}
	if conditions = append(conditions, r.resolveAll(q.Filter)...); len(conditions) > 0 {
		result.filters = append(result.filters, fl.shape.learn(call("and", conditions...)))
	}
	r.resolveAll(q.GroupBy)
	for _, branch := range r.branches {
		fl.branches = append(fl.branches, &relation{filters: append(slices.Clone(result.filters), branch)})
	}
	for _, condition := range r.counted {
		fl.counted = append(fl.counted, &relation{filters: append(slices.Clone(result.filters), condition)})
	}
	return result
}

// deliver puts a view's rows into a table, and into the one behind it. Hops ends a circle of them.
func (fl *flow) deliver(rows *relation, objects map[ddl.Name]*schema.Object, name ddl.Name, hops int) {
	table := objects[name]
	if table == nil || hops < 0 || len(fl.tables[name]) >= maxRelations {
		return
	}
	rows = fl.storeIn(rows, &table.Object)
	fl.tables[name] = append(fl.tables[name], rows)
	fl.deliver(rows, objects, table.Behind(), hops-1)
}

// countable reports whether the server can say at once how many rows a table has gained.
func countable(table *ddl.Object) bool {
	engine := table.Engine.Name
	return table.IsMergeTree() || strings.HasSuffix(engine, "Log") && engine != "FileLog" || engine == "Memory"
}

// storeIn learns what a table asks of the rows put into it, and returns them as the table holds them.
func (fl *flow) storeIn(rows *relation, table *ddl.Object) *relation {
	if len(table.Columns) == 0 {
		return rows
	}
	own := fl.clauses[clauseQuery(table)]
	stored := &relation{columns: map[string]*expr{}, filters: rows.filters}
	var r *resolver
	r = newResolver(fl.shape, func(_ *query.Source, name string) *expr {
		if _, declared := table.Column(name); declared && stored.column(name) == nil {
			stored.columns[name] = cmp.Or(rows.column(name), &expr{})
			i := slices.IndexFunc(own, func(o query.Output) bool { return o.Name == defaultLabel+name })
			if i >= 0 && rows.column(name) == nil {
				stored.columns[name] = r.resolve(own[i].Expr)
			}
		}
		return stored.column(name)
	})
	for _, c := range table.Columns {
		// A column's own type says nothing new about it.
		if value := r.column(nil, c.Name); fl.queue != nil || rows.column(c.Name) == nil {
			fl.shape.expect(value, chtype.Parse(c.Type))
		}
	}
	for _, o := range own {
		switch {
		case strings.HasPrefix(o.Name, checkLabel):
			fl.rules = append(fl.rules, r.resolve(o.Expr))
		case strings.HasPrefix(o.Name, keyLabel):
			r.resolve(o.Expr)
		}
	}
	fl.readKeys(stored, table)
	fl.shape.comply(stored, table)
	return stored
}

// readKeys marks the fields that feed a table's key and TTLs, and adds what its engine asks for to the rules.
func (fl *flow) readKeys(stored *relation, table *ddl.Object) {
	feeding := func(sql string) []*field {
		var fields []*field
		for _, c := range mentioned(table, sql) {
			fields = append(fields, stored.column(c.Name).uses...)
		}
		return fields
	}
	for _, f := range feeding(cmp.Or(table.OrderBy, table.PrimaryKey)) {
		f.key = f.key || !fl.shape.readingOtherSide
	}
	fl.partitioning = append(fl.partitioning, feeding(table.PartitionBy)...)
	for _, f := range feeding(strings.Join(expiries(table), ", ")) {
		f.expires = true
	}
	require := func(column string, n int64) {
		if value := stored.column(ddl.Literal(column)); value != nil {
			fl.rules = append(fl.rules, call("equals", value, literal(*numberConstant(big.NewRat(n, 1), false))))
		}
	}
	switch engine, args := table.Engine.Family(), table.Engine.OwnArgs(); {
	case table.Engine.HasSign() && len(args) > 0:
		require(args[0], 1)
	case engine == "ReplacingMergeTree" && len(args) > 1:
		require(args[1], 0)
	}
}
