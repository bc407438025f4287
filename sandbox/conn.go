package sandbox

import (
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// plainConn gives the cause of a failed request without the client's account of it, which
// leads with the sandbox's URL and all its parameters.
type plainConn struct{ driver.Conn }

func cause(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func (c plainConn) Exec(ctx context.Context, query string, args ...any) error {
	return cause(c.Conn.Exec(ctx, query, args...))
}

func (c plainConn) Select(ctx context.Context, dest any, query string, args ...any) error {
	return cause(c.Conn.Select(ctx, dest, query, args...))
}

func (c plainConn) Query(ctx context.Context, query string, args ...any) (driver.Rows, error) {
	rows, err := c.Conn.Query(ctx, query, args...)
	return rows, cause(err)
}

func (c plainConn) QueryFormat(ctx context.Context, format, query string, args ...any) (io.ReadCloser, error) {
	result, err := c.Conn.QueryFormat(ctx, format, query, args...)
	return result, cause(err)
}

func (c plainConn) InsertFormat(ctx context.Context, format, query string, data io.Reader) error {
	return cause(c.Conn.InsertFormat(ctx, format, query, data))
}

func (c plainConn) Ping(ctx context.Context) error { return cause(c.Conn.Ping(ctx)) }

func (c plainConn) QueryRow(ctx context.Context, query string, args ...any) driver.Row {
	return plainRow{c.Conn.QueryRow(ctx, query, args...)}
}

type plainRow struct{ driver.Row }

func (r plainRow) Err() error                { return cause(r.Row.Err()) }
func (r plainRow) Scan(dest ...any) error    { return cause(r.Row.Scan(dest...)) }
func (r plainRow) ScanStruct(dest any) error { return cause(r.Row.ScanStruct(dest)) }
