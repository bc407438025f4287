package main

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestUpEndsWithItsEngine(t *testing.T) {
	t.Parallel()
	binary, tmp := buildCommand(t), t.TempDir()
	p := newProject(t, "schema.sql", "CREATE TABLE t (id UInt64) ENGINE = Memory")
	cmd := exec.CommandContext(t.Context(), binary, p.args("up")...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), "TMPDIR="+tmp), &stderr
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatalf("up printed no address: %v\n%s", cmd.Wait(), &stderr)
	}
	// The command runs in a worker, whose child is the engine.
	engine := childrenOf(t, childrenOf(t, cmd.Process.Pid)[0])[0]
	if err := syscall.Kill(engine, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != exitError {
		t.Errorf("%s, want exit %d", cmd.ProcessState, exitError)
	}
	wantParts(t, stderr.String(), "ClickHouse crashed")
	if left, _ := os.ReadDir(tmp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
