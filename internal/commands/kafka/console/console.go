// Package console is the command language of chgate kafka: its parser, its output and its prompt.
// A command is parsed and checked in full before it connects, and its connection ends with it.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"chgate/internal/commands/kafka"
)

// Console runs commands against one cluster.
type Console struct {
	Cluster   *kafka.Cluster
	ReadWrite bool
	JSON      bool      // JSON lines, not tables
	Out       io.Writer // results
	Log       io.Writer // notes
}

// UsageError is a command that was refused before any connection was made.
type UsageError struct{ error }

// Run runs one command.
func (c Console) Run(ctx context.Context, line string) error {
	cmd, err := c.prepare(line)
	if err != nil {
		return err
	}
	return c.execute(ctx, cmd)
}

// RunScript runs one command a line, and stops at the first that fails.
// All are checked first, so a typo cannot leave a script half done.
func (c Console) RunScript(ctx context.Context, script string) error {
	type step struct {
		line int
		cmd  command
	}
	var steps []step
	for i, line := range strings.Split(strings.TrimPrefix(script, "\ufeff"), "\n") {
		if blank(line) {
			continue
		}
		cmd, err := c.prepare(line)
		if err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
		steps = append(steps, step{i + 1, cmd})
	}
	if len(steps) == 0 {
		return UsageError{errors.New("no command: give one as an argument or on standard input, or use a terminal for the prompt")}
	}
	for _, s := range steps {
		if _, done := s.cmd.(exit); done {
			break
		}
		if err := c.execute(ctx, s.cmd); err != nil {
			return fmt.Errorf("line %d: %w", s.line, err)
		}
	}
	return nil
}

func blank(line string) bool {
	line = strings.TrimFunc(line, endsWord)
	return line == "" || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "--")
}

func (c Console) prepare(line string) (command, error) {
	cmd, err := parse(line)
	if guarded, ok := cmd.(checked); ok {
		err = guarded.check(c.ReadWrite)
	}
	if err != nil {
		return nil, UsageError{safeError{err}}
	}
	return cmd, nil
}

func (c Console) execute(ctx context.Context, cmd command) error {
	switch cmd.(type) {
	case exit:
		return nil
	case help:
		_, err := io.WriteString(c.Out, Help)
		return err
	}
	client, err := c.Cluster.Connect(ctx)
	if err == nil {
		defer client.Close()
		out := &output{results: c.Out, notes: c.Log, json: c.JSON}
		if err = cmd.run(ctx, client, out); err == nil {
			err = out.err
		}
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	}
	return safeError{err}
}

// safeError is an error that may repeat what a broker said, made fit for a terminal.
type safeError struct{ error }

func (e safeError) Error() string { return escapeHidden(e.error.Error()) }
func (e safeError) Unwrap() error { return e.error }
