package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"chgate/internal/commands/github"
	"chgate/internal/project/source"
	"chgate/lint"
	"chgate/report"
)

// action is one run of chgate action.
type action struct {
	check      checker
	opts       lint.Options
	comment    string
	commentKey string

	run *github.Run
	// log takes progress too: the runner reads two streams in no fixed order, and
	// whether commands are stopped depends on the order.
	log        io.Writer
	base, head github.Tree
}

func newAction(check checker) *cobra.Command {
	a := &action{check: check}
	cmd := &cobra.Command{
		Use:   "action [PATH...]",
		Short: "Check a change from a GitHub Actions workflow, and comment on the pull request",
		Long: `Action is check, driven by GitHub's environment. It finds the base from the event,
prints the report, and writes the comment, the summary, annotations and outputs.
The token comes from GITHUB_TOKEN. The exit codes are those of check.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			a.opts.Paths, a.log = paths, cmd.OutOrStdout()
			err := a.execute(cmd.Context())
			if err == nil || errors.Is(err, errFindings) {
				return err
			}
			return reworded(err, github.Inert(err.Error()))
		},
	}
	flags := cmd.Flags()
	addCheckFlags(flags, &a.opts)
	flags.Lookup("base").Usage = "git ref or directory of the deployed schema (default: from the event)"
	flags.StringVar(&a.comment, "comment", "auto", "true, false, or auto: comment on the pull request, except under act")
	flags.StringVar(&a.commentKey, "comment-key", "", "`name` that keeps this check's comment apart from others with the same paths and configuration")
	return cmd
}

func (a *action) execute(ctx context.Context) error {
	var err error
	if a.run, err = github.FromEnvironment(); err != nil {
		return &lint.UsageError{Err: err}
	}
	a.comment = strings.ToLower(a.comment)
	refusal := a.run.Accept(a.opts.Base != "")

	resume := github.StopCommands(a.log)
	started := false
	r, outcome := runCheck(ctx, func(ctx context.Context, opts lint.Options) (*report.Report, error) {
		if refusal != nil {
			return nil, &lint.UsageError{Err: refusal}
		}
		if err := a.prepare(ctx, &opts); err != nil {
			return nil, err
		}
		started = true
		return a.check(ctx, opts)
	}, a.opts)
	// A log that cannot be written has no place for a complaint either.
	_ = report.Write(a.log, report.Text, r, report.Options{})
	resume()

	// From here on nothing changes the outcome.
	github.Annotate(a.log, r, a.head)
	summary := a.markdown(r, report.Options{Limit: github.SummaryLimit, Whole: true})
	problems := []error{a.setOutputs(r), a.run.AddSummary(summary)}
	if refusal == nil && ctx.Err() == nil && (a.comment == "true" || a.comment == "auto" && !a.run.Act) {
		// A fault in the workflow or the checkout says nothing of whether the schema was touched.
		touched := len(r.Changes)+len(r.Findings) > 0 || r.Verdict == report.Errored && started && !isUsage(outcome)
		problems = append(problems, a.post(ctx, r, touched))
	}
	if err := errors.Join(problems...); err != nil {
		github.Warn(a.log, err.Error())
	}
	return outcome
}

// post suggests the fix, and then writes the comment, which links to it.
func (a *action) post(ctx context.Context, r *report.Report, touched bool) error {
	suggestion, suggestErr := a.run.Suggest(ctx, r.Fix, a.head)
	body := a.markdown(r, report.Options{Limit: github.CommentLimit, Suggestion: suggestion})
	if err := a.run.Post(ctx, github.Comment{Key: a.key(), Body: body, UpdateOnly: !touched}); err != nil {
		return fmt.Errorf("the report is in the summary, since chgate could not comment: %w", err)
	}
	if suggestErr != nil {
		return fmt.Errorf("the fix is in the comment, since chgate could not post it as a suggested change: %w", suggestErr)
	}
	return nil
}

// prepare completes the options from the event.
func (a *action) prepare(ctx context.Context, opts *lint.Options) error {
	if !slices.Contains([]string{"auto", "true", "false"}, a.comment) {
		return usagef("comment: unknown value %q: use one of auto, true, false", a.comment)
	}
	a.head = github.Locate(ctx, opts.Head, opts.Config)
	fromEvent := opts.Base == ""
	if fromEvent {
		if opts.Head != "" {
			return usagef("head is set and base is not: the event's base belongs to the checkout, so set both")
		}
		var err error
		if opts.Base, err = a.run.Base(ctx); err != nil {
			return err
		}
	}
	// No folder of the change may take the place of its base.
	if _, err := os.Stat(opts.Base); err == nil && (fromEvent || opts.Head == "" && github.IsCommitted(ctx, opts.Base)) {
		opts.Base = source.RefPrefix + opts.Base
	}
	progress := &progress{w: a.log}
	opts.Progress = progress.stage
	if opts.Base != "" {
		a.base = github.Locate(ctx, opts.Base, opts.Config)
		progress.stage("comparing with " + opts.Base)
	}
	return nil
}

// key tells configurations apart. It leaves out whatever can differ from push to push.
func (a *action) key() string {
	return fmt.Sprintf("%q", [][]string{a.scope(), a.opts.ClickHouse})
}

// scope is what sets this check apart from others on the same pull request, for a reader.
func (a *action) scope() []string {
	scope := append([]string{a.commentKey, a.run.Folder, a.opts.Config}, a.opts.Paths...)
	return slices.DeleteFunc(scope, func(s string) bool { return s == "" })
}

func (a *action) markdown(r *report.Report, opts report.Options) string {
	subject := strings.Join(a.scope(), ", ")
	if commit := a.run.Commit(); commit != "" {
		if subject != "" {
			subject += " at "
		}
		subject += "commit " + commit
	}
	opts.Subject, opts.FullReport = subject, a.run.URL()
	opts.Link = func(file string, line int, inBase bool) string {
		if inBase {
			return a.run.LineURL(a.base, file, line)
		}
		return a.run.LineURL(a.head, file, line)
	}
	var b strings.Builder
	// Markdown is a known format, and a Builder does not fail.
	_ = report.Write(&b, report.Markdown, r, opts)
	return b.String()
}

func (a *action) setOutputs(r *report.Report) error {
	jsonReport, jsonErr := a.save(r, report.JSON)
	sarifReport, sarifErr := a.save(r, report.SARIF)
	return errors.Join(jsonErr, sarifErr, a.run.SetOutputs([]github.Output{
		{Name: "verdict", Value: string(r.Verdict)},
		{Name: "errors", Value: strconv.Itoa(r.Count(report.Error))},
		{Name: "warnings", Value: strconv.Itoa(r.Count(report.Warning))},
		{Name: "notices", Value: strconv.Itoa(r.Count(report.Notice))},
		{Name: "json-report", Value: jsonReport},
		{Name: "sarif-report", Value: sarifReport},
	}))
}

// save writes a report outside the checkout, under a name of its own: a job may run several checks.
func (a *action) save(r *report.Report, format report.Format) (string, error) {
	dir, err := os.MkdirTemp(os.Getenv("RUNNER_TEMP"), "chgate-report-")
	if err != nil {
		return "", err
	}
	f, err := os.Create(filepath.Join(dir, "chgate."+string(format)))
	if err != nil {
		return "", err
	}
	// A later step may run in a container, as another user.
	return f.Name(), errors.Join(os.Chmod(dir, 0o755), report.Write(f, format, r, report.Options{Root: a.head.Root, Describe: ruleSummary}), f.Close())
}
