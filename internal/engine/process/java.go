package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const startTimeout = 2 * time.Minute

// tether runs its arguments, and kills its process group when standard input closes.
// Only the parent holds the other end, so the server dies with it, even on SIGKILL.
const tether = `exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@"`

// JavaProgram describes a server that is written in Java.
type JavaProgram struct {
	Name string
	// Dir is its working directory, in which Files are written first.
	Dir   string
	Files map[string]string
	// Args follow the options of the virtual machine.
	Args []string
	// Ready reports whether the server takes requests.
	Ready func() bool
}

// Java is a running server. It ends when chgate does, however that ends.
type Java struct {
	exited   chan struct{}
	lifeline io.Closer
}

// StartJava returns when the server is ready.
func StartJava(ctx context.Context, program JavaProgram) (*Java, error) {
	java, err := exec.LookPath("java")
	if err != nil {
		return nil, err
	}
	for name, text := range program.Files {
		file := filepath.Join(program.Dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
			return nil, err
		}
	}
	log, err := os.Create(filepath.Join(program.Dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	args := []string{"-c", tether, program.Name, java, "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"}
	cmd := exec.Command("/bin/sh", append(args, program.Args...)...)
	cmd.Dir, cmd.Env = program.Dir, []string{}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := &Java{exited: make(chan struct{})}
	if p.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	if err := p.await(ctx, program.Ready); err != nil {
		p.Kill()
		output, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%s did not start: %w\n%s", program.Name, err, output[max(0, len(output)-1000):])
	}
	return p, nil
}

// Kill ends the server and waits for it.
func (p *Java) Kill() {
	p.lifeline.Close()
	<-p.exited
}

func (p *Java) await(ctx context.Context, ready func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !ready() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.exited:
			return os.ErrProcessDone
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// The system gives outgoing connections ports from 32768 up, and could give one of those away before a server binds it.
const lowestPort, highestPort = 10000, 32767

// FreePorts finds so many different ports on 127.0.0.1 that nothing listens on.
func FreePorts(n int) (ports []uint16, err error) {
	for range 100 {
		port := lowestPort + rand.IntN(highestPort-lowestPort)
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err != nil {
			continue
		}
		defer listener.Close()
		if ports = append(ports, uint16(port)); len(ports) == n {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}
