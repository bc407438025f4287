package ddl

import (
	"slices"
	"strings"

	"chgate/internal/sql/lex"
)

// define reads the body of a CREATE into Object.
func (p *parser) define() {
	o := &Object{Kind: p.Kind, Name: p.Name(), Cluster: p.Cluster(), Security: p.Definer.String()}
	p.Object = o
	switch p.Kind {
	case Access:
		o.Rest = p.Tokens.String()
	case Function:
		o.Query = p.Body.From(1).String()
	case NamedCollection:
		o.Settings = CollectionEntries(p.Body.From(1))
	default:
		p.Clauses = split(p.Body, p.keywordAt)
		for _, c := range p.Clauses {
			p.read(c)
		}
	}
}

// CollectionEntries reads the entries of a named collection, without their OVERRIDABLE marks.
func CollectionEntries(tokens lex.Tokens) Settings {
	entries := ParseSettings(tokens)
	for i, entry := range entries {
		value := lex.Code(entry.SQL)
		for value.At(len(value)-1).Is("OVERRIDABLE", "NOT") {
			value = value[:len(value)-1]
		}
		entries[i].SQL = value.String()
	}
	return entries
}

func (p *parser) keywordAt(i int, sofar []Clause) (string, int) {
	body, current := p.Body, sofar[len(sofar)-1].Keyword
	early := current == "" || current == "TO" || current == "REFRESH"
	switch {
	case current == AsQuery:
		if i == len(body)-2 {
			return oneOf(body, i, "COMMENT")
		}
		return "", 0
	case body.At(i).Is("AS") && body.At(i+1).Is("SELECT", "WITH", "(", "FROM"):
		return AsQuery, 1
	case body.At(i).Is("(") && early:
		return ColumnList, 0
	case p.Kind == Dictionary:
		if body.At(i + 1).Is("(") {
			if keyword, size := oneOf(body, i, "SOURCE", "LAYOUT", "LIFETIME", "RANGE", "SETTINGS"); keyword != "" {
				return keyword, size
			}
		}
		return oneOf(body, i, "PRIMARY KEY", "COMMENT")
	case body.At(i).Is("SETTINGS") && current == "REFRESH":
		return "", 0
	case body.At(i).Is("TO", "REFRESH") && early && p.Kind == MaterializedView:
		return oneOf(body, i, "TO", "REFRESH")
	case body.At(i).Is("EMPTY") && body.At(i+1).Is("("):
		return "", 0
	}
	return oneOf(body, i, "ENGINE", "PARTITION BY", "PRIMARY KEY", "ORDER BY", "SAMPLE BY", "TTL", "SETTINGS",
		"COMMENT", "DEFINER", "SQL SECURITY", "POPULATE", "EMPTY", "CLONE", "AS")
}

func (p *parser) read(c Clause) {
	o, text := p.Object, c.Body.String()
	switch c.Keyword {
	case ColumnList:
		for _, item := range c.Body.Inside(0).List() {
			o.add(item)
		}
		o.keep(c.Body.From(c.Body.Close(0) + 1))
	case "ENGINE":
		body := c.Body
		if body.At(0).Is("=") {
			body = body[1:]
		}
		o.Engine.Name = body.At(0).Value()
		for _, arg := range body.Inside(1).List() {
			o.Engine.Args = append(o.Engine.Args, arg.String())
		}
		if body.At(1).Is("(") {
			body = body.From(body.Close(1))
		}
		o.keep(body.From(1))
	case "PARTITION BY":
		o.PartitionBy = text
	case "PRIMARY KEY":
		o.PrimaryKey = text
	case "ORDER BY":
		o.OrderBy = text
	case "SAMPLE BY":
		o.SampleBy = text
	case "TTL":
		o.TTL = text
	case "SETTINGS":
		if p.Kind == Dictionary {
			o.keep(c.Tokens)
		} else {
			o.Settings = append(o.Settings, ParseSettings(c.Body)...)
		}
	case "COMMENT":
		o.Comment = c.Body.At(0).Value()
		o.keep(c.Body.From(1))
	case "TO":
		o.Target, _ = NameAt(c.Body, 0, p.database)
	case "REFRESH":
		o.Refresh = text
	case "DEFINER", "SQL SECURITY":
		o.Security = strings.TrimSpace(o.Security + " " + c.Tokens.String())
	case AsQuery:
		o.Query = Unwrap(c.Body).String()
	case "AS":
		if c.Body.At(1).Is("(") {
			o.Source = text
		} else {
			p.Like, _ = NameAt(c.Body, 0, p.database)
		}
	case "SOURCE":
		o.Source = c.Body.Inside(0).String()
	case "POPULATE", "EMPTY":
		if p.Kind == MaterializedView {
			o.Fill = c.Keyword
		}
	case "CLONE":
	default:
		o.keep(c.Tokens)
	}
}

func (o *Object) keep(tokens lex.Tokens) { o.Rest = strings.TrimSpace(o.Rest + " " + tokens.String()) }

// add reads one item of the column list.
func (o *Object) add(item lex.Tokens) {
	element := Element{Name: item.At(1).Value(), Definition: item.From(2).String()}
	switch {
	case item.At(0).Is("INDEX") && item.Find("TYPE") > 0:
		o.Indexes = append(o.Indexes, element)
	case item.At(0).Is("PROJECTION") && item.At(2).Is("(", "INDEX"):
		o.Projections = append(o.Projections, element)
	case item.At(0).Is("CONSTRAINT") && item.At(2).Is("CHECK", "ASSUME"):
		o.Constraints = append(o.Constraints, element)
	case item.HasAt(0, "PRIMARY", "KEY"):
		o.PrimaryKey = item.From(2).String()
	default:
		o.Columns = append(o.Columns, ParseColumn(item))
	}
}

// ParseColumn reads a column's name, type and clauses.
func ParseColumn(item lex.Tokens) Column {
	name, size := NameAt(item, 0, "")
	column, rest := Column{Name: name.String()}, item.From(size)
	for _, c := range split(rest, func(i int, sofar []Clause) (string, int) {
		keyword, size := oneOf(rest, i, "DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL", "COMMENT", "CODEC", "STATISTICS",
			"TTL", "SETTINGS", "PRIMARY KEY", "EXPRESSION", "HIERARCHICAL", "INJECTIVE", "IS_OBJECT_ID")
		if slices.ContainsFunc(sofar, func(c Clause) bool { return c.Keyword == keyword }) {
			return "", 0
		}
		return keyword, size
	}) {
		switch c.Keyword {
		case "":
			column.Type = c.Tokens.String()
		case "DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL":
			column.DefaultKind, column.Default = c.Keyword, c.Body.String()
		case "COMMENT":
			column.Comment = c.Body.At(0).Value()
		case "CODEC":
			column.Codec = c.Tokens.String()
		case "STATISTICS":
			column.Statistics = c.Tokens.String()
		case "TTL":
			column.TTL = c.Body.String()
		case "SETTINGS":
			column.Settings = c.Body.String()
		default:
			column.Rest = strings.TrimSpace(column.Rest + " " + c.Tokens.String())
		}
	}
	return column
}

// Column finds a column by name.
func (o *Object) Column(name string) (Column, bool) {
	i := slices.IndexFunc(o.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		return Column{}, false
	}
	return o.Columns[i], true
}
