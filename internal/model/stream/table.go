package stream

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Table is a stream table with its arguments resolved.
type Table struct {
	Name   ddl.Name
	Engine Engine
	// Args has every argument under its setting's name, whether it was given by
	// position, in SETTINGS or in a named collection. The server's macros are expanded.
	Args ddl.Settings
	// Collection is the named collection that the table takes, if any. Unresolved
	// marks one that the repository does not define.
	Collection string
	Unresolved bool
	// SchemaFile is the file of its format schema, and SchemaKey changes with that file's meaning.
	SchemaFile, SchemaKey string
	// Conflict names an argument that is given both by position and in SETTINGS.
	Conflict string
	// Alterable, if set, has the answers of the server that holds the table.
	Alterable *Alterable

	settings  ddl.Settings
	inherited []source.Entry
	// written is Args before the macros are expanded.
	written     ddl.Settings
	schemaFiles []source.FormatSchema
	server      source.Server
}

// Collection is a named collection, from SQL or from the server's configuration.
type Collection = source.Collection

// Resolve reads a table's arguments. It gives nil for anything but a stream table.
// Collections are those that SQL has defined; the side adds the server's.
func Resolve(o *ddl.Object, side *source.Side, collections []Collection) *Table {
	engine, ok := Lookup(o.Engine.Name)
	if !ok || o.Kind == ddl.Database {
		return nil
	}
	t := &Table{Name: o.Name, Engine: engine, server: side.Server, settings: o.Settings}
	given := engine.positional(o.Engine.Args)
	if first := lex.Code(strings.Join(o.Engine.Args, ", ")); first.At(0).IsName() && !first.At(1).Is("(") {
		t.inherit(first.At(0).Value(), slices.Concat(collections, side.Server.Collections))
		given = ddl.ParseSettings(first.From(2))
	}
	for _, arg := range slices.Concat(given, o.Settings) {
		name := t.Canonical(arg.Name)
		t.Args = t.Args.With(name, arg.SQL)
		t.inherited = slices.DeleteFunc(t.inherited, func(e source.Entry) bool { return t.Canonical(e.Key) == name })
	}
	for _, arg := range given {
		isInSettings := slices.ContainsFunc(o.Settings, func(s ddl.Setting) bool { return s.Name == arg.Name })
		if isInSettings && t.Collection == "" && engine.Name() == Kafka {
			t.Conflict = arg.Name
		}
	}
	t.written = slices.Clone(t.Args)
	for i, arg := range t.Args {
		if expanded := expand(arg.Value(), side.Server.Macros); expanded != arg.Value() {
			t.Args[i].SQL = lex.Quote(expanded)
		}
	}
	t.findSchema(side.FormatSchemas)
	return t
}

func (t *Table) inherit(name string, collections []Collection) {
	t.Collection = name
	i := slices.IndexFunc(collections, func(c Collection) bool { return c.Name == name })
	if t.Unresolved = i < 0; t.Unresolved {
		return
	}
	t.inherited = slices.Clone(collections[i].Entries)
	for _, entry := range t.inherited {
		t.Args = t.Args.With(t.Canonical(entry.Key), lex.Quote(entry.Value))
	}
}

// Settings is the table's SETTINGS clause, as written.
func (t *Table) Settings() ddl.Settings { return t.settings }

// Canonical is a setting's name in Args: the object queues take theirs with or without a prefix.
func (t *Table) Canonical(name string) string {
	if t.Engine.prefix() == "" {
		return strings.TrimPrefix(name, "s3queue_")
	}
	return name
}

// Inherited is where the named collection sets this argument, if it is what sets it.
func (t *Table) Inherited(name string) (source.Place, bool) {
	for _, entry := range t.inherited {
		if t.Canonical(entry.Key) == name {
			return entry.Place, true
		}
	}
	return source.Place{}, false
}

// MacroEdit is the line of the server's macro that gives an argument another value than it had before, if one does.
func (t *Table) MacroEdit(name string, before *Table) (source.Place, bool) {
	for _, macro := range t.server.Macros {
		use := "{" + macro.Key + "}"
		isUsedByBoth := strings.Contains(t.written.Get(name), use) && strings.Contains(before.written.Get(name), use)
		if isUsedByBoth && expand(use, before.server.Macros) != macro.Value {
			return macro.Place, true
		}
	}
	return source.Place{}, false
}

// Get is an argument's value, with {database} and {table} expanded.
func (t *Table) Get(name string) string {
	return expand(t.Args.Get(name), []source.Entry{{Key: "database", Value: t.Name.Database}, {Key: "table", Value: t.Name.Object}})
}

// Own is the value of a setting that every engine has under its own prefix, such as "format".
func (t *Table) Own(name string) string { return t.Get(t.Engine.prefix() + name) }

// FormatField is the argument that names the message format.
func (t *Table) FormatField() string { return t.Engine.prefix() + "format" }

// Format is the message format. Object queues may leave it to the files' extension.
func (t *Table) Format() string {
	format := t.Own("format")
	if t.Engine.prefix() != "" || format != "" && format != "auto" {
		return format
	}
	for _, s := range t.Sources() {
		for _, known := range [][2]string{{".csv", "CSV"}, {".tsv", "TSV"}, {".parquet", "Parquet"}, {".avro", "Avro"}} {
			if strings.Contains(strings.ToLower(s.Name), known[0]) {
				return known[1]
			}
		}
	}
	return "JSONEachRow"
}

// FormatSettings are the settings that say how messages are parsed.
func (t *Table) FormatSettings() ddl.Settings {
	return t.Args.Without(func(name string) bool { return !formatSetting.MatchString(name) })
}

var formatSetting = regexp.MustCompile(`^(format_|input_format_|output_format_|date_time_(input|output)_format|date_time_overflow|bool_(true|false)_|precise_float)`)

// Sources are what the table reads.
func (t *Table) Sources() []Source { return t.Engine.Sources(t) }

// Differing names the arguments whose values differ between two tables, in the order of declaration.
func Differing(before, after *Table) []string {
	var names []string
	for _, arg := range slices.Concat(after.Args, before.Args) {
		if !ddl.SameValue(before.Args.Get(arg.Name), after.Args.Get(arg.Name)) && !slices.Contains(names, arg.Name) {
			names = append(names, arg.Name)
		}
	}
	return names
}

func expand(text string, macros []source.Entry) string {
	for _, macro := range macros {
		text = strings.ReplaceAll(text, "{"+macro.Key+"}", macro.Value)
	}
	return text
}

func list(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// orInherited stands for an argument that an unresolved collection may set.
func (t *Table) orInherited(name string) string {
	if value := t.Get(name); value != "" || !t.Unresolved {
		return value
	}
	return fmt.Sprintf("{%s.%s}", t.Collection, name)
}
