package github

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"

	"chgate/report"
)

// Suggest posts a fix as a review with suggested changes, once for each fix, and returns the review's address.
//
// GitHub can only suggest other text for lines of the pull request's diff. A part of a fix was never rehearsed, so if
// any of it cannot be suggested, nothing is posted and the address is empty.
func (r *Run) Suggest(ctx context.Context, fix *report.Fix, head Tree) (string, error) {
	return r.suggest(ctx, fix, head, sleep)
}

func (r *Run) suggest(ctx context.Context, fix *report.Fix, head Tree, sleep sleeper) (address string, err error) {
	if fix == nil || fix.Masked || head.Commit == "" {
		return "", nil
	}
	marker := fmt.Sprintf("<!-- chgate fix %.8x -->\n", sha256.Sum256(fmt.Appendf(nil, "%q %q", head.Root, fix.Files)))
	// Every attempt reads the reviews first, because a request that failed may have been stored.
	err = r.deliver(ctx, sleep, func(ctx context.Context, pr pullRequest) error {
		review, err := pr.reviewWith(ctx, marker)
		if review == nil && err == nil {
			review, err = pr.postReview(ctx, marker, r.event.PullRequest.Head.SHA, fix, head.Root)
		}
		address = review.GetHTMLURL()
		return err
	})
	return address, err
}

// reviewWith finds this token's review that has the marker. It is nil if there is none.
func (pr pullRequest) reviewWith(ctx context.Context, marker string) (*gh.PullRequestReview, error) {
	reviews, err := allPages(func(page gh.ListOptions) ([]*gh.PullRequestReview, *gh.Response, error) {
		return pr.PullRequests.ListReviews(ctx, pr.owner, pr.repo, pr.number, &page)
	})
	if err != nil {
		return nil, err
	}
	own, err := ownWith(ctx, pr, marker, reviews)
	if len(own) == 0 {
		return nil, err
	}
	return own[0], nil
}

// postReview gives no review and no error if the fix cannot be suggested.
func (pr pullRequest) postReview(
	ctx context.Context, marker, commit string, fix *report.Fix, root string,
) (*gh.PullRequestReview, error) {
	inDiff, err := allPages(func(page gh.ListOptions) ([]*gh.CommitFile, *gh.Response, error) {
		return pr.PullRequests.ListFiles(ctx, pr.owner, pr.repo, pr.number, &page)
	})
	if err != nil {
		return nil, err
	}
	comments := suggestions(fix.Files, root, inDiff)
	if len(comments) == 0 {
		return nil, nil
	}
	body := marker + "chgate has rehearsed this fix. Its comment on the pull request says what it does."
	if len(comments) > 1 {
		body += fmt.Sprintf(" Add all %d suggestions to one batch, and commit them together.", len(comments))
	}
	// A review that only comments neither approves nor blocks.
	review, _, err := pr.PullRequests.CreateReview(ctx, pr.owner, pr.repo, pr.number, &gh.PullRequestReviewRequest{
		CommitID: &commit, Event: new("COMMENT"), Body: &body, Comments: comments,
	})
	return review, err
}

// suggestions are the comments that make up the whole fix, or none.
func suggestions(files []report.FixedFile, root string, inDiff []*gh.CommitFile) []*gh.DraftReviewComment {
	var comments []*gh.DraftReviewComment
	for _, file := range files {
		name := path.Join(root, file.Path)
		// With another blob, the lines are not those that were checked: a later push or the base branch has moved them.
		i := slices.IndexFunc(inDiff, func(f *gh.CommitFile) bool {
			return f.GetFilename() == name && f.GetSHA() == blobID(file.Before)
		})
		if i < 0 || file.Before == "" {
			return nil
		}
		before, after := linesOf(file.Before), linesOf(file.Text)
		var edits []edit
		switch {
		case inDiff[i].GetStatus() == "added":
			edits = []edit{wholeEdit(before, after)}
		case len(before) == len(after) && hasPlainEndings(files):
			// That is a tool's file of checksums, of which the diff shows only some lines.
			edits = lineEdits(before, after)
		default:
			return nil
		}
		for _, e := range edits {
			comment := e.comment(name)
			// Committed text must be all that a reviewer sees.
			if body := comment.GetBody(); len(body) > CommentLimit || report.Printable(body) != body {
				return nil
			}
			comments = append(comments, comment)
		}
	}
	return comments
}

// blobID is git's name for a file's content.
func blobID(text string) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(text), text)))
}

func linesOf(text string) []string {
	text = strings.TrimPrefix(strings.ReplaceAll(text, "\r\n", "\n"), "\ufeff")
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// hasPlainEndings reports whether committed suggestions give the fix byte for byte, as a checksum needs.
// A suggestion has no say in how a line ends.
func hasPlainEndings(files []report.FixedFile) bool {
	isOdd := func(text string) bool { return strings.Join(linesOf(text), "\n")+"\n" != text }
	return !slices.ContainsFunc(files, func(f report.FixedFile) bool { return isOdd(f.Before) || isOdd(f.Text) })
}

// edit replaces the lines from first to last, which count from 1.
type edit struct {
	first, last int
	lines       []string
}

// wholeEdit is one edit for all that differs, so that a file cannot be fixed by half.
// It keeps a line on each side, since a suggestion must stand on one.
func wholeEdit(before, after []string) edit {
	first := 1
	for len(before) > 1 && len(after) > 1 && before[0] == after[0] {
		before, after, first = before[1:], after[1:], first+1
	}
	for len(before) > 1 && len(after) > 1 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	return edit{first, first + len(before) - 1, after}
}

func lineEdits(before, after []string) []edit {
	var edits []edit
	for i := range before {
		if before[i] != after[i] {
			edits = append(edits, edit{i + 1, i + 1, after[i : i+1]})
		}
	}
	return edits
}

func (e edit) comment(file string) *gh.DraftReviewComment {
	text, fence := strings.Join(e.lines, "\n"), "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	body := fence + "suggestion\n" + text + "\n" + fence
	comment := &gh.DraftReviewComment{Path: &file, Body: &body, Line: &e.last, Side: new("RIGHT")}
	// GitHub refuses a range of one line.
	if e.first < e.last {
		comment.StartLine, comment.StartSide = &e.first, new("RIGHT")
	}
	return comment
}
