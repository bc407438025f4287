package generate

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
	"chgate/sandbox"
)

// classify tells a refusal from a failure. At most one of its results is set.
func classify(err error) (*refusal.Refusal, error) {
	refused, _ := refusal.Of(err)
	return refused, refusal.Ignore(err)
}

// reason is the server's reason, without the query and the data that it goes on to quote.
func reason(refused *refusal.Refusal) string {
	text := refused.Raw
	for _, tail := range []string{"\n", "In scope ", ": while executing function formatRow", ": while executing 'FUNCTION formatRow"} {
		text, _, _ = strings.Cut(text, tail)
	}
	return strings.TrimRight(refusal.Tidy(text), ": ")
}

// withSettings adds the settings of every query here, which carries its few rows in its own text.
func withSettings(ctx context.Context, settings clickhouse.Settings) context.Context {
	all := clickhouse.Settings{"max_query_size": 1 << 26, "max_threads": 1, "input_format_parallel_parsing": 0}
	maps.Copy(all, settings)
	return clickhouse.Context(ctx, clickhouse.WithSettings(all))
}

func fetch(ctx context.Context, sb *sandbox.Sandbox, format, sql string) ([]byte, error) {
	result, err := sb.Conn.QueryFormat(ctx, format, sql)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	return io.ReadAll(result)
}

// countRows gives the number of rows in each table.
func countRows(ctx context.Context, sb *sandbox.Sandbox, tables []ddl.Name) ([]uint64, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	counts := make([]string, len(tables))
	for i, name := range tables {
		counts[i] = "assumeNotNull((SELECT count() FROM " + name.SQL() + "))"
	}
	var rows []uint64
	if err := sb.Conn.QueryRow(ctx, "SELECT ["+strings.Join(counts, ", ")+"]").Scan(&rows); err != nil {
		return nil, fmt.Errorf("count the rows that test messages left: %w", err)
	}
	return rows, nil
}

// reached runs an insert, and gives the tables that gained rows by it.
func reached(
	ctx context.Context, sb *sandbox.Sandbox, tables []ddl.Name, insert func() (*refusal.Refusal, error),
) ([]ddl.Name, *refusal.Refusal, error) {
	before, err := countRows(ctx, sb, tables)
	if err != nil {
		return nil, nil, err
	}
	if refused, err := insert(); refused != nil || err != nil {
		return nil, refused, err
	}
	after, err := countRows(ctx, sb, tables)
	var grown []ddl.Name
	for i := range after {
		if after[i] > before[i] {
			grown = append(grown, tables[i])
		}
	}
	return grown, nil, err
}

type claimedTable struct {
	sb   *sandbox.Sandbox
	name ddl.Name
}

var (
	claims       = map[claimedTable]bool{}
	claimsChange = sync.NewCond(new(sync.Mutex))
)

// claim waits until no other call writes to these tables, so that their counts are the caller's own.
func claim(sb *sandbox.Sandbox, tables []*ddl.Object) (release func()) {
	claimsChange.L.Lock()
	defer claimsChange.L.Unlock()
	for slices.ContainsFunc(tables, func(o *ddl.Object) bool { return claims[claimedTable{sb, o.Name}] }) {
		claimsChange.Wait()
	}
	for _, o := range tables {
		claims[claimedTable{sb, o.Name}] = true
	}
	return func() {
		claimsChange.L.Lock()
		defer claimsChange.L.Unlock()
		for _, o := range tables {
			delete(claims, claimedTable{sb, o.Name})
		}
		claimsChange.Broadcast()
	}
}
