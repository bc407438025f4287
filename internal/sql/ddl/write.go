package ddl

import (
	"strings"

	"chgate/internal/sql/lex"
)

// SQL is the statement that creates the object.
func (o *Object) SQL() string { return o.create("CREATE ") }

// ReplaceSQL is the statement that creates the object in the place of one with its name.
func (o *Object) ReplaceSQL() string { return o.create("CREATE OR REPLACE ") }

// OnCluster is the object's ON CLUSTER clause with a space before it, or empty.
func (o *Object) OnCluster() string { return prefixed(" ON CLUSTER ", o.Cluster) }

func (o *Object) create(verb string) string {
	head := verb + string(o.Kind) + " " + o.Name.SQL() + o.OnCluster()
	switch o.Kind {
	case Access:
		return o.Rest
	case Function:
		return head + " AS " + o.Query
	case NamedCollection:
		return head + " AS\n    " + o.Settings.join(",\n    ")
	}
	lines := []string{head, prefixed("REFRESH ", o.Refresh), prefixed("TO ", o.Target.sqlOrEmpty()), o.columnList()}
	if o.Kind == Dictionary {
		lines = append(lines, prefixed("PRIMARY KEY ", o.PrimaryKey), "SOURCE("+o.Source+")")
	} else {
		lines = append(lines,
			prefixed("AS ", o.Source), prefixed("ENGINE = ", o.Engine.String()), prefixed("PARTITION BY ", o.PartitionBy),
			prefixed("PRIMARY KEY ", o.PrimaryKey), prefixed("ORDER BY ", o.OrderBy), prefixed("SAMPLE BY ", o.SampleBy),
			prefixed("TTL ", o.TTL), prefixed("SETTINGS ", o.Settings.join(",\n         ")))
	}
	query := o.Query
	if query != "" && o.Comment != "" {
		// Without brackets, the comment would be read as an alias.
		query = "(" + query + ")"
	}
	lines = append(lines, o.Rest, o.Fill, o.Security, prefixed("AS ", query), comment(o.Comment))
	return joinPresent(lines, "\n")
}

func (n Name) sqlOrEmpty() string {
	if n == (Name{}) {
		return ""
	}
	return n.SQL()
}

func (o *Object) columnList() string {
	var items []string
	for _, c := range o.Columns {
		items = append(items, c.SQL())
	}
	for _, group := range o.Elements() {
		for _, e := range group.List {
			items = append(items, group.Keyword+" "+e.SQL())
		}
	}
	if len(items) == 0 {
		return ""
	}
	return "(\n    " + strings.Join(items, ",\n    ") + "\n)"
}

// ElementGroup is a table's indexes, projections or constraints.
type ElementGroup struct {
	Keyword string
	List    []Element
}

// Elements are the three groups, always in the same order.
func (o *Object) Elements() [3]ElementGroup {
	return [3]ElementGroup{{"INDEX", o.Indexes}, {"PROJECTION", o.Projections}, {"CONSTRAINT", o.Constraints}}
}

// SQL is the element's name and definition.
func (e Element) SQL() string { return lex.Ident(e.Name) + " " + e.Definition }

// SQL is the column's definition.
func (c Column) SQL() string { return joinPresent([]string{lex.Ident(c.Name), c.Definition()}, " ") }

// Definition is the column's definition without its name.
func (c Column) Definition() string {
	return joinPresent([]string{
		c.Type, c.DefaultKind, c.Default, comment(c.Comment), c.Codec, c.Statistics,
		prefixed("TTL ", c.TTL), prefixed("SETTINGS ", c.Settings), c.Rest,
	}, " ")
}

func (e Engine) String() string {
	if len(e.Args) == 0 {
		return e.Name
	}
	return e.Name + "(" + strings.Join(e.Args, ", ") + ")"
}

// String is the list as a SETTINGS clause holds it.
func (s Settings) String() string { return s.join(", ") }

func (s Settings) join(separator string) string {
	items := make([]string, len(s))
	for i, setting := range s {
		items[i] = lex.Ident(setting.Name) + " = " + setting.SQL
	}
	return strings.Join(items, separator)
}

// With is a copy of the list in which name has the value sql.
func (s Settings) With(name, sql string) Settings {
	return append(s.Without(func(other string) bool { return other == name }), Setting{Name: name, SQL: sql})
}

// Without is a copy of the list less the settings whose name matches.
func (s Settings) Without(match func(name string) bool) Settings {
	var kept Settings
	for _, setting := range s {
		if !match(setting.Name) {
			kept = append(kept, setting)
		}
	}
	return kept
}

func comment(text string) string {
	if text == "" {
		return ""
	}
	return "COMMENT " + lex.Quote(text)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func joinPresent(parts []string, separator string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, separator)
}
