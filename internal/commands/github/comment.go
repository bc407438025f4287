package github

import (
	"context"
	"crypto/sha256"
	"fmt"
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

// Post creates or updates the comment. It does nothing when the event has no pull request.
func (r *Run) Post(ctx context.Context, c Comment) error { return r.post(ctx, c, sleep) }

func (r *Run) post(ctx context.Context, c Comment, sleep sleeper) error {
	marker := fmt.Sprintf("<!-- chgate %.8x run ", sha256.Sum256([]byte(c.Key)))
	t := &thread{Comment: c, run: r, marker: marker}
	// Every attempt reads the comments first, because a request that failed may have been stored.
	err := r.deliver(ctx, sleep, t.sync)
	if err == nil && t.posts > 1 {
		// It may also have been stored late. One more pass removes the copy.
		t.UpdateOnly = true
		err = r.deliver(ctx, sleep, t.sync)
	}
	return err
}

// thread is the comment's place on one pull request.
type thread struct {
	Comment
	run *Run
	// marker opens the comment, where no text from the schema can stand.
	marker string
	posts  int
}

func (t *thread) sync(ctx context.Context, pr pullRequest) error {
	comments, err := allPages(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return pr.Issues.ListComments(ctx, pr.owner, pr.repo, pr.number, &gh.IssueListCommentsOptions{ListOptions: page})
	})
	if err != nil {
		return err
	}
	own, err := ownWith(ctx, pr, t.marker, comments)
	if err != nil {
		return err
	}
	body := fmt.Sprintf("%s%d -->\n%s", t.marker, t.run.id, t.Body)
	if len(own) == 0 {
		if !t.UpdateOnly {
			t.posts++
			_, _, err = pr.Issues.CreateComment(ctx, pr.owner, pr.repo, pr.number, &gh.IssueComment{Body: &body})
		}
		return err
	}
	// A slow run of an earlier push must not overwrite the result of a later one.
	if slices.ContainsFunc(own, t.fromLaterRun) && !t.run.Act {
		return nil
	}
	if own[0].GetBody() != body {
		if _, _, err := pr.Issues.EditComment(ctx, pr.owner, pr.repo, own[0].GetID(), &gh.IssueComment{Body: &body}); err != nil {
			return err
		}
	}
	for _, extra := range own[1:] {
		if _, err := pr.Issues.DeleteComment(ctx, pr.owner, pr.repo, extra.GetID()); err != nil {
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
