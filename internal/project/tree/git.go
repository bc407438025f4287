package tree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Checkout is a folder of a git working tree. Its trees are rooted at that folder.
type Checkout struct{ Dir string }

// FindCheckout returns the checkout that holds dir. It is rooted at the nearest folder,
// from dir upwards, that has the file marker, and otherwise at the top.
func FindCheckout(ctx context.Context, dir, marker string) (Checkout, error) {
	up, err := Checkout{dir}.git(ctx, "rev-parse", "--show-cdup")
	if err != nil {
		return Checkout{}, err
	}
	for range strings.Count(up, "../") {
		if _, err := os.Lstat(filepath.Join(dir, marker)); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return Checkout{dir}, nil
}

func (c Checkout) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")
	return cmd
}

func (c Checkout) git(ctx context.Context, args ...string) (string, error) {
	out, err := c.command(ctx, args...).Output()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], bytes.TrimSpace(exit.Stderr), err)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// answeredNo tells git's quiet "no such thing" from a failure.
func answeredNo(err error) bool {
	exit, failed := errors.AsType[*exec.ExitError](err)
	return failed && exit.ExitCode() == 1
}

// WorkingTree is the files on disk that git tracks or does not ignore.
func (c Checkout) WorkingTree(ctx context.Context) (*Tree, error) {
	out, err := c.git(ctx, "ls-files", "-z", "-t", "--cached", "--deleted", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var names []string
	deleted := map[string]bool{}
	for entry := range strings.SplitSeq(out, "\x00") {
		switch tag, name, _ := strings.Cut(entry, " "); {
		case tag == "R":
			deleted[name] = true
		case name != "" && !strings.HasSuffix(name, "/"): // a slash ends a repository inside this one
			names = append(names, name)
		}
	}
	return onDisk(c.Dir, slices.DeleteFunc(names, func(name string) bool { return deleted[name] }))
}

// Date is when a commit was made, or zero if git cannot say.
func (c Checkout) Date(ctx context.Context, ref string) time.Time {
	out, _ := c.git(ctx, "log", "-1", "--no-show-signature", "--format=%cI", "--end-of-options", ref, "--")
	date, _ := time.Parse(time.RFC3339, out)
	return date
}

// MergeBase is the commit where head left the default branch. It is empty in a repository with no commits.
func (c Checkout) MergeBase(ctx context.Context, head string) (string, error) {
	out, err := c.git(ctx, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
	if err != nil {
		return "", err
	}
	refs := strings.Fields(out)
	if len(refs) == 0 {
		if _, err := c.git(ctx, "rev-parse", "--verify", "--quiet", "HEAD"); answeredNo(err) {
			return "", nil
		}
	}
	branch := defaultBranch(refs)
	if branch == "" {
		return "", Refusal("cannot tell which is the default branch; pass --base, or run git remote set-head origin --auto")
	}
	base, err := c.git(ctx, "merge-base", "--end-of-options", branch, head)
	if answeredNo(err) {
		return "", refusef("%s and %s share no commit here; pass --base, or in a shallow clone run git fetch --unshallow",
			head, branch)
	}
	return base, err
}

func defaultBranch(refs []string) string {
	for _, place := range []string{"refs/remotes/origin/", "refs/remotes/upstream/", "refs/heads/"} {
		for _, name := range []string{"HEAD", "main", "master", "trunk"} {
			if slices.Contains(refs, place+name) {
				return place + name
			}
		}
	}
	// A clone of one branch has its remote ref too, and that branch may be the change itself.
	if len(refs) == 1 && strings.HasPrefix(refs[0], "refs/heads/") {
		return refs[0]
	}
	return ""
}
