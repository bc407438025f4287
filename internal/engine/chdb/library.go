// Package chdb runs chDB, ClickHouse's library build, in a child process behind package
// front's HTTP protocol. It also fetches the library and confines the child.
package chdb

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"
)

// library is the part of chDB's C interface that the server needs.
type library struct {
	args []string // of the command line that starts the engine

	connect      func(argc int32, argv **byte) *uintptr
	closeConn    func(conn *uintptr)
	query        func(conn uintptr, sql *byte, sqlLen uintptr, format string, formatLen uintptr) uintptr
	resultBuffer func(result uintptr) *byte
	resultLength func(result uintptr) uintptr
	resultError  func(result uintptr) string
	destroy      func(result uintptr)
}

func loadLibrary(cfg Config, dataDir string) (Engine, error) {
	handle, err := purego.Dlopen(cfg.Library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	lib := library{args: []string{"clickhouse", "--path=" + dataDir, "--config-file=" + cfg.ConfigFile}}
	var handleSignals func(enabled int32)
	for name, fn := range map[string]any{
		"chdb_connect":                     &lib.connect,
		"chdb_close_conn":                  &lib.closeConn,
		"chdb_query_n":                     &lib.query,
		"chdb_result_buffer":               &lib.resultBuffer,
		"chdb_result_length":               &lib.resultLength,
		"chdb_result_error":                &lib.resultError,
		"chdb_destroy_query_result":        &lib.destroy,
		"chdb_set_signal_handlers_enabled": &handleSignals,
	} {
		addr, err := purego.Dlsym(handle, name)
		if err != nil {
			return nil, fmt.Errorf("%s is not a recent chDB library: %w", cfg.Library, err)
		}
		purego.RegisterFunc(fn, addr)
	}
	// ClickHouse's handler takes minutes over a crash; Go's ends the process at once.
	handleSignals(0)
	return &lib, nil
}

type librarySession struct {
	lib  *library
	conn *uintptr
}

func (l *library) Open() (Session, error) {
	args := l.args
	var pins runtime.Pinner
	defer pins.Unpin()
	argv := make([]*byte, len(args)+1)
	for i, arg := range args {
		argv[i] = &append([]byte(arg), 0)[0]
		pins.Pin(argv[i])
	}
	conn := l.connect(int32(len(args)), &argv[0])
	if conn == nil {
		return nil, errors.New("chDB refused the connection")
	}
	return &librarySession{lib: l, conn: conn}, nil
}

func (s *librarySession) Close() { s.lib.closeConn(s.conn) }

func (s *librarySession) Run(sql, format string) ([]byte, error) {
	result := s.lib.query(*s.conn, unsafe.StringData(sql), uintptr(len(sql)), format, uintptr(len(format)))
	if result == 0 {
		return nil, errors.New("chDB returned no result")
	}
	defer s.lib.destroy(result)
	if message := s.lib.resultError(result); message != "" {
		return nil, errors.New(message)
	}
	return append([]byte(nil), unsafe.Slice(s.lib.resultBuffer(result), s.lib.resultLength(result))...), nil
}
