package front

import (
	"context"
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

// insertedColumns is the block that tells a client which columns to send.
func (c *connection) insertedColumns(ctx context.Context, q Query, head lex.Tokens) (block, error) {
	inSession := func(ctx context.Context, q Query) ([]byte, error) { return c.session.run(ctx, c.server, q) }
	table, listed := Target(head)
	all, err := Describe(ctx, inSession, q, table)
	if err != nil {
		return block{}, err
	}
	inserted, err := Inserted(all, listed)
	var header block
	for _, described := range inserted {
		header.columns = append(header.columns, column{name: described.Name, typeName: described.Type})
	}
	return header, err
}
