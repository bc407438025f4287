package appquery

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/sql/lex"
)

func panels(text string) ([]Query, error) {
	return Of(&source.Side{Database: "shop", Dashboards: []source.File{{Path: "d.json", Text: text}}})
}

func withPanel(sql string) string {
	quoted, _ := json.Marshal(sql)
	return `{"__inputs": [{"name": "VAR_DB", "type": "constant", "value": "shop"}], "templating": {"list": [
	{"name": "db", "type": "constant", "query": "${VAR_DB}"},
	{"name": "kinds", "type": "custom", "multi": true, "current": {"value": ["a", "b"]}},
	{"name": "step", "type": "custom", "query": "Five : 5,10"},
	{"name": "team", "type": "query", "includeAll": true, "current": {"value": "$__all"}},
	{"name": "extra", "type": "textbox", "query": ""}]},
"panels": [{"title": "Sales", "datasource": {"type": "grafana-clickhouse-datasource"}, "targets": [{"rawSql": ` + string(quoted) + `}]}]}`
}

func TestExpansion(t *testing.T) {
	for sql, want := range map[string]string{
		"$__timeFilter(at);":                             "at >= toDateTime(946684800) AND at <= toDateTime(2524608000)",
		"$__timeInterval(f(a, b)), $__interval_s":        "toStartOfInterval(toDateTime(f(a, b)), INTERVAL 86400 second), 86400",
		"$__conditionalAll(k IN ($kinds), $kinds)":       "(1 = 1 OR (k IN ('a','b')))",
		"$__conditionalAll($__timeTo(at), $team)":        "(1 = 1 OR (at <= toDateTime(2524608000)))",
		"${kinds:csv}, [[step]], [[1]] FROM ${db}.t":     "a,b, 5, [[1]] FROM shop.t",
		"${__from:date:seconds}, $__interval_ms":         "946684800, 86400000",
		"t IN (${team:singlequote}) OR t = '$team'":      "t IN ({team:String}) OR t = {team:String}",
		"t LIKE '%$team%' AND n > $team * 2 $extra":      "t LIKE '%%' AND n > NULL * 2",
		"replaceRegexpAll(a, 'x', '$1') -- $__no $thing": "replaceRegexpAll(a, 'x', '$1')",
	} {
		got, err := panels(withPanel("SELECT " + sql))
		if err != nil || len(got) != 1 || got[0].Gap != "" || got[0].SQL != "SELECT "+want {
			t.Errorf("%s\n got %+v, %v\nwant %s", sql, got, err, want)
		}
	}
}

func TestWhatCannotBeExpandedIsAGap(t *testing.T) {
	for sql, want := range map[string]string{
		"$__columns(at, k, count()) FROM t": "$__columns",
		"SELECT $__timeFilter(a, b)":        "$__timeFilter",
		"SELECT 1 FROM $team":               "$team",
		"SELECT 1 FROM t GROUP BY $nothing": "$nothing",
		"SELECT 'a":                         "never closed",
		"DROP TABLE t":                      "no SELECT",
		"SELECT " + strings.Repeat("$__timeFilter(", 30) + "a" + strings.Repeat(")", 30): "limit",
	} {
		if got, err := panels(withPanel(sql)); err != nil || len(got) != 1 || !strings.Contains(got[0].Gap, want) {
			t.Errorf("%s: got %+v, %v", sql, got, err)
		}
	}
}

const mixed = `{"dashboard": {"__inputs": [{"name": "DS", "pluginId": "grafana-clickhouse-datasource"}],
"templating": {"list": [{"name": "v", "type": "query", "datasource": "${DS}", "query": "SELECT 1"}]},
"panels": [{"title": "Row", "panels": [{"title": "Inner", "datasource": {"type": "datasource", "uid": "-- Mixed --"}, "targets": [
  {"datasource": {"type": "postgres"}, "rawSql": "SELECT 2"},
  {"datasource": {"uid": "${DS}"}, "rawSql": "SELECT 3"},
  {"datasource": {"uid": "${DS}"}, "rawSql": "SELECT 4", "hide": true},
  {"rawSql": "SELECT 5"}, {"rawSql": ""},
  {"datasource": {"type": "vertamedia-clickhouse-datasource"}, "refId": "A", "query": "SELECT 6"}]}]}]}}`

func TestWhichQueriesAreRead(t *testing.T) {
	for _, text := range []string{mixed, "\uFEFF" + strings.ReplaceAll(mixed, "\n", "\r\n")} {
		queries, err := panels(text)
		var got []string
		for _, q := range queries {
			got = append(got, fmt.Sprint(q.Line, " ", q.Panel, " ", strings.TrimSpace(q.SQL), " ", q.MaybeForeign, q.Gap != ""))
		}
		const want = "2 v SELECT 1 false false; 5 Inner SELECT 3 false false; 7 Inner SELECT 5 true false; 8 Inner SELECT 6 false true"
		if err != nil || strings.Join(got, "; ") != want {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestBadDashboards(t *testing.T) {
	for text, want := range map[string]string{
		"{\"panels\": [\n{},\n]}":                    "d.json:3: the dashboard is not valid JSON",
		`{"panels": ` + strings.Repeat("[", 100_000): "d.json:1: ",
		`{"panels": [` + strings.Repeat(`{"rawSql": "SELECT 1"},`, maxPanelQueries+1) + "{}]}": "limit of 5000",
	} {
		if _, err := panels(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if got, err := panels("// no dashboard\n{}"); len(got) > 0 || err != nil {
		t.Errorf("another kind of file gives %v, %v", got, err)
	}
}

func FuzzDashboard(f *testing.F) {
	for _, seed := range []string{mixed, "SELECT $__dt(a, b), '$team', ${kinds:raw} FROM $db.t WHERE a = {a:Array(Int8)} LIMIT {n:UInt8}", "$__timeFilter(", "$"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, _ := panels(text)
		one, _ := panels(withPanel(text))
		for _, q := range append(append(whole, one...), listed(text)) {
			if filled := q.Filled(storedValues); q.Gap == "" && !isAboutRows(lex.Code(filled)) {
				t.Errorf("%q would be run", filled)
			}
			if q.Gap != "" && q.Help == "" {
				t.Errorf("the gap %q comes with no help", q.Gap)
			}
			q.Mentions()
			q.Runnable()
		}
	})
}
