package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// processesIn lists the processes that work under dir, which a sandbox's all do.
func processesIn(dir string) (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if cwd, _ := os.Readlink(link); strings.HasPrefix(cwd, dir+"/") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// privateTemp gives the test's sandboxes a folder that no other has.
func privateTemp(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	return dir
}

func TestAHangStopsTheEngine(t *testing.T) {
	dir := privateTemp(t)
	b := start(t, Options{StatementTimeout: 2 * time.Second})
	for _, sql := range []string{endless, "SELECT 1"} {
		if err := b.Conn.Exec(t.Context(), sql); !errors.Is(err, ErrTimeout) || code(err) != 0 {
			t.Errorf("%s: got %v, want ErrTimeout", sql, err)
		}
	}
	if pids := processesIn(dir); len(pids) > 0 {
		t.Errorf("still running: %v", pids)
	}
}

func TestAFullDiskStopsTheEngine(t *testing.T) {
	b := start(t, Options{})
	b.LimitDisk(8 << 20)
	b.exec("CREATE TABLE t (x UInt64) ENGINE = MergeTree ORDER BY x", "INSERT INTO t SELECT * FROM numbers(1000)")
	inserted, read := b.Conn.Exec(t.Context(), "INSERT INTO t SELECT * FROM numbers(1e12)"), b.Conn.QueryRow(t.Context(), "SELECT 1").Scan(new(uint8))
	for _, err := range []error{inserted, read} {
		if !errors.Is(err, ErrDiskFull) || err.Error() != ErrDiskFull.Error()+": the limit is 8 MiB" {
			t.Errorf("got %v, want only ErrDiskFull and the limit", err)
		}
	}
}

func TestACrashIsNotARefusal(t *testing.T) {
	dir := privateTemp(t)
	b := start(t, Options{})
	result := make(chan error)
	go func() { result <- b.Conn.Exec(t.Context(), endless) }()
	b.await("SELECT count() FROM system.processes", "2")
	must(t, syscall.Kill(processesIn(dir)[0], syscall.SIGSEGV))
	err := <-result
	if !errors.Is(err, ErrCrashed) || code(err) != 0 || !strings.HasPrefix(err.Error(), ErrCrashed.Error()) || strings.Contains(err.Error(), b.password) {
		t.Errorf("got %v, want ErrCrashed first, and no password", err)
	}
}

func TestACancelledQueryLeavesTheEngineRunning(t *testing.T) {
	b := start(t, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	if err := b.Conn.Exec(ctx, endless); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	b.want("SELECT 1", "1")
}

func TestTheEngineGetsNoEnvironment(t *testing.T) {
	dir := privateTemp(t)
	t.Setenv("GITHUB_TOKEN", "hunter2")
	start(t, Options{})
	env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", processesIn(dir)[0]))
	must(t, err)
	if strings.Contains(string(env), "hunter2") || !strings.Contains(string(env), "TZ=UTC") {
		t.Errorf("the engine's environment is %q", env)
	}
}

func TestAnInsertHasNoInputToWaitFor(t *testing.T) {
	dir := privateTemp(t)
	start(t, Options{})
	input, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", processesIn(dir)[0]))
	must(t, err)
	if input != os.DevNull {
		t.Errorf("the engine's standard input is %s", input)
	}
}

func TestAnInterruptedStartLeavesNothing(t *testing.T) {
	start(t, Options{}) // so that the engine is in the cache
	dir := privateTemp(t)
	for _, objectStore := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for len(processesIn(dir)) == 0 && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
			cancel()
		}()
		s, err := Start(ctx, Options{Kind: Embedded, Version: "26.3", ObjectStore: objectStore})
		if err == nil {
			err = s.Close() // the start won the race
		}
		if cancel(); err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		if files, _ := os.ReadDir(dir); len(files) > 0 {
			t.Errorf("left behind: %v", files)
		}
		eventually(t, "no process is left", func() bool { return len(processesIn(dir)) == 0 })
	}
}

func TestKillingTheParentEndsEngineAndZooKeeper(t *testing.T) {
	const role = "CHGATE_TEST_PARENT"
	if os.Getenv(role) != "" {
		start(t, Options{ObjectStore: true})
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	needZooKeeper(t)
	dir := privateTemp(t)
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), role+"=1")
	_, err := parent.StdinPipe()
	must(t, err)
	out, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	defer func() { _ = parent.Wait() }()
	line, _ := bufio.NewReader(out).ReadString('\n')
	running := processesIn(dir)
	must(t, parent.Process.Kill())
	if line != "ready\n" || len(running) < 2 {
		t.Fatalf("the parent said %q and ran %v", line, running)
	}
	eventually(t, "no process is left", func() bool { return len(processesIn(dir)) == 0 })
	if left, _ := filepath.Glob(dir + "/*/data"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
