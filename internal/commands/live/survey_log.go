package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/project/production"
)

// allLogs reads the query log with its predecessors. An upgrade that changes the log's columns renames it to query_log_N.
const allLogs = `merge('system', '^query_log(_[0-9]+)?$')`

// queryLog says where to count queries, and how far to trust the counts.
type queryLog struct {
	from string
	// days is how many of the days asked for every node's log covers. It is 0 if there is nothing to count.
	days int
	// showsAll says that a use which the log lacks did not happen.
	showsAll bool
}

func (v *surveyor) findLog(ctx context.Context) (queryLog, error) {
	log, table := queryLog{from: allLogs}, "_table"
	probe, err := v.run(ctx, textQuery("event_date", allLogs+" LIMIT 0")+v.limits.clause())
	if err != nil {
		return log, err
	}
	if probe.refused != nil {
		// Some users may not call a table function. The current log still shows what it covers itself.
		log.from, table = "system.query_log", "'query_log'"
	}
	spans, err := v.ask(ctx, "Reads and inserts", table+", today() - min(event_date), today() - max(event_date)",
		log.from+" GROUP BY "+table)
	if err != nil || spans.refused != nil {
		return log, err
	}
	if len(spans.rows) == 0 {
		v.lacks("The query log is empty, so reads and inserts are unknown.")
		return log, nil
	}
	log.days = max(daysCovered(spans.rows, max(len(v.shardOf), 1), v.opts.Days), 1)
	if log.days < production.MinDays {
		v.lacks(fmt.Sprintf("The counts cover less than %d days of the query log, so they cannot show that anything is unused.",
			production.MinDays))
		return log, nil
	}
	thinned, err := v.isLogThinned(ctx)
	log.showsAll = spans.complete && !thinned
	return log, err
}

// daysCovered counts the days before today, up to a limit, that the logs reach on the node that has least.
// Each span is a log's name, and the ages in days of its first and last entry. Days between two logs do not count.
func daysCovered(spans []nodeRow, nodes, limit int) int {
	agesByNode := map[string]map[int]bool{}
	for _, span := range spans {
		oldest, newest := int(number(span.values[1])), int(number(span.values[2]))
		if span.values[0] == "query_log" {
			newest = 0 // the current log is still written, however quiet the server is
		}
		if agesByNode[span.node] == nil {
			agesByNode[span.node] = map[int]bool{}
		}
		for age := max(newest, 1); age <= min(oldest, limit); age++ {
			agesByNode[span.node][age] = true
		}
	}
	if len(agesByNode) < nodes {
		return 0 // a node's log is empty
	}
	for _, ages := range agesByNode {
		limit = min(limit, len(ages))
	}
	return limit
}

// isLogThinned reports whether a setting keeps queries out of the log, for the survey's user or in any profile.
func (v *surveyor) isLogThinned(ctx context.Context) (bool, error) {
	// A server that samples draws its lot before the query runs, and then shows a probability of 1. Only changed gives it away.
	own, err := v.askHere(ctx, "The query log's settings", "name", "system.settings WHERE "+thinsLog("name", "changed"))
	if err != nil || own.refused != nil {
		return true, err
	}
	if len(own.rows) > 0 {
		v.lacks("A log_queries setting leaves queries out of the log, so it cannot show that anything is unused.")
		return true, nil
	}
	others, err := v.askHere(ctx, "Whether other users' queries are logged", "coalesce(user_name, role_name, profile_name)",
		"system.settings_profile_elements WHERE "+thinsLog("setting_name", "toFloat64OrNull(value) < 1"))
	unlogged := map[string]bool{}
	for _, r := range others.rows {
		if !slices.Contains(v.opts.IgnoreUsers, r.values[0]) {
			unlogged[r.values[0]] = true
		}
	}
	if len(unlogged) > 0 {
		v.lacks(fmt.Sprintf("A log_queries setting of %s leaves queries out of the log, so it cannot show that anything is unused."+
			" If that is no client, name it with --ignore-user.", strings.Join(slices.Sorted(maps.Keys(unlogged)), ", ")))
	}
	return len(unlogged) > 0, err
}

// thinsLog is the condition that a setting keeps queries out of the log. The setting's name is in nameColumn,
// and isSampling is the condition on log_queries_probability.
func thinsLog(nameColumn, isSampling string) string {
	return fmt.Sprintf("%[1]s = 'log_queries' AND value IN ('0', 'false')"+
		" OR %[1]s = 'log_queries_min_query_duration_ms' AND value != '0'"+
		" OR %[1]s = 'log_queries_min_type' AND startsWith(value, 'EXCEPTION')"+
		" OR %[1]s = 'log_queries_probability' AND %[2]s", nameColumn, isSampling)
}
