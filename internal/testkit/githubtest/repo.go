package githubtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repo is a git repository with a work tree.
type Repo struct {
	Dir string
	t   testing.TB
}

// NewRepo makes an empty repository on the branch main, which serves any commit as GitHub does.
func NewRepo(t testing.TB) Repo {
	r := Repo{t.TempDir(), t}
	r.Git("init", "--quiet", "--initial-branch=main")
	r.Git("config", "uploadpack.allowAnySHA1InWant", "true")
	return r
}

// Git runs git in the repository, apart from the user's own configuration.
func (r Repo) Git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-C", r.Dir, "-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Commit writes one file, commits it and returns the commit.
func (r Repo) Commit(file, text string) string {
	r.t.Helper()
	path := filepath.Join(r.Dir, file)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		r.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		r.t.Fatal(err)
	}
	r.Git("add", file)
	r.Git("commit", "--quiet", "--message", "Write "+file)
	return r.Git("rev-parse", "HEAD")
}

// TrialMerge merges head into main on no branch, as GitHub does for a pull request.
func (r Repo) TrialMerge(head string) string {
	r.t.Helper()
	tree := r.Git("merge-tree", "--write-tree", "main", head)
	return r.Git("commit-tree", "-m", "Merge", "-p", "main", "-p", head, tree)
}

// Checkout clones one commit at depth 1, as actions/checkout does.
func (r Repo) Checkout(commit string) Repo {
	r.t.Helper()
	clone := NewRepo(r.t)
	clone.Git("remote", "add", "origin", "file://"+r.Dir)
	clone.Git("fetch", "--quiet", "--depth=1", "origin", commit+":refs/remotes/pull/merge")
	clone.Git("checkout", "--quiet", commit)
	return clone
}

// PullRequestEvent is the payload for the API's pull request.
func PullRequestEvent(base, head string) string {
	return fmt.Sprintf(`{"number": %d, "pull_request": {"number": %[1]d, "base": {"sha": %q}, "head": {"sha": %q}}}`, PullRequest, base, head)
}

// Runner sets the environment of a step, and returns the folder of its files output and summary.
// The tests may themselves be running in a workflow, so every variable is set.
func Runner(t testing.TB, api *API, eventName, event string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "event.json"), []byte(event), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, v := range [][2]string{
		{"ACT", ""},
		{"GITHUB_API_URL", api.URL},
		{"GITHUB_EVENT_NAME", eventName},
		{"GITHUB_EVENT_PATH", filepath.Join(dir, "event.json")},
		{"GITHUB_OUTPUT", filepath.Join(dir, "output")},
		{"GITHUB_REF_PROTECTED", "false"},
		{"GITHUB_REPOSITORY", Repository},
		{"GITHUB_RUN_ID", "100"},
		{"GITHUB_SERVER_URL", "https://github.invalid"},
		{"GITHUB_STEP_SUMMARY", filepath.Join(dir, "summary")},
		{"GITHUB_TOKEN", Token},
		{"GITHUB_WORKSPACE", ""},
		{"RUNNER_TEMP", dir},
	} {
		t.Setenv(v[0], v[1])
	}
	return dir
}
