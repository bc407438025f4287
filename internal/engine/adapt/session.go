package adapt

import (
	"regexp"
	"slices"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// sandboxSetting matches the query settings that the sandbox keeps for itself: its limits, its protocol,
// what needs a second node, and what would merge or deduplicate the rows that a rehearsal counts.
var sandboxSetting = regexp.MustCompile(`^(readonly|allow_ddl|profile|dialect|compatibility|limit|offset|implicit_.*|` +
	`max_(memory|execution|query_size|result|threads|insert_threads|concurrent).*|` +
	`min_execution_.*|.*_timeout(_ms)?|http_.*|send_.*|log_.*|.*_compression.*|.*quorum.*|` +
	`.*parallel_replicas.*|.*deduplicat.*|optimize_on_insert|distributed_.*|insert_distributed_.*|` +
	`database_atomic_.*|parts_to_.*_insert|max_partitions_per_insert_block|workload|s3_.*|azure_.*)$`)

// Session is the settings that a statement gets in the sandbox: the server's default profile, and then its file's own.
func (a *Adapter) Session(own ddl.Settings) ddl.Settings {
	a.mu.Lock()
	defer a.mu.Unlock()
	var settings ddl.Settings
	for _, setting := range a.afterProfile(own) {
		// A setting may name a file, or hold a query that reaches another system.
		edits, unrun := a.confine(ddl.Parse("SET "+ddl.Settings{setting}.String(), ""))
		foreignEngine := setting.Name == "default_table_engine" && !slices.Contains(localEngines, setting.Value())
		if len(edits) == 0 && unrun == "" && !foreignEngine && !sandboxSetting.MatchString(setting.Name) {
			settings = settings.With(setting.Name, setting.SQL)
		}
	}
	return settings
}

// afterProfile puts the server's default profile before a file's own settings.
func (a *Adapter) afterProfile(own ddl.Settings) ddl.Settings {
	var settings ddl.Settings
	for _, entry := range a.side.Server.Settings {
		settings = append(settings, ddl.Setting{Name: entry.Key, SQL: lex.Quote(entry.Value)})
	}
	return append(settings, own...)
}
