package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// ErrReadOnly means that the token may not write comments.
var ErrReadOnly = errors.New("the token may not write to pull requests, as on those from forks and Dependabot; " +
	"otherwise grant pull-requests: write")

// pullRequest is the event's pull request, with a client for it.
type pullRequest struct {
	*gh.Client
	owner, repo string
	number      int
}

// deliver calls send until it succeeds or must be given up. It does nothing when the event has no pull request.
func (r *Run) deliver(ctx context.Context, sleep sleeper, send func(context.Context, pullRequest) error) error {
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
	pr := pullRequest{number: r.event.PullRequest.Number}
	pr.owner, pr.repo, _ = strings.Cut(r.repository, "/")

	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	err = retry(ctx, sleep, func(ctx context.Context) error {
		// A new client each time: go-github remembers a rate limit, and would refuse by its own clock.
		pr.Client = gh.NewClient(&http.Client{Timeout: requestTimeout}).WithAuthToken(r.token)
		pr.BaseURL = api
		return send(ctx, pr)
	})
	switch {
	case err == nil:
		return nil
	case refused(err):
		return ErrReadOnly
	}
	return errors.New(strings.ReplaceAll(err.Error(), r.token, "***"))
}

func allPages[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var all []T
	for page := 1; page != 0; {
		items, response, err := list(gh.ListOptions{Page: page, PerPage: 100})
		if err != nil {
			return nil, err
		}
		all, page = append(all, items...), response.NextPage
	}
	return all, nil
}

// posting is a comment or a review.
type posting interface {
	GetBody() string
	GetUser() *gh.User
}

// ownWith keeps the postings that open with the marker and that this token wrote.
func ownWith[T posting](ctx context.Context, pr pullRequest, marker string, postings []T) ([]T, error) {
	marked := slices.DeleteFunc(postings, func(p T) bool { return !strings.HasPrefix(p.GetBody(), marker) })
	if len(marked) == 0 {
		return nil, nil
	}
	// A person's token can ask who it is. A workflow's or an app's is refused, and writes as a bot.
	me, _, err := pr.Users.Get(ctx, "")
	isBot := refused(err)
	if err != nil && !isBot {
		return nil, err
	}
	return slices.DeleteFunc(marked, func(p T) bool {
		if isBot {
			return !strings.HasSuffix(p.GetUser().GetLogin(), "[bot]")
		}
		return p.GetUser().GetLogin() != me.GetLogin()
	}), nil
}
