package front

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/ClickHouse/ch-go/proto"
)

// wire reads the native protocol, and keeps its first error. ch-go's own decoders allocate whatever length
// a packet claims. Here memory grows only with the bytes that have come, up to maxSize for one statement.
type wire struct {
	*proto.Reader
	err error
	// used counts the bytes of the current statement.
	used uint64
}

func (w *wire) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *wire) varint() uint64 {
	if w.err != nil {
		return 0
	}
	n, err := w.UVarInt()
	w.fail(err)
	w.spend(1, 1)
	return n
}

// spend reports whether the statement has room for count items of a size.
func (w *wire) spend(count, size uint64) bool {
	if size > 0 && count > (maxSize-w.used)/size {
		w.fail(TooLarge(maxSize))
	} else {
		w.used += count * size
	}
	return w.err == nil
}

// copyTo moves count items of a size, and gives their bytes, which last until out is written again.
// After an error it gives none.
func (w *wire) copyTo(out *bytes.Buffer, count, size uint64) []byte {
	start := out.Len()
	if w.spend(count, size) {
		_, err := io.CopyN(out, w.Reader, int64(count*size))
		w.fail(err)
	}
	if w.err != nil {
		return nil
	}
	return out.Bytes()[start:]
}

func (w *wire) skip(size uint64) { w.copyTo(&bytes.Buffer{}, 1, size) }

func (w *wire) text() string { return string(w.copyTo(&bytes.Buffer{}, w.varint(), 1)) }

func (w *wire) skipTexts(count int) {
	for range count {
		w.text()
	}
}

func (w *wire) skipVarints(count int) {
	for range count {
		w.varint()
	}
}

// littleEndian reads an unsigned integer of up to eight bytes.
func littleEndian(data []byte) uint64 {
	var padded [8]byte
	copy(padded[:], data)
	return binary.LittleEndian.Uint64(padded[:])
}
