package front

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"chgate/internal/sql/lex"
)

// awaitedInsert finds an INSERT whose rows are still to come as blocks, and gives its tokens before any VALUES or FORMAT.
func awaitedInsert(q Query, code lex.Tokens) (head lex.Tokens, awaitsRows bool) {
	if insert, hasFormat := q.Insert(code); hasFormat {
		return code[:len(code)-2], strings.Trim(insert.Data, "; \t\r\n") == ""
	}
	code = WithoutSemicolon(code)
	source := rowSource(code)
	if source < 3 {
		return nil, false
	}
	endsWithValues := source == len(code)-1 && code[source].Is("VALUES")
	return code[:source], endsWithValues || source == len(code)
}

// eventsAfterBlocks is the revision from which a client waits for profile events after each block that it has sent.
const eventsAfterBlocks = 54456

// insert tells the client the columns, takes its blocks, and passes them on as one statement.
func (c *connection) insert(ctx context.Context, q Query, head lex.Tokens) error {
	header, err := c.insertedColumns(ctx, q, head)
	if err != nil {
		return err
	}
	c.sendData(header)
	var rows proto.Buffer
	for more := true; more; {
		c.in.fail(c.out.Flush())
		b, cancelled := c.readData()
		if cancelled || c.in.err != nil {
			return c.in.err
		}
		if more = len(b.columns) > 0; b.rows > 0 {
			b.encode(&rows, fileRevision)
		}
		if c.revision >= eventsAfterBlocks {
			c.sendBlock(proto.ServerProfileEvents, block{}, false)
		}
	}
	if len(rows.Buf) == 0 {
		return nil
	}
	q.SQL, q.Format = q.SQL[:head[len(head)-1].End()]+" FORMAT Native\n"+string(rows.Buf), "Native"
	_, err = c.session.run(ctx, c.server, q)
	return err
}

// insertedColumns are those that an INSERT lists, or else all that take a value.
func (c *connection) insertedColumns(ctx context.Context, q Query, head lex.Tokens) (block, error) {
	table, listed := insertTarget(head)
	q.SQL, q.Format = "DESCRIBE TABLE "+table.String(), "JSONEachRow"
	q.Settings = q.Settings.With("print_pretty_type_names", "0")
	result, err := c.session.run(ctx, c.server, q)
	if err != nil {
		return block{}, err
	}
	var all, ordinary []column
	for line := range bytes.Lines(result) {
		var described struct {
			Name, Type  string
			DefaultKind string `json:"default_type"`
		}
		if err := json.Unmarshal(line, &described); err != nil {
			return block{}, fmt.Errorf("read the columns of %s: %w", table, err)
		}
		all = append(all, column{name: described.Name, typeName: described.Type})
		if described.DefaultKind == "" || described.DefaultKind == "DEFAULT" {
			ordinary = append(ordinary, all[len(all)-1])
		}
	}
	if len(listed) == 0 || listed[0].At(0).Is("*") && len(listed[0]) == 1 {
		return block{columns: ordinary}, nil
	}
	var header block
	for _, item := range listed {
		var name strings.Builder
		for _, part := range item {
			name.WriteString(part.Value())
		}
		i := slices.IndexFunc(all, func(c column) bool { return c.name == name.String() })
		if i < 0 {
			return block{}, Exception(codeNoSuchColumn, "NO_SUCH_COLUMN_IN_TABLE", fmt.Sprintf("No such column %s in table %s", item, table))
		}
		header.columns = append(header.columns, all[i])
	}
	return header, nil
}

// insertTarget cuts INSERT INTO [TABLE] [FUNCTION] target [(columns)] [SETTINGS …].
func insertTarget(head lex.Tokens) (table lex.Tokens, columns []lex.Tokens) {
	rest := head.From(2)
	if rest.At(0).Is("TABLE") && len(rest) > 1 && !rest[1].Is("(", ".") {
		rest = rest[1:]
	}
	end := 0
	if rest.At(0).Is("FUNCTION") && rest.At(2).Is("(") {
		rest = rest[1:]
		end = rest.Close(1)
	}
	for end = max(end, rest.Close(0)) + 1; rest.At(end).Is("."); {
		end = rest.Close(end+1) + 1
	}
	if rest.At(end).Is("(") {
		columns = rest.Inside(end).List()
	}
	return rest[:min(end, len(rest))], columns
}
