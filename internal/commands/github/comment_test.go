package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"chgate/internal/testkit/githubtest"
)

func newRun(t *testing.T, api *githubtest.API, eventName, event string) *Run {
	t.Helper()
	githubtest.Runner(t, api, eventName, event)
	run, err := FromEnvironment()
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func onPullRequest(t *testing.T, login string) (*Run, *githubtest.API) {
	api := githubtest.NewAPI(t, login)
	return newRun(t, api, "pull_request", githubtest.PullRequestEvent("", "")), api
}

// post returns the waits that it would have made.
func post(t *testing.T, run *Run, c Comment) (waits []time.Duration, err error) {
	err = run.post(t.Context(), c, func(_ context.Context, d time.Duration) error {
		waits = append(waits, d)
		return nil
	})
	return waits, err
}

func mustPost(t *testing.T, run *Run, c Comment) {
	t.Helper()
	if _, err := post(t, run, c); err != nil {
		t.Fatal(err)
	}
}

// wantBodies compares the last line of every comment.
func wantBodies(t *testing.T, comments []githubtest.Comment, want ...string) {
	t.Helper()
	var got []string
	for _, c := range comments {
		got = append(got, c.Body[strings.LastIndex(c.Body, "\n")+1:])
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("comments (-want +got):\n%s", diff)
	}
}

func TestOneCommentPerConfiguration(t *testing.T) {
	run, api := onPullRequest(t, githubtest.Bot)
	mustPost(t, run, Comment{Key: "a", Body: "untouched", UpdateOnly: true})
	wantBodies(t, api.Comments())
	mustPost(t, run, Comment{Key: "a", Body: "a fails"})
	mustPost(t, run, Comment{Key: "b", Body: "b fails"})
	mustPost(t, run, Comment{Key: "a", Body: "a passes", UpdateOnly: true})
	wantBodies(t, api.Comments(), "a passes", "b fails")
}

func TestCommentOnTheThirdPage(t *testing.T) {
	run, api := onPullRequest(t, githubtest.Bot)
	for range 250 {
		api.Add("someone", "chatter")
	}
	mustPost(t, run, Comment{Body: "first"})
	mustPost(t, run, Comment{Body: "second"})
	wantBodies(t, api.Comments()[250:], "second")
}

func TestCopiesByOthersAreLeftAlone(t *testing.T) {
	first, source := onPullRequest(t, githubtest.Bot)
	mustPost(t, first, Comment{Body: "copy"})
	copied := source.Comments()[0].Body

	for login, other := range map[string]string{githubtest.Bot: "someone", "release-account": githubtest.Bot} {
		run, api := onPullRequest(t, login)
		api.Add(other, copied)
		api.Add(login, "> "+copied)
		mustPost(t, run, Comment{Body: "first"})
		mustPost(t, run, Comment{Body: "second"})
		wantBodies(t, api.Comments(), "copy", "copy", "second")
	}
}

func TestEarlierRunDoesNotOverwrite(t *testing.T) {
	run, api := onPullRequest(t, githubtest.Bot)
	mustPost(t, run, Comment{Body: "this push"})
	run.id--
	mustPost(t, run, Comment{Body: "earlier push"})
	wantBodies(t, api.Comments(), "this push")
	run.id += 2
	mustPost(t, run, Comment{Body: "later push"})
	wantBodies(t, api.Comments(), "later push")
}

func TestRetries(t *testing.T) {
	type faults = []githubtest.Fault
	after := func(seconds string) http.Header { return http.Header{"Retry-After": {seconds}} }
	spent := func(d time.Duration) http.Header {
		return http.Header{"X-RateLimit-Remaining": {"0"}, "X-RateLimit-Reset": {fmt.Sprint(time.Now().Add(d).Unix())}}
	}
	down := githubtest.Fault{Method: "GET", Status: 503}
	for name, c := range map[string]struct {
		faults faults
		waits  []time.Duration // in seconds
		posts  int
		err    string
	}{
		"500":                  {faults{{Method: "POST", Status: 500}}, []time.Duration{1}, 2, ""},
		"502 after storing":    {faults{{Method: "POST", Status: 502, Stored: true}}, []time.Duration{1}, 1, ""},
		"504, stored late":     {faults{{Method: "POST", Status: 504, Late: true}}, []time.Duration{1}, 2, ""},
		"429 with Retry-After": {faults{{Method: "POST", Status: 429, Header: after("7")}}, []time.Duration{7}, 2, ""},
		"429 alone":            {faults{{Method: "GET", Status: 429}}, []time.Duration{60}, 1, ""},
		"403 with Retry-After": {faults{{Method: "GET", Status: 403, Header: after("9")}}, []time.Duration{9}, 1, ""},
		"403, quota renewed":   {faults{{Method: "GET", Status: 403, Header: spent(0)}}, []time.Duration{1}, 1, ""},
		"403, quota spent":     {faults{{Method: "GET", Status: 403, Header: spent(time.Hour)}}, nil, 0, "403"},
		"429 for an hour":      {faults{{Method: "GET", Status: 429, Header: after("3600")}}, nil, 0, "429"},
		"503 for good":         {faults{down, down, down, down}, []time.Duration{1, 2, 4}, 0, "503"},
		"422":                  {faults{{Method: "POST", Status: 422}}, nil, 1, "422"},
		"403":                  {faults{{Method: "POST", Status: 403}}, nil, 1, ErrReadOnly.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			run, api := onPullRequest(t, githubtest.Bot)
			api.Fail(c.faults...)
			waits, err := post(t, run, Comment{Body: "report"})
			for i := range waits {
				waits[i] /= time.Second
			}
			if !cmp.Equal(waits, c.waits) || api.Requests("POST") != c.posts {
				t.Errorf("waited %d s and posted %d times, want %d and %d", waits, api.Requests("POST"), c.waits, c.posts)
			}
			if (err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) {
				t.Fatalf("got error %v, want %q", err, c.err)
			}
			if err == nil {
				wantBodies(t, api.Comments(), "report")
			}
		})
	}
}

func TestErrorsHideTheToken(t *testing.T) {
	run, _ := onPullRequest(t, githubtest.Bot)
	run.token = "an-expired-token"
	_, err := post(t, run, Comment{Body: "report"})
	if err == nil || errors.Is(err, ErrReadOnly) || strings.Contains(err.Error(), run.token) {
		t.Errorf("got %v", err)
	}
}
