package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// File is a file in the pull request's diff. Every line of it counts as shown there.
type File struct {
	Name   string `json:"filename"`
	Status string `json:"status"`
	Blob   string `json:"sha"`
	Text   string `json:"-"`
}

// Review is a stored review.
type Review struct {
	Comment
	URL      string          `json:"html_url"`
	Commit   string          `json:"commit_id"`
	Event    string          `json:"event"`
	Comments []ReviewComment `json:"comments"`
}

// ReviewComment is a comment on the lines from StartLine to Line, or on Line alone.
type ReviewComment struct {
	Path      string `json:"path"`
	Body      string `json:"body"`
	Line      int    `json:"line"`
	Side      string `json:"side"`
	StartLine int    `json:"start_line"`
	StartSide string `json:"start_side"`
}

// SetFiles replaces the files of the diff.
func (a *API) SetFiles(files ...File) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.files = files
}

// Reviews returns what is stored, oldest first.
func (a *API) Reviews() []Review {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.reviews)
}

// Committed is a file's text once the review's suggestions are committed.
func (r Review) Committed(file File) string {
	lines := strings.SplitAfter(file.Text, "\n")
	for _, c := range slices.Backward(r.Comments) {
		fence, rest, isSuggestion := strings.Cut(c.Body, "suggestion\n")
		if c.Path != file.Name || !isSuggestion {
			continue
		}
		suggested, _, _ := strings.Cut(rest, fence)
		first := c.Line
		if c.StartLine > 0 {
			first = c.StartLine
		}
		lines = slices.Replace(lines, first-1, c.Line, suggested)
	}
	return strings.Join(lines, "")
}

// createReview stores all of a review or nothing. Without an event GitHub would keep it pending, where nobody sees it.
func (a *API) createReview(w http.ResponseWriter, r *http.Request) {
	var review Review
	err := json.NewDecoder(r.Body).Decode(&review)
	if err != nil || review.Event == "" || review.Body == "" || slices.ContainsFunc(review.Comments, a.isInvalid) {
		refuse(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	review.ID, review.User.Login = int64(len(a.reviews)+1), a.login
	review.URL = fmt.Sprintf("https://github.invalid/%s/pull/%d#pullrequestreview-%d", Repository, PullRequest, review.ID)
	a.reviews = append(a.reviews, review)
	_ = json.NewEncoder(w).Encode(review)
}

func (a *API) isInvalid(c ReviewComment) bool {
	i := slices.IndexFunc(a.files, func(f File) bool { return f.Name == c.Path })
	if i < 0 {
		return true
	}
	isOutside := c.Line < 1 || c.Line > len(slices.Collect(strings.Lines(a.files[i].Text)))
	isBadRange := c.StartLine != 0 && (c.StartLine >= c.Line || c.StartSide != "RIGHT")
	return isOutside || isBadRange || c.Side != "RIGHT" || utf8.RuneCountInString(c.Body) > 65536
}
