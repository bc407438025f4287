package github

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chgate/internal/testkit/githubtest"
)

// history is a feature branch of two commits, and a main that has moved on twice since.
type history struct {
	githubtest.Repo
	fork, stale, main, firstPush, feature, merge string
}

func newHistory(t *testing.T) history {
	h := history{Repo: githubtest.NewRepo(t)}
	h.Commit("db/a.sql", "0")
	h.fork = h.Commit("db/a.sql", "1")
	h.Git("switch", "--quiet", "--create", "feature")
	h.firstPush, h.feature = h.Commit("db/a.sql", "2"), h.Commit("db/a.sql", "3")
	h.Git("switch", "--quiet", "main")
	h.stale, h.main = h.Commit("db/b.sql", "1"), h.Commit("db/b.sql", "2")
	h.merge = h.TrialMerge(h.feature)
	return h
}

func push(branch, before string) string {
	return fmt.Sprintf(`{"ref": "refs/heads/%s", "before": %q, "repository": {"default_branch": "main"}}`, branch, before)
}

func TestBaseInAShallowClone(t *testing.T) {
	h := newHistory(t)
	zeros, request := strings.Repeat("0", 40), githubtest.PullRequestEvent(h.stale, h.feature)
	for name, c := range map[string]struct {
		eventName, event, checkout string
		protected                  bool
		want, err                  string
	}{
		"pull request whose event lags": {eventName: "pull_request", event: request, checkout: h.merge, want: h.main},
		"pull request's own branch":     {eventName: "pull_request", event: request, checkout: h.feature, want: h.fork},
		"checkout of the wrong branch":  {eventName: "pull_request", event: request, checkout: h.main, err: "does not hold"},
		"merge group":                   {eventName: "merge_group", event: fmt.Sprintf(`{"merge_group": {"base_sha": %q}}`, h.main), checkout: h.merge, want: h.main},
		"two commits pushed to main":    {eventName: "push", event: push("main", h.fork), checkout: h.main, want: h.fork},
		"new branch":                    {eventName: "push", event: push("feature", zeros), checkout: h.feature, want: h.fork},
		"second push to a branch":       {eventName: "push", event: push("feature", h.firstPush), checkout: h.feature, want: h.fork},
		"protected branch":              {eventName: "push", event: push("feature", h.firstPush), checkout: h.feature, protected: true, want: h.firstPush},
		"by hand":                       {eventName: "workflow_dispatch", event: push("feature", ""), checkout: h.feature, want: h.fork},
		"base that is gone":             {eventName: "push", event: push("main", strings.Repeat("1", 40)), checkout: h.main, err: "fetching the base"},
		"empty event":                   {eventName: "pull_request", event: "{}", checkout: h.merge, err: "names no base"},
	} {
		t.Run(name, func(t *testing.T) {
			clone := h.Checkout(c.checkout)
			t.Chdir(clone.Dir)
			run := newRun(t, &githubtest.API{}, c.eventName, c.event)
			run.protectedRef = c.protected
			got, err := run.Base(t.Context())
			if got != c.want || !strings.Contains(fmt.Sprint(err), c.err) || (err == nil) != (c.err == "") {
				t.Fatalf("got %q, %v; want %q, %q", got, err, c.want, c.err)
			}
			if err == nil && clone.Git("show", got+":db/a.sql") == "" {
				t.Error("the base's files were not fetched")
			}
		})
	}
}

func TestFirstPushHasAnEmptyBase(t *testing.T) {
	h := newHistory(t)
	t.Chdir(h.Dir)
	got, err := newRun(t, &githubtest.API{}, "push", push("main", strings.Repeat("0", 40))).Base(t.Context())
	if err != nil || h.Git("ls-tree", got) != "" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBaseWithNoCheckout(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := newRun(t, &githubtest.API{}, "push", "{}").Base(t.Context())
	if !strings.Contains(fmt.Sprint(err), "run actions/checkout") {
		t.Errorf("got %v", err)
	}
}

func TestFetchFallsBackOnTheToken(t *testing.T) {
	h := newHistory(t)
	backend := &cgi.Handler{
		Path: filepath.Join(h.Git("--exec-path"), "git-http-backend"),
		Env:  []string{"GIT_PROJECT_ROOT=" + h.Dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != githubtest.Token {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	clone := h.Checkout(h.merge)
	clone.Git("remote", "set-url", "origin", server.URL+"/.git")
	t.Chdir(clone.Dir)

	run := newRun(t, &githubtest.API{}, "pull_request", githubtest.PullRequestEvent(h.stale, h.feature))
	run.serverURL = server.URL
	if got, err := run.Base(t.Context()); got != h.main || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if strings.Contains(clone.Git("config", "--local", "--list"), "extraheader") {
		t.Error("the token stayed in the checkout")
	}
}

func TestLineURL(t *testing.T) {
	h := newHistory(t)
	head := h.Commit("db/chgate.yml", "")
	t.Chdir(filepath.Join(h.Dir, "db"))
	if err := os.Mkdir("rendered", 0o755); err != nil {
		t.Fatal(err)
	}
	run := newRun(t, &githubtest.API{}, "push", "{}")
	const blob = "https://github.invalid/acme/shop/blob/"
	for side, want := range map[string]string{
		"":          blob + head + "/db/a%20b%23.sql#L3",
		h.fork:      blob + h.fork + "/db/a%20b%23.sql#L3",
		"..":        blob + head + "/a%20b%23.sql#L3",
		"rendered":  "",
		t.TempDir(): "",
	} {
		if got := run.LineURL(Locate(t.Context(), side, ""), "a b#.sql", 3); got != want {
			t.Errorf("side %q: got %q, want %q", side, got, want)
		}
	}
}
