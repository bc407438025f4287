package front

import (
	"bufio"
	"bytes"

	"github.com/ClickHouse/ch-go/proto"
)

// block is rows in the Native format. The front passes values on as they are, and only finds where each column ends.
type block struct {
	rows    uint64
	columns []column
}

type column struct {
	name, typeName string
	data           []byte
}

// fileRevision is that of FORMAT Native, in which a backend takes and gives blocks.
const fileRevision = 0

// header is the block without its rows.
func (b block) header() block {
	var header block
	for _, c := range b.columns {
		header.columns = append(header.columns, column{name: c.name, typeName: c.typeName})
	}
	return header
}

func (b block) encode(out *proto.Buffer, revision int) {
	if proto.FeatureBlockInfo.In(revision) {
		proto.BlockInfo{BucketNum: -1}.Encode(out)
	}
	out.PutInt(len(b.columns))
	out.PutUVarInt(b.rows)
	for _, c := range b.columns {
		out.PutString(c.name)
		out.PutString(c.typeName)
		if proto.FeatureCustomSerialization.In(revision) {
			out.PutBool(false)
		}
		out.PutRaw(c.data)
	}
}

// blockInfoSize is that of the two numbered fields before a block, and of their end mark.
const blockInfoSize = (1 + 1) + (1 + 4) + 1

func (w *wire) block(revision int) block {
	if proto.FeatureBlockInfo.In(revision) {
		w.skip(blockInfoSize)
	}
	columns := w.varint()
	b := block{rows: w.varint()}
	for ; columns > 0 && w.err == nil; columns-- {
		c := column{name: w.text(), typeName: w.text()}
		if proto.FeatureCustomSerialization.In(revision) && w.varint() != 0 {
			w.fail(Unsupported("sparse columns from a client"))
		}
		if b.rows > 0 {
			values := &columnCopy{wire: w}
			values.layout(values.parse(c.typeName))(b.rows)
			c.data = values.out.Bytes()
		}
		b.columns = append(b.columns, c)
	}
	return b
}

// readBlocks cuts a result in FORMAT Native.
func readBlocks(result []byte) ([]block, error) {
	source := bytes.NewReader(result)
	buffered := bufio.NewReaderSize(source, readerSize)
	w := &wire{Reader: proto.NewReader(buffered)}
	var blocks []block
	for w.err == nil && source.Len()+buffered.Buffered() > 0 {
		blocks = append(blocks, w.block(fileRevision))
	}
	return blocks, w.err
}

// readerSize is that of ch-go's buffer. Given a buffer of that size, it adds none of its own.
const readerSize = 128 << 10
