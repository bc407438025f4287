package generate

import (
	"cmp"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
)

// lookup is one place where a view joins or looks up a table.
type lookup struct {
	view *schema.Object
	// otherReaders, of either side, look up the same rows under other conditions.
	otherReaders []*schema.Object
	// table is where the rows go: the table behind a dictionary, a plain view or a Distributed table.
	table *schema.Object
	// columns of the table must equal the values, which are expressions over the columns of the table from.
	columns []string
	values  []*query.Expr
	from    ddl.Name
	// excludes says that a match leaves a row out, as in NOT IN.
	excludes bool
	// subquery is what follows IN, if that is a query.
	subquery *query.Query
}

// lookupFinder lists the look-ups of views, whichever side they are of, in the tables of one side.
type lookupFinder struct {
	side  *schema.Schema
	view  *schema.Object
	seen  map[*query.Expr]bool
	found []*lookup
}

func findLookups(side *schema.Schema, objects []*schema.Object) []*lookup {
	f := &lookupFinder{side: side}
	for _, o := range objects {
		if o.View.Known() && len(o.View.Lookups) > 0 {
			f.view, f.seen = o, map[*query.Expr]bool{}
			f.query(o.View.Query)
		}
	}
	return f.found
}

func (f *lookupFinder) query(q *query.Query) {
	for _, s := range q.Selects() {
		if s.From[0].Query != nil {
			f.query(s.From[0].Query)
		}
		for _, joined := range s.From[1:] {
			l := &lookup{excludes: joined.Strictness == "ANTI"}
			for _, condition := range slices.Concat(joined.On, s.Filter) {
				f.equate(l, condition, joined, s)
			}
			if len(l.columns) == 0 {
				l.table = Storage(f.side, firstTable(joined))
			}
			f.add(l)
		}
		for _, e := range s.Exprs() {
			f.expr(e, false)
		}
	}
}

// equate takes a condition between a column of the joined source and what stands to the left of it.
func (f *lookupFinder) equate(l *lookup, condition *query.Expr, joined *query.Source, s *query.Query) {
	metByEqualValues := []string{"equals", "isNotDistinctFrom", "lessOrEquals", "greaterOrEquals"}
	if len(condition.Args) != 2 || !slices.Contains(metByEqualValues, condition.Name) {
		return
	}
	isOf := func(e *query.Expr, sources ...*query.Source) bool {
		isFromSources := func(input *query.Expr) bool { return slices.Contains(sources, input.Source) }
		return slices.ContainsFunc(query.Inputs(e), isFromSources)
	}
	for i, column := range condition.Args {
		if value := condition.Args[1-i]; isOf(column, joined) && isOf(value, s.From[:slices.Index(s.From, joined)]...) {
			f.match(l, column, value)
		}
	}
}

func (f *lookupFinder) expr(e *query.Expr, negated bool) {
	if f.seen[e] {
		return
	}
	f.seen[e] = true
	switch name := strings.ToLower(e.Name); {
	case e.LookedUp() != "":
		f.add(f.byKey(e, negated))
	case len(e.Args) == 2 && e.Args[1].Kind == query.Rows && strings.HasSuffix(name, "in"):
		f.add(f.among(e.Args[0], e.Args[1].Source, negated != strings.Contains(name, "not")))
		f.expr(e.Args[0], false)
		return
	case e.Kind == query.Rows:
		f.add(&lookup{table: Storage(f.side, firstTable(e.Source)), subquery: e.Source.Query})
	}
	for _, arg := range e.Args {
		f.expr(arg, negated != (e.Name == "not"))
	}
}

// among reads `value IN rows`.
func (f *lookupFinder) among(value *query.Expr, rows *query.Source, excludes bool) *lookup {
	l := &lookup{excludes: excludes, subquery: rows.Query}
	for i, part := range tupleParts(value) {
		if table := f.side.Get(rows.Table); table != nil && i < len(table.Columns) {
			f.matchColumn(l, rows.Table, table.Columns[i].Name, part)
		} else if rows.Query != nil && i < len(rows.Query.Selects()[0].Outputs) {
			f.match(l, rows.Query.Selects()[0].Outputs[i].Expr, part)
		}
	}
	return l
}

// byKey reads dictGet(dictionary, attribute, key), dictHas(dictionary, key) and joinGet(table, column, keys…).
func (f *lookupFinder) byKey(e *query.Expr, excludes bool) *lookup {
	l := &lookup{excludes: excludes}
	table := f.side.Get(ddl.ParseName(e.LookedUp(), f.view.Name.Database))
	if table == nil {
		return l
	}
	keys, values := ddl.KeyParts(table.PrimaryKey), tupleParts(e.Args[min(2, len(e.Args)-1)])
	if table.Kind != ddl.Dictionary {
		keys, values = table.Engine.Args[min(2, len(table.Engine.Args)):], e.Args[2:]
	}
	for i := range min(len(keys), len(values)) {
		f.matchColumn(l, table.Name, ddl.Literal(keys[i]), values[i])
	}
	return l
}

// match notes that value must equal an expression over one column. A function of the column is taken to leave it as it is.
func (f *lookupFinder) match(l *lookup, column, value *query.Expr) {
	if columns := tableColumns(column); len(columns) > 0 {
		f.matchColumn(l, columns[0].Source.Table, columns[0].Name, value)
	}
}

func (f *lookupFinder) matchColumn(l *lookup, table ddl.Name, column string, value *query.Expr) {
	if o := f.side.Get(table); o != nil && o.Kind == ddl.View && o.View.Known() {
		if i := slices.IndexFunc(o.View.Outputs, func(output schema.Output) bool { return output.Name == column }); i >= 0 {
			f.match(l, o.View.Query.Selects()[0].Outputs[i].Expr, value)
		}
		return
	}
	if l.table == nil {
		l.table = Storage(f.side, table)
	}
	if l.table != Storage(f.side, table) || slices.Contains(l.columns, column) {
		return
	}
	if inputs := tableColumns(value); len(inputs) > 0 && l.from == (ddl.Name{}) {
		l.from = inputs[0].Source.Table
	}
	l.columns, l.values = append(l.columns, column), append(l.values, value)
}

// Storage is the table that holds the rows which are read under a name, or nil.
func Storage(side *schema.Schema, name ddl.Name) *schema.Object {
	// No chain is longer than the schema, unless it is a circle.
	for range side.Objects() {
		switch o := side.Get(name); {
		case o == nil || o.Unrun != "":
			return nil
		case o.Stores():
			return o
		case o.Kind == ddl.Dictionary:
			name = o.DictionaryTable()
		case o.Kind == ddl.View && o.View.Known():
			name = o.View.Source
		default:
			name = cmp.Or(o.Target, o.Behind())
		}
	}
	return nil
}

// add keeps a look-up that can be filled, unless an earlier one asks for the same rows.
func (f *lookupFinder) add(l *lookup) {
	repeats := func(other *lookup) bool {
		sameKeys := slices.Equal(other.columns, l.columns) && slices.Equal(query.Strings(other.values), query.Strings(l.values))
		return other.table == l.table && (sameKeys || len(l.columns) == 0)
	}
	switch i := slices.IndexFunc(f.found, repeats); {
	case l.table == nil:
	case i < 0:
		l.view, f.found = f.view, append(f.found, l)
	case !f.view.View.PicksSameRows(f.found[i].view.View):
		f.found[i].otherReaders = append(f.found[i].otherReaders, l.readers(f.view)...)
	}
}

// readers are a view that makes the look-up, and the look-up's subquery as a view of its own.
func (l *lookup) readers(view *schema.Object) []*schema.Object {
	if l.subquery == nil {
		return []*schema.Object{view}
	}
	return []*schema.Object{view, {Object: ddl.Object{Kind: ddl.MaterializedView}, View: &schema.View{Query: l.subquery}}}
}

func firstTable(source *query.Source) ddl.Name {
	for source.Query != nil {
		source = source.Query.Selects()[0].From[0]
	}
	return source.Table
}

func tableColumns(e *query.Expr) []*query.Expr {
	isComputed := func(input *query.Expr) bool { return input.Kind != query.Column || input.Source.Query != nil }
	return slices.DeleteFunc(query.Inputs(e), isComputed)
}

func tupleParts(e *query.Expr) []*query.Expr {
	if e.Kind == query.Call && e.Name == "tuple" {
		return e.Args
	}
	return []*query.Expr{e}
}
