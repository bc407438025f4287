package github

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// git runs git in the current directory.
func git(ctx context.Context, args ...string) (string, error) { return gitWith(ctx, nil, args...) }

func gitWith(ctx context.Context, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Env = append(append(os.Environ(), "GIT_TERMINAL_PROMPT=0"), env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git: %s (%w)", strings.TrimSpace(stderr.String()), err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func hasCommit(ctx context.Context, name string) bool {
	_, err := git(ctx, "cat-file", "-e", name+"^{commit}")
	return err == nil
}

func isShallow(ctx context.Context) bool {
	out, _ := git(ctx, "rev-parse", "--is-shallow-repository")
	return out == "true"
}

// fetch tries the checkout's own credentials, and then the token, for a checkout that kept none.
func (r *Run) fetch(ctx context.Context, options []string, refs ...string) error {
	args := append([]string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}, options...)
	args = append(append(args, "origin"), refs...)
	_, err := git(ctx, args...)
	if err == nil || r.token == "" {
		return err
	}
	// The empty value clears the checkout's header. The environment keeps the token out of the process list.
	key := "http." + r.serverURL + "/.extraheader"
	header := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+r.token))
	_, err = gitWith(ctx, []string{"CHGATE_GIT_HEADER=" + header},
		append([]string{"-c", key + "=", "--config-env", key + "=CHGATE_GIT_HEADER"}, args...)...)
	return err
}
