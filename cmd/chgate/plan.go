package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chgate/internal/check"
	"chgate/internal/commands/live"
	"chgate/internal/commands/live/script"
	"chgate/internal/engine/deploy"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/sql/secret"
	"chgate/report"
)

type planFlags struct {
	schemaFlags
	name, folder, failOn, out string
	allow                     []string
}

func newPlan() *cobra.Command {
	var flags planFlags
	cmd := &cobra.Command{
		Use:   "plan [PATH...] --base REF|DIR | --dsn DSN",
		Short: "Print the rehearsed SQL for a change, or write it as a migration",
		Long: `Plan prints the statements that lead from a base, or from a live server, to the schema.
They have been rehearsed, and the class of each change and its risks stand above them as comments.
A secret or a value from the environment is never printed: a ${VARIABLE} stands in its place.

With --write, the plan becomes the repository's next migration, unless the rehearsal finds an error.
With --dsn and --out, it is also saved for chgate apply --plan.

Exit codes: 0 planned, 1 findings or a refusal, 2 wrong usage or configuration, 3 could not plan.`,
		Example: `  chgate plan --base origin/main
  chgate plan db/schema --base origin/main --write add_country
  chgate plan --dsn "$DSN" > plan.sql
  chgate plan --dsn "$DSN" --out plan.json`,
		RunE: worded(flags.run),
	}
	flags.add(cmd.Flags(), "the server's, or those in chgate.yml")
	addDSN(cmd.Flags(), &flags.dsn)
	cmd.Flags().StringVar(&flags.Base, "base", "", "git ref or directory of the deployed schema (default: the merge base with the default branch)")
	cmd.Flags().StringVar(&flags.name, "write", "", "write the plan as the next migration, with this `name`")
	cmd.Flags().StringVar(&flags.out, "out", "", "with --dsn, save the plan in this `file`, for chgate apply --plan")
	cmd.Flags().StringVar(&flags.folder, "migrations", "", "the `folder` for --write (default: the repository's one folder of migrations)")
	cmd.Flags().StringSliceVar(&flags.allow, "allow", nil, "accept the errors of these `rules`")
	cmd.Flags().StringVar(&flags.failOn, "fail-on", "", "error, warning or never: the findings that make the exit code 1")
	cmd.Flags().BoolVar(&flags.Prune, "prune", false, "with --dsn, drop what the schema's databases hold and the schema does not mention")
	return cmd
}

// chooseBase lets a flag beat the environment, where CHGATE_DSN is often set for the other commands.
func (f *planFlags) chooseBase() error {
	baseInherited, dsnInherited := f.Base == os.Getenv("CHGATE_BASE"), f.dsn == os.Getenv("CHGATE_DSN")
	switch {
	case f.Base == "" || f.dsn == "":
	case baseInherited == dsnInherited:
		return usagef("give --base or --dsn, and not both")
	case baseInherited:
		f.Base = ""
	default:
		f.dsn = ""
	}
	return nil
}

func (f *planFlags) run(cmd *cobra.Command, paths []string, progress *progress) error {
	ctx := cmd.Context()
	if err := errors.Join(f.chooseBase(), f.prepare(paths, progress)); err != nil {
		return err
	}
	if f.out != "" && (f.dsn == "" || cmd.Flags().Changed("write")) {
		// CHGATE_OUT may be set for pull or survey.
		if f.out != os.Getenv("CHGATE_OUT") {
			return usagef("--out saves a plan for one server, so it needs --dsn and excludes --write")
		}
		f.out = ""
	}
	var histories *source.Side
	if cmd.Flags().Changed("write") {
		var err error
		if histories, err = f.histories(ctx); err != nil {
			return err
		}
	}
	change, result, comparison, err := f.rehearse(ctx, paths, progress)
	if err != nil {
		return err
	}
	var environment *secret.Mask
	if comparison != nil {
		environment = comparison.Mask
		maskLog(cmd, environment)
	}
	if histories != nil && result.Model != nil && len(result.Model.Plan) > 0 {
		return environment.Error(f.write(cmd, histories, change, result, environment, progress))
	}
	progress.done()
	if _, err := io.WriteString(cmd.OutOrStdout(), script.Printed(result, environment)); err != nil {
		return err
	}
	if f.out != "" {
		if err := f.save(cmd, comparison, result); err != nil {
			return err
		}
	}
	if histories != nil {
		say(cmd, "the schema needs no new migration, so nothing was written")
	}
	if result.Report.Verdict != report.Pass {
		say(cmd, result.Report.Headline())
		return errFindings
	}
	return nil
}

// save writes the plan with its findings, which apply wants accepted as it does its own.
func (f *planFlags) save(cmd *cobra.Command, c *live.Comparison, result *check.Result) error {
	if obstacles := c.Plan(result).Obstacles; len(obstacles) > 0 {
		return refuse(cmd, obstacles, "nothing was saved")
	}
	text, variables, err := c.Save(result)
	if err != nil {
		return err
	}
	if err := writeOut(f.out, text); err != nil {
		return err
	}
	say(cmd, "saved the plan in "+f.out)
	if len(variables) > 0 {
		say(cmd, "apply takes values from these variables, or else from the schema: "+strings.Join(variables, ", "))
	}
	return nil
}

// histories finds where the migration will go, and fails before the rehearsal if it can go nowhere.
func (f *planFlags) histories(ctx context.Context) (*source.Side, error) {
	side, err := source.LoadHistories(ctx, f.Request, f.folder)
	switch {
	case err != nil:
		return nil, err
	case side.Root == "":
		return nil, usagef("--write needs the schema in a directory, and --head names a git ref")
	case len(side.Histories) != 1:
		return nil, usagef("--write found %d folders of migrations; name the one to write to with --migrations", len(side.Histories))
	}
	_, err = side.NextMigration(f.name, []string{"SELECT 1"}, nil, time.Now())
	return side, err
}

// rehearse gives a comparison only with --dsn.
func (f *planFlags) rehearse(ctx context.Context, paths []string, progress *progress) (change *source.Change, result *check.Result, comparison *live.Comparison, err error) {
	allowed, err := allowances(f.allow, "--allow")
	if err != nil {
		return nil, nil, nil, err
	}
	if f.name != "" {
		for _, rule := range script.AskForAMigration {
			allowed = append(allowed, config.Allow{Rule: rule, Reason: "this plan is written as the migration"})
		}
	}
	var failOn config.Level
	if f.failOn != "" {
		if failOn, err = config.ParseFailOn(f.failOn); err != nil {
			return nil, nil, nil, usagef("--fail-on: %w", err)
		}
	}
	override := func(policy *config.Policy) {
		if policy.Allow = slices.Concat(policy.Allow, allowed); failOn != "" {
			policy.FailOn = failOn
		}
		if f.Version != "" {
			policy.ClickHouse = []string{f.Version}
		}
	}
	if f.out != "" {
		// A saved plan is for apply, which records what it sets.
		f.Hidden = live.SetUnrecorded
	}
	if f.dsn != "" {
		err = f.compare(ctx, paths, progress, func(c *live.Comparison) (err error) {
			change, comparison = c.Change, c
			override(&change.Policy)
			result, err = c.Rehearse(ctx)
			return err
		})
		return change, result, comparison, err
	}
	if change, err = source.Load(ctx, f.Request); err != nil {
		return nil, nil, nil, err
	}
	if err := live.RefuseHidden(change.Head.Statements); err != nil {
		return nil, nil, nil, err
	}
	override(&change.Policy)
	result, err = check.Run(ctx, change, f.Options.Options)
	return change, result, comparison, err
}

func (f *planFlags) write(cmd *cobra.Command, histories *source.Side, change *source.Change, result *check.Result,
	environment *secret.Mask, progress *progress,
) error {
	ctx := cmd.Context()
	if reasons := slices.Concat(live.Unrunnable(result.Model), live.Unaccepted(result.Report)); len(reasons) > 0 {
		progress.done()
		if _, err := io.WriteString(cmd.OutOrStdout(), script.Printed(result, environment)); err != nil {
			return err
		}
		return refuse(cmd, reasons, "nothing was written")
	}
	var migration script.Migration
	// The way back is another comparison, and only a server can say which spellings mean the same.
	err := check.WithServer(ctx, change.Policy.ClickHouse[len(change.Policy.ClickHouse)-1], change, f.Options.Options, func(server *deploy.Host) (err error) {
		migration = script.NewMigration(result, change.Head.Statements, func(a, b string) bool {
			same, sameErr := server.Same(ctx, a, b)
			err = errors.Join(err, sameErr)
			return same
		}, environment)
		return err
	})
	progress.done()
	if err != nil {
		return err
	}
	files, err := histories.NextMigration(f.name, migration.Up, migration.Down, time.Now())
	if err != nil {
		return err
	}
	written, err := live.WriteFiles(histories.Root, files, histories.Extends)
	if err != nil {
		return err
	}
	for _, finding := range result.Report.Findings {
		if finding.Severity == report.Warning && finding.Allowed == "" {
			say(cmd, fmt.Sprintf("warning: %s [%s]", finding.Consequence, finding.Rule))
		}
	}
	for _, warning := range migration.Warnings {
		say(cmd, "warning: "+warning)
	}
	for _, file := range written {
		fmt.Fprintln(cmd.OutOrStdout(), shortPath(file))
	}
	return nil
}

// shortPath is relative to the current directory, where the file is under it.
func shortPath(file string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, file); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return file
}
