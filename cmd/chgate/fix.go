package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chgate/internal/words"
	"chgate/lint"
	"chgate/report"
)

func newFix() *cobra.Command {
	var opts lint.Options
	var formatName string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "fix [PATH...]",
		Short: "Rewrite the change's new migrations into ones that pass the rehearsal",
		Long: `Fix checks the change, rewrites the migrations that it adds, and rehearses the result.
It writes only what has passed: the fault is gone, nothing new is found, and the schema
ends as yours does. It edits no applied migration and accepts no finding.

Exit codes: 0 no error is left, 1 errors are left, 2 wrong usage or configuration,
3 could not check. With 2 and 3, no file is changed.`,
		Example: `  chgate fix --dry-run
  chgate fix db/clickhouse --base origin/main`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			format, err := report.ParseFormat(formatName)
			if err != nil {
				return usagef("--format: %w", err)
			}
			check := func(ctx context.Context, opts lint.Options) (*report.Report, error) {
				return lint.Fix(ctx, opts, dryRun)
			}
			progress := newProgress(cmd.ErrOrStderr())
			opts.Paths, opts.Progress = paths, progress.stage
			r, err := runCheck(cmd.Context(), check, opts)
			progress.done()
			if errors.Is(err, errFindings) {
				err = nil
			}
			if format != report.Text {
				err = cmp.Or(err, report.Write(cmd.OutOrStdout(), format, r, report.Options{Describe: ruleSummary}))
			} else if err == nil {
				err = printFix(cmd, r, dryRun)
			}
			if err == nil && slices.ContainsFunc(faultsLeft(r), isError) {
				return errFindings
			}
			return err
		},
	}
	addCheckFlags(cmd.Flags(), &opts)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the diff, and write nothing")
	cmd.Flags().StringVar(&formatName, "format", string(report.Text), "text, or the check's report as markdown, json or sarif")
	return cmd
}

func isError(f report.Finding) bool { return f.Severity == report.Error }

// faultsLeft are the errors and warnings that the fix does not remove, and that nothing accepts.
func faultsLeft(r *report.Report) []report.Finding {
	return slices.DeleteFunc(r.Ranked(), func(f report.Finding) bool {
		return f.Fixed || f.Allowed != "" || f.Severity == report.Notice
	})
}

// printFix puts the diff, or the paths of the written files, on standard output, and all words on standard error.
func printFix(cmd *cobra.Command, r *report.Report, dryRun bool) error {
	var lines []string
	var out strings.Builder
	left := faultsLeft(r)
	switch {
	case r.Fix != nil:
		lines = append(lines, r.Fix.Edits...)
		lines = append(lines, fmt.Sprintf("Rehearsed on %s: it removes %s.",
			words.List(r.Fix.Servers), words.List(r.Fix.Solves)))
		for _, file := range r.Fix.Files {
			fmt.Fprintln(&out, file.Path)
		}
	case len(left) == 0:
		lines = append(lines, "Nothing to fix.")
	}
	for _, f := range left {
		lines = append(lines, fmt.Sprintf("%s:%d: %s: %s [%s]", f.File, f.Line, f.Severity, f.Consequence, f.Rule),
			"  Not fixed: "+whyNotFixed(f))
	}
	text := out.String()
	if dryRun && r.Fix != nil {
		text = r.Fix.Diff()
	}
	if isTerminal(cmd.OutOrStdout()) {
		text = report.Printable(text)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	cmd.PrintErrln(report.Printable(strings.Join(lines, "\n")))
	return err
}

func whyNotFixed(f report.Finding) string {
	why := "no rewrite of a new migration is known to remove it"
	if f.Rule == "destructive-change" {
		why = "no order of statements keeps what is deleted, and only you can say that it is meant"
	}
	return strings.TrimSpace(cmp.Or(f.NoFix, why) + ". " + f.Remedy)
}
