package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"chgate/internal/engine/process"
)

// Go ends a program with status 2 when any goroutine panics, and nothing in that process can
// prevent it. For chgate, 2 means wrong usage. So the command runs in a second process, the worker,
// and the first only passes on signals and the exit code.
const (
	// workerMarker is set in the worker's environment, to its end of a pipe that closes when the supervisor dies.
	workerMarker = "CHGATE_WORKER"
	// workerExitOffset is added to the worker's own exit codes, which sets them apart from Go's.
	workerExitOffset = 64
)

var interrupts = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

// supervised runs work in a worker and gives its exit code, or exitError if the worker crashes.
// In the worker itself it never returns.
func supervised(work func() int) int {
	if lifeline, err := strconv.Atoi(os.Getenv(workerMarker)); err == nil {
		os.Unsetenv(workerMarker)
		syscall.CloseOnExec(lifeline)
		go dieWithSupervisor(os.NewFile(uintptr(lifeline), "lifeline"))
		os.Exit(workerExitOffset + work())
	}
	state, err := runWorker()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chgate: could not start:", err)
		return exitError
	}
	if code := state.ExitCode() - workerExitOffset; exitPass <= code && code <= exitError {
		return code
	}
	// As in "chgate explain | head", a reader that has left needs no message.
	if state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGPIPE {
		fmt.Fprintf(os.Stderr, "chgate: crashed before it had finished (%s)\n", state)
	}
	return exitError
}

func runWorker() (*os.ProcessState, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	lifeline, held, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	// A duplicate is inherited under its own number. ExtraFiles would take 3, which the user may have opened.
	inherited, err := syscall.Dup(int(lifeline.Fd()))
	if err != nil {
		return nil, err
	}
	worker := exec.Command(self, os.Args[1:]...)
	worker.Env = append(os.Environ(), workerMarker+"="+strconv.Itoa(inherited))
	worker.Stdin, worker.Stdout, worker.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, append(interrupts, syscall.SIGQUIT)...)
	if err := worker.Start(); err != nil {
		return nil, err
	}
	go func() {
		for received := range signals {
			_ = worker.Process.Signal(received)
		}
	}()
	_ = worker.Wait()
	return worker.ProcessState, nil
}

// dieWithSupervisor makes a SIGKILL of the supervisor end the work too.
func dieWithSupervisor(lifeline *os.File) {
	_, _ = lifeline.Read(make([]byte, 1))
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
}

// How long a command has to return after an interrupt, and then after its sandboxes are removed.
const (
	interruptGrace = time.Second
	cleanedGrace   = 200 * time.Millisecond
)

// interruptible runs work with a context that an interrupt cancels. It does not wait for work that pays no heed.
func interruptible(work func(context.Context) int) int {
	ctx, _ := signal.NotifyContext(context.Background(), interrupts...) // until the process ends
	ended := make(chan int, 2)
	context.AfterFunc(ctx, func() {
		time.Sleep(interruptGrace)
		process.CleanUp()
		time.Sleep(cleanedGrace)
		fmt.Fprintln(os.Stderr, "chgate: interrupted")
		ended <- exitError
	})
	go func() { ended <- work(ctx) }()
	return <-ended
}
