package record

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"chgate/internal/engine/front"
	"chgate/internal/engine/process"
)

// volume says whether a run of the command has the user's input and output.
type volume bool

const (
	aloud  volume = true
	silent volume = false
)

// address is how the command reaches the sandbox.
type address struct {
	httpPort, nativePort int
	password, database   string
}

const (
	user             = "default"
	passwordVariable = "CLICKHOUSE_PASSWORD"
)

func (a address) environment() []string {
	login := url.URL{Scheme: "http", User: url.UserPassword(user, a.password), Host: front.Address(a.httpPort)}
	return []string{
		"CLICKHOUSE_URL=" + login.String(),
		"CLICKHOUSE_HOST=" + front.Host,
		"CLICKHOUSE_HTTP_PORT=" + strconv.Itoa(a.httpPort),
		"CLICKHOUSE_NATIVE_PORT=" + strconv.Itoa(a.nativePort),
		"CLICKHOUSE_USER=" + user,
		passwordVariable + "=" + a.password,
		"CLICKHOUSE_DATABASE=" + a.database,
	}
}

// serve opens both ports to a recorder, for as long as the command runs.
func (s *studio) serve(ctx context.Context, r *recorder, v volume) error {
	server := &front.Server{Backend: r.answer, Password: *s.Password, Database: s.project.Database, Version: s.host.Version}
	r.address = address{password: server.Password, database: server.Database}
	// No client is answered before the recorder knows its ports.
	r.mu.Lock()
	var stopHTTP, stopNative func()
	var httpErr, nativeErr error
	if r.httpPort, stopHTTP, httpErr = server.ListenHTTP(ctx, s.HTTPPort); httpErr == nil {
		defer stopHTTP()
	}
	if r.nativePort, stopNative, nativeErr = server.ListenNative(ctx, s.NativePort); nativeErr == nil {
		defer stopNative()
	}
	r.mu.Unlock()
	if err := errors.Join(httpErr, nativeErr); err != nil {
		return err
	}
	err := s.runCommand(ctx, r.address, v)
	admitted, denied := server.Logins()
	switch _, notStarted := errors.AsType[*exec.Error](err); {
	case admitted || notStarted:
		return err
	case denied:
		return errors.Join(err, errors.New("the command gave the sandbox a wrong password; have it read "+
			passwordVariable+", or name its own with --password"))
	}
	return errors.Join(err, errors.New("the command never connected to the sandbox; have it read CLICKHOUSE_URL, "+
		"or CLICKHOUSE_HOST and a port, or open its own ports with --http-port and --native-port"))
}

// outputGrace is how long the command's children may hold its output open once it has ended.
const outputGrace = time.Second

// runCommand leaves nothing of the command's process group, however it ends.
func (s *studio) runCommand(ctx context.Context, at address, v volume) error {
	limited, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	cmd := exec.CommandContext(limited, s.Command[0], s.Command[1:]...)
	cmd.Env = append(os.Environ(), at.environment()...)
	if v == aloud {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = s.Stdin, s.Stdout, s.Stderr
	}
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, outputGrace
	endGroup := func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Cancel = endGroup
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the command: %w", err)
	}
	defer process.AtExit(func() { _ = endGroup() })()
	err := cmd.Wait()
	_ = endGroup() // most often it is empty already
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case limited.Err() != nil:
		return fmt.Errorf("the command was stopped after %s; if it needs longer, raise --timeout", s.Timeout)
	}
	return fmt.Errorf("the command failed: %w", err)
}
