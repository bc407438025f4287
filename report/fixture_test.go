package report

import (
	"fmt"
	"strings"
	"testing"
)

// groupRename is a report that fills every section.
func groupRename() *Report {
	const accept = "-- chgate:allow position-reset REASON"
	topic, queue := Node{"events", TopicNode}, Node{"shop.queue", QueueNode}
	view, table := Node{"shop.events_mv", ViewNode}, Node{"shop.events", TableNode}
	return &Report{
		Version: Version,
		Verdict: Fail,
		Servers: []Server{{"25.3", "26.5.1.1", "embedded"}, {"26.5", "26.5.1.1", "embedded"}},
		Changes: []Change{
			{Object: "shop.events", Class: Metadata, File: "db/events.sql", Line: 1, UsedBy: []string{"shop.daily", "app/report.sql:3"}, Details: []Detail{
				{Field: "column country", After: "String"},
				{Field: "comment", Before: "old"},
			}},
			{Object: "shop.queue", Class: Replace, File: "db/queue.sql", Line: 1, Details: []Detail{
				{"kafka_group_name", "ingest", "ingest-v2", "A Kafka table cannot be altered.", "https://docs.invalid/kafka"},
			}},
			{Object: "shop.events_mv", Class: Metadata, File: "db/view.sql", Line: 1, Details: []Detail{
				{Field: "query", Before: "SELECT id, price FROM shop.queue", After: "SELECT id, net_price FROM shop.queue"},
			}},
		},
		Plan: []Step{
			{SQL: "DROP TABLE shop.queue SYNC", Why: "Stop reading", Tried: TrialsOf(TriedTraffic)},
			{SQL: "-- Copy the offsets.", Manual: true},
			{SQL: "CREATE TABLE shop.queue (id UInt64)\nENGINE = Kafka"},
		},
		Findings: []Finding{
			{Rule: "ingestion-paused", Severity: Notice, Object: "shop.queue", File: "db/queue.sql", Line: 1,
				Message: "shop.queue stops reading while it is replaced", Evidence: Inferred},
			{Rule: "destructive-change", Severity: Error, Object: "shop.old", File: "db/old.sql", Line: 4, InBase: true,
				Message: "shop.old loses its rows", Fix: "keep it.", Evidence: Measured, Allowed: "archived last week"},
			{Rule: "not-rehearsed", Severity: Warning, Object: "shop.audit", File: "db/audit.sql", Line: 2,
				Message: "No message reached shop.audit", Fix: "add samples.", Evidence: Inferred},
			{Rule: "values-lost", Severity: Error, Object: "shop.events", File: "db/view.sql", Line: 3,
				Message: "shop.events.price gets its default", Fix: "select it.", Evidence: Measured},
			Finding{Rule: "position-reset", Severity: Error, Object: "shop.queue", File: "db/queue.sql", Line: 7,
				Consequence:  `shop.queue will read topic "events" again from the start`,
				Cause:        `kafka_group_name changes from "ingest" to "ingest-v2", and the new group has no offsets.`,
				Measurements: []Measurement{{[]string{"25.3"}, "20 of 60 messages were stored twice in shop.events."}},
				Remedy:       "keep the group.", AcceptHow: "add above the statement", Accept: accept,
				Evidence: Measured, Servers: []string{"25.3"}}.Composed(),
		},
		RoundTrips: []RoundTrip{
			{Server: "25.3", Source: "shop.clicks", Sink: "shop.visits", Sent: 60, Delivered: 60},
			{Server: "25.3", Source: "shop.queue", Sink: "shop.events", Sent: 60, Delivered: 60, Duplicated: 20},
			{Server: "26.5", Source: "shop.queue", Sink: "shop.events", Sent: 60, Delivered: 20, Lost: 40, Stalled: true},
		},
		Coverage: []Coverage{
			{"shop.events", []Trial{TriedRows, TriedTraffic, TriedReads}, []string{}},
			{"shop.queue", []Trial{TriedTraffic}, []string{}},
			{"shop.events_mv", []Trial{TriedTraffic}, []string{}},
			{"shop.audit", []Trial{}, []string{"Its view filters out every message."}},
		},
		Layouts: []Layout{{"db", "declarative", "no file is numbered"}},
		Edges:   []Edge{{topic, queue, "position-reset"}, {queue, view, ""}, {view, table, ""}},
		Notes:   []string{"shop.rates ran as a stand-in."},
	}
}

// harmless is a change that passes.
func harmless() *Report {
	r := groupRename()
	r.Verdict, r.Findings, r.RoundTrips, r.Edges[0].Fault = Pass, r.Findings[:1], r.RoundTrips[:1], ""
	r.Coverage = r.Coverage[:3]
	return r
}

func testLink(file string, line int, inBase bool) string {
	side := "head"
	if inBase {
		side = "base"
	}
	return fmt.Sprintf("https://code.invalid/%s/%s#L%d", side, file, line)
}

func render(t testing.TB, format Format, r *Report, opts Options) string {
	t.Helper()
	var b strings.Builder
	if err := Write(&b, format, r, opts); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%.4000s", part, text)
		}
	}
}
