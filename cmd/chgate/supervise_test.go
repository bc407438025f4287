package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"chgate/internal/engine/process"
)

// A test binary that is started with this variable plays one of the commands below.
const playVariable = "CHGATE_TEST_PLAY"

var plays = map[string]func(context.Context) int{
	"usage": func(context.Context) int { return exitUsage },
	"panic": func(context.Context) int {
		go func() { panic("in another goroutine") }()
		select {}
	},
	"heedless": func(context.Context) int {
		var done func()
		done = process.AtExit(func() { fmt.Println("cleaned"); done() })
		fmt.Println("busy")
		select {}
	},
}

func init() {
	if play := plays[os.Getenv(playVariable)]; play != nil {
		os.Exit(supervised(func() int { return interruptible(play) }))
	}
}

func TestExitCodeOfTheProcess(t *testing.T) {
	for _, c := range []struct {
		name, play string
		signal     os.Signal
		code       int
		prints     string
	}{
		{"wrong usage stays 2", "usage", nil, exitUsage, ""},
		{"a panic is 3", "panic", nil, exitError, "chgate: crashed"},
		{"an interrupt does not wait for busy code", "heedless", syscall.SIGTERM, exitError, "cleaned\nchgate: interrupted"},
		// The output ends only once the worker has ended too.
		{"SIGKILL reaches the worker", "heedless", syscall.SIGKILL, -1, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), os.Args[0])
			cmd.Env = append(os.Environ(), playVariable+"="+c.play)
			pipe, err := cmd.StdoutPipe()
			if err != nil {
				t.Fatal(err)
			}
			cmd.Stderr = cmd.Stdout
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			output := bufio.NewReader(pipe)
			if c.signal != nil {
				_, _ = output.ReadString('\n')
				_ = cmd.Process.Signal(c.signal)
			}
			printed, _ := io.ReadAll(output)
			_ = cmd.Wait()
			if code := cmd.ProcessState.ExitCode(); code != c.code || !strings.Contains(string(printed), c.prints) {
				t.Errorf("exit %d, want %d and %q in\n%s", code, c.code, c.prints, printed)
			}
		})
	}
}
