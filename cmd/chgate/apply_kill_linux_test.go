package main

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestApplyAfterSIGKILL(t *testing.T) {
	takesLong(t)
	t.Parallel()
	binary := buildCommand(t)
	p, s := aboutToRebuild(t)
	reached, dead := make(chan struct{}), make(chan struct{})
	dsn := s.through(httptest.NewServer, func(sql string, send func()) {
		// By now it has the lock, a full copy and a view that feeds it.
		if strings.HasPrefix(sql, "EXCHANGE") {
			close(reached)
			<-dead
			return
		}
		send()
	})
	process := exec.CommandContext(t.Context(), binary, p.args("apply", "--dsn", dsn, "--allow-destructive", "--lock-lease", "3s")...)
	var log strings.Builder
	process.Env, process.Stderr = append(os.Environ(), "TMPDIR="+t.TempDir()), &log
	s.check(process.Start())
	go func() {
		_ = process.Wait()
		close(dead)
	}()
	select {
	case <-dead:
		t.Fatalf("apply ended by itself:\n%s", &log)
	case <-reached:
	}
	s.check(process.Process.Kill())
	<-dead
	wantParts(t, s.text(leftBehind), "_chgate_lock_", "events_chgate_new")

	s.exec("INSERT INTO events VALUES (5000, 'between the runs')")
	// The copy that is left is over the limit on DROP.
	wantParts(t, p.want(exitPass, "apply", "--dsn", s.DSN+"?max_table_size_to_drop=1", "--allow-destructive").stderr, "taking over the lock")
	if s.wantRows(3001); s.text(leftBehind) != "" {
		t.Errorf("left behind: %s", s.text(leftBehind))
	}
	p.want(exitPass, "drift", "--dsn", s.DSN)
}
