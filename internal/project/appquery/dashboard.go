package appquery

import (
	"cmp"
	"fmt"
	"strings"

	"chgate/internal/project/source"
	"chgate/internal/sql/lex"
)

// officialPlugin is Grafana's own ClickHouse data source.
const officialPlugin = "grafana-clickhouse-datasource"

// The limits on one dashboard, well above real use.
const (
	maxPanelQueries = 5_000
	maxExpandedSize = 1 << 20 // bytes of one query
)

// dashboard is an exported Grafana dashboard, as it is being read.
type dashboard struct {
	file, database string
	variables      map[string]variable
	// plugins gives the plug-in behind each variable or input that stands for a data source.
	plugins map[string]string
	queries []Query
}

// readDashboard gives the ClickHouse queries of a JSON file. One that is no dashboard has none.
func readDashboard(file source.File, database string) ([]Query, error) {
	if !strings.Contains(file.Text, `"rawSql"`) && !strings.Contains(file.Text, `"panels"`) {
		return nil, nil
	}
	root, err := parseJSON(file)
	if err != nil {
		return nil, err
	}
	// Grafana's API wraps a dashboard in one key, and its resource form in another.
	root = cmp.Or(root.get("dashboard"), root.get("spec"), root)
	d := dashboard{file: file.Path, database: database, variables: map[string]variable{}, plugins: map[string]string{}}
	for _, input := range root.get("__inputs").items() {
		d.plugins[input.textAt("name")] = input.textAt("pluginId")
		d.variables[input.textAt("name")] = variable{values: realValues(input.textAt("value"))}
	}
	for _, n := range cmp.Or(root.get("templating", "list"), root.get("variables")).items() {
		d.define(cmp.Or(n.get("spec"), n))
	}
	d.walk(root, "", "")
	if len(d.queries) > maxPanelQueries {
		cause := fmt.Sprintf("the dashboard has more than the limit of %d queries", maxPanelQueries)
		return nil, &source.InputError{Place: source.Place{File: file.Path}, Cause: cause}
	}
	return d.queries, nil
}

// walk finds queries at any depth: in panels, rows, variables and annotations. A query goes to
// the nearest data source around it; plugin is "" if the dashboard does not say what that is.
func (d *dashboard) walk(n *node, plugin, title string) {
	rawSQL, query := n.get("rawSql"), n.get("query")
	// A variable has a key "hide" too, and its query is sent all the same.
	isHidden := n.textAt("hidden") == "true" || rawSQL != nil && n.textAt("hide") == "true"
	if isHidden || len(d.queries) > maxPanelQueries {
		return
	}
	plugin, title = cmp.Or(d.pluginOf(n), plugin), cmp.Or(n.textAt("title"), n.textAt("name"), title)
	isOtherClickHousePlugin := plugin != officialPlugin && strings.Contains(plugin, "clickhouse")
	switch {
	case rawSQL != nil && (plugin == officialPlugin || plugin == ""):
		d.add(rawSQL, title, plugin == "")
		return
	case query == nil || query.text == "":
	case plugin == officialPlugin && n.textAt("type") == "query":
		d.add(query, title, false)
	case isOtherClickHousePlugin && n.get("refId") != nil:
		d.queries = append(d.queries, Query{
			Statement: d.statement(query, query.text+" "+n.textAt("table")), InDashboard: true, Panel: title,
			Gap: "it is for the plug-in " + plugin + ", and chgate reads only " + officialPlugin, Help: listAsSQL,
		})
	}
	for _, child := range n.children {
		d.walk(child, plugin, title)
	}
}

// listAsSQL is the help for a panel that chgate cannot expand.
const listAsSQL = "list the SQL that Grafana sends in a .sql file, and leave the dashboard out with exclude:."

func (d *dashboard) pluginOf(n *node) string {
	if kind := n.textAt("kind"); kind == "DataQuery" || kind == officialPlugin {
		return cmp.Or(n.textAt("group"), kind)
	}
	name := cmp.Or(n.textAt("datasource"), n.textAt("datasource", "uid"))
	plugin := cmp.Or(n.textAt("datasource", "type"), d.plugins[strings.Trim(name, "${}")])
	if plugin == "datasource" {
		return "" // Grafana's "mixed" source: each query names its own
	}
	return plugin
}

func (d *dashboard) statement(at *node, sql string) source.Statement {
	return source.Statement{Place: source.Place{File: d.file, Line: at.line}, SQL: sql, Database: d.database}
}

func (d *dashboard) add(raw *node, title string, maybeForeign bool) {
	sql := strings.ReplaceAll(raw.text, "\r\n", "\n")
	q := Query{Statement: d.statement(raw, sql), InDashboard: true, Panel: title, MaybeForeign: maybeForeign}
	for _, expand := range []func(*Query){d.expandVariables, expandMacros} {
		if _, err := lex.Scan(q.SQL); err != nil && q.Gap == "" {
			q.Gap, q.Help = "its SQL cannot be read: "+err.Error(), "correct the panel."
		}
		if q.Gap == "" {
			expand(&q)
		}
	}
	tokens := lex.Code(q.SQL)
	for tokens.At(len(tokens) - 1).Is(";") {
		tokens = tokens[:len(tokens)-1]
	}
	if len(tokens) == 0 {
		return
	}
	if q.Gap == "" {
		q.SQL = q.SQL[tokens[0].Pos:tokens[len(tokens)-1].End()]
	}
	q.findGap()
	d.queries = append(d.queries, q)
}
