package front

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ClickHouse/ch-go/proto"

	"chgate/internal/sql/lex"
)

// The revisions of the native protocol that the front speaks. A newer client is told the newest, and then keeps to it.
const (
	oldestRevision = int(proto.FeatureQuotaKeyInClientInfo)
	newestRevision = int(proto.FeatureServerQueryTimeInProgress)
)

// connection is one client of the native protocol.
type connection struct {
	server   *Server
	in       *wire
	out      *bufio.Writer
	revision int
	session  session
	// compressed holds for the blocks of the current query, in both directions.
	compressed bool
}

// serveNative answers one client of the native protocol, until it leaves or sends what cannot be read.
func (s *Server) serveNative(ctx context.Context, conn io.ReadWriter) {
	c := &connection{server: s, in: &wire{Reader: proto.NewReader(conn)}, out: bufio.NewWriter(conn)}
	c.greet()
	for c.in.err == nil {
		c.in.fail(c.out.Flush())
		c.in.used = 0
		switch code := c.in.varint(); {
		case c.in.err != nil:
		case code == uint64(proto.ClientCodePing):
			c.send(proto.ServerCodePong.Encode)
		case code == uint64(proto.ClientCodeCancel):
			// Its query has had its whole answer.
		case code == uint64(proto.ClientCodeQuery):
			if err := c.query(ctx); err != nil && c.in.err == nil {
				c.sendException(err)
			}
		default:
			c.in.fail(malformed(fmt.Sprintf("Unexpected packet %d from the client", code)))
		}
	}
	c.sendException(c.in.err)
	_ = c.out.Flush()
}

func (c *connection) greet() {
	if c.in.varint() != uint64(proto.ClientCodeHello) {
		c.in.fail(malformed("This is the port of the native protocol, without TLS; HTTP has another"))
	}
	c.in.text()         // the client's name
	c.in.skipVarints(2) // its version
	c.revision = int(min(c.in.varint(), uint64(newestRevision)))
	c.session.database = c.in.text()
	c.in.text() // the user
	password := c.in.text()
	if c.revision < oldestRevision {
		c.in.fail(Unsupported(fmt.Sprintf("revision %d of the native protocol", c.revision)))
	}
	if c.in.err == nil {
		c.in.fail(c.server.logIn(password))
	}
	if c.in.err != nil {
		return
	}
	hello := proto.ServerHello{Name: "ClickHouse", Revision: c.revision, Timezone: timezone, DisplayName: "chgate"}
	_, _ = fmt.Sscanf(c.server.Version, "%d.%d.%d", &hello.Major, &hello.Minor, &hello.Patch)
	c.send(func(b *proto.Buffer) { hello.EncodeAware(b, c.revision) })
	c.in.fail(c.out.Flush())
	if proto.FeatureAddendum.In(c.revision) {
		c.in.text() // the quota key
	}
}

// query reads one statement and answers it. The error is for the client, whose connection goes on.
func (c *connection) query(ctx context.Context) error {
	var q Query
	q, c.compressed = c.in.readQuery(c.revision)
	// External tables follow, up to an empty block.
	hasExternalTables := false
	for b, _ := c.readData(); len(b.columns) > 0; b, _ = c.readData() {
		hasExternalTables = true
	}
	if c.in.err != nil {
		return c.in.err
	}
	if hasExternalTables {
		return errExternalTables
	}
	code := q.Code()
	var err error
	if head, awaitsRows := awaitedInsert(q, code); awaitsRows {
		err = c.insert(ctx, q, head)
	} else {
		err = c.answer(ctx, q, code)
	}
	if err == nil {
		c.send(proto.ServerCodeEndOfStream.Encode)
	}
	return err
}

// answer sends a result's columns, and then its rows.
func (c *connection) answer(ctx context.Context, q Query, code lex.Tokens) error {
	// In this protocol it is the client that heeds a FORMAT.
	if format := code.Find("FORMAT"); format > 0 && isRead(code) && endsQuery(WithoutSemicolon(code).From(format+1)) {
		q.SQL = lex.Apply(q.SQL, []lex.Edit{code[format : format+2].Replace("")})
	}
	q.Format = "Native"
	result, err := c.session.run(ctx, c.server, q)
	if err != nil {
		return err
	}
	blocks, err := readBlocks(result)
	switch {
	case err != nil:
		return err
	case len(blocks) > 0:
		c.sendData(blocks[0].header())
	case isRead(code):
		header, err := c.columnsOf(ctx, q)
		if err != nil {
			return err
		}
		c.sendData(header)
	}
	for _, b := range blocks {
		c.sendData(b)
	}
	return nil
}

func isRead(code lex.Tokens) bool {
	startsRead := code.At(0).Is("SELECT", "WITH", "FROM", "(", "SHOW", "DESCRIBE", "DESC", "EXISTS", "EXPLAIN")
	return startsRead && code.Find("INSERT", "INTO") < 0
}

// endsQuery reports whether the tokens after the word FORMAT make it a clause, and not a column's name.
func endsQuery(rest lex.Tokens) bool {
	return rest.At(0).Kind == lex.Word && !rest[0].Is("ASC", "DESC", "FINAL") && (len(rest) == 1 || rest[1].Is("SETTINGS"))
}

// columnsOf asks a query again, since an empty result has no bytes in FORMAT Native.
func (c *connection) columnsOf(ctx context.Context, q Query) (block, error) {
	q.Format = "RowBinaryWithNamesAndTypes"
	result, err := c.session.run(ctx, c.server, q)
	if err != nil {
		return block{}, err
	}
	w := &wire{Reader: proto.NewReader(bytes.NewReader(result))}
	var header block
	for count := w.varint(); count > 0 && w.err == nil; count-- {
		header.columns = append(header.columns, column{name: w.text()})
	}
	for i := range header.columns {
		header.columns[i].typeName = w.text()
	}
	return header, w.err
}

// readData reads a Data packet. It gives an empty block after an error, and for a Cancel packet.
func (c *connection) readData() (b block, cancelled bool) {
	switch code := c.in.varint(); {
	case code == uint64(proto.ClientCodeCancel):
		return block{}, true
	case code != uint64(proto.ClientCodeData):
		c.in.fail(malformed(fmt.Sprintf("Unexpected packet %d from the client, in the place of data", code)))
	}
	c.in.text() // the table's name
	// Compression covers the block, and not what precedes it.
	if c.compressed {
		c.in.EnableCompression()
		defer c.in.DisableCompression()
	}
	return c.in.block(c.revision), false
}

func (c *connection) send(encode func(*proto.Buffer)) {
	var packet proto.Buffer
	encode(&packet)
	_, _ = c.out.Write(packet.Buf) // Flush gives the error again
}

func (c *connection) sendData(b block) { c.sendBlock(proto.ServerCodeData, b, c.compressed) }

func (c *connection) sendBlock(code proto.ServerCode, b block, compressed bool) {
	var body proto.Buffer
	b.encode(&body, c.revision)
	if compressed {
		var err error
		body.Buf, err = frames(body.Buf)
		c.in.fail(err)
	}
	c.send(func(packet *proto.Buffer) {
		code.Encode(packet)
		packet.PutString("") // the table's name
		packet.PutRaw(body.Buf)
	})
}

// sendException keeps the server's code, since tools probe by failing.
func (c *connection) sendException(err error) {
	if errors.Is(err, io.EOF) {
		return
	}
	code, message := Code(err)
	exception := proto.Exception{Code: proto.Error(cmp.Or(code, codeUnknown)), Name: "DB::Exception", Message: message}
	c.send(func(packet *proto.Buffer) {
		proto.ServerCodeException.Encode(packet)
		exception.EncodeAware(packet, c.revision)
	})
}
