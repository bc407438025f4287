package cluster_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/engine/process"
	"chgate/internal/model/cluster"
	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/sandbox"
)

// histories run in a database of their own, for which @ stands. A statement that is to be refused starts with !.
// on(path, replica) is short for a replicated table's columns, engine and key.
var histories = map[string][]string{
	"one path twice":       {"CREATE TABLE @.a on('/@/a')", "!CREATE TABLE @.b on('/@/a')"},
	"two paths":            {"CREATE TABLE @.a on('/@/a')", "CREATE TABLE @.b on('/@/b')"},
	"a final slash":        {"CREATE TABLE @.a on('/@/a')", "!CREATE TABLE @.b on('/@/a/')"},
	"a macro's value":      {"CREATE TABLE @.a on('/@/{shard}/a')", "!CREATE TABLE @.b on('/@/1/a')"},
	"the table's name":     {"CREATE TABLE @.a on('/{database}/{table}')", "CREATE TABLE @.b on('/{database}/{table}')", "!CREATE TABLE @.c on('/@/b')"},
	"renamed away":         {"CREATE TABLE @.a on('/@/{table}')", "RENAME TABLE @.a TO @.b", "!CREATE TABLE @.a on('/@/{table}')"},
	"renamed to":           {"CREATE TABLE @.a on('/@/{table}')", "RENAME TABLE @.a TO @.b", "CREATE TABLE @.c on('/@/b')"},
	"exchanged, path kept": {"CREATE TABLE @.a on('/@/{table}')", "CREATE TABLE @.b on('/@/{table}')", "EXCHANGE TABLES @.a AND @.b", "DROP TABLE @.b SYNC", "!CREATE TABLE @.b on('/@/{table}')"},
	"exchanged, path free": {"CREATE TABLE @.a on('/@/{table}')", "CREATE TABLE @.b on('/@/{table}')", "EXCHANGE TABLES @.a AND @.b", "DROP TABLE @.b SYNC", "CREATE TABLE @.b on('/@/a')"},
	"dropped":              {"CREATE TABLE @.a on('/@/a')", "DROP TABLE @.a", "!CREATE TABLE @.a on('/@/a')"},
	"dropped with SYNC":    {"CREATE TABLE @.a on('/@/a')", "DROP TABLE @.a SYNC", "CREATE TABLE @.a on('/@/a')"},
	"dropped, NO DELAY":    {"CREATE TABLE @.a on('/@/a')", "DROP TABLE @.a NO DELAY", "CREATE TABLE @.a on('/@/a')"},
	"dropped, a setting":   {"CREATE TABLE @.a on('/@/a')", "DROP TABLE @.a SETTINGS database_atomic_wait_for_drop_and_detach_synchronously = 1", "CREATE TABLE @.a on('/@/a')"},
	"database dropped":     {"CREATE TABLE @.a on('/@/a')", "DROP DATABASE @", "CREATE DATABASE @", "!CREATE TABLE @.a on('/@/a')"},
	"database, with SYNC":  {"CREATE TABLE @.a on('/@/a')", "DROP DATABASE @ SYNC", "CREATE DATABASE @", "CREATE TABLE @.a on('/@/a')"},
	"database renamed":     {"CREATE TABLE @.a on('/{database}/a')", "RENAME DATABASE @ TO @_old", "CREATE DATABASE @", "!CREATE TABLE @.a on('/{database}/a')"},
	"detached":             {"CREATE TABLE @.a on('/@/a')", "DETACH TABLE @.a", "!CREATE TABLE @.b on('/@/a')"},
	"if not exists":        {"CREATE TABLE @.a on('/@/a')", "CREATE TABLE IF NOT EXISTS @.a on('/@/a')"},
	"copied":               {"CREATE TABLE @.a on('/@/{table}')", "!CREATE TABLE @.b AS @.a"},
	"copied, own engine":   {"CREATE TABLE @.a on('/@/{table}')", "CREATE TABLE @.b AS @.a ENGINE = ReplicatedMergeTree('/@/{table}', '{replica}') ORDER BY id"},
	"replaced":             {"CREATE TABLE @.a on('/@/a')", "!CREATE OR REPLACE TABLE @.a on('/@/a')"},
	"replaced, by name":    {"CREATE TABLE @.a on('/@/{table}')", "CREATE OR REPLACE TABLE @.a on('/@/{table}')", "CREATE OR REPLACE TABLE @.a on('/@/{table}')"},
	"replaced, old path":   {"CREATE TABLE @.a on('/@/a')", "CREATE OR REPLACE TABLE @.a on('/@/b')", "!CREATE TABLE @.c on('/@/a')"},
	"a second replica":     {"CREATE TABLE @.a on('/@/a')", "CREATE TABLE @.b (id UInt64) ENGINE = ReplicatedMergeTree('/@/a', 'second') ORDER BY id"},
	"an unlike replica":    {"CREATE TABLE @.a on('/@/a')", "!CREATE TABLE @.b (id UInt64, n UInt8) ENGINE = ReplicatedMergeTree('/@/a', 'second') ORDER BY id"},
	"a view's storage":     {"CREATE TABLE @.a on('/@/a')", "!CREATE MATERIALIZED VIEW @.v on('/@/a') AS SELECT id FROM @.a"},
	"the default path":     {"!CREATE TABLE @.a (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id"},
	"a UUID in the path":   {"!CREATE TABLE @.a on('/@/{uuid}')"},
	"a UUID that is given": {"CREATE TABLE @.a UUID '00000000-0000-4000-8000-000000000001' on('/@/{uuid}')"},
}

func TestTheModelRefusesWhatTheEngineRefuses(t *testing.T) {
	if !process.HasZooKeeper() && os.Getenv("CI") == "" {
		t.Skip("ZooKeeper is not installed")
	}
	server, err := sandbox.Start(t.Context(), sandbox.Options{Kind: sandbox.Embedded, Version: "26.3", ObjectStore: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	macros := []source.Entry{{Key: "shard", Value: "1"}, {Key: "replica", Value: "1"}}
	count := 0
	for name, history := range histories {
		count++
		spell := strings.NewReplacer("@", fmt.Sprint("db", count), "on(", "(id UInt64) ENGINE = ReplicatedMergeTree(")
		t.Run(name, func(t *testing.T) {
			catalog := cluster.Deployed(&source.Side{Statements: statements("CREATE DATABASE default"), Server: source.Server{Macros: macros}})
			for _, line := range append([]string{"CREATE DATABASE @"}, history...) {
				if strings.Contains(line, "on(") {
					line = strings.Replace(line, "')", "', '{replica}') ORDER BY id", 1)
				}
				sql, refused := strings.CutPrefix(spell.Replace(line), "!")
				err := server.Conn.Exec(t.Context(), sql)
				if _, isRefusal := errors.AsType[*clickhouse.Exception](err); isRefusal != refused || err != nil && !isRefusal {
					t.Errorf("%s\nthe engine says: %v", sql, err)
				}
				if refusal := catalog.Run(step.Of(source.Statement{SQL: sql, Database: "default"})); (refusal != nil) != refused {
					t.Errorf("%s\nthe model says: %+v", sql, refusal)
				}
			}
		})
	}
}
