package tree

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// Ref is the tree of a commit. It takes three git processes, however many files are read.
func (c Checkout) Ref(ctx context.Context, ref string) (*Tree, error) {
	id, err := c.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{tree}")
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil, refusef("%q is neither a directory nor a git ref; in a shallow clone, fetch it first", ref)
	}
	if err != nil {
		return nil, err
	}
	out, err := c.git(ctx, "ls-tree", "-r", "-z", id)
	if err != nil {
		return nil, err
	}
	var names []string
	s := &objects{blobs: map[string]blob{}, cmd: c.command(ctx, "cat-file", "--batch")}
	for entry := range strings.SplitSeq(out, "\x00") {
		header, name, _ := strings.Cut(entry, "\t")
		if mode, id, isBlob := strings.Cut(header, " blob "); isBlob {
			s.blobs[name] = blob{id: id, link: mode == "120000"}
			names = append(names, name)
		}
	}
	if err := s.start(); err != nil {
		return nil, err
	}
	return newTree("", names, s), nil
}

// IsRef reports whether git knows a name as a commit.
func (c Checkout) IsRef(ctx context.Context, name string) bool {
	_, err := c.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	return err == nil
}

type blob struct {
	id   string
	link bool
}

// objects reads blobs through one git cat-file --batch.
type objects struct {
	blobs    map[string]blob
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

func (s *objects) start() (err error) {
	if s.requests, err = s.cmd.StdinPipe(); err != nil {
		return err
	}
	answers, err := s.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	s.answers = bufio.NewReader(answers)
	return s.cmd.Start()
}

func (s *objects) link(name string) (string, error) {
	if !s.blobs[name].link {
		return "", nil
	}
	target, err := s.read(name)
	return string(target), err
}

func (s *objects) mayLinkToFolder(name string) bool { return s.blobs[name].link }

func (s *objects) read(name string) ([]byte, error) {
	id := s.blobs[name].id
	if _, err := fmt.Fprintln(s.requests, id); err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	header, err := s.answers.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	var size int
	if _, err := fmt.Sscanf(header, id+" blob %d", &size); err != nil {
		return nil, fmt.Errorf("git cat-file: %s", strings.TrimSpace(header))
	}
	// A line break follows the content.
	if size > MaxFileSize {
		if _, err := s.answers.Discard(size + 1); err != nil {
			return nil, fmt.Errorf("git cat-file: %w", err)
		}
		return nil, errTooLarge
	}
	data := make([]byte, size+1)
	if _, err := io.ReadFull(s.answers, data); err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	return data[:size], nil
}

func (s *objects) Close() error { return errors.Join(s.requests.Close(), s.cmd.Wait()) }
