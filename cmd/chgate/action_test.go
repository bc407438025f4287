package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chgate/internal/project/source"
	"chgate/internal/testkit/githubtest"
	"chgate/lint"
	"chgate/report"
)

// workflowStep is a step on a pull request, after a default checkout.
type workflowStep struct {
	*testing.T
	api                 *githubtest.API
	checkout            githubtest.Repo
	event, files        string
	base, head, checked string
}

func newWorkflowStep(t *testing.T) *workflowStep {
	origin := githubtest.NewRepo(t)
	s := &workflowStep{T: t, api: githubtest.NewAPI(t, githubtest.Bot), base: origin.Commit("db/queue.sql", "old")}
	origin.Git("switch", "--quiet", "--create", "feature")
	s.head = origin.Commit("db/queue.sql", "new")
	s.checked, s.event = origin.TrialMerge(s.head), githubtest.PullRequestEvent(s.base, s.head)
	s.checkout = origin.Checkout(s.checked)
	t.Chdir(s.checkout.Dir)
	s.trigger("pull_request")
	return s
}

func (s *workflowStep) trigger(eventName string) {
	s.files = githubtest.Runner(s.T, s.api, eventName, s.event)
}

func (s *workflowStep) run(code int, check checker, args ...string) printed {
	s.Helper()
	got := runWithChecker(s.Context(), check, append([]string{"action"}, args...)...)
	if got.code != code {
		s.Fatalf("exit %d, want %d:\n%s%s", got.code, code, got.stdout, got.stderr)
	}
	s.Setenv("GITHUB_TOKEN", githubtest.Token)
	return got
}

func (s *workflowStep) read(file string) string {
	s.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		s.Fatal(err)
	}
	return string(data)
}

func (s *workflowStep) summary() string { return s.read(filepath.Join(s.files, "summary")) }

func (s *workflowStep) output(name string) string {
	s.Helper()
	match := regexp.MustCompile(`(?m)^` + name + `<<(\w+)\n(.*)\n(\w+)$`).FindStringSubmatch(s.read(filepath.Join(s.files, "output")))
	if match == nil || match[1] != match[3] {
		s.Fatalf("no output %s", name)
	}
	return match[2]
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.6000s", part, text)
		}
	}
}

func wantOneComment(t *testing.T, api *githubtest.API, parts ...string) {
	t.Helper()
	comments := api.Comments()
	if len(comments) != 1 || comments[0].ID != 1 {
		t.Fatalf("want one comment, the first: %+v", comments)
	}
	wantParts(t, comments[0].Body, parts...)
}

func replayReport(message string) *report.Report {
	return &report.Report{Verdict: report.Fail, Findings: []report.Finding{
		{Rule: "position-reset", Severity: report.Error, File: "db/queue.sql", Line: 7, Message: message},
		{Rule: "sink-starved", Severity: report.Warning, File: "db/view.sql", Line: 2, Message: "starves", InBase: true},
	}}
}

var unchanged = answering(&report.Report{Verdict: report.Pass}, nil)

func TestActionDeliversEverywhere(t *testing.T) {
	s := newWorkflowStep(t)
	got := s.run(exitFindings, func(_ context.Context, opts lint.Options) (*report.Report, error) {
		if opts.Base != s.base || strings.Contains(strings.Join(os.Environ(), ""), githubtest.Token) {
			t.Errorf("the check got the base %q, or can see the token", opts.Base)
		}
		return replayReport("replays"), nil
	})
	wantParts(t, got.stdout, "db/queue.sql:7: error: replays", "::error title=chgate%3A position-reset,file=db/queue.sql,line=7::replays\n")
	links := []string{"/blob/" + s.checked + "/db/queue.sql#L7", "/blob/" + s.base + "/db/view.sql#L2", "/actions/runs/100", s.head[:7]}
	wantOneComment(t, s.api, links...)
	wantParts(t, s.summary(), links...)
	if got := []string{s.output("verdict"), s.output("errors"), s.output("warnings"), s.output("notices")}; !slices.Equal(got, []string{"fail", "1", "1", "0"}) {
		t.Errorf("outputs: %q", got)
	}
	wantParts(t, s.read(s.output("json-report")), `"verdict": "fail"`)
	wantParts(t, s.read(s.output("sarif-report")), `"ruleId": "position-reset"`, `"shortDescription"`)

	s.run(exitError, answering(nil, errors.New("the engine hung")))
	wantOneComment(t, s.api, "could not check", "the engine hung")
	s.run(exitPass, unchanged)
	wantOneComment(t, s.api, "passed: no schema change")
}

func TestActionTakesNoFolderForItsBase(t *testing.T) {
	s := newWorkflowStep(t)
	if err := os.CopyFS(s.base, os.DirFS("db")); err != nil {
		t.Fatal(err)
	}
	s.run(exitPass, func(ctx context.Context, opts lint.Options) (*report.Report, error) {
		change, err := source.Load(ctx, source.Request{Base: opts.Base, Paths: []string{"db"}})
		if err != nil || len(change.Base.Statements) != 1 || change.Base.Statements[0].SQL != "old" {
			t.Errorf("the base is not the commit: %+v, %v", change, err)
		}
		return &report.Report{Verdict: report.Pass}, nil
	})
}

func TestActionKeepsConfigurationsApart(t *testing.T) {
	s := newWorkflowStep(t)
	configurations := [][]string{{}, {"db"}, {"--config=eu.yml"}, {"--clickhouse=26.3"}, {"--comment-key=eu"}}
	for _, args := range slices.Repeat(configurations, 2) {
		s.run(exitFindings, answering(replayReport("replays"), nil), args...)
	}
	if got := len(s.api.Comments()); got != len(configurations) {
		t.Errorf("%d comments", got)
	}
}

func TestActionPostsNothing(t *testing.T) {
	s := newWorkflowStep(t)
	failing := answering(replayReport("replays"), nil)
	s.run(exitPass, unchanged)
	s.run(exitUsage, answering(nil, usagef("no SQL")))
	s.run(exitUsage, nil, "--comment=maybe")
	s.run(exitUsage, nil, "--head=db")
	s.run(exitFindings, failing, "--comment=false")
	t.Setenv("ACT", "true")
	s.run(exitFindings, failing)
	s.event = fmt.Sprintf(`{"merge_group": {"base_sha": %q}}`, s.base)
	s.trigger("merge_group")
	s.run(exitFindings, failing, "--comment=true")
	if got := s.api.Requests("POST"); got != 0 {
		t.Errorf("%d posts", got)
	}
}

func TestActionUnderActWithAnEmptyEvent(t *testing.T) {
	s := newWorkflowStep(t)
	s.event = "{}"
	s.trigger("pull_request")
	t.Setenv("ACT", "true")
	s.run(exitPass, func(_ context.Context, opts lint.Options) (*report.Report, error) {
		if opts.Base != "" {
			t.Errorf("base %q, want the check's own default", opts.Base)
		}
		return &report.Report{Verdict: report.Pass}, nil
	})
}

func TestActionRefusesEventsThatWouldPassFalsely(t *testing.T) {
	s := newWorkflowStep(t)
	s.trigger("pull_request_target")
	wantParts(t, s.run(exitUsage, nil, "--base=main").stderr, "trigger the workflow on pull_request")
	s.trigger("issue_comment")
	wantParts(t, s.run(exitUsage, nil).stderr, "set the base input")
	if s.output("verdict") != "error" || s.api.Requests("") != 0 {
		t.Errorf("verdict %s, %d requests", s.output("verdict"), s.api.Requests(""))
	}
	t.Setenv("GITHUB_EVENT_NAME", "")
	wantParts(t, s.run(exitUsage, nil).stderr, "use chgate check")
}

func TestActionDeliveryNeverChangesTheVerdict(t *testing.T) {
	s := newWorkflowStep(t)
	passing := &report.Report{Verdict: report.Pass, Changes: []report.Change{{Object: "shop.events", Class: report.Create}}}
	for code, r := range map[int]*report.Report{exitPass: passing, exitFindings: replayReport("replays")} {
		s.api.Fail(githubtest.Fault{Method: "POST", Status: 403})
		t.Setenv("GITHUB_OUTPUT", s.files) // a folder, which cannot be written to
		got := s.run(code, answering(r, nil))
		if n := strings.Count(got.stdout, "::warning title=chgate::"); n != 1 {
			t.Errorf("%d warnings", n)
		}
		wantParts(t, got.stdout, "pull-requests: write", "is a directory")
	}
	wantParts(t, s.summary(), "shop.events", "replays")
}

func TestActionSuggestsTheFix(t *testing.T) {
	s := newWorkflowStep(t)
	blob := s.checkout.Git("rev-parse", "HEAD:db/queue.sql")
	file := githubtest.File{Name: "db/queue.sql", Status: "added", Blob: blob, Text: "new"}
	s.api.SetFiles(file)
	r := replayReport("replays")
	r.Fix = &report.Fix{Files: []report.FixedFile{{Path: "db/queue.sql", Before: "new", Text: "fixed\n"}}}

	s.api.Fail(githubtest.Fault{Method: "POST", Status: 422})
	wantParts(t, s.run(exitFindings, answering(r, nil)).stdout, "could not post it as a suggested change")
	wantOneComment(t, s.api, "+fixed", "To take it, run `chgate fix`")

	s.run(exitFindings, answering(r, nil))
	s.run(exitFindings, answering(r, nil))
	reviews := s.api.Reviews()
	if len(reviews) != 1 || reviews[0].Commit != s.head || reviews[0].Committed(file) != "fixed\n" {
		t.Fatalf("%+v", reviews)
	}
	wantOneComment(t, s.api, "[the suggested change]("+reviews[0].URL)
}

func TestActionFitsALargeReport(t *testing.T) {
	s := newWorkflowStep(t)
	r := replayReport("replays")
	for i := range 12_000 {
		r.Changes = append(r.Changes, report.Change{Object: fmt.Sprint("shop.t", i), Class: report.Create, File: "db/t.sql", Line: i})
	}
	s.run(exitFindings, answering(r, nil))
	wantOneComment(t, s.api, "replays", "Left out: ")
	if summary := s.summary(); len(summary) > 1<<20 || len(summary) < 1<<19 {
		t.Errorf("the summary has %d bytes", len(summary))
	}
}

// commandsIn lists the workflow commands that the runner would obey.
func commandsIn(log string) []string {
	var names []string
	resume := ""
	command := regexp.MustCompile(`^\s*::([^\s:]+).*?::(.*)|##\[([^\]\s]+)`)
	for _, line := range regexp.MustCompile(`[\r\n]`).Split(log, -1) {
		switch match := command.FindStringSubmatch(line); {
		case match == nil:
		case resume != "":
			if match[1] == resume {
				resume = ""
			}
		case match[1] == "stop-commands":
			resume = match[2]
		default:
			names = append(names, match[1]+match[3])
		}
	}
	return names
}

func TestActionKeepsSchemaTextFromTheRunner(t *testing.T) {
	s := newWorkflowStep(t)
	const text = "a\n::notice::b\r::notice::c ##[notice]d"
	got := s.run(exitFindings, answering(replayReport(text), nil))
	if commands := commandsIn(got.stdout + got.stderr); !slices.Equal(commands, []string{"error", "warning"}) {
		t.Errorf("the runner would obey %q in:\n%s", commands, got.stdout)
	}
	got = s.run(exitError, answering(nil, errors.New(text)))
	if commands := commandsIn(got.stdout + got.stderr); !slices.Equal(commands, []string{"error"}) {
		t.Errorf("the runner would obey %q in:\n%s%s", commands, got.stdout, got.stderr)
	}
}
