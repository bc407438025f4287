// Package ddl finds the clauses of a statement, and writes objects back as SQL.
// It accepts anything: what it does not recognise is kept as text, and the server judges it.
package ddl

import (
	"cmp"
	"strings"

	"chgate/internal/sql/lex"
)

// Name identifies an object. A database has no Object part; a function, a named
// collection and an access entity have no Database.
type Name struct{ Database, Object string }

// String is the name as reports show it.
func (n Name) String() string {
	if n.Database == "" || n.Object == "" {
		return n.Database + n.Object
	}
	return n.Database + "." + n.Object
}

// SQL is the name as a statement writes it.
func (n Name) SQL() string {
	if n.Database == "" || n.Object == "" {
		return lex.Ident(n.String())
	}
	return lex.Ident(n.Database) + "." + lex.Ident(n.Object)
}

// Kind is a kind of object, spelled as in CREATE.
type Kind string

// The kinds. Access stands for users, roles, grants, row policies, quotas and profiles.
const (
	Database         Kind = "DATABASE"
	Table            Kind = "TABLE"
	View             Kind = "VIEW"
	MaterializedView Kind = "MATERIALIZED VIEW"
	Dictionary       Kind = "DICTIONARY"
	Function         Kind = "FUNCTION"
	NamedCollection  Kind = "NAMED COLLECTION"
	Access           Kind = "ACCESS"
)

// Object is what a CREATE statement declares. Expressions and queries are SQL text.
type Object struct {
	Kind    Kind
	Name    Name
	Cluster string // as written after ON CLUSTER

	Columns     []Column
	Indexes     []Element
	Projections []Element
	Constraints []Element

	Engine      Engine
	PartitionBy string
	PrimaryKey  string
	OrderBy     string
	SampleBy    string
	TTL         string
	Settings    Settings // of the engine; or a named collection's entries
	Comment     string

	Target   Name   // a materialized view's TO table
	Refresh  string // what follows REFRESH
	Security string // DEFINER and SQL SECURITY
	// Fill is POPULATE or EMPTY. It says how a view starts, and is no part of it afterwards.
	Fill string
	// Query is a view's SELECT, or a function's lambda.
	Query string
	// Source is what stands inside a dictionary's SOURCE(…), or the table function after a table's AS.
	Source string
	// Rest is every other clause, such as a dictionary's LAYOUT.
	Rest string
}

// Column is one column, or one attribute of a dictionary.
type Column struct {
	Name, Type  string
	DefaultKind string // DEFAULT, MATERIALIZED, ALIAS, EPHEMERAL or empty
	Default     string
	Comment     string
	Codec       string // as CODEC(…)
	Statistics  string // as STATISTICS(…)
	TTL         string
	Settings    string // as (…)
	Rest        string
}

// Stored reports whether the column holds values.
func (c Column) Stored() bool { return c.DefaultKind != "ALIAS" && c.DefaultKind != "EPHEMERAL" }

// Element is an index, a projection or a constraint.
type Element struct{ Name, Definition string }

// Engine is an engine and its arguments, each as SQL text.
type Engine struct {
	Name string
	Args []string
}

// Setting is one `name = value`. The value is SQL text.
type Setting struct{ Name, SQL string }

// Value is the setting's value without quotes.
func (s Setting) Value() string { return Literal(s.SQL) }

// Settings keeps the order of declaration.
type Settings []Setting

// Get is the value of a setting without quotes, or empty.
func (s Settings) Get(name string) string {
	value := ""
	for _, setting := range s {
		if setting.Name == name {
			value = setting.Value()
		}
	}
	return value
}

// Literal is the value of SQL text that is one token, and otherwise the text.
func Literal(sql string) string {
	if tokens := lex.Code(sql); len(tokens) == 1 {
		return tokens[0].Value()
	}
	return sql
}

// SameValue reports whether two values of a setting mean the same: true is 1, and false is 0.
func SameValue(a, b string) bool {
	plain := func(value string) string {
		switch strings.ToLower(value) {
		case "true":
			return "1"
		case "false":
			return "0"
		}
		return value
	}
	return plain(a) == plain(b)
}

// Compare orders names by database, then object.
func (n Name) Compare(other Name) int {
	return cmp.Or(cmp.Compare(n.Database, other.Database), cmp.Compare(n.Object, other.Object))
}

// IsMergeTree reports whether the engine is of the MergeTree family.
func (o *Object) IsMergeTree() bool { return strings.HasSuffix(o.Engine.Name, "MergeTree") }

// Indexed is the expression of a skip index, without its type.
func (e Element) Indexed() string {
	tokens := lex.Code(e.Definition)
	return tokens[:max(tokens.Find("TYPE"), 0)].String()
}
