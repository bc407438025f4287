package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"time"

	"github.com/testcontainers/testcontainers-go"
	tcexec "github.com/testcontainers/testcontainers-go/exec"
)

// serverContainer is ClickHouse's container, as a process and a fileStore.
type serverContainer struct{ testcontainers.Container }

func (c serverContainer) kill() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	_ = c.Stop(ctx, new(time.Duration)) // if this fails, Close removes it by force
}

func (c serverContainer) death(ctx context.Context) (string, bool) {
	for {
		if state, err := c.State(ctx); err == nil && !state.Running {
			return fmt.Sprintf("exit status %d\n%s", state.ExitCode, logTail(c)), true
		}
		select {
		case <-ctx.Done():
			return "", false
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// write copies the file in, since a bind mount would name a path on the daemon's machine.
// It is staged on the same volume, so that mv only renames it.
func (c serverContainer) write(ctx context.Context, name string, data []byte) error {
	staged, target := path.Join(containerRoot, "staged-"+rand.Text()), path.Join(containerRoot, name)
	if err := c.CopyToContainer(ctx, data, staged, 0o644); err != nil {
		return fmt.Errorf("copy %s to the container: %w", name, err)
	}
	if err := c.run(ctx, "mkdir", "-p", path.Dir(target)); err != nil {
		return err
	}
	return c.run(ctx, "mv", "-T", staged, target)
}

func (c serverContainer) size(ctx context.Context) (total int64) {
	// du also fails for a file that has just gone, and then still ends with the sum.
	if _, output, err := c.Exec(ctx, []string{"du", "-sb", containerRoot}, tcexec.Multiplexed()); err == nil {
		text, _ := io.ReadAll(output)
		if match := duSum.FindSubmatch(text); match != nil {
			total, _ = strconv.ParseInt(string(match[1]), 10, 64)
		}
	}
	return total
}

var duSum = regexp.MustCompile(`(?m)^(\d+)\t`)

func (c serverContainer) run(ctx context.Context, command ...string) error {
	status, output, err := c.Exec(ctx, command, tcexec.Multiplexed())
	if err != nil {
		return fmt.Errorf("run %s in the container: %w", command[0], err)
	}
	if status != 0 {
		text, _ := io.ReadAll(output)
		return fmt.Errorf("%s failed in the container: %s", command[0], text)
	}
	return nil
}
