// Package stream knows the engines that read messages: what their arguments mean,
// where each keeps its position, and what a change does to that position.
// Each engine is one file, and one entry in the list below.
package stream

import (
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
)

// Engine is one stream engine.
type Engine interface {
	// Name is the engine's name in SQL.
	Name() string
	// Docs is its page in ClickHouse's documentation.
	Docs() string
	// Sources are what the table reads.
	Sources(t *Table) []Source
	// Virtuals are the columns that a view can read without their being declared.
	Virtuals() []ddl.Column
	// Way is the gentlest way from one table to the other, given the arguments that differ.
	Way(before, after *Table, changed []string) Way
	// Keeper names the place that holds the position for as long as any table refers to
	// it. It is empty where the position is the table's alone, or outlives every table.
	Keeper(t *Table) string

	// prefix starts the names of the engine's own settings.
	prefix() string
	// positional names the engine's positional arguments.
	positional(args []string) ddl.Settings
	// overlap reports whether two sources hold some of the same messages.
	overlap(a, b Source) bool
	// risk judges what happens to one position. It is nil if the position is kept.
	risk(m Move) *Risk
}

var engines = []Engine{kafka{}, s3Queue{}, azureQueue{}, fileLog{}, rabbitMQ{}, nats{}}

// Lookup finds a stream engine by name.
func Lookup(name string) (Engine, bool) {
	i := slices.IndexFunc(engines, func(e Engine) bool { return e.Name() == name })
	if i < 0 {
		return nil, false
	}
	return engines[i], true
}

// The engines that the sandbox may run as themselves.
const (
	Kafka   = "Kafka"
	S3Queue = "S3Queue"
	FileLog = "FileLog"
)

// AzureQueue shares its code with S3Queue.
const AzureQueue = "AzureQueue"

// Way is how a stream table is changed.
type Way int

// The ways.
const (
	// Recreate drops the table and creates it again.
	Recreate Way = iota
	// Swap is CREATE OR REPLACE, during which the old and the new table both exist.
	Swap
	// Alter is MODIFY SETTING.
	Alter
)

// Source is a topic, a queue, a subject or a set of files.
type Source struct {
	Noun string // "topic", for one
	Name string
	// Field is the argument that names it.
	Field string
	// Channel is what producers write to. Tables with the same channel get the same messages.
	Channel string
}

const docs = "https://clickhouse.com/docs/engines/table-engines/"

func named(names, args []string) ddl.Settings {
	var settings ddl.Settings
	for i, arg := range args[:min(len(args), len(names))] {
		settings = append(settings, ddl.Setting{Name: names[i], SQL: arg})
	}
	return settings
}

// columns takes names and types in turn.
func columns(pairs ...string) []ddl.Column {
	var list []ddl.Column
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, ddl.Column{Name: pair[0], Type: pair[1]})
	}
	return list
}

// endpoint is an address without its scheme and its login.
func endpoint(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	return address[strings.LastIndex(address, "@")+1:]
}

// shareServer reports whether two comma-separated lists have an address in common.
func shareServer(a, b, defaultPort string) bool {
	plain := func(address string) string {
		return strings.TrimSuffix(strings.ToLower(endpoint(address)), defaultPort)
	}
	return a == b || slices.ContainsFunc(list(a), func(x string) bool {
		return slices.ContainsFunc(list(b), func(y string) bool { return plain(x) == plain(y) })
	})
}
