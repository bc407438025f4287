// Package tooltest proves chgate's reading of migration files with the real tools. It is a module of its
// own, so that they stay out of the product's go.mod, and it uses chgate only as a user does.
package tooltest

import (
	"bufio"
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	_ "github.com/ClickHouse/clickhouse-go/v2"
)

// scratch lasts for all tests, and binary is the chgate built in it.
var scratch, binary string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "tooltest"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	defer stopJava()
	binary = filepath.Join(scratch, "chgate")
	if out, err := exec.Command("go", "build", "-C", "..", "-o", binary, "./cmd/chgate").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build chgate: %v\n%s", err, out))
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// need skips a test whose program is missing, except in CI.
func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		file := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		must(t, os.WriteFile(file, []byte(text), 0o644))
	}
}

func chgate(dir string, args ...string) (cmd *exec.Cmd, log *bytes.Buffer) {
	cmd, log = exec.Command(binary, append(args, "--sandbox", "embedded", "--clickhouse", "26.3")...), &bytes.Buffer{}
	cmd.Dir, cmd.Stderr = dir, log
	return cmd, log
}

type finding struct{ Rule, Severity, File, Message string }

// check gives the findings for the change from dir/base to dir/head.
func check(t *testing.T, dir string) []finding {
	t.Helper()
	cmd, log := chgate(dir, "check", "--base", "base", "--head", "head", "--format", "json", "--fail-on", "never")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("chgate check: %v\n%s", err, log)
	}
	var report struct{ Findings []finding }
	must(t, json.Unmarshal(out, &report))
	return report.Findings
}

// database is one database of a server that chgate up runs.
type database struct {
	*sql.DB
	url url.URL
}

// up runs the schema in dir until the test ends.
func up(t *testing.T, dir string) database {
	t.Helper()
	cmd, log := chgate(dir, "up")
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	line, err := bufio.NewReader(out).ReadBytes('\n')
	if err != nil {
		t.Fatalf("chgate up: %v\n%s", cmd.Wait(), log)
	}
	t.Cleanup(func() {
		must(t, cmd.Process.Signal(os.Interrupt))
		must(t, cmd.Wait())
	})
	var addresses struct{ ClickHouse string }
	must(t, json.Unmarshal(line, &addresses))
	dsn, err := url.Parse(addresses.ClickHouse)
	must(t, err)
	return open(t, *dsn)
}

func open(t *testing.T, dsn url.URL) database {
	t.Helper()
	db, err := sql.Open("clickhouse", dsn.String())
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return database{db, dsn}
}

var databases atomic.Int64

// sibling makes an empty database on the same server.
func (d database) sibling(t *testing.T) database {
	t.Helper()
	name := fmt.Sprint("tool", databases.Add(1))
	_, err := d.Exec("CREATE DATABASE " + name)
	must(t, err)
	d.url.Path = "/" + name
	return open(t, d.url)
}

// definitions gives the CREATE statements of the tables whose names start with prefix, without their database.
func (d database) definitions(t *testing.T, prefix string) string {
	t.Helper()
	var text string
	must(t, d.QueryRow(`
		SELECT arrayStringConcat(arraySort(groupArray(replaceAll(create_table_query, database || '.', ''))), '\n')
		FROM system.tables WHERE database = currentDatabase() AND startsWith(name, ?)`, prefix).Scan(&text))
	return text
}
