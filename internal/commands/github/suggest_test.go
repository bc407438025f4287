package github

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"chgate/internal/testkit/githubtest"
	"chgate/report"
)

var checkedOut = Tree{Commit: "c0ffee", Root: "shop/"}

// inDiff is the file that a fix starts from, as the pull request has it.
func inDiff(file report.FixedFile, status string) githubtest.File {
	return githubtest.File{Name: "shop/" + file.Path, Status: status, Blob: blobID(file.Before), Text: file.Before}
}

func suggest(t *testing.T, run *Run, fix report.Fix) (string, error) {
	return run.suggest(t.Context(), &fix, checkedOut, func(context.Context, time.Duration) error { return nil })
}

func fixOf(files ...report.FixedFile) report.Fix { return report.Fix{Files: files} }

var viewFix = report.FixedFile{Path: "2.sql", Before: "-- why\nDROP VIEW v;\nCREATE VIEW v;\n", Text: "-- why\nALTER TABLE v;\n"}

func TestACommittedSuggestionGivesTheFixedFile(t *testing.T) {
	run, api := onPullRequest(t, githubtest.Bot)
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		var b strings.Builder
		for range 1 + random.IntN(5) {
			b.WriteString([]string{"a;", "b;", "", "```", "-- ```` @team"}[random.IntN(5)] + "\n")
		}
		return b.String()
	}
	for range 60 {
		file := report.FixedFile{Path: "2.sql", Before: text(), Text: text()}
		api.SetFiles(inDiff(file, "added"))
		address, err := suggest(t, run, fixOf(file))
		if err != nil || address == "" {
			t.Fatalf("%q: %q, %v", file, address, err)
		}
		for _, review := range api.Reviews() {
			if review.URL != address {
				continue
			}
			got := review.Committed(inDiff(file, "added"))
			if got != file.Text || len(review.Comments) != 1 || review.Event != "COMMENT" {
				t.Fatalf("%q becomes %q by %+v", file, got, review)
			}
		}
	}
}

func TestEachFixIsSuggestedOnce(t *testing.T) {
	run, api := onPullRequest(t, githubtest.Bot)
	api.SetFiles(inDiff(viewFix, "added"))
	api.Fail(githubtest.Fault{Method: "POST", Status: 502, Stored: true})
	another := viewFix
	another.Text += "SELECT 1;\n"
	for _, file := range []report.FixedFile{viewFix, viewFix, another, viewFix} {
		if address, err := suggest(t, run, fixOf(file)); address == "" || err != nil {
			t.Fatalf("%q, %v", address, err)
		}
	}
	if got := api.Reviews(); len(got) != 2 {
		t.Errorf("%+v", got)
	}
}

func TestChecksumsAreSuggestedWithTheirFile(t *testing.T) {
	run, api := onPullRequest(t, githubtest.Bot)
	sums := report.FixedFile{Path: "atlas.sum", Before: "all\n1.sql a\n2.sql b\n", Text: "ALL\n1.sql a\n2.sql B\n"}
	api.SetFiles(inDiff(viewFix, "added"), inDiff(sums, "modified"))
	if _, err := suggest(t, run, fixOf(viewFix, sums)); err != nil {
		t.Fatal(err)
	}
	review := api.Reviews()[0]
	if review.Committed(inDiff(sums, "")) != sums.Text || !strings.Contains(review.Body, "all 3 suggestions") {
		t.Errorf("%+v", review)
	}
}

func TestNoPartOfAFixIsSuggestedAlone(t *testing.T) {
	pushedSince := report.FixedFile{Path: "3.sql", Before: "a;\n", Text: "b;\n"}
	for name, fix := range map[string]report.Fix{
		"a hidden secret":     {Files: []report.FixedFile{viewFix}, Masked: true},
		"a new file":          fixOf(viewFix, report.FixedFile{Path: "4.sql", Text: "b;\n"}),
		"a file that changed": fixOf(viewFix, pushedSince),
		"too long":            fixOf(report.FixedFile{Path: "2.sql", Before: viewFix.Before, Text: strings.Repeat("a;\n", 30_000)}),
		"invisible text":      fixOf(report.FixedFile{Path: "2.sql", Before: viewFix.Before, Text: "a\u202e;\n"}),
	} {
		run, api := onPullRequest(t, githubtest.Bot)
		api.SetFiles(inDiff(viewFix, "added"), inDiff(report.FixedFile{Path: "3.sql", Before: "c;\na;\n"}, "added"))
		if address, err := suggest(t, run, fix); address != "" || err != nil || api.Requests("POST") > 0 {
			t.Errorf("%s: %q, %v, %+v", name, address, err, api.Reviews())
		}
	}
}

func TestAReadOnlyTokenSuggestsNothing(t *testing.T) {
	run, api := onPullRequest(t, githubtest.Bot)
	api.SetFiles(inDiff(viewFix, "added"))
	api.Fail(githubtest.Fault{Method: "POST", Status: 403})
	if address, err := suggest(t, run, fixOf(viewFix)); address != "" || !errors.Is(err, ErrReadOnly) {
		t.Errorf("%q, %v", address, err)
	}
}
