package deploy

import (
	"fmt"
	"strings"
	"testing"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/schema"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/sandbox"
)

func TestViewsAreReadFromTheServer(t *testing.T) {
	sb, err := sandbox.Start(t.Context(), sandbox.Options{Kind: sandbox.Embedded, Version: "26.3"})
	if err != nil {
		t.Fatal(err)
	}
	defer sb.Close()
	server, err := Open(t.Context(), sb)
	if err != nil {
		t.Fatal(err)
	}
	d, err := server.Deploy(t.Context(), &source.Side{}, adapt.Options{})
	if err != nil {
		t.Fatal(err)
	}
	run := func(statements ...string) *schema.Schema {
		t.Helper()
		for _, sql := range statements {
			if err := d.Exec(t.Context(), source.Statement{SQL: sql, Database: "d"}, Strict); err != nil {
				t.Fatalf("%s: %v", sql, err)
			}
		}
		model, err := d.Schema(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return model
	}
	run("CREATE TABLE q (id UInt64, a Nullable(String), `b, c` String, at DateTime, n Nested(k String, v Int8), twice UInt64 ALIAS id * 2) ENGINE = Null",
		"CREATE TABLE u (id UInt64, name String) ENGINE = ReplacingMergeTree ORDER BY id",
		"CREATE DICTIONARY names (id UInt64, name String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'u')) LAYOUT(HASHED()) LIFETIME(0)")
	read := func(model *schema.Schema) *schema.View { return model.Get(ddl.Name{Database: "d", Object: "v"}).View }
	for _, tc := range []struct{ query, want string }{
		{"SELECT a IS DISTINCT FROM `b, c` AS x, twice FROM q", "d.q; x<a|b, c twice<twice|id"},
		{"WITH c AS (SELECT id AS i FROM q WHERE at > now() - INTERVAL 1 DAY) SELECT * FROM c WHERE i IN (1, 2) AND i > -1.5",
			"d.q; i<id; filter greater(at, CAST(2223288000, 'DateTime')) greater(id, -1.5) in(id, tuple(1, 2))"},
		{"SELECT name FROM q LEFT JOIN u FINAL USING id", "d.q; name<name; looks up d.u; joins LEFT ALL d.u equals(id, id)"},
		{"SELECT dictGet('d.names', 'name', id) AS x FROM q WHERE id > (SELECT max(id) FROM u)",
			"d.q; x<id; looks up d.names d.u; filter greater(id, (d.u: max(id)))"},
		{"SELECT x.k AS k FROM q ARRAY JOIN n AS x WHERE arrayExists(y -> y = id, n.v)", "d.q; k<n.k|n.v; filter arrayExists((y) -> equals(y, id), `n.v`)"},
		{"SELECT a, count() AS n FROM q GROUP BY a", "d.q; a<a n<; per block"},
		{"SELECT id FROM q ORDER BY at LIMIT 1 BY a", "d.q; id<id; per block"},
		{"SELECT row_number() OVER (PARTITION BY a ORDER BY at ROWS 1 PRECEDING) AS n FROM q", "d.q; n<a|at; per block"},
		{"SELECT id AS max_id FROM q UNION ALL SELECT toUInt64(at) FROM q", "d.q; max_id<id|at"},
	} {
		if got := describe(read(run("CREATE OR REPLACE VIEW v AS " + tc.query))); got != tc.want {
			t.Errorf("%s\n got %s\nwant %s", tc.query, got, tc.want)
		}
	}
	if v := read(run("ALTER TABLE q DROP COLUMN at")); v.Known() || !strings.Contains(v.Unread, "`at`") || !v.PerBlock() {
		t.Errorf("a view that has lost a column is read as %+v", v)
	}
}

func describe(v *schema.View) string {
	var outputs, lookups []string
	for _, o := range v.Outputs {
		var from []string
		for _, ref := range o.From {
			from = append(from, ref.Column)
		}
		outputs = append(outputs, o.Name+"<"+strings.Join(from, "|"))
	}
	for _, name := range v.Lookups {
		lookups = append(lookups, name.String())
	}
	parts := []string{fmt.Sprintf("%s%s", v.Unread, v.Source), strings.Join(outputs, " ")}
	for i, list := range [][]string{lookups, v.Joins, v.Filter} {
		if len(list) > 0 {
			parts = append(parts, []string{"looks up ", "joins ", "filter "}[i]+strings.Join(list, " "))
		}
	}
	if v.PerBlock() {
		parts = append(parts, "per block")
	}
	return strings.Join(parts, "; ")
}
