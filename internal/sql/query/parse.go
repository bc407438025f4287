package query

import (
	"cmp"
	"slices"
	"strings"

	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// parser turns lines into a tree. The maps are by a node's id.
type parser struct {
	tables  []ddl.Name
	lines   map[string]*line
	sources map[string]*Source
	exprs   map[*line]*Expr
	// unknown is the first line that was not understood.
	unknown string
}

// Parse reads the text of EXPLAIN QUERY TREE. That text is no stable interface, so attributes that
// are new are passed over, while a new kind of node or clause makes the error an *Unread.
func Parse(dump string, tables []ddl.Name) (*Query, error) {
	p := &parser{tables: tables, lines: map[string]*line{}, sources: map[string]*Source{}, exprs: map[*line]*Expr{}}
	root := outline(dump)
	p.index(root)
	if len(root.under) != 1 {
		return nil, &Unread{Why: "the server's query tree has no single root"}
	}
	if q := p.query(root.under[0]); p.unknown == "" {
		return q, nil
	}
	return nil, &Unread{Why: "the server's query tree holds " + p.unknown + ", which chgate cannot read"}
}

// index notes the first line of each node: the server prints a shared one wherever it is used.
func (p *parser) index(l *line) {
	if p.lines[l.id] == nil {
		p.lines[l.id] = l
	}
	for _, child := range l.under {
		p.index(child)
	}
}

func (p *parser) giveUp(l *line) { p.unknown = cmp.Or(p.unknown, l.kind, l.text, "an empty clause") }

func (p *parser) query(l *line) *Query {
	q := &Query{Operator: l.attribute("union_mode", ","), Distinct: l.attribute("is_distinct", ",") == "1"}
	fills := func(sort *line) bool { return sort.attribute("with_fill", ",") == "1" }
	q.SpansGroups = l.attribute("group_by_type") != "" || l.attribute("is_group_by_with_totals") != "" ||
		slices.ContainsFunc(l.heading("ORDER BY").under, func(list *line) bool { return slices.ContainsFunc(list.under, fills) })
	for _, clause := range l.under {
		switch name := strings.TrimSpace(clause.text); {
		case name == "QUERIES":
			for _, part := range clause.nodes() {
				q.Parts = append(q.Parts, p.query(part))
			}
		case name == "PROJECTION":
			q.Outputs = p.outputs(clause, l.heading("PROJECTION COLUMNS").under)
		case name == "JOIN TREE":
			p.from(q, clause)
		case name == "PREWHERE", name == "WHERE", name == "HAVING", name == "QUALIFY":
			q.Filter = append(q.Filter, conjuncts(p.list(clause))...)
		case name == "GROUP BY":
			q.GroupBy = p.list(clause)
		case name == "ORDER BY", name == "INTERPOLATE", name == "WINDOW":
			q.Others = append(q.Others, p.list(clause)...)
		case strings.HasPrefix(name, "LIMIT"), name == "OFFSET":
			q.Limit = append(q.Limit, p.list(clause)...)
		case name == "PROJECTION COLUMNS", name == "CORRELATED COLUMNS", name == "WITH", strings.HasPrefix(name, "SETTINGS"):
		// These say nothing that the other clauses do not.
		default:
			p.giveUp(clause)
		}
	}
	if len(q.Parts) == 0 && (len(q.From) == 0 || len(q.Outputs) == 0) {
		p.giveUp(l)
	}
	return q
}

// outputs pairs the expressions with their labels, each of which is a name and a type.
func (p *parser) outputs(clause *line, labels []*line) []Output {
	exprs := p.list(clause)
	if len(exprs) != len(labels) {
		p.giveUp(clause)
		return nil
	}
	outputs := make([]Output, len(exprs))
	for i, e := range exprs {
		name, typed := strings.CutSuffix(labels[i].text, " "+e.Type.SQL)
		if !typed {
			name, _, _ = strings.Cut(name, " ")
		}
		outputs[i] = Output{Name: name, Expr: e}
	}
	return outputs
}

// from adds the sources under a line to the query.
func (p *parser) from(q *Query, parent *line) {
	for _, l := range parent.nodes() {
		switch before := len(q.From); l.kind {
		case "ARRAY_JOIN":
			p.from(q, l.heading("TABLE EXPRESSION"))
			q.Others = append(q.Others, p.list(l.heading("JOIN EXPRESSIONS"))...)
		case "CROSS JOIN":
			p.from(q, l)
		case "JOIN":
			p.from(q, l.heading("LEFT TABLE EXPRESSION"))
			p.from(q, l.heading("RIGHT TABLE EXPRESSION"))
			if len(q.From) < before+2 {
				p.giveUp(l)
				continue
			}
			right := q.From[len(q.From)-1]
			right.Join = strings.Replace(l.attribute("kind", ","), "COMMA", "CROSS", 1)
			right.Strictness = l.attribute("strictness", ",")
			for _, on := range l.heading("JOIN EXPRESSION").nodes() {
				condition := p.expr(on)
				if isUsing := on.kind == "COLUMN" && on.attribute("source_id", ",") == l.id; isUsing {
					condition = &Expr{Kind: Call, Name: "equals", Type: chtype.Parse("UInt8"), Args: p.list(on)}
				}
				right.On = append(right.On, conjuncts([]*Expr{condition})...)
			}
		default:
			if q.From = append(q.From, p.source(l)); before > 0 {
				q.From[before].Join = "CROSS"
			}
		}
	}
}

func (p *parser) source(l *line) *Source {
	if s := p.sources[l.id]; s != nil {
		return s
	}
	s := &Source{}
	p.sources[l.id] = s
	switch l.kind {
	case "QUERY", "UNION":
		s.Query = p.query(l)
	case "TABLE":
		name := l.attribute("table_name", ", final: ", ", sample_", ", temporary_table_name: ")
		s.Table.Database, s.Table.Object, _ = strings.Cut(name, ".")
		isInDottedDatabase := func(n ddl.Name) bool { return strings.Contains(n.Database, ".") && n.String() == name }
		if i := slices.IndexFunc(p.tables, isInDottedDatabase); i >= 0 {
			s.Table = p.tables[i]
		}
	case "TABLE_FUNCTION":
	default:
		p.giveUp(l)
	}
	return s
}

func (p *parser) list(parent *line) []*Expr {
	var exprs []*Expr
	for _, l := range parent.nodes() {
		exprs = append(exprs, p.expr(l))
	}
	return exprs
}

func (p *parser) expr(l *line) *Expr {
	l = p.lines[l.id]
	e := p.exprs[l]
	if e == nil {
		p.exprs[l] = &Expr{Type: &chtype.Type{}} // ends a circle, which no real tree has
		e = p.newExpr(l)
		p.exprs[l] = e
	}
	return e
}

func (p *parser) newExpr(l *line) *Expr {
	e := &Expr{Type: chtype.Parse(l.attribute("result_type", ", source_id: "))}
	switch l.kind {
	case "FUNCTION":
		e.Kind, e.Name, e.Args = Call, l.attribute("function_name", ","), p.list(l.heading("ARGUMENTS"))
		if kind := l.attribute("function_type", ","); kind != "ordinary" {
			e.Kind, e.IsWindow = Aggregate, kind == "window"
			e.Args = append(e.Args, p.list(l.heading("WINDOW"))...)
		}
	case "LAMBDA":
		if e.Kind, e.Args = Lambda, p.list(l); len(e.Args) == 0 {
			p.giveUp(l)
		}
	case "COLUMN":
		return p.column(l, e)
	case "CONSTANT":
		// What the server has read from a table is only constant while the table stays as it is.
		if folded := p.list(l); len(folded) == 1 && slices.ContainsFunc(Inputs(folded...), (*Expr).readsRows) {
			return folded[0]
		}
		if value := l.constant(); value != nil {
			return value
		}
		p.giveUp(l)
	default:
		e.Kind, e.Source = Rows, p.source(l)
	}
	return e
}

func (p *parser) column(l *line, e *Expr) *Expr {
	e.Name = l.attribute("column_name", ", result_type: ")
	owner := p.lines[l.attribute("source_id", ",")]
	switch {
	case owner == nil || owner.kind == "":
		p.giveUp(l)
	case owner.kind == "LAMBDA":
		e.Kind = Parameter
	case owner.kind == "ARRAY_JOIN":
		e.Kind, e.Name = Call, "arrayJoin"
		for _, item := range owner.heading("JOIN EXPRESSIONS").nodes() {
			if item.attribute("column_name", ", result_type: ") == l.attribute("column_name", ", result_type: ") {
				e.Args = p.list(item)
			}
		}
	case owner.kind == "JOIN" && len(l.nodes()) > 0:
		return p.expr(l.nodes()[0]) // a column of USING
	default:
		e.Kind, e.Source, e.Args = Column, p.source(owner), p.list(l)
	}
	return e
}

// constant is the value of a CONSTANT node, or nil if the line is not understood.
func (l *line) constant() *Expr {
	const typeKey = ", constant_value_type: "
	value := l.attribute("constant_value")
	end := strings.LastIndex(value, typeKey)
	if end < 0 {
		return nil
	}
	return constant(lex.Code(value[:end]), chtype.Parse(value[end+len(typeKey):]))
}

// constant reads a value such as 'text', UInt64_1, Decimal32_'1.5' or Array_[NULL].
func constant(tokens lex.Tokens, t *chtype.Type) *Expr {
	form, digits, _ := strings.Cut(tokens.At(0).Text, "_")
	e := &Expr{Kind: Number, Type: t}
	switch {
	case tokens.At(0).Kind == lex.String:
		e.Kind, e.Name = Text, tokens[0].Value()
	case form == "NULL":
		e.Kind = Null
	case tokens.At(1).Is("(", "["):
		e.Kind, e.Name = Call, strings.ToLower(form)
		for i, item := range tokens.Inside(1).List() {
			itemType := &chtype.Type{}
			if len(t.Elements) > 0 && !t.Is(chtype.Map) {
				itemType = t.Elements[min(i, len(t.Elements)-1)].Type
			}
			e.Args = append(e.Args, constant(item, itemType))
		}
	case tokens.At(1).Kind == lex.String:
		if e.Name = tokens[1].Value(); !strings.HasPrefix(form, "Decimal") {
			e.Kind = Text
		}
	default:
		e.Name = digits + tokens.From(1).String()
	}
	return e
}

func conjuncts(conditions []*Expr) []*Expr {
	var all []*Expr
	for _, e := range conditions {
		if e.Kind == Call && e.Name == "and" {
			all = append(all, conjuncts(e.Args)...)
		} else {
			all = append(all, e)
		}
	}
	return all
}
