package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// runnerMark is the first argument with which the test program is a runner of migrations. Each further one is a step:
//
//	SQL                       runs over the native protocol
//	try SQL                   the same, and may fail
//	each QUERY => SQL         runs the SQL for each string that the query gives, in the place of $
//	http PARAMETERS BODY      is posted
//	batch TABLE               gets a row of a number and a text, in binary
//	migration NAME            skips the steps up to the next one, if the ledger has the name
const runnerMark = "run-steps"

func init() {
	if len(os.Args) < 2 || os.Args[1] != runnerMark {
		return
	}
	if err := runSteps(context.Background(), os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runSteps(ctx context.Context, steps []string) error {
	conn, err := clickhouse.Open(&clickhouse.Options{
		Addr: []string{net.JoinHostPort(os.Getenv("CLICKHOUSE_HOST"), os.Getenv("CLICKHOUSE_NATIVE_PORT"))},
		Auth: clickhouse.Auth{
			Database: os.Getenv("CLICKHOUSE_DATABASE"), Username: os.Getenv("CLICKHOUSE_USER"), Password: os.Getenv("CLICKHOUSE_PASSWORD"),
		},
	})
	for len(steps) > 0 && err == nil {
		name, isMigration := strings.CutPrefix(steps[0], "migration ")
		if !isMigration {
			steps, err = steps[1:], runStep(ctx, conn, steps[0])
			continue
		}
		end := 1 + slices.IndexFunc(append(slices.Clone(steps[1:]), "migration "), func(s string) bool { return strings.HasPrefix(s, "migration ") })
		steps, err = steps[end:], runMigration(ctx, conn, name, steps[1:end])
	}
	return err
}

// runMigration keeps a ledger whose name gives nothing away.
func runMigration(ctx context.Context, conn clickhouse.Conn, name string, steps []string) error {
	var count uint64
	err := errors.Join(
		conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS done (name String, at DateTime DEFAULT now()) ENGINE = MergeTree ORDER BY name"),
		conn.QueryRow(ctx, "SELECT count() FROM done WHERE name = ?", name).Scan(&count),
	)
	if err != nil || count > 0 {
		return err
	}
	for _, step := range steps {
		if err := runStep(ctx, conn, step); err != nil {
			return err
		}
	}
	return conn.Exec(ctx, "INSERT INTO done (name) VALUES (?)", name)
}

func runStep(ctx context.Context, conn clickhouse.Conn, step string) error {
	switch verb, rest, _ := strings.Cut(step, " "); verb {
	case "try":
		_ = conn.Exec(ctx, rest)
		return nil
	case "each":
		query, sql, _ := strings.Cut(rest, " => ")
		var rows []struct{ Value string }
		err := conn.Select(ctx, &rows, "SELECT toString(*) AS Value FROM ("+query+")")
		for _, row := range rows {
			err = errors.Join(err, conn.Exec(ctx, strings.ReplaceAll(sql, "$", row.Value)))
		}
		return err
	case "batch":
		batch, err := conn.PrepareBatch(ctx, "INSERT INTO "+rest)
		if err != nil {
			return err
		}
		return errors.Join(batch.Append(uint64(7), "it's;\n\n\x00\xff"), batch.Send())
	case "http":
		params, body, _ := strings.Cut(os.ExpandEnv(rest), " ")
		resp, err := http.Post(os.Getenv("CLICKHOUSE_URL")+"/?"+params, "text/plain", strings.NewReader(body))
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if answer, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusOK {
			return errors.New(string(answer))
		}
		return nil
	}
	return conn.Exec(ctx, step)
}
