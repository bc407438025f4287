package tooltest

import (
	"path/filepath"
	"testing"
)

const (
	before = `CREATE TABLE shop_events (id UInt64, kind String) ENGINE = MergeTree ORDER BY id;
`
	// after needs several statements, and holds what each tool's splitter stumbles over.
	after = `CREATE TABLE shop_events (id UInt64, kind String, note String DEFAULT 'it\'s; fine' COMMENT 'one;\ntwo')
ENGINE = MergeTree ORDER BY id;
CREATE TABLE shop_kinds (kind String COMMENT 'a; b', total UInt64) ENGINE = SummingMergeTree ORDER BY kind;
CREATE MATERIALIZED VIEW shop_kinds_mv TO shop_kinds AS SELECT kind, count() AS total FROM shop_events GROUP BY kind;
`
)

// histories start a tool's folder, one for each of its setups. golang-migrate gets a file for each statement
// unless its history has several in one.
var histories = map[string][]map[string]string{
	"golang-migrate": {{"1_init.up.sql": before}, {"1_init.up.sql": before + "SELECT 1;\n"}},
	"goose":          {{"1_init.sql": "-- +goose Up\n" + before}},
	"dbmate":         {{"1_init.sql": "-- migrate:up\n" + before + "-- migrate:down\n"}},
	"flyway":         {{"V1__init.sql": before}},
	"liquibase":      {{"1_init.sql": "--liquibase formatted sql\n--changeset shop:init\n" + before}},
}

// TestWrittenMigrations requires that each tool runs what plan --write writes, reaches the declared schema, and gets back.
func TestWrittenMigrations(t *testing.T) {
	forEachTool(t, func(t *testing.T, tool tool) {
		for i, setup := range tool.setups {
			dir := t.TempDir()
			write(t, dir, map[string]string{"base/schema/shop.sql": before, "head/schema/shop.sql": after})
			first, folder := filepath.Join(dir, "base", "migrations"), filepath.Join(dir, "head", "migrations")
			write(t, first, histories[tool.name][i])
			write(t, folder, histories[tool.name][i])
			cmd, log := chgate(filepath.Join(dir, "head"), "plan", "schema", "--base", "../base", "--write", "note")
			if err := cmd.Run(); err != nil {
				t.Fatalf("chgate plan: %v\n%s", err, log)
			}

			// The written files name their database, so the tool takes the place of the declared tables.
			db := up(t, filepath.Join(dir, "head", "schema"))
			declared := db.definitions(t, "shop")
			_, err := db.Exec("DROP TABLE shop_kinds_mv, shop_kinds, shop_events SYNC")
			must(t, err)
			must(t, setup.up(db, folder))
			if got := db.definitions(t, "shop"); got != declared {
				t.Errorf("%s built\n%s\nwant\n%s", tool.name, got, declared)
			}
			if setup.down == nil {
				continue
			}
			start := db.sibling(t)
			must(t, setup.up(start, first))
			must(t, setup.down(db, folder))
			if got, want := db.definitions(t, "shop"), start.definitions(t, "shop"); got != want {
				t.Errorf("%s went back to\n%s\nwant\n%s", tool.name, got, want)
			}
		}
	})
}
