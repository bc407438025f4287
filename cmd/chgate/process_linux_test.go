package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// repository is a git checkout whose main branch holds the example's base.
type repository struct {
	t                *testing.T
	binary, dir, tmp string
}

func (r repository) git(args ...string) {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	cmd.Dir = r.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func newRepository(t *testing.T, binary string) repository {
	r := repository{t: t, binary: binary, dir: t.TempDir(), tmp: t.TempDir()}
	writeTestFile(t, filepath.Join(r.dir, "schema.sql"), readRepositoryFile(t, "testdata/example/base/schema.sql"))
	r.git("init", "-q", "-b", "main")
	r.git("add", ".")
	r.git("commit", "-q", "-m", "base")
	r.git("checkout", "-q", "-b", "change")
	writeTestFile(t, filepath.Join(r.dir, "schema.sql"), readRepositoryFile(t, "testdata/example/head/schema.sql"))
	return r
}

func (r repository) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.t.Context(), r.binary, append([]string{"check"}, args...)...)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "CHGATE_SANDBOX=embedded", "TMPDIR="+r.tmp)
	return cmd
}

func (r repository) check(wantCode int, args ...string) string {
	r.t.Helper()
	cmd := r.command(args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, _ := cmd.Output()
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		r.t.Fatalf("exit %d, want %d\n%s\n%s", code, wantCode, out, stderr.Bytes())
	}
	return string(out)
}

// childrenOf lists the processes that one has started, the oldest first.
func childrenOf(t *testing.T, pid int) []int {
	t.Helper()
	var children []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			children = append(children, child)
		}
	}
	if len(children) == 0 {
		t.Fatalf("process %d has no child", pid)
	}
	// Ids count up from the parent's, and wrap around.
	slices.SortFunc(children, func(a, b int) int { return cmp.Compare(uint(a-pid), uint(b-pid)) })
	return children
}

// disturb calls act with the engine's process once the rehearsal is under way, and returns what chgate then prints.
func (r repository) disturb(stage string, act func(chgate *os.Process, engine int)) string {
	r.t.Helper()
	cmd := r.command("--clickhouse", "26.3")
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	pipe, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		r.t.Fatal(err)
	}
	lines := bufio.NewReader(pipe)
	for line := ""; !strings.Contains(line, stage); {
		if line, err = lines.ReadString('\n'); err != nil {
			r.t.Fatalf("chgate ended before %q", stage)
		}
	}
	engines := childrenOf(r.t, childrenOf(r.t, cmd.Process.Pid)[0])
	act(cmd.Process, engines[0])
	rest, _ := io.ReadAll(lines)
	_ = cmd.Wait()
	if code := cmd.ProcessState.ExitCode(); code != exitError {
		r.t.Errorf("exit %d, want %d\n%s", code, exitError, stdout.Bytes())
	}
	isRunning := func(engine int) bool { return syscall.Kill(engine, 0) == nil }
	if left, _ := os.ReadDir(r.tmp); len(left) > 0 || slices.ContainsFunc(engines, isRunning) {
		r.t.Errorf("the engine or its folder is left: %v", left)
	}
	return string(rest)
}

func buildCommand(t *testing.T) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "chgate")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func TestTheCommandInARepository(t *testing.T) {
	binary := buildCommand(t)

	t.Run("a renamed group is measured, the same each time", func(t *testing.T) {
		r := newRepository(t, binary)
		out := r.check(exitFindings)
		if !regexp.MustCompile(`(?s)schema.sql:7: error: .*\[position-reset\].*25.3's defaults and .*26.3's defaults: [1-9]\d* of \d+ rows were stored twice in shop.orders`).MatchString(out) {
			t.Errorf("no measured replay in\n%s", out)
		}
		if again := r.check(exitFindings); again != out {
			t.Errorf("the second report differs:\n%s\n%s", out, again)
		}
	})

	t.Run("an interrupt leaves nothing", func(t *testing.T) {
		newRepository(t, binary).disturb("sending messages", func(chgate *os.Process, _ int) { _ = chgate.Signal(os.Interrupt) })
	})

	t.Run("a crash names the statement", func(t *testing.T) {
		r := newRepository(t, binary)
		writeTestFile(t, filepath.Join(r.dir, "slow.sql"), "\nCREATE TABLE slow ENGINE = Memory AS SELECT sleepEachRow(1) AS x FROM numbers(100) SETTINGS max_block_size = 1")
		out := r.disturb("applying", func(_ *os.Process, engine int) {
			// The engine has made the table's file once it is inside that statement.
			for found := []string(nil); len(found) == 0 && syscall.Kill(engine, 0) == nil; {
				found, _ = filepath.Glob(filepath.Join(r.tmp, "*/data/store/*/*/*slow*"))
				if len(found) == 0 {
					found, _ = filepath.Glob(filepath.Join(r.tmp, "*/data/store/*/*/_tmp_replace*"))
				}
			}
			_ = syscall.Kill(engine, syscall.SIGKILL)
		})
		wantParts(t, out, "slow.sql:2")
	})

	t.Run("a schema reaches no address, file or program", func(t *testing.T) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		var connections atomic.Int32
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				connections.Add(1)
				conn.Close()
			}
		}()
		r, outside := newRepository(t, binary), t.TempDir()
		writeTestFile(t, filepath.Join(outside, "private"), "not for the report")
		writeTestFile(t, filepath.Join(r.dir, "schema.sql"), strings.NewReplacer("ADDRESS", listener.Addr().String(), "OUTSIDE", outside).Replace(reachingSchema))
		out := r.check(exitPass, "--clickhouse", "26.3", "--fail-on", "never")
		wantParts(t, out, "shop.reach → shop.reached")
		if files, _ := os.ReadDir(outside); connections.Load() > 0 || len(files) != 1 || strings.Contains(out, "not for the report") {
			t.Errorf("%d connections, files %v, report\n%s", connections.Load(), files, out)
		}
	})
}

const reachingSchema = `
CREATE TABLE shop.reach (id UInt64) ENGINE = Kafka('ADDRESS', 'reach', 'g', 'AvroConfluent')
SETTINGS format_avro_schema_registry_url = 'http://ADDRESS', input_format_record_errors_file_path = 'OUTSIDE/errors';
CREATE TABLE shop.page (id UInt64) ENGINE = URL('http://ADDRESS/', CSV);
CREATE TABLE shop.pg (id UInt64) ENGINE = PostgreSQL('ADDRESS', 'd', 't', 'u', '');
CREATE TABLE shop.bucket (id UInt64) ENGINE = S3Queue('http://ADDRESS/bucket/*', NOSIGN, 'CSV') SETTINGS mode = 'ordered';
CREATE DICTIONARY shop.web (id UInt64, name String) PRIMARY KEY id SOURCE(HTTP(url 'http://ADDRESS/' format 'CSV')) LAYOUT(HASHED()) LIFETIME(1);
CREATE DICTIONARY shop.run (id UInt64, name String) PRIMARY KEY id SOURCE(EXECUTABLE(command 'touch OUTSIDE/ran' format 'CSV')) LAYOUT(HASHED()) LIFETIME(1);
CREATE TABLE shop.reached (id UInt64, text String) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW shop.reached_mv TO shop.reached AS
SELECT id, concat(dictGet('shop.web', 'name', id), dictGet('shop.run', 'name', id), file('OUTSIDE/private')) AS text FROM shop.reach
WHERE id NOT IN (SELECT id FROM shop.page UNION ALL SELECT id FROM shop.pg UNION ALL SELECT id FROM url('http://ADDRESS/', CSV, 'id UInt64'));
CREATE VIEW shop.far AS SELECT * FROM remote('ADDRESS', shop.reached);
CREATE VIEW shop.leak AS SELECT toUInt8(line) FROM file('OUTSIDE/private', LineAsString, 'line String');
INSERT INTO shop.reached SELECT 1, x FROM s3('http://ADDRESS/bucket/key', NOSIGN, 'CSV', 'x String');
INSERT INTO FUNCTION file('OUTSIDE/written', CSV) SELECT 1;
SELECT 1 INTO OUTFILE 'OUTSIDE/dumped';
`
