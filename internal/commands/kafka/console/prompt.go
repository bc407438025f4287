package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/term"
)

// maxLine is where the line editor stops taking keys.
const maxLine = 4096

// Prompt reads commands at a terminal until EXIT or Ctrl-D. It draws on screen, and
// keeps earlier commands in historyFile unless that is empty.
func (c Console) Prompt(ctx context.Context, keys, screen *os.File, historyFile string) error {
	// A wrong address or password should show now, and not after the first command is typed.
	client, err := c.Cluster.Connect(ctx)
	if err != nil {
		return safeError{err}
	}
	client.Close()

	state, err := term.MakeRaw(int(keys.Fd()))
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(int(keys.Fd()), state) }()
	p := newPrompt(ctx, c, keys, screen, historyFile)
	if out, ok := c.Out.(*os.File); ok && term.IsTerminal(int(out.Fd())) {
		p.Out = p.terminal
	}
	p.size = func() (int, int, error) { return term.GetSize(int(screen.Fd())) }
	return p.loop(ctx)
}

type prompt struct {
	Console
	terminal  *term.Terminal
	keyboard  *keyboard
	completer *completer
	history   *history
	size      func() (width, height int, err error)
}

func newPrompt(ctx context.Context, c Console, keys io.Reader, screen io.Writer, historyFile string) *prompt {
	label := "kafka> "
	if c.ReadWrite {
		label = "kafka (read-write)> "
	}
	p := &prompt{Console: c, keyboard: newKeyboard(keys, ctx.Done()), completer: &completer{cluster: c.Cluster}}
	p.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{p.keyboard, screen}, label)
	p.Log = p.terminal
	p.history = openHistory(historyFile)
	p.terminal.History = p.history
	p.terminal.AutoCompleteCallback = func(line string, pos int, key rune) (string, int, bool) {
		if key != '\t' {
			return "", 0, false
		}
		head, choices := p.completer.complete(ctx, line[:pos])
		if choices != "" {
			fmt.Fprintln(p.terminal, choices)
		}
		return head + line[pos:], len(head), true
	}
	return p
}

func (p *prompt) loop(ctx context.Context) error {
	p.terminal.SetBracketedPasteMode(true)
	defer p.terminal.SetBracketedPasteMode(false)
	fmt.Fprintln(p.terminal, "HELP lists the commands, Tab completes, Ctrl-C stops a command and Ctrl-D leaves.")
	for {
		if p.size != nil {
			if width, height, err := p.size(); err == nil && width > 0 {
				_ = p.terminal.SetSize(width, height)
			}
		}
		line, err := p.terminal.ReadLine()
		if p.history.failure != nil {
			fmt.Fprintln(p.terminal, p.history.failure)
			p.history.failure = nil
		}
		switch {
		case errors.Is(err, io.EOF):
			// Writing would draw the prompt again.
			p.terminal.SetPrompt("")
			fmt.Fprintln(p.terminal)
			return nil
		case err != nil && !errors.Is(err, term.ErrPasteIndicator):
			return err
		case blank(line):
			continue
		case utf8.RuneCountInString(line) >= maxLine:
			fmt.Fprintf(p.terminal, "error: the prompt cuts a line at %d characters, so this one was not run; pass it as an argument or on standard input\n", maxLine)
			continue
		}
		cmd, err := p.prepare(line)
		if _, done := cmd.(exit); done {
			return nil
		}
		if err == nil {
			running, stop := context.WithCancel(ctx)
			p.keyboard.interrupt.Store(&stop)
			err = p.execute(running, cmd)
			p.keyboard.interrupt.Store(nil)
			stop()
		}
		if err != nil {
			fmt.Fprintln(p.terminal, "error:", err)
		}
		p.completer.forget()
	}
}

// keyboard reads keys all the time, since in raw mode Ctrl-C is a key and not a signal.
// It stops the running command or, if there is none, clears the line.
type keyboard struct {
	typed     chan []byte
	pending   []byte
	done      <-chan struct{}
	interrupt atomic.Pointer[context.CancelFunc]
}

func newKeyboard(keys io.Reader, done <-chan struct{}) *keyboard {
	const ctrlC, clearLine = "\x03", "\x05\x15"
	k := &keyboard{typed: make(chan []byte, 1024), done: done}
	go func() {
		defer close(k.typed)
		for buffer := make([]byte, 4096); ; {
			n, err := keys.Read(buffer)
			if stop := k.interrupt.Load(); stop != nil && bytes.Contains(buffer[:n], []byte(ctrlC)) {
				k.discard()
				(*stop)()
			} else {
				k.typed <- bytes.ReplaceAll(buffer[:n], []byte(ctrlC), []byte(clearLine))
			}
			if err != nil {
				return
			}
		}
	}()
	return k
}

// discard drops what was typed ahead, as a shell does on Ctrl-C.
func (k *keyboard) discard() {
	for {
		select {
		case <-k.typed:
		default:
			return
		}
	}
}

func (k *keyboard) Read(p []byte) (int, error) {
	for open := true; len(k.pending) == 0; {
		select {
		case k.pending, open = <-k.typed:
		case <-k.done:
			open = false
		}
		if !open {
			return 0, io.EOF
		}
	}
	n := copy(p, k.pending)
	k.pending = k.pending[n:]
	return n, nil
}
