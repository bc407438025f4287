package generate

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
	"chgate/sandbox"
)

// writtenAs names the format from whose output the messages of another are made.
var writtenAs = map[string]string{
	"jsonasstring": "LineAsString", "jsonasobject": "LineAsString", "avroconfluent": "Avro",
	"protobufsingle": "Protobuf", // which writes many rows in one query
}

// Messages in these formats can be joined end to end, so that one INSERT parses them all.
var (
	joinableText = set(`jsoneachrow jsonlines ndjson jsonstringseachrow jsoncompacteachrow jsonasstring jsonasobject
		csv tsv tabseparated tskv lineasstring`)
	joinableBinary = set("protobuf capnproto avroconfluent rowbinary msgpack bsoneachrow")
)

// codec has the server write rows as a queue's messages, and read messages into its table.
type codec struct {
	sb     *sandbox.Sandbox
	queue  Queue
	format string // in lower case
	// wholeBlocks is set for a format such as Parquet, which takes a query for each message.
	wholeBlocks bool
	schemaID    int
	// written has the message of each row that has been sent, since a search sends the same rows again and again.
	written map[string][]byte
}

func newCodec(sb *sandbox.Sandbox, q Queue) *codec {
	return &codec{sb: sb, queue: q, format: strings.ToLower(q.Format), written: map[string][]byte{}}
}

// encode gives one message for each row.
func (c *codec) encode(ctx context.Context, s *shape, rows []*row) ([][]byte, error) {
	format := c.queue.Format
	if other := writtenAs[c.format]; other != "" {
		format = other
	}
	var messages [][]byte
	if !c.wholeBlocks {
		query, err := c.selectHex(ctx, format, s, rows)
		if err != nil {
			return nil, err
		}
		out, err := fetch(c.writing(ctx), c.sb, "TSVRaw", query)
		refused, _ := classify(err)
		c.wholeBlocks = refused != nil && strings.Contains(refused.Raw, "only row output formats")
		if err != nil && !c.wholeBlocks {
			return nil, err
		}
		for line := range bytes.Lines(out) {
			message, err := hex.AppendDecode(nil, bytes.TrimSpace(line))
			if err != nil {
				return nil, err
			}
			messages = append(messages, message)
		}
	}
	for i := 0; c.wholeBlocks && i < len(rows); i++ {
		query, err := selectRows(ctx, c.sb, c.queue.Table, s, rows[i:i+1])
		if err != nil {
			return nil, err
		}
		message, err := fetch(c.writing(ctx), c.sb, format, query)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	if len(messages) != len(rows) {
		return nil, fmt.Errorf("the server made %d messages of %d rows", len(messages), len(rows))
	}
	for i, message := range messages {
		var err error
		if messages[i], err = c.finish(ctx, message); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

// selectHex is a query that gives each row in a format, as hexadecimal text. Sparse rows differ in their columns, so each has its own SELECT.
func (c *codec) selectHex(ctx context.Context, format string, s *shape, rows []*row) (string, error) {
	written := "hex(formatRow(" + lex.Quote(format) + ", *)) AS chgate_message"
	if !rows[0].sparse {
		query, err := selectRows(ctx, c.sb, c.queue.Table, s, rows)
		return "SELECT " + written + " FROM (" + query + ")", err
	}
	var selects []string
	for i := range rows {
		query, err := selectRows(ctx, c.sb, c.queue.Table, s, rows[i:i+1])
		if err != nil {
			return "", err
		}
		selects = append(selects, fmt.Sprintf("SELECT %d AS chgate_place, %s FROM (%s)", i, written, query))
	}
	return "SELECT chgate_message FROM (" + strings.Join(selects, " UNION ALL ") + ") ORDER BY chgate_place", nil
}

// finish turns what the server wrote for one row into the queue's message.
func (c *codec) finish(ctx context.Context, written []byte) ([]byte, error) {
	switch c.format {
	case "avro", "avroconfluent":
		return c.finishAvro(ctx, written)
	case "protobufsingle":
		_, prefix := binary.Uvarint(written)
		written = written[max(prefix, 0):]
	}
	// Kafka tables skip an empty record, and FileLog a blank line.
	if len(bytes.TrimSuffix(written, []byte("\n"))) == 0 {
		return nil, refusal.New(0, "the message is empty")
	}
	return written, nil
}

// selectMessage is a query that parses a message as the queue would.
func (c *codec) selectMessage(message []byte) string {
	var structure []string
	for _, column := range inputColumns(c.queue.Table) {
		structure = append(structure, lex.Ident(column.Name)+" "+column.Type)
	}
	format, columns := lex.Quote(c.queue.Format), lex.Quote(strings.Join(structure, ", "))
	return fmt.Sprintf("SELECT * FROM format(%s, %s, unhex('%x'))", format, columns, message)
}

// parse has the server parse a message, and stores nothing.
func (c *codec) parse(ctx context.Context, message []byte) error {
	_, err := fetch(withSettings(ctx, c.reading()), c.sb, "TSVRaw", c.selectMessage(message))
	return err
}

// refusedMessage is the server's refusal of the message at an index.
type refusedMessage struct {
	*refusal.Refusal
	index int
}

// refusedAmong inserts the messages, and finds by halving those that the table or its views refuse.
func (c *codec) refusedAmong(ctx context.Context, messages [][]byte) ([]refusedMessage, error) {
	if len(messages) == 0 {
		return nil, nil
	}
	refused, err := classify(c.insert(ctx, messages))
	if refused == nil {
		return nil, err
	}
	if len(messages) == 1 || slices.Contains(formatCodes, refused.Code) {
		all := make([]refusedMessage, len(messages))
		for i := range all {
			all[i] = refusedMessage{refused, i}
		}
		return all, nil
	}
	half := len(messages) / 2
	left, err := c.refusedAmong(ctx, messages[:half])
	if err != nil {
		return nil, err
	}
	right, err := c.refusedAmong(ctx, messages[half:])
	for i := range right {
		right[i].index += half
	}
	return append(left, right...), err
}

func without(messages [][]byte, refused []refusedMessage) [][]byte {
	messages = slices.Clone(messages)
	for _, r := range slices.Backward(refused) {
		messages = slices.Delete(messages, r.index, r.index+1)
	}
	return messages
}

// send encodes the rows and inserts them. Once accepted, each row has its message.
func (c *codec) send(ctx context.Context, s *shape, rows []*row) error {
	messages, err := c.encodeOnce(ctx, s, rows)
	if err != nil {
		return err
	}
	if err := c.insert(ctx, messages); err != nil {
		return err
	}
	for i, r := range rows {
		r.message = messages[i]
	}
	return nil
}

// encodeOnce is encode, unless all the rows have been written before. A line does not tell what a sparse row lacks.
func (c *codec) encodeOnce(ctx context.Context, s *shape, rows []*row) ([][]byte, error) {
	if rows[0].sparse {
		return c.encode(ctx, s, rows)
	}
	lines := linesOf(s, rows)
	if slices.ContainsFunc(lines, func(line []byte) bool { return c.written[string(line)] == nil }) {
		messages, err := c.encode(ctx, s, rows)
		for i, message := range messages {
			c.written[string(lines[i])] = message
		}
		return messages, err
	}
	for i, line := range lines {
		lines[i] = c.written[string(line)]
	}
	return lines, nil
}
