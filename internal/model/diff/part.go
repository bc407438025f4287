package diff

import (
	"cmp"
	"strings"

	"chgate/internal/sql/secret"
	"chgate/report"
)

// Part is a part of an object that can differ.
type Part int

// The parts.
const (
	Renamed Part = iota
	Kind
	Cluster
	Comment
	Detached
	Engine
	PartitionKey
	PrimaryKey
	SortingKey
	SamplingKey
	TTL
	Setting
	Element
	ColumnAdded
	ColumnDropped
	ColumnRenamed
	ColumnType
	ColumnDefault
	ColumnComment
	ColumnCodec
	ColumnStatistics
	ColumnTTL
	ColumnSettings
	ColumnOrder
	ViewColumns
	Query
	Target
	Refresh
	Security
	Source
	Argument
	FormatSchema
	Other
)

const (
	docs      = "https://clickhouse.com/docs/"
	alter     = "sql-reference/statements/alter/"
	mergeTree = "engines/table-engines/mergetree-family/mergetree"
)

// parts has, for each part, its field in a report, what a change to it does, and the page that says more.
// A field's %s is the name of the column, element or setting.
var parts = map[Part]struct{ field, why, page string }{
	Renamed:          {"name", "A rename keeps the rows.", "sql-reference/statements/rename"},
	Kind:             {"kind", "One kind of object cannot be altered into another.", "sql-reference/statements/create"},
	Cluster:          {"cluster", "ON CLUSTER says which nodes hold the object. No ALTER moves it.", "sql-reference/distributed-ddl"},
	Comment:          {"comment", "A comment changes in place.", alter + "comment"},
	Detached:         {"state", "A detached object takes no part in queries or ingestion.", "sql-reference/statements/detach"},
	Engine:           {"engine", "No ALTER changes an engine or its arguments.", "engines/table-engines"},
	PartitionKey:     {"partition key", "No ALTER changes a partition key.", "engines/table-engines/mergetree-family/custom-partitioning-key"},
	PrimaryKey:       {"primary key", "No ALTER changes a primary key.", mergeTree},
	SortingKey:       {"sorting key", "No ALTER sorts stored rows in another order.", alter + "order-by"},
	SamplingKey:      {"sampling key", "A sampling key changes in place.", alter + "sample-by"},
	TTL:              {"TTL", "The new TTL is applied to stored parts in the background.", alter + "ttl"},
	Setting:          {"%s", "This setting changes in place.", alter + "setting"},
	Element:          {"%s", "It changes in place, and holds for parts that are written from then on.", alter + "skipping-index"},
	ColumnAdded:      {"column %s", "Stored rows read the new column's default.", alter + "column"},
	ColumnDropped:    {"column %s", "The column goes, with any values that it stores.", alter + "column"},
	ColumnRenamed:    {"column %s", "A rename keeps the values.", alter + "column"},
	ColumnType:       {"type of %s", "Stored values are converted in the background.", alter + "column"},
	ColumnDefault:    {"default of %s", "A default changes in place.", alter + "column"},
	ColumnComment:    {"comment of %s", "A comment changes in place.", alter + "column"},
	ColumnCodec:      {"codec of %s", "The codec holds for parts that are written from then on.", alter + "column"},
	ColumnStatistics: {"statistics of %s", "Statistics change in place.", alter + "statistics"},
	ColumnTTL:        {"TTL of %s", "The new TTL is applied to stored parts in the background.", alter + "ttl"},
	ColumnSettings:   {"settings of %s", "A column's settings change in place.", alter + "column"},
	ColumnOrder:      {"column order", "The order changes in place. It matters to SELECT * and to formats without names.", alter + "column"},
	ViewColumns:      {"columns", "The view is declared again with these columns.", "sql-reference/statements/create/view"},
	Query:            {"query", "The query changes in place.", alter + "view"},
	Target:           {"target", "No ALTER changes where a view writes.", "sql-reference/statements/create/view"},
	Refresh:          {"refresh", "The schedule changes in place.", "sql-reference/statements/create/view"},
	Security:         {"security", "SQL SECURITY changes in place.", "sql-reference/statements/create/view"},
	Source:           {"source", "No ALTER changes a source.", "sql-reference/statements/create/dictionary"},
	Argument:         {"%s", "This setting changes in place, and the position is kept.", ""},
	FormatSchema:     {"format schema", "The table reads its format schema when it loads.", "interfaces/formats"},
	Other:            {"definition", "chgate knows no ALTER for this.", "sql-reference/statements/create"},
}

// Field is the difference's name in a report.
func (d Difference) Field() string {
	return strings.Replace(parts[d.Part].field, "%s", strings.TrimSpace(strings.ToLower(d.Keyword)+" "+d.Name), 1)
}

// FieldInSentence is Field as a sentence has it. A column, and a setting or an index with an underscore in its name,
// go without an article.
func (d Difference) FieldInSentence() string {
	switch d.Part {
	case ColumnAdded, ColumnDropped, ColumnRenamed:
		return d.Field()
	case Setting, Argument, Element:
		if strings.Contains(d.Name, "_") {
			return d.Field()
		}
	}
	return "the " + d.Field()
}

// Details are the differences as a report shows them, without secrets.
func (c Change) Details() []report.Detail {
	var details []report.Detail
	for _, d := range c.Differences {
		hide := secret.Hide
		if d.Part == Setting || d.Part == Argument {
			hide = func(value string) string { return secret.HideValue(d.Name, value) }
		}
		page := docs + parts[d.Part].page
		switch {
		case c.Before.Stream != nil && (d.Part == Argument || d.Class == report.Replace):
			page = c.Before.Stream.Engine.Docs()
		case d.Keyword == "PROJECTION" || d.Keyword == "CONSTRAINT":
			page = docs + alter + strings.ToLower(d.Keyword)
		}
		details = append(details, report.Detail{
			Field: d.Field(), Before: hide(d.Before), After: hide(d.After), Why: cmp.Or(d.Why, parts[d.Part].why), Docs: page,
		})
	}
	return details
}
