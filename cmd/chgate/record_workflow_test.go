package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"chgate/internal/testkit/githubtest"
)

// Under the name chgate, the test program is the command.
func init() {
	if filepath.Base(os.Args[0]) == "chgate" {
		os.Exit(run(context.Background(), newRoot()))
	}
}

// recordingWorkflows are the manual's two: for a committed folder, and for recording both sides.
func recordingWorkflows(t *testing.T) (committed, bothSides string) {
	_, section, _ := strings.Cut(readRepositoryFile(t, "docs/setup.md"), "\n## Recording\n")
	blocks := regexp.MustCompile("(?s)```yaml\n(name:.*?)```").FindAllStringSubmatch(section, -1)
	if len(blocks) != 2 {
		t.Fatalf("the manual has %d workflows for recording, want 2", len(blocks))
	}
	return blocks[0][1], blocks[1][1]
}

// runScripts runs the scripts of a workflow in a checkout, as a runner would, and gives its temporary folder.
// The download is this test program, and npm runs the checkout's file named migrate.
func runScripts(t *testing.T, workflow, checkout string) (temp, log string, err error) {
	t.Helper()
	var parsed struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	self, err := os.Executable()
	temp, bin := t.TempDir(), t.TempDir()
	if err := errors.Join(err, yaml.Unmarshal([]byte(workflow), &parsed), os.Symlink(self, filepath.Join(bin, "chgate"))); err != nil {
		t.Fatal(err)
	}
	writeTestFile(t, filepath.Join(bin, "curl"), fmt.Sprintf("#!/bin/sh\ntar -czC %q chgate\n", bin))
	writeTestFile(t, filepath.Join(bin, "npm"), "#!/bin/sh\n[ $1 = ci ] || sh migrate\n")
	var script strings.Builder
	for _, job := range parsed.Jobs {
		for _, step := range job.Steps {
			script.WriteString(step.Run)
		}
	}
	cmd := exec.Command("bash", "-ec", script.String())
	cmd.Dir = checkout
	cmd.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "RUNNER_TEMP="+temp, "CHGATE_SANDBOX=embedded")
	out, err := cmd.CombinedOutput()
	return temp, string(out), err
}

func commitRunner(t *testing.T, repo githubtest.Repo, steps []string) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	repo.Commit("migrate", fmt.Sprintf("%q %s '%s'\n", self, runnerMark, strings.Join(steps, "' '")))
}

var dropsKind = then(firstMigration, "migration 2", "ALTER TABLE events DROP COLUMN kind")

func TestTheWorkflowForACommittedRecording(t *testing.T) {
	t.Parallel()
	workflow, _ := recordingWorkflows(t)
	repo := githubtest.NewRepo(t)
	record := func(steps []string) {
		recording{project{t, repo.Dir}}.run(exitPass, []string{"--out", filepath.Join(repo.Dir, "db/recorded")}, steps)
		repo.Git("add", ".")
		repo.Git("commit", "--quiet", "--amend", "--no-edit")
	}
	commitRunner(t, repo, firstMigration)
	record(firstMigration)
	commitRunner(t, repo, dropsKind)
	if _, log, err := runScripts(t, workflow, repo.Dir); err == nil || !strings.Contains(log, "DROP COLUMN kind") {
		t.Errorf("a migration that was not recorded gave %v:\n%s", err, log)
	}
	record(dropsKind)
	if _, log, err := runScripts(t, workflow, repo.Dir); err != nil {
		t.Errorf("a recorded migration gave %v:\n%s", err, log)
	}
}

func TestTheWorkflowThatRecordsBothSides(t *testing.T) {
	t.Parallel()
	_, workflow := recordingWorkflows(t)
	repo := githubtest.NewRepo(t)
	commitRunner(t, repo, firstMigration)
	commitRunner(t, repo, dropsKind)
	temp, log, err := runScripts(t, workflow, repo.Dir)
	if err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	head := project{t, filepath.Join(temp, "sides/head")}
	got := head.want(exitFindings, "check", "--base", filepath.Join(temp, "sides/base"), "--clickhouse", "26.3")
	wantParts(t, got.stdout, "db/0002_alter_events.sql", "[destructive-change]")
}

func TestTheRecordingWorkflowsPassActionlint(t *testing.T) {
	actionlint, project := requireTool(t, "actionlint"), githubtest.NewRepo(t)
	writeTestFile(t, filepath.Join(project.Dir, "action.yml"), readRepositoryFile(t, "action.yml"))
	committed, bothSides := recordingWorkflows(t)
	for _, workflow := range []string{committed, bothSides} {
		file := writeTestFile(t, filepath.Join(project.Dir, ".github/workflows/w.yml"), strings.ReplaceAll(workflow, "OWNER/chgate@REF", "./"))
		if out, err := exec.Command(actionlint, file).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
}
