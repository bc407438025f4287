package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"chgate/internal/commands/live"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/report"
)

type applyFlags struct {
	schemaFlags
	live.Consent
	allow            []string
	planFile         string
	dryRun           bool
	secretsUnchanged bool
	lease, patience  time.Duration
}

func newApply() *cobra.Command {
	var flags applyFlags
	cmd := &cobra.Command{
		Use:   "apply [PATH...] --dsn DSN",
		Short: "Rehearse the plan for a live server, and then run it",
		Long: `Apply plans the way from a server's schema to the declared one, rehearses that plan in a
sandbox, runs it under a lock, and checks the result. If it is stopped at any point, running
it again finishes the job. With --plan, it runs what chgate plan --out saved.

It changes only the databases that the schema declares. A variable that chgate.yml
gives no value takes it from the environment.

Exit codes: 0 done or nothing to do, 1 refused before any statement ran, 2 wrong usage
or configuration, 3 could not rehearse, a statement failed, or the result is not as planned.`,
		Example: `  chgate apply --dry-run
  chgate apply db/clickhouse --allow-replace
  chgate apply --plan plan.json --allow-destructive`,
		RunE: worded(flags.run),
	}
	flags.add(cmd.Flags(), "the server's")
	addDSN(cmd.Flags(), &flags.dsn)
	cmd.Flags().BoolVar(&flags.Destructive, "allow-destructive", false,
		"let the plan drop, replace and rebuild; accepts destructive-change and rebuild-required")
	cmd.Flags().BoolVar(&flags.Replace, "allow-replace", false,
		"let the plan replace objects that hold no rows, such as queues, and accept no loss")
	cmd.Flags().StringSliceVar(&flags.allow, "allow", nil, "accept the errors of these `rules`")
	cmd.Flags().BoolVar(&flags.Prune, "prune", false, "drop what the schema's databases hold and the schema does not mention")
	cmd.Flags().BoolVar(&flags.secretsUnchanged, "secrets-unchanged", false,
		"record the declared secrets as those that the server has, and do not set them")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "rehearse and show the plan, and run nothing")
	cmd.Flags().StringVar(&flags.planFile, "plan", "", "run the plan in this `file`, or refuse if the server has changed since")
	cmd.Flags().DurationVar(&flags.lease, "lock-lease", 15*time.Second, "how long the lock outlives this run, should it be killed")
	cmd.Flags().DurationVar(&flags.patience, "verify-timeout", 90*time.Second,
		"how long queues have to resume, and mutations to move, after the last statement")
	cobra.CheckErr(cmd.MarkFlagRequired("dsn"))
	return cmd
}

func (f *applyFlags) run(cmd *cobra.Command, paths []string, progress *progress) error {
	f.Hidden = live.SetUnrecorded
	if f.secretsUnchanged {
		f.Hidden = live.AssumeUnchanged
	}
	allowed, err := allowances(f.allow, "--allow")
	if err == nil && f.Destructive {
		more, moreErr := allowances(live.DestructiveRules, "--allow-destructive")
		allowed, err = append(allowed, more...), moreErr
	}
	switch {
	case err != nil:
		return err
	case f.lease < time.Second || f.patience < time.Second:
		return usagef("--lock-lease and --verify-timeout must be at least 1s")
	case f.planFile != "":
		return f.applySaved(cmd, paths, allowed, progress)
	}
	return f.compare(cmd.Context(), paths, progress, func(c *live.Comparison) error {
		c.Change.Policy.Allow = allowed
		result, err := c.Rehearse(cmd.Context())
		if err != nil {
			return err
		}
		return f.apply(cmd, c.Server(), c.Plan(result), progress)
	})
}

func (f *applyFlags) applySaved(cmd *cobra.Command, paths []string, allowed []config.Allow, progress *progress) error {
	if f.Prune {
		return usagef("--prune cannot change a saved plan; give it to chgate plan")
	}
	saved, err := readPlan(f.planFile)
	if err != nil {
		return err
	}
	declared, err := f.schemaAtHand(cmd.Context(), paths, progress)
	if err != nil {
		return err
	}
	server, err := live.Connect(cmd.Context(), f.dsn)
	if err != nil {
		return err
	}
	defer server.Close()
	plan := saved.Plan(server, declared, f.Environment, allowed)
	return plan.Mask.Error(f.apply(cmd, server, plan, progress))
}

func readPlan(path string) (*live.SavedPlan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, usagef("--plan: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, live.MaxPlanSize+1))
	if err != nil {
		return nil, usagef("--plan: %w", err)
	}
	return live.ReadPlan(path, data)
}

// schemaAtHand is nil where there is no schema to read, which a saved plan does not need.
func (f *applyFlags) schemaAtHand(ctx context.Context, paths []string, progress *progress) (*source.Deployment, error) {
	declared, err := f.load(ctx, paths, progress)
	if _, unreadable := errors.AsType[*source.InputError](err); unreadable && len(paths) == 0 {
		return nil, nil
	}
	return declared, err
}

func (f *applyFlags) apply(cmd *cobra.Command, server *live.Server, plan *live.Plan, progress *progress) error {
	progress.done()
	maskLog(cmd, plan.Mask)
	out, steps := cmd.OutOrStdout(), len(plan.Steps)
	reasons := plan.Refusals(f.Consent)
	if steps == 0 && len(reasons) == 0 {
		for _, note := range plan.Report.Notes {
			fmt.Fprintln(out, report.Printable(note))
		}
	} else if err := report.Write(out, report.Text, plan.Report, report.Options{Color: wantsColor(out)}); err != nil {
		return err
	}
	if len(reasons) > 0 {
		return refuse(cmd, reasons, "nothing was run")
	}
	var err error
	if f.dryRun || steps == 0 && !plan.HasUpkeep {
		err = server.Ready(cmd.Context(), plan)
	} else {
		// These lines stay on the screen: after a failure, they say how far the plan got.
		log := func(line string) {
			progress.done()
			say(cmd, line)
		}
		err = server.Apply(cmd.Context(), plan, live.ApplyOptions{Options: f.Options, Lease: f.lease, Patience: f.patience, Say: log})
	}
	progress.done()
	refused, isRefused := errors.AsType[live.Refused](err)
	switch {
	case isRefused:
		return refuse(cmd, []string{string(refused)}, "nothing was run")
	case err != nil:
	case steps == 0:
		_, err = fmt.Fprintln(out, "Nothing to do.")
	case f.dryRun:
		say(cmd, "dry run: nothing was run")
	default:
		_, err = fmt.Fprintf(out, "\nApplied %d of %d statements.\n", steps, steps)
	}
	return err
}
