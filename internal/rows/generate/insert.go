package generate

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/sandbox"
)

// Insert parses messages as the queue would, and inserts their rows into the Null table that holds its name.
func Insert(ctx context.Context, sb *sandbox.Sandbox, q Queue, messages [][]byte, settings clickhouse.Settings) error {
	return newCodec(sb, q).insertWith(ctx, messages, settings)
}

// IsLines reports whether the queue's messages are lines of text, of one row each.
func (q Queue) IsLines() bool { return joinableText[strings.ToLower(q.Format)] && len(q.Samples) == 0 }

// insert parses each message as the queue would, and puts its rows through the views.
func (c *codec) insert(ctx context.Context, messages [][]byte) error {
	return c.insertWith(ctx, messages, nil)
}

func (c *codec) insertWith(ctx context.Context, messages [][]byte, more clickhouse.Settings) error {
	settings := c.reading()
	maps.Copy(settings, more)
	if c.queue.IsLines() {
		return insertLines(ctx, c.sb, c.queue.Table, c.queue.Format, messages, settings)
	}
	// A sample need not end as the format's own messages do.
	if joinableBinary[c.format] && len(c.queue.Samples) == 0 {
		messages = [][]byte{bytes.Join(messages, nil)}
	}
	var selects []string
	for _, message := range messages {
		selects = append(selects, c.selectMessage(message))
	}
	return c.sb.Conn.Exec(withSettings(ctx, settings), insertInto(c.queue.Table)+strings.Join(selects, " UNION ALL "))
}

// insertRows stores rows with no message in between. Only a query can make an aggregate's state.
func insertRows(ctx context.Context, sb *sandbox.Sandbox, table *ddl.Object, s *shape, rows []*row) error {
	if !slices.ContainsFunc(s.columns, func(f *field) bool { return f.typ.Name == "AggregateFunction" }) {
		return insertLines(ctx, sb, table, "JSONCompactEachRow", linesOf(s, rows), rowSettings(table))
	}
	query, err := selectRows(ctx, sb, table, s, rows)
	if err != nil {
		return err
	}
	return sb.Conn.Exec(withSettings(ctx, rowSettings(table)), insertInto(table)+query)
}

// insertLines sends text as an INSERT's data. The analyzer does not see it there, which is quicker than a query.
func insertLines(
	ctx context.Context, sb *sandbox.Sandbox, table *ddl.Object, format string, lines [][]byte, settings clickhouse.Settings,
) error {
	// As in format(), what a line lacks takes its type's default, and not its column's.
	settings["input_format_defaults_for_omitted_fields"] = 0
	return sb.Conn.Exec(withSettings(ctx, settings), insertInto(table)+"FORMAT "+format+"\n"+string(bytes.Join(lines, nil)))
}

func insertInto(table *ddl.Object) string {
	var names []string
	for _, c := range inputColumns(table) {
		names = append(names, lex.Ident(c.Name))
	}
	return "INSERT INTO " + table.Name.SQL() + " (" + strings.Join(names, ", ") + ") "
}
