package github

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// Comment is chgate's one comment on a pull request.
type Comment struct {
	// Key tells one configuration's comment from another's.
	Key  string
	Body string
	// UpdateOnly leaves a pull request that has no comment without one.
	UpdateOnly bool
}

// ErrReadOnly means that the token may not write comments.
var ErrReadOnly = errors.New("the token may not write to pull requests, as on those from forks and Dependabot; " +
	"otherwise grant pull-requests: write")

// Post creates or updates the comment. It does nothing when the event has no pull request.
func (r *Run) Post(ctx context.Context, c Comment) error { return r.post(ctx, c, sleep) }

func (r *Run) post(ctx context.Context, c Comment, sleep sleeper) error {
	if r.event.PullRequest == nil {
		return nil
	}
	if r.token == "" {
		return errors.New("GITHUB_TOKEN is empty")
	}
	api, err := url.Parse(r.apiURL + "/")
	if err != nil {
		return fmt.Errorf("GITHUB_API_URL: %w", err)
	}
	t := &thread{Comment: c, run: r, api: api, number: r.event.PullRequest.Number}
	t.owner, t.repo, _ = strings.Cut(r.repository, "/")
	t.marker = fmt.Sprintf("<!-- chgate %.8x run ", sha256.Sum256([]byte(c.Key)))

	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	// Every attempt reads the comments first, because a request that failed may have been stored.
	err = retry(ctx, sleep, t.sync)
	if err == nil && t.posts > 1 {
		// It may also have been stored late. One more pass removes the copy.
		t.UpdateOnly = true
		err = retry(ctx, sleep, t.sync)
	}
	switch {
	case err == nil:
		return nil
	case refused(err):
		return ErrReadOnly
	}
	return errors.New(strings.ReplaceAll(err.Error(), r.token, "***"))
}

// thread is the comment's place on one pull request.
type thread struct {
	Comment
	run         *Run
	api         *url.URL
	owner, repo string
	number      int
	// marker opens the comment, where no text from the schema can stand.
	marker string
	posts  int
}

func (t *thread) sync(ctx context.Context) error {
	// A new client each time: go-github remembers a rate limit, and would refuse by its own clock.
	client := gh.NewClient(&http.Client{Timeout: requestTimeout}).WithAuthToken(t.run.token)
	client.BaseURL = t.api
	own, err := t.find(ctx, client)
	if err != nil {
		return err
	}
	body := fmt.Sprintf("%s%d -->\n%s", t.marker, t.run.id, t.Body)
	if len(own) == 0 {
		if !t.UpdateOnly {
			t.posts++
			_, _, err = client.Issues.CreateComment(ctx, t.owner, t.repo, t.number, &gh.IssueComment{Body: &body})
		}
		return err
	}
	// A slow run of an earlier push must not overwrite the result of a later one.
	if slices.ContainsFunc(own, t.fromLaterRun) && !t.run.Act {
		return nil
	}
	if own[0].GetBody() != body {
		if _, _, err := client.Issues.EditComment(ctx, t.owner, t.repo, own[0].GetID(), &gh.IssueComment{Body: &body}); err != nil {
			return err
		}
	}
	for _, extra := range own[1:] {
		if _, err := client.Issues.DeleteComment(ctx, t.owner, t.repo, extra.GetID()); err != nil {
			return err
		}
	}
	return nil
}

func (t *thread) fromLaterRun(c *gh.IssueComment) bool {
	var id int64
	_, err := fmt.Sscan(strings.TrimPrefix(c.GetBody(), t.marker), &id)
	return err == nil && id > t.run.id
}

// find returns the comments that have the marker and that this token wrote, oldest first.
func (t *thread) find(ctx context.Context, client *gh.Client) ([]*gh.IssueComment, error) {
	var marked []*gh.IssueComment
	page := &gh.IssueListCommentsOptions{ListOptions: gh.ListOptions{Page: 1, PerPage: 100}}
	for page.Page != 0 {
		comments, response, err := client.Issues.ListComments(ctx, t.owner, t.repo, t.number, page)
		if err != nil {
			return nil, err
		}
		for _, c := range comments {
			if strings.HasPrefix(c.GetBody(), t.marker) {
				marked = append(marked, c)
			}
		}
		page.Page = response.NextPage
	}
	if len(marked) == 0 {
		return nil, nil
	}
	// A person's token can ask who it is. A workflow's or an app's is refused, and writes as a bot.
	me, _, err := client.Users.Get(ctx, "")
	isBot := refused(err)
	if err != nil && !isBot {
		return nil, err
	}
	return slices.DeleteFunc(marked, func(c *gh.IssueComment) bool {
		if isBot {
			return !strings.HasSuffix(c.GetUser().GetLogin(), "[bot]")
		}
		return c.GetUser().GetLogin() != me.GetLogin()
	}), nil
}
