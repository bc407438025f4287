package deploy

import (
	"context"
	_ "embed"
	"slices"
	"strings"
	"sync"

	"chgate/internal/engine/adapt"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

//go:embed logs.sql
var logsSQL string

// logStandIns has the statement that creates each log table of which the columns are known.
var logStandIns = sync.OnceValue(func() map[ddl.Name]string {
	statements := map[ddl.Name]string{}
	for sql := range strings.SplitSeq(strings.TrimSuffix(logsSQL, ";\n"), ";\n") {
		statements[ddl.Parse(sql, "").Name()] = sql
	}
	return statements
})

// otherLogs are the rest of the log tables that a server can be set up to keep.
var otherLogs = strings.Fields(`asynchronous_insert_log asynchronous_metric_log azure_queue_log backup_log
	blob_storage_log crash_log dead_letter_queue error_log filesystem_cache_log latency_log metric_log
	opentelemetry_span_log processors_profile_log query_metric_log query_thread_log s3queue_log session_log text_log
	trace_log transactions_info_log zookeeper_log`)

// standInForLogs creates, empty, the server's log tables that a statement uses. The embedded engine keeps none,
// and a new server has none until it first writes to one.
func (d *Deployment) standInForLogs(ctx context.Context, p *adapt.Prepared) error {
	if !strings.Contains(p.SQL, "_log") {
		return nil
	}
	var used []ddl.Name
	ddl.Candidates(p.Tokens, []string{p.Source.Database}, func(name ddl.Name) {
		isDeclared := p.Verb == ddl.Create && p.Name() == name
		if logStandIns()[name] != "" && !isDeclared {
			used = append(used, name)
		}
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range used {
		if slices.Contains(d.logs, name) {
			continue
		}
		if err := d.Server.Conn.Exec(ctx, logStandIns()[name]); err != nil {
			return err
		}
		d.logs = append(d.logs, name)
	}
	return nil
}

// lackedOutside names the objects that something else creates, if the server refuses a statement for want of them.
func (d *Deployment) lackedOutside(s ddl.Statement, database string, refused *refusal.Refusal) []ddl.Name {
	if !refused.IsMissingObject() {
		return nil
	}
	var lacked []ddl.Name
	for _, name := range s.Needs(database) {
		isLog := name.Database == "system" && slices.Contains(otherLogs, name.Object)
		if isLog || slices.Contains(d.outside, name) {
			lacked = append(lacked, name)
		}
		lacked = append(lacked, d.Lacked(name)...)
	}
	slices.SortFunc(lacked, ddl.Name.Compare)
	return slices.Compact(lacked)
}
