// Package source reads the two sides of a change into statements that know their file and line.
// It handles trees, layouts and variables, and talks to no server.
package source

import (
	"chgate/internal/project/migration"
	"chgate/internal/sql/ddl"
)

// Place is a line of a file, relative to its side's root.
type Place struct {
	File string
	Line int
}

// Statement is one SQL statement.
type Statement struct {
	Place // of the first token
	// Span is where it is written in a file of the schema, from its first token to its last.
	// It is empty for a file in UTF-16, and for a Go template.
	Span Span
	// SQL runs from the first token to the last, with inner comments and line breaks
	// kept, variables expanded, and no final semicolon. Lines end in \n.
	SQL string
	// Database is the one that bare names belong to. USE statements are folded into it.
	Database string
	// Settings are the `name = value` items of the SET statements before it in its
	// file. SET statements are folded into it.
	Settings   []string
	Directives []Directive
	Variables  []Substitution
	// Migration marks a statement whose order is fixed by a migration tool.
	Migration bool
	// Baseline marks a statement of the snapshot that precedes the migrations.
	Baseline bool
	// Copy marks a declaration of what the migrations build too. Servers get the migrations.
	Copy bool
}

// DirectiveKind is the word after "chgate:" in a comment.
type DirectiveKind string

// The directives.
const (
	Allow       DirectiveKind = "allow"
	RenamedFrom DirectiveKind = "renamed-from"
)

// Directive is a chgate comment above a statement, inside it, or after it on its last line.
type Directive struct {
	Place
	Kind DirectiveKind
	// Argument is the rule of an allow line, or the old name as written.
	Argument string
	Reason   string
	// Offset is where the comment stands in the statement's SQL: -1 above it, len(SQL) after it.
	Offset int
}

// Substitution is one use of a variable.
type Substitution struct {
	Name     string
	Template string // as written, such as ${GROUP:-x}
	Pos, End int    // where its value stands in the statement's SQL
	// Unset marks a variable with no value inside a string. Its template is left in the SQL.
	Unset bool
	// Defined is its line under vars:, if it has one.
	Defined Place
}

// Entry is a named value from the server's configuration.
type Entry struct {
	Place
	Key, Value string
}

// Collection is a named collection. Nested keys are joined with dots.
type Collection struct {
	Place
	Name    string
	Entries []Entry
}

// Server is what chgate reads of the server's configuration.
type Server struct {
	// Cloud marks ClickHouse Cloud, where every database behaves as a Replicated one and all nodes share their rows.
	Cloud       bool
	Collections []Collection
	Macros      []Entry
	// OffsetReset is auto_offset_reset for Kafka consumers. Its Value is empty when not set.
	// Otherwise it is earliest, latest, error, or a symbol such as ${NAME} for from_env.
	OffsetReset Entry
	// TopicOffsetResets override OffsetReset. Each Key is a topic.
	TopicOffsetResets []Entry
	// DefaultReplicaPath and DefaultReplicaName are empty when not set.
	DefaultReplicaPath, DefaultReplicaName string
	// Settings are those of the default profile, and then those of settings: in chgate.yml. Each
	// Key is a plain name that comes once, and each Value is bare text, with no SQL quotes.
	Settings []Entry
}

// FormatSchema is a .proto or .capnp file.
type FormatSchema struct {
	File string // relative to the side's root
	Name string // relative to the format-schemas folder, as a table names it
	Text string
}

// Sample is a file of real messages.
type Sample struct {
	For      string // a topic, or a table
	File     string
	Messages [][]byte
	// Places says where each message starts.
	Places []Place
}

// File is a path from the side's root, with its text.
type File struct{ Path, Text string }

// Side is the deployment that one tree describes.
type Side struct {
	// Statements are in the order of application. Down sections are left out.
	Statements    []Statement
	Database      string
	Server        Server
	FormatSchemas []FormatSchema
	Samples       []Sample
	// Queries are the statements that applications send. They may hold {name:Type} parameters.
	Queries []Statement
	// Dashboards are the .json files under queries:.
	Dashboards []File
	// Fixtures are the INSERTs that fill look-up tables before traffic.
	Fixtures []Statement
	// Outside are the objects that statements use, and that something else creates. Package scope finds them.
	Outside []ddl.Name
	// Faults are what could not be read, and so is missing from the rest. Only a base has any.
	Faults []InputError
	// Root is the side's folder on disk. It is empty for a git ref.
	Root string
	// Histories are the folders of migrations, in the order of application.
	Histories []migration.History
}
