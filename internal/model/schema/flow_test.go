package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/sql/chtype"
	"chgate/internal/testkit/scenariotest"
)

func TestWhichViewsKeepRowsApart(t *testing.T) {
	// Each view reads the one before it, or else the table, through $source.
	cases := map[string]bool{
		"SELECT n FROM $source WHERE n > 1":                                                     true,
		"SELECT tenant, sum(n) AS total FROM $source GROUP BY tenant, n":                        true,
		"SELECT tenant AS t, count() AS c FROM (SELECT * FROM $source) GROUP BY t":              true,
		"SELECT DISTINCT tenant, n FROM $source":                                                true,
		"SELECT tenant, count() AS c FROM $source ARRAY JOIN tags GROUP BY tenant":              true,
		"SELECT tenant AS t FROM $source; SELECT t, count() AS c FROM $source GROUP BY t":       true,
		"SELECT tenant FROM $source UNION ALL SELECT DISTINCT tenant FROM $source":              true,
		"SELECT sum(n) AS total FROM $source":                                                   false,
		"SELECT n, count() AS c FROM $source GROUP BY n":                                        false,
		"SELECT lower(tenant) AS t, count() AS c FROM $source GROUP BY t":                       false,
		"SELECT tenant, count() AS c FROM $source ARRAY JOIN tags AS tenant GROUP BY tenant":    false,
		"SELECT DISTINCT n FROM $source":                                                        false,
		"SELECT tenant FROM $source LIMIT 5":                                                    false,
		"SELECT tenant FROM $source LIMIT 1 BY n":                                               false,
		"SELECT tenant, count() AS c FROM $source GROUP BY tenant WITH ROLLUP":                  false,
		"SELECT tenant, count() AS c FROM $source GROUP BY CUBE (tenant)":                       false,
		"SELECT tenant, count() AS c FROM $source GROUP BY tenant WITH TOTALS":                  false,
		"SELECT tenant, count() AS c FROM $source GROUP BY GROUPING SETS ((tenant), (n))":       false,
		"SELECT tenant, n FROM $source GROUP BY tenant, n ORDER BY n WITH FILL":                 false,
		"SELECT tenant, sum(n) OVER () AS total FROM $source GROUP BY tenant, n":                false,
		"SELECT tenant, rowNumberInBlock() AS i FROM $source GROUP BY tenant":                   false,
		"SELECT tenant FROM (SELECT any(tenant) AS tenant FROM $source) GROUP BY tenant":        false,
		"SELECT tenant FROM $source UNION ALL SELECT any(tenant) FROM $source":                  false,
		"SELECT toString(n) AS tenant FROM $source; SELECT tenant FROM $source GROUP BY tenant": false,
	}
	var sql strings.Builder
	tables := map[string]string{}
	for views := range cases {
		source := fmt.Sprintf("t%d", len(tables))
		tables[views] = source
		fmt.Fprintf(&sql, "CREATE TABLE %s (tenant String, n UInt8, tags Array(String)) ENGINE = Null;\n", source)
		for view := range strings.SplitSeq(views, "; ") {
			fmt.Fprintf(&sql, "CREATE MATERIALIZED VIEW %s_v ENGINE = Memory AS %s;\n", source, strings.ReplaceAll(view, "$source", source))
			source += "_v"
		}
	}
	head := scenariotest.Project{Applied: "CREATE DATABASE other", Up: sql.String()}.Change(t, scenariotest.Start(t)).Head
	for views, want := range cases {
		if got := head.KeepsApart(head.Get(scenariotest.Name(tables[views])), "tenant", chtype.Parse("String")); got != want {
			t.Errorf("%s: got %t", views, got)
		}
	}
}

func TestANarrowerColumnOnTheWayDoesNotKeepRowsApart(t *testing.T) {
	env := scenariotest.Start(t)
	for stored, want := range map[string]bool{"UInt64": true, "UInt8": false} {
		head := scenariotest.Project{Applied: "CREATE TABLE events (id UInt32) ENGINE = Null", Up: `
			CREATE TABLE stored (id ` + stored + `) ENGINE = Memory;
			CREATE MATERIALIZED VIEW feed TO stored AS SELECT id FROM events;
			CREATE MATERIALIZED VIEW totals ENGINE = Memory AS SELECT id, count() AS n FROM stored GROUP BY id`}.Change(t, env).Head
		if got := head.KeepsApart(head.Get(scenariotest.Name("events")), "id", chtype.Parse("UInt32")); got != want {
			t.Errorf("through %s: got %t", stored, got)
		}
	}
}
