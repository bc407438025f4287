package cluster

import (
	"testing"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
)

func TestNestedDistributed(t *testing.T) {
	var objects []*schema.Object
	for _, sql := range []string{
		"CREATE TABLE l (id UInt64) ENGINE = MergeTree ORDER BY id",
		"CREATE TABLE d (id UInt64) ENGINE = Distributed(main, default, l, id)",
	} {
		objects = append(objects, &schema.Object{Object: *ddl.Parse(sql, "default").Object})
	}
	s := schema.New(objects)
	for query, want := range map[string]bool{
		"SELECT 1 FROM d WHERE id IN (SELECT id FROM default.d)":                    true,
		"SELECT 1 FROM d WHERE (id > 1 AND id NOT IN d)":                            true,
		"SELECT 1 FROM (SELECT 1 FROM d AS a LEFT JOIN d AS b USING id)":            true,
		"SELECT 1 FROM d GLOBAL JOIN l USING id WHERE id IN (SELECT id FROM d)":     true,
		"SELECT 1 FROM d WHERE id GLOBAL NOT IN (SELECT id FROM d)":                 false,
		"SELECT 1 FROM d AS a GLOBAL ANY LEFT JOIN d AS b USING id":                 false,
		"SELECT 1 FROM d WHERE id IN (SELECT id FROM l)":                            false,
		"SELECT 1 FROM (SELECT id FROM d) WHERE id IN (SELECT id FROM d)":           false,
		"SELECT 1 FROM d UNION ALL SELECT 1 FROM l WHERE id IN (SELECT id FROM d)":  false,
		"SELECT 1 FROM d WHERE id IN d SETTINGS distributed_product_mode = 'local'": false,
	} {
		if _, got := NestedDistributed(s, query, "default"); got != want {
			t.Errorf("%s: got %v", query, got)
		}
	}
}
