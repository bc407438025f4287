package chdb

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Config describes one engine.
type Config struct {
	// Library is the path of libchdb, or with IsTestBuild the one that TestBuild gave.
	Library     string
	IsTestBuild bool
	// Dir holds all that the engine reads and writes.
	Dir string
	// WorkDir is under Dir. chDB looks there for format schemas and FileLog's folders,
	// whatever its configuration says.
	WorkDir    string
	ConfigFile string
	Password   string
	// Ports are the only TCP ports that the engine may connect to.
	Ports []uint16
	// Unconfined runs the engine as on a system without Landlock.
	Unconfined bool
}

// Process is a running engine.
type Process struct {
	// Addr is the host:port of its HTTP interface.
	Addr string

	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start runs this program again as an engine, and waits until it answers. The program
// must call ServeIfChild before it does anything else.
func Start(ctx context.Context, cfg Config) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	tmp := filepath.Join(cfg.Dir, "tmp")
	if err := os.MkdirAll(tmp, 0o700); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(cfg.Dir, "engine.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	ready, readyInChild, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ready.Close()
	defer readyInChild.Close()

	encoded, err := json.Marshal(cfg)
	if err != nil {
		return nil, err
	}
	marker := childMarker
	if cfg.IsTestBuild {
		marker = testBuildMarker
	}
	cmd := exec.Command(self)
	cmd.Dir = cfg.WorkDir
	cmd.Env = []string{marker + "=" + string(encoded), "HOME=" + cfg.Dir, "TMPDIR=" + tmp, "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true"}
	cmd.Stdout, cmd.Stderr = log, log
	// In a group of its own, Ctrl-C reaches only the parent, which then stops it in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifelineInChild, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer lifelineInChild.Close()
	cmd.ExtraFiles = []*os.File{socket, readyInChild, lifelineInChild}
	if err := cmd.Start(); err != nil {
		lifeline.Close()
		return nil, err
	}
	readyInChild.Close()
	p := &Process{Addr: listener.Addr().String(), cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		lifeline.Close()
		close(p.exited)
	}()

	defer context.AfterFunc(ctx, p.Kill)()
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		p.Kill()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("the embedded engine did not start: %s", p.LastWords())
	}
	return p, nil
}

// Kill ends the engine and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Exited is closed once the engine is gone.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// LastWords says how an engine that has exited ended.
func (p *Process) LastWords() string {
	log, _ := os.ReadFile(p.log)
	text, _, _ := strings.Cut(string(log), "\ngoroutine ") // a crash ends with Go's stacks
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(p.cmd.ProcessState.String() + "\n" + strings.Join(lines[max(0, len(lines)-10):], "\n"))
}
