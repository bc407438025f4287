package sandbox

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"chgate/internal/engine/chdb"
)

// bait is a listener and a folder that no statement may reach.
type bait struct {
	addr, dir string
	visits    atomic.Int32
}

func newBait(t *testing.T) *bait {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	b := &bait{addr: listener.Addr().String(), dir: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(b.dir, "secret"), []byte("hunter2"), 0o644))
	must(t, os.WriteFile(filepath.Join(b.dir, "a.proto"), []byte(`syntax = "proto3"; message M { string s = 1; }`), 0o644))
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			b.visits.Add(1)
			_, _ = io.WriteString(conn, "HTTP/1.0 404 Not Found\r\n\r\n")
			conn.Close()
		}
	}()
	return b
}

// refused runs each attempt, whose last statement must fail, and checks that the bait is untouched.
func (b *bait) refused(box box, attempts map[string][]string) {
	t := box.t
	for name, statements := range attempts {
		var err error
		for _, sql := range statements {
			must(t, err)
			err = box.Conn.Exec(t.Context(), strings.NewReplacer("ADDR", b.addr, "DIR", b.dir).Replace(sql))
		}
		if code(err) == 0 || code(err) == 62 {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
		if b.visits.Swap(0) > 0 {
			t.Errorf("%s reached the listener", name)
		}
	}
	if files, _ := os.ReadDir(b.dir); len(files) != 2 {
		t.Errorf("the folder now holds %v", files)
	}
}

func dictionary(name, source string) []string {
	return []string{
		fmt.Sprintf("CREATE DICTIONARY %s (id UInt64, s String) PRIMARY KEY id SOURCE(%s) LAYOUT(FLAT()) LIFETIME(0) SETTINGS(http_max_tries = 1)", name, source),
		"SYSTEM RELOAD DICTIONARY " + name,
	}
}

func TestGrantsHoldWithoutLandlock(t *testing.T) {
	newBait(t).refused(start(t, Options{withoutLandlock: true}), map[string][]string{
		"url":          {"SELECT * FROM url('http://ADDR/', CSV, 's String')"},
		"s3":           {"SELECT * FROM s3('http://ADDR/bucket/key', NOSIGN, CSV, 's String')"},
		"remote":       {"SELECT * FROM remote('ADDR', system.one)"},
		"mysql":        {"SELECT * FROM mysql('ADDR', 'db', 't', 'user', '')"},
		"INTO OUTFILE": {"SELECT 1 INTO OUTFILE 'DIR/written'"},
		"FROM INFILE":  {"CREATE TABLE t (s String) ENGINE = Memory", "INSERT INTO t FROM INFILE 'DIR/secret' FORMAT CSV"},
	})
}

func TestLandlockHoldsWhereGrantsDoNot(t *testing.T) {
	if chdb.LandlockVersion() < 4 {
		t.Skip("this kernel's Landlock cannot restrict connections")
	}
	newBait(t).refused(start(t, Options{}), map[string][]string{
		"reading a file":  {"SELECT * FROM file('DIR/secret', LineAsString)"},
		"writing a file":  {"INSERT INTO FUNCTION file('DIR/written', CSV, 's String') VALUES ('x')"},
		"a format schema": {"SELECT 'x' AS s FORMAT Protobuf SETTINGS format_schema = 'DIR/a.proto:M'"},
		"a registry":      {"SELECT * FROM format(AvroConfluent, 's String', unhex('000000000100')) SETTINGS format_avro_schema_registry_url = 'http://ADDR'"},
		"the URL engine":  {"CREATE TABLE u (s String) ENGINE = URL('http://ADDR/', CSV)", "SELECT * FROM u SETTINGS http_max_tries = 1"},
		"an HTTP source":  dictionary("web", "HTTP(url 'http://ADDR/' format 'CSV')"),
		"a program":       dictionary("program", "EXECUTABLE(command 'touch DIR/ran' format 'CSV' execute_direct 0)"),
	})
}

func TestAStatementCannotTakeAllMemory(t *testing.T) {
	b := start(t, Options{})
	if err := b.Conn.Exec(t.Context(), "SELECT repeat(repeat(toString(number % 2), 1000), 1000) FROM numbers(5000)"); code(err) != 241 {
		t.Errorf("got %v, want the memory limit", err)
	}
	b.want("SELECT 1", "1")
}
