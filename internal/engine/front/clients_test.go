package front_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/engine/front"
	"chgate/sandbox"
)

const password = "open sesame"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// served is a front before an embedded engine.
type served struct{ web, native string }

func serve(t *testing.T) served {
	t.Helper()
	sb, err := sandbox.Start(t.Context(), sandbox.Options{Kind: sandbox.Embedded, Version: "26.3"})
	must(t, err)
	t.Cleanup(func() { sb.Close() })
	server := &front.Server{Backend: front.Upstream(sb.DSN), Password: password, Version: sb.Version}
	web, stopWeb, err := server.ListenHTTP(t.Context(), 0)
	must(t, err)
	t.Cleanup(stopWeb)
	native, stopNative, err := server.ListenNative(t.Context(), 0)
	must(t, err)
	t.Cleanup(stopNative)
	return served{front.Address(web), front.Address(native)}
}

func (s served) open(t *testing.T, protocol clickhouse.Protocol, method clickhouse.CompressionMethod) clickhouse.Conn {
	t.Helper()
	addr := map[clickhouse.Protocol]string{clickhouse.HTTP: s.web, clickhouse.Native: s.native}[protocol]
	conn, err := clickhouse.Open(&clickhouse.Options{
		Protocol: protocol, Addr: []string{addr}, Auth: clickhouse.Auth{Password: password},
		Compression: &clickhouse.Compression{Method: method}, MaxOpenConns: 1, ReadTimeout: time.Minute,
	})
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func text(ctx context.Context, t *testing.T, conn clickhouse.Conn, query string, args ...any) (value string) {
	t.Helper()
	must(t, conn.QueryRow(ctx, query, args...).Scan(&value))
	return value
}

func codeOf(err error) int32 {
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return exception.Code
	}
	return 0
}

func TestRealClients(t *testing.T) {
	s := serve(t)
	for protocol, methods := range map[clickhouse.Protocol][]clickhouse.CompressionMethod{
		clickhouse.Native: {clickhouse.CompressionNone, clickhouse.CompressionLZ4, clickhouse.CompressionZSTD},
		clickhouse.HTTP: {
			clickhouse.CompressionNone, clickhouse.CompressionLZ4, clickhouse.CompressionGZIP,
			clickhouse.CompressionDeflate, clickhouse.CompressionBrotli,
		},
	} {
		for _, method := range methods {
			name := fmt.Sprint(protocol, "_", method)
			t.Run(name, func(t *testing.T) { writesAndReads(t, s.open(t, protocol, method), name) })
		}
	}
	t.Run("every type", func(t *testing.T) { carriesEveryType(t, s.open(t, clickhouse.Native, clickhouse.CompressionNone)) })
	t.Run("native session", func(t *testing.T) { keepsSession(t, s) })
	t.Run("HTTP session", func(t *testing.T) { keepsHTTPSession(t, s) })
	t.Run("wrong password", func(t *testing.T) {
		conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{s.native}})
		must(t, err)
		defer conn.Close()
		if err := conn.Ping(t.Context()); codeOf(err) != 516 {
			t.Errorf("got %v, want code 516", err)
		}
	})
}

func writesAndReads(t *testing.T, conn clickhouse.Conn, table string) {
	ctx := t.Context()
	must(t, conn.Ping(ctx))
	if err := conn.Exec(ctx, "SELECT * FROM "+table); codeOf(err) != 60 {
		t.Fatalf("a missing table gave %v, want code 60", err)
	}
	must(t, conn.Exec(ctx, "CREATE TABLE "+table+" (id UInt64, kind LowCardinality(String), twice MATERIALIZED id * 2) ENGINE = Memory"))
	rows, err := conn.Query(ctx, "SELECT id, kind FROM "+table)
	must(t, err)
	if rows.Next() {
		t.Error("an empty table has a row")
	}
	must(t, errors.Join(rows.Err(), rows.Close()))

	batch, err := conn.PrepareBatch(ctx, "INSERT INTO "+table)
	must(t, err)
	for id := range uint64(1000) {
		must(t, batch.Append(id, "a;\n\nb"))
		if id == 500 {
			must(t, batch.Flush())
		}
	}
	must(t, batch.Send())
	must(t, conn.Exec(ctx, "INSERT INTO "+table+" VALUES (1000, 'other')"))
	query := "SELECT toString((count(), sum(twice))) FROM " + table + " WHERE kind != {kind:String}"
	if got := text(ctx, t, conn, query, clickhouse.Named("kind", "other")); got != "(1000,999000)" {
		t.Errorf("the rows add up to %s", got)
	}
}

// If the front misjudged where a column ends, the column after it would not arrive.
func carriesEveryType(t *testing.T, conn clickhouse.Conn) {
	for _, value := range []string{
		"NULL", "[]", "[[1], []]", "true", "toInt256(-1)", "toFloat32(1)", "toDecimal32(1, 2)", "toDecimal64(1, 2)",
		"toDecimal128(1, 2)", "toDecimal256(1, 2)", "today()", "toDate32(1)", "now()", "now64(6, 'Asia/Tokyo')",
		"generateUUIDv4()", "toIPv4(1)", "toIPv6('::1')", "toFixedString('ab', 3)", "'a'::Enum16('a' = 300)", "INTERVAL 1 DAY",
		"toLowCardinality(toNullable(toString(number)))", "[]::Array(LowCardinality(String))",
		"map(toLowCardinality('k'), [toLowCardinality('v')])", "(1, 'a')::Tuple(n UInt8, s Nullable(String))",
		"(1, 2)::Point", "[[(1, 2)]]::Polygon", "1::SimpleAggregateFunction(sum, UInt64)",
		"number::Variant(UInt64, String, Array(UInt8))", "if(number % 2, number::Dynamic, 'a'::Dynamic)",
		`'{"z":1,"a":{"b":"x"},"c":[1],"d":2.5}'::JSON(z UInt8, a.b String)`,
	} {
		rows, err := conn.Query(t.Context(), "SELECT "+value+", 'end' FROM numbers(5) SETTINGS max_block_size = 2")
		if err != nil {
			t.Fatalf("%s: %v", value, err)
		}
		count := 0
		for rows.Next() {
			count++
		}
		if err := errors.Join(rows.Err(), rows.Close()); err != nil || count != 5 || len(rows.Columns()) != 2 {
			t.Errorf("%s: %d rows of %v, %v", value, count, rows.Columns(), err)
		}
	}
	if err := conn.Exec(t.Context(), "SELECT uniqState(1)"); codeOf(err) != 48 {
		t.Errorf("an aggregate state gave %v, want a refusal with code 48", err)
	}
	rows, err := conn.Query(t.Context(), "SELECT toLowCardinality('a') AS kind WHERE 0 FORMAT JSON")
	must(t, err)
	defer rows.Close()
	if types := rows.ColumnTypes(); len(types) != 1 || types[0].Name() != "kind" {
		t.Errorf("an empty result has the columns %v", rows.Columns())
	}
}

var sessionStatements = []string{
	"CREATE DATABASE IF NOT EXISTS shop", "USE shop", "SET max_block_size = 9;",
	"CREATE TEMPORARY TABLE scratch (n UInt8)", "INSERT INTO scratch VALUES (7)",
}

const (
	sessionQuery  = "SELECT toString((currentDatabase(), getSetting('max_block_size'), n)) FROM scratch"
	sessionAnswer = "('shop',9,7)"
)

func keepsSession(t *testing.T, s served) {
	conn := s.open(t, clickhouse.Native, clickhouse.CompressionNone)
	for _, sql := range sessionStatements {
		must(t, conn.Exec(t.Context(), sql))
	}
	if got := text(t.Context(), t, conn, sessionQuery); got != sessionAnswer {
		t.Errorf("the session gave %q", got)
	}
	if err := s.open(t, clickhouse.Native, clickhouse.CompressionNone).Exec(t.Context(), sessionQuery); codeOf(err) != 60 {
		t.Errorf("another connection got %v, want no such table", err)
	}
}

func keepsHTTPSession(t *testing.T, s served) {
	ask := func(session, sql string) string {
		req, err := http.NewRequest(http.MethodPost, "http://"+s.web+"/?session_id="+session, strings.NewReader(sql))
		must(t, err)
		req.Header.Set("X-ClickHouse-Key", password)
		resp, err := http.DefaultClient.Do(req)
		must(t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		must(t, err)
		return string(body)
	}
	for _, sql := range sessionStatements {
		if answer := ask("a", sql); answer != "" {
			t.Fatalf("%s: %s", sql, answer)
		}
	}
	if got := ask("a", "SELECT throwIf(number = 3) FROM numbers(9) SETTINGS max_block_size = 1"); !strings.HasPrefix(got, "Code: 395.") {
		t.Errorf("a query that fails halfway gave %q", got)
	}
	if got := ask("a", sessionQuery+" FORMAT RawBLOB"); got != sessionAnswer {
		t.Errorf("the session gave %q", got)
	}
	if got := ask("b", sessionQuery); !strings.HasPrefix(got, "Code: 60.") {
		t.Errorf("another session got %q", got)
	}
}
