package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"chgate/internal/testkit/githubtest"
)

const repositoryRoot = "../.."

// requireTool skips the test where a program is missing, except in CI.
func requireTool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI must install %s: %v", name, err)
	} else if err != nil {
		t.Skipf("%s is not on PATH", name)
	}
	return path
}

func writeTestFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func readRepositoryFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(repositoryRoot, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestActionInputsCoverTheFlags(t *testing.T) {
	var action struct {
		Inputs, Outputs map[string]struct{}
		Runs            struct{ Steps []struct{ Run string } }
	}
	text, manual := readRepositoryFile(t, "action.yml"), readRepositoryFile(t, "docs/setup.md")
	if err := yaml.Unmarshal([]byte(text), &action); err != nil {
		t.Fatal(err)
	}
	newAction(nil).Flags().VisitAll(func(flag *pflag.Flag) {
		if _, ok := action.Inputs[flag.Name]; !ok {
			t.Errorf("no input for --%s", flag.Name)
		}
		wantParts(t, text, fmt.Sprintf("CHGATE_%s: ${{ inputs.%s ", strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")), flag.Name))
	})
	for _, names := range []map[string]struct{}{action.Inputs, action.Outputs} {
		for name := range names {
			wantParts(t, manual, "`"+name+"`")
		}
	}
	for _, step := range action.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("an expression in a script is read as shell:\n%s", step.Run)
		}
	}
}

func TestWorkflowsPassActionlint(t *testing.T) {
	actionlint := requireTool(t, "actionlint")
	files, _ := filepath.Glob(repositoryRoot + "/.github/workflows/*.y*ml")
	// The manual's workflow too, checked against action.yml's own inputs.
	manual := regexp.MustCompile("(?s)```yaml\n(name:.*?)```").FindStringSubmatch(readRepositoryFile(t, "docs/setup.md"))
	if len(files) == 0 || manual == nil {
		t.Fatal("found no workflows")
	}
	project := githubtest.NewRepo(t)
	writeTestFile(t, filepath.Join(project.Dir, "action.yml"), readRepositoryFile(t, "action.yml"))
	local := regexp.MustCompile(`OWNER/chgate@\S+`).ReplaceAllString(manual[1], "./")
	files = append(files, writeTestFile(t, filepath.Join(project.Dir, ".github/workflows/manual.yml"), local))
	for _, file := range files {
		if out, err := exec.Command(actionlint, file).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
}

const actSchema = `CREATE TABLE queue (id UInt64, name String) ENGINE = Kafka
SETTINGS kafka_broker_list = 'kafka.invalid:9092', kafka_topic_list = 'events',
    kafka_group_name = '%s', kafka_format = 'JSONEachRow';
CREATE TABLE events (id UInt64, name String) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW events_mv TO events AS SELECT id, name FROM queue;
`

const actWorkflow = `on: pull_request
jobs:
  schema:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - id: chgate
        uses: acme/chgate@v1
        with:
          sandbox: embedded
          clickhouse: "26.3"
          paths: |
            my db
          comment: ${{ vars.COMMENT }}
      - if: always()
        env:
          REPORT: ${{ steps.chgate.outputs.json-report }}
        run: |
          echo "outputs: ${{ steps.chgate.outputs.verdict }} ${{ steps.chgate.outputs.errors }}"
          grep '"verdict"' "$REPORT"
`

// act downloads every action that a step names, even a step that it skips. These take their
// place: a cache in a folder, and a setup-go that must not be needed.
var actStandIns = [][2]string{
	{"cache/restore", `if [ -f "$STORE/$KEY" ]; then mkdir -p "$(dirname "$FILE")"; cp "$STORE/$KEY" "$FILE"; echo cache-hit=true >>"$GITHUB_OUTPUT"; fi`},
	{"cache/save", `cp "$FILE" "$STORE/$KEY"`},
	{"setup-go", `echo "Go was set up though the runner has it"; exit 1`},
}

const actStandIn = `inputs: {key: {}, path: {}, go-version: {}, cache: {}}
outputs:
  cache-hit:
    value: ${{ steps.main.outputs.cache-hit }}
runs:
  using: composite
  steps:
    - id: main
      shell: bash
      env:
        KEY: ${{ inputs.key }}
        FILE: ${{ inputs.path }}
      run: |
        %s
`

// copySource keeps the action's source the same from run to run, whatever else writes to the repository.
func copySource(t *testing.T) string {
	dir := t.TempDir()
	err := fs.WalkDir(os.DirFS(repositoryRoot), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			writeTestFile(t, filepath.Join(dir, name), readRepositoryFile(t, name))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// actRunner runs the workflow on this machine, with no container and nothing from GitHub.
type actRunner struct {
	*testing.T
	act, dir, source string
	// ref is the action's version in the workflow, and server is where its releases are.
	ref, server string
	api         *githubtest.API
	origin      githubtest.Repo
}

func newActRunner(t *testing.T) *actRunner {
	a := &actRunner{T: t, act: requireTool(t, "act"), dir: t.TempDir(), api: githubtest.NewAPI(t, githubtest.Bot), origin: githubtest.NewRepo(t)}
	a.source, a.ref, a.server = copySource(t), "v1", a.api.URL
	for _, standIn := range actStandIns {
		writeTestFile(t, filepath.Join(a.dir, standIn[0], "action.yml"), fmt.Sprintf(actStandIn, standIn[1]))
	}
	// This go notes each build and its environment.
	writeTestFile(t, filepath.Join(a.dir, "bin/go"), fmt.Sprintf(`#!/bin/sh
if [ "$1" = build ]; then env >>"$STORE/builds"; fi
exec %q "$@"
`, requireTool(t, "go")))
	return a
}

// run checks a pull request on a fresh runner, and returns the log.
func (a *actRunner) run(base, head, comment string, wantSuccess bool) string {
	a.Helper()
	fresh := a.TempDir()
	cmd := exec.CommandContext(a.Context(), a.act, "pull_request",
		"--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-", "--no-cache-server",
		"--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1",
		"--action-offline-mode", "--action-cache-path", filepath.Join(fresh, "cache"),
		"--local-repository", "acme/chgate@"+a.ref+"="+a.source,
		"--local-repository", "actions/cache@"+pinnedActions(a.T)["actions/cache"]+"="+filepath.Join(a.dir, "cache"),
		"--local-repository", "actions/setup-go@"+pinnedActions(a.T)["actions/setup-go"]+"="+filepath.Join(a.dir, "setup-go"),
		"--eventpath", writeTestFile(a.T, filepath.Join(fresh, "event.json"), githubtest.PullRequestEvent(base, head)),
		"--env", "GITHUB_API_URL="+a.api.URL, "--env", "GITHUB_SERVER_URL="+a.server, "--env", "GITHUB_REPOSITORY="+githubtest.Repository,
		"--env", "STORE="+a.dir, "--var", "COMMENT="+comment, "--secret", "GITHUB_TOKEN="+githubtest.Token, "--insecure-secrets")
	cmd.Dir = a.origin.Checkout(a.origin.TrialMerge(head)).Dir
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GITHUB_") && !strings.HasPrefix(variable, "RUNNER_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "ACT_DISABLE_VERSION_CHECK=1", "PATH="+filepath.Join(a.dir, "bin")+":"+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if (err == nil) != wantSuccess || strings.Contains(string(out), githubtest.Token) {
		a.Fatalf("act ended with %v, or printed the token:\n%s", err, out)
	}
	return string(out)
}

func TestActionUnderAct(t *testing.T) {
	a := newActRunner(t)
	a.origin.Commit(".github/workflows/schema.yml", actWorkflow)
	base := a.origin.Commit("my db/schema.sql", fmt.Sprintf(actSchema, "ingest"))
	a.origin.Git("switch", "--quiet", "--create", "feature")

	renamed := a.origin.Commit("my db/schema.sql", fmt.Sprintf(actSchema, "ingest-v2"))
	wantParts(t, a.run(base, renamed, "true", false), "[position-reset]", "outputs: fail 1", `"verdict": "fail"`)
	wantOneComment(t, a.api, "chgate failed", "position-reset", "Measured", "/my%20db/schema.sql#L3", "| Source → sink")

	reverted := a.origin.Commit("my db/schema.sql", fmt.Sprintf(actSchema, "ingest"))
	requests := a.api.Requests("")
	wantParts(t, a.run(base, reverted, "", true), "Passed: no schema change")
	if a.api.Requests("") != requests {
		t.Error("under act, the API was called without being asked for")
	}
	wantParts(t, a.run(base, reverted, "true", true), "outputs: pass 0")
	wantOneComment(t, a.api, "chgate passed")

	builds, err := os.ReadFile(filepath.Join(a.dir, "builds"))
	if n := strings.Count(string(builds), "STORE="); err != nil || n != 1 {
		t.Errorf("%d builds, want one and then the cache: %v", n, err)
	}
	if strings.Contains(string(builds), githubtest.Token) {
		t.Error("the token reached the build")
	}
}
