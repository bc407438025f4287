package generate

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"
)

// avroMarker replaces the random marker between the blocks of an Avro file, so that messages repeat.
var avroMarker = []byte("chgate-sync-mark")

// finishAvro turns the Avro file that the server wrote for one row into the queue's message.
func (c *codec) finishAvro(ctx context.Context, file []byte) ([]byte, error) {
	schema, datum, err := splitAvro(file)
	if err != nil {
		return nil, err
	}
	if c.format == "avro" {
		return bytes.ReplaceAll(file, file[len(file)-len(avroMarker):], avroMarker), nil
	}
	if c.schemaID == 0 {
		if c.schemaID, err = c.register(ctx, schema); err != nil {
			return nil, fmt.Errorf("register the Avro schema of %s: %w", c.queue.Table.Name, err)
		}
	}
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(c.schemaID)), datum...), nil
}

func (c *codec) register(ctx context.Context, schema string) (int, error) {
	client, err := sr.NewClient(sr.URLs(c.sb.Registry.Host))
	if err != nil {
		return 0, err
	}
	// Base and head share the subject, and it is for the rehearsal to judge whether they agree.
	subject := c.queue.Topic + "-value"
	for _, result := range client.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatNone}, subject) {
		if result.Err != nil {
			return 0, result.Err
		}
	}
	return client.RegisterSchema(ctx, subject, sr.Schema{Schema: schema, Type: sr.TypeAvro}, -1, -1)
}

// splitAvro takes apart an uncompressed object container file with one row.
func splitAvro(file []byte) (schema string, datum []byte, err error) {
	rest, ok := bytes.CutPrefix(file, []byte("Obj\x01"))
	take := func(n int64) []byte {
		if ok = ok && n >= 0 && n <= int64(len(rest)); !ok {
			return nil
		}
		taken := rest[:n]
		rest = rest[n:]
		return taken
	}
	long := func() int64 {
		n, size := binary.Varint(rest)
		ok = ok && size > 0
		take(int64(size))
		return n
	}
	for entries := long(); ok && entries > 0; entries = long() {
		for ; ok && entries > 0; entries-- {
			if key, value := take(long()), take(long()); string(key) == "avro.schema" {
				schema = string(value)
			}
		}
	}
	take(int64(len(avroMarker)))
	rows := long()
	datum = take(long())
	take(int64(len(avroMarker)))
	if !ok || rows != 1 {
		return "", nil, errors.New("the server's Avro output is not a file with one row")
	}
	return schema, datum, nil
}
