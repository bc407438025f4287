package sandbox

import (
	"database/sql"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"
)

func TestKafkaTablesReadTheSandboxBroker(t *testing.T) {
	b := start(t, Options{KeepRows: true})
	b.roundTrip("kafka.invalid:9092")
	must(t, b.Close())
	if _, err := os.Stat(filepath.Dir(b.UserFiles)); !os.IsNotExist(err) {
		t.Errorf("the folder outlives Close: %v", err)
	}
}

func TestDatabaseAndSettingsLastOneQuery(t *testing.T) {
	b := start(t, Options{})
	b.exec("CREATE DATABASE `a b`", "SET max_block_size = 9", "USE `a b`")
	const sql = "SELECT currentDatabase(), getSetting('max_block_size') IN (7, 9)"
	ctx := clickhouse.Context(WithDatabase(t.Context(), "a b"), clickhouse.WithSettings(clickhouse.Settings{"max_block_size": 7}))
	if got := b.text(ctx, sql); got != "a b\t1" {
		t.Errorf("got %q", got)
	}
	b.want(sql, "default\t0")
}

func TestARefusedStatementLeavesNothingToTheNext(t *testing.T) {
	b := start(t, Options{})
	b.exec("CREATE TABLE t (n UInt8) ENGINE = Memory")
	for _, sql := range []string{
		"SELECT throwIf(number = 5000) FROM numbers(9000) SETTINGS max_block_size = 1",
		"INSERT INTO t SETTINGS max_block_size = 1 FORMAT JSONEachRow\n{\"n\": \"'\"}",
		"INSERT INTO t SELECT throwIf(1) SETTINGS max_block_size = 1",
		"ALTER TABLE missing DROP COLUMN n SETTINGS max_block_size = 1",
	} {
		if _, err := b.Conn.QueryFormat(t.Context(), "TSVRaw", sql); code(err) == 0 {
			t.Errorf("%s: got %v, want a refusal", sql, err)
		}
		b.want("SELECT count(), getSetting('max_block_size') = 1 FROM t", "0\t0")
	}
}

func TestServerErrorsAreExceptions(t *testing.T) {
	b := start(t, Options{})
	for sql, want := range map[string]int32{"SELECT * FROM missing": 60, "CREATE TABLE (": 62} {
		if err := b.Conn.Exec(t.Context(), sql); code(err) != want {
			t.Errorf("%s: got %v, want code %d", sql, err, want)
		}
	}
}

func TestBinaryDataAndPlaceholdersArriveUntouched(t *testing.T) {
	b := start(t, Options{})
	b.exec("CREATE TABLE t (s String, n UInt8 COMMENT '? $1 @x {a:b}') ENGINE = Memory")
	b.want("SELECT comment FROM system.columns WHERE table = 't' AND name = 'n'", "? $1 @x {a:b}")
	must(t, b.Conn.InsertFormat(t.Context(), "RowBinary", "INSERT INTO t", strings.NewReader("\x04\n\n;\x00\xff")))
	b.want("SELECT hex(s), n FROM t", "0A0A3B00\t255")
}

func TestDefaultDatabaseCanBeReplaced(t *testing.T) {
	b := start(t, Options{})
	b.want("SELECT engine FROM system.databases WHERE name = 'default'", "Atomic")
	b.exec("DROP DATABASE default SYNC", "CREATE DATABASE default", "CREATE TABLE t (n UInt8) ENGINE = Log")
	b.want("SELECT database FROM system.tables WHERE name = 't'", "default")
}

func TestStatementsFareAsOnAServer(t *testing.T) {
	b := start(t, Options{})
	b.exec("CREATE TABLE format (s String) ENGINE = Memory;;",
		"insert into format settings max_threads = 1 format JSONEachRow\r\n{\"s\":\"a;\"}\r\n\r\n{\"s\":\"b\"}",
		"-- seed\nINSERT INTO default.format (s) FORMAT TSV it's",
		"INSERT INTO format VALUES ('FORMAT x;');")
	b.want("SELECT s FROM format ORDER BY s", "FORMAT x;\na;\nb\nit's")
	for sql, want := range map[string]int32{"SELECT 1; SELECT 2": 62, "DORP": 62, "DROP TABLE missing -- { serverError 60 }": 60} {
		if err := b.Conn.Exec(t.Context(), sql); code(err) != want {
			t.Errorf("%s: got %v, want code %d", sql, err, want)
		}
	}
}

func TestQueriesRunSideBySide(t *testing.T) {
	b := start(t, Options{})
	var group errgroup.Group
	group.Go(func() error {
		return b.Conn.Exec(t.Context(), endless)
	})
	b.await("SELECT count() FROM system.processes WHERE query LIKE 'SELECT sleep%'", "1")
	b.exec("KILL QUERY WHERE query LIKE 'SELECT sleep%'")
	if err := group.Wait(); code(err) != 394 {
		t.Errorf("got %v, want the query cancelled", err)
	}
}

func TestOtherClientsNeedThePassword(t *testing.T) {
	b := start(t, Options{})
	withoutPassword := "http://" + b.DSN[strings.Index(b.DSN, "@")+1:]
	for dsn, want := range map[string]string{b.DSN: "42\n", withoutPassword: "Code: 516."} {
		resp, err := http.Get(dsn + "?query=SELECT+{n:UInt8}&param_n=42")
		must(t, err)
		body, err := io.ReadAll(resp.Body)
		must(t, errors.Join(err, resp.Body.Close()))
		if !strings.HasPrefix(string(body), want) {
			t.Errorf("got %q, want %q", body, want)
		}
	}
	db, err := sql.Open("clickhouse", b.DSN)
	must(t, err)
	defer db.Close()
	var text string
	must(t, db.QueryRow("SELECT toLowCardinality('x')").Scan(&text))
	if text != "x" {
		t.Errorf("got %q", text)
	}
}

func TestSecretsAreHidden(t *testing.T) {
	b := start(t, Options{})
	b.exec("CREATE NAMED COLLECTION broker AS kafka_sasl_password = 'hunter2'",
		"CREATE TABLE queue (id UInt8) ENGINE = Kafka('kafka.invalid', 't', 'g', 'CSV') SETTINGS kafka_sasl_password = 'hunter2'")
	b.want("SELECT collection FROM system.named_collections", "{'kafka_sasl_password':'[HIDDEN]'}")
	b.want("SELECT extract(create_table_query, 'password = (.*)') FROM system.tables WHERE name = 'queue'", "'[HIDDEN]'")
}

func TestBadOptions(t *testing.T) {
	t.Setenv("CHGATE_ENGINE_LIB", "")
	for want, opts := range map[string]Options{
		"not a ClickHouse version":       {Kind: Embedded, Version: "latest"},
		"newer than the newest embedded": {Kind: Embedded, Version: "99.1"},
		"unknown sandbox":                {Kind: "docker", Version: "26.3"},
	} {
		if _, err := Start(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSetAndUseLastForAClientsSession(t *testing.T) {
	b := start(t, Options{})
	b.exec("CREATE DATABASE shop")
	ask := func(parameters, sql string) string {
		t.Helper()
		response, err := http.Post(b.DSN+"/?"+parameters, "text/plain", strings.NewReader(sql))
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		must(t, err)
		return strings.TrimSpace(string(body))
	}
	for _, sql := range []string{"USE shop", "SET max_block_size = 9;", "SET no_such_setting = 1"} {
		ask("session_id=a", sql)
	}
	const sql = "SELECT currentDatabase(), getSetting('max_block_size') = 9"
	for parameters, want := range map[string]string{
		"session_id=a": "shop\t1", "session_id=a&max_block_size=7": "shop\t0", "session_id=b": "default\t0", "": "default\t0",
	} {
		if got := ask(parameters, sql); got != want {
			t.Errorf("with %q: got %q, want %q", parameters, got, want)
		}
	}
}
