// Package github connects a check to GitHub Actions: the event and its true base, the pull
// request's comment and suggested changes, and the runner's log, outputs and summary. It decides no verdict.
package github

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Run is one run of a workflow, as the runner describes it.
type Run struct {
	// Act marks a local run, whose event may be empty.
	Act bool
	// Folder is the current directory within the workspace. It is empty at the top.
	Folder string

	eventName          string
	event              event
	protectedRef       bool
	repository         string // owner/name
	id                 int64
	serverURL, apiURL  string
	token              string
	outputs, summaries string // files
}

type event struct {
	PullRequest *struct {
		Number     int
		Base, Head struct{ SHA string }
	} `json:"pull_request"`
	MergeGroup struct {
		BaseSHA string `json:"base_sha"`
	} `json:"merge_group"`
	Ref, Before string
	Repository  struct {
		DefaultBranch string `json:"default_branch"`
	}
}

// FromEnvironment reads the run. It takes the token out of the environment, so that no
// program that the check starts inherits it.
func FromEnvironment() (*Run, error) {
	r := &Run{
		Act:          os.Getenv("ACT") == "true",
		eventName:    os.Getenv("GITHUB_EVENT_NAME"),
		protectedRef: os.Getenv("GITHUB_REF_PROTECTED") == "true",
		repository:   os.Getenv("GITHUB_REPOSITORY"),
		serverURL:    strings.TrimSuffix(cmp.Or(os.Getenv("GITHUB_SERVER_URL"), "https://github.com"), "/"),
		apiURL:       strings.TrimSuffix(cmp.Or(os.Getenv("GITHUB_API_URL"), "https://api.github.com"), "/"),
		token:        strings.TrimSpace(os.Getenv("GITHUB_TOKEN")),
		outputs:      os.Getenv("GITHUB_OUTPUT"),
		summaries:    os.Getenv("GITHUB_STEP_SUMMARY"),
	}
	r.id, _ = strconv.ParseInt(os.Getenv("GITHUB_RUN_ID"), 10, 64)
	if dir, err := os.Getwd(); err == nil {
		if folder, err := filepath.Rel(os.Getenv("GITHUB_WORKSPACE"), dir); err == nil && folder != "." {
			r.Folder = folder
		}
	}
	// act also hands a composite action its inputs.
	if err := errors.Join(os.Unsetenv("GITHUB_TOKEN"), os.Unsetenv("INPUT_TOKEN")); err != nil {
		return nil, err
	}
	if r.eventName == "" {
		return nil, errors.New("GITHUB_EVENT_NAME is not set: outside GitHub Actions, use chgate check")
	}
	if path := os.Getenv("GITHUB_EVENT_PATH"); path != "" {
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &r.event)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the event in %s: %w", path, err)
		}
	}
	return r, nil
}

// Accept refuses the events on which a check would pass without seeing the change.
func (r *Run) Accept(hasBase bool) error {
	switch r.eventName {
	case "pull_request_target":
		return errors.New("pull_request_target checks out the base branch, so every change would pass: trigger the workflow on pull_request")
	case "pull_request", "merge_group", "push", "workflow_dispatch":
		return nil
	}
	if hasBase {
		return nil
	}
	return fmt.Errorf("a %s event names no change to check: set the base input, or trigger on pull_request, merge_group or push", r.eventName)
}

// URL is the run's page, which shows the summary and the log.
func (r *Run) URL() string {
	if r.repository == "" || r.id == 0 {
		return ""
	}
	return fmt.Sprintf("%s/%s/actions/runs/%d", r.serverURL, r.repository, r.id)
}

// Commit is the short name of the pull request's last commit, or "" for another event.
func (r *Run) Commit() string {
	if r.event.PullRequest == nil {
		return ""
	}
	return fmt.Sprintf("%.7s", r.event.PullRequest.Head.SHA)
}
