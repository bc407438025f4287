package generate

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
)

// FuzzPlan checks that whatever a view says, its rows are well-formed and few.
func FuzzPlan(f *testing.F) {
	tree, err := os.ReadFile("../../sql/query/testdata/26.3.txt")
	must(f, err)
	for _, columnType := range []string{
		"String", "Array(Tuple(a Nullable(UInt8), b Enum8('x' = 1)))", "Map(String, Decimal(9, 2))", "JSON(a.b DateTime64(3))", "Variant(String, Point)", "UInt64",
		"Array(Array(Array(Array(Array(Array(Array(Array(Array(Array(Array(Array(Array(Array(Array(Array(Date))))))))))))))))",
	} {
		f.Add(columnType, string(tree))
	}
	f.Fuzz(func(t *testing.T, columnType, text string) {
		tree, err := query.Parse(text, nil)
		if err != nil {
			return
		}
		table := &ddl.Object{Name: ddl.Name{Database: "db", Object: "queue"}, Columns: []ddl.Column{{Name: "id", Type: "UInt64"}, {Name: "v", Type: columnType}}}
		queue, view := &schema.Object{Object: *table}, &schema.Object{View: schema.NewView(tree, "db")}
		view.Kind, view.Name, view.Engine.Name = ddl.MaterializedView, ddl.Name{Database: "db", Object: "view"}, "Memory"
		with, without := schema.New([]*schema.Object{queue, view}), schema.New([]*schema.Object{queue})
		for _, q := range []Queue{{Table: table, Schema: with}, {Table: table, Schema: without, OtherSchema: with}} {
			s := newShape(table)
			p := planFor(s, q, nil)
			ordinary := p.ordinary()
			rows := slices.Concat(ordinary, p.conditions(ordinary), p.boundaries(5000))
			for _, target := range p.own.filteredSinks() {
				rows = append(rows, p.guesses(target)...)
			}
			if len(rows) > 1000 {
				t.Errorf("%d rows", len(rows))
			}
			for _, r := range rows {
				if line := r.json(s.columns); !json.Valid([]byte(line)) {
					t.Fatalf("not JSON: %.300s", line)
				}
			}
		}
	})
}
