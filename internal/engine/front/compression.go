package front

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/compress"
	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// readBody undoes both kinds of compression: HTTP's own, and inside that ClickHouse's frames.
func readBody(r *http.Request, params url.Values) ([]byte, error) {
	body, err := decoder(r.Header.Get("Content-Encoding"), r.Body)
	var data []byte
	if err == nil {
		if params.Get("decompress") == "1" {
			body = newFrameReader(body)
		}
		data, err = io.ReadAll(io.LimitReader(body, maxSize+1))
	}
	switch {
	case err != nil:
		return nil, malformed("Cannot read the request's body: " + err.Error())
	case len(data) > maxSize:
		return nil, TooLarge(maxSize)
	}
	return data, nil
}

func decoder(encoding string, body io.Reader) (io.Reader, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	case "br":
		return brotli.NewReader(body), nil
	case "lz4":
		return lz4.NewReader(body), nil
	case "zstd":
		return zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxSize))
	}
	return nil, errors.New("its Content-Encoding is none of gzip, deflate, br, lz4 and zstd")
}

// frameReader reads ClickHouse's frames to their end, which ch-go's reader cannot tell from a frame that is cut short.
type frameReader struct {
	raw    *bufio.Reader
	frames *compress.Reader
}

func newFrameReader(body io.Reader) *frameReader {
	raw := bufio.NewReader(body)
	return &frameReader{raw: raw, frames: compress.NewReader(raw)}
}

func (f *frameReader) Read(p []byte) (int, error) {
	_, beforeRead := f.raw.Peek(1)
	n, err := f.frames.Read(p)
	if err != nil && errors.Is(beforeRead, io.EOF) {
		return n, io.EOF
	}
	return n, err
}

// frameSize is the most that ClickHouse itself puts in one frame.
const frameSize = 1 << 20

// frames compresses data in ClickHouse's own way, with LZ4.
func frames(data []byte) ([]byte, error) {
	var out []byte
	writer := compress.NewWriter(compress.LevelZero, compress.LZ4)
	for chunk := range slices.Chunk(data, frameSize) {
		if err := writer.Compress(chunk); err != nil {
			return nil, err
		}
		out = append(out, writer.Data...)
	}
	return out, nil
}

// compressResult does what the client has asked for. Of HTTP's encodings it offers gzip alone, which every client reads.
func compressResult(header http.Header, r *http.Request, params url.Values, result []byte) ([]byte, error) {
	if params.Get("compress") == "1" {
		return frames(result)
	}
	wantsGzip := params.Get("enable_http_compression") == "1" && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip")
	if !wantsGzip {
		return result, nil
	}
	header.Set("Content-Encoding", "gzip")
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write(result)
	err = errors.Join(err, writer.Close())
	return out.Bytes(), err
}
