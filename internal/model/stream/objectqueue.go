package stream

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/sql/ddl"
)

// objectQueue is what S3Queue and AzureQueue share: a list of processed files in Keeper,
// which is erased with the last table that refers to it.
type objectQueue struct{ files }

func (objectQueue) prefix() string { return "" }

func (objectQueue) Virtuals() []ddl.Column {
	return columns("_path", "LowCardinality(String)", "_file", "LowCardinality(String)", "_size", "Nullable(UInt64)",
		"_time", "Nullable(DateTime)", "_etag", "LowCardinality(String)")
}

// The default path holds the table's UUID, so no other table can refer to it.
func (objectQueue) Keeper(t *Table) string {
	if path := t.Get("keeper_path"); !strings.Contains(path, "{uuid}") {
		return strings.TrimSuffix(path, "/")
	}
	return ""
}

// storedInKeeper follows ObjectStorageQueueTableMetadata.cpp.
var storedInKeeper = []string{
	ColumnsField, "format", "mode", "keeper_path", "buckets", "last_processed_path", "after_processing",
	"processing_threads_num", "tracked_files_limit", "tracked_file_ttl_sec",
}

// These stand for the table's columns and its comments among the arguments that differ.
const (
	ColumnsField  = "columns"
	CommentsField = "comments"
)

// AltersComments reports whether an ALTER can change the comments of a table and its columns.
func (t *Table) AltersComments() bool {
	return t.Engine.Name() != S3Queue && t.Engine.Name() != AzureQueue
}

func (q objectQueue) Way(before, after *Table, changed []string) Way {
	fixed := func(name string) bool { return !after.Alterable.alters(after.Get("mode"), name) }
	isInKeeper := func(name string) bool { return slices.Contains(storedInKeeper, name) }
	switch {
	case !slices.ContainsFunc(changed, fixed):
		return Alter
	case q.Keeper(before) != "" && !slices.ContainsFunc(changed, isInKeeper):
		return Swap
	}
	return Recreate
}

func (q objectQueue) risk(m Move) *Risk {
	if m.After == nil {
		return q.unread(m)
	}
	// Files that were deleted or moved once processed cannot be read twice.
	if done := m.Before.Get("after_processing"); done == "delete" || done == "move" {
		return nil
	}
	from, to := q.Keeper(m.Before.Table), q.Keeper(m.After.Table)
	// Under its plain name the server stores the path with {table} expanded, so a rename leaves it as it was.
	written := m.Before.Settings().Get("keeper_path")
	if !m.replaced() && written != "" && written == m.After.Settings().Get("keeper_path") {
		to = from
	}
	risk := &Risk{Outcome: Reset, Consequence: fmt.Sprintf("will process every file of %q again", m.Source.Name),
		Fix: "Keep the table, and change its settings with MODIFY SETTING where ClickHouse allows it. If it must be replaced, " + newPrefix}
	switch {
	case from != to:
		risk.Field, risk.Fix = "keeper_path", "Keep keeper_path. If it must change, "+newPrefix
		risk.Cause = fmt.Sprintf("keeper_path changes from %s to %s, which holds no list of processed files.", orDefault(from), orDefault(to))
	case !m.replaced() || m.Before.HandedOver:
		return nil
	case from == "":
		risk.Cause = "The list of processed files is kept under the table's UUID, and the new table has another."
	default:
		risk.Cause = "Dropping the last table on a keeper_path erases its list of processed files, even when the new table has the same path."
	}
	if m.After.Get("mode") != "ordered" {
		return risk
	}
	risk.Fix += " In ordered mode, last_processed_path sets where the new table starts."
	if start := m.After.Get("last_processed_path"); start != "" && start != m.Before.Get("last_processed_path") {
		risk.Outcome, risk.Field = AtRisk, "last_processed_path"
		risk.Consequence = fmt.Sprintf("starts again after %q, so it may replay or skip files", start)
		risk.Fix = "Stop the old table first, and check that last_processed_path is the last file that it processed."
	}
	return risk
}

const newPrefix = "point the new table and its producers at a new prefix, or let the queue drain and move the processed files away first."

func orDefault(path string) string {
	if path == "" {
		return "the default"
	}
	return fmt.Sprintf("%q", path)
}
